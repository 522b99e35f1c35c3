"""The manual's page, from a message to a card through a real broker, and then feedback and an erasure."""

import json
import runpy
from contextlib import closing
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from streams.admin.erase import erase
from streams.services.board.store import Published
from streams.services.cds.cards import REASONS
from tests.manual import ROOT, Page, blocks, text_of
from tests.services import eventually
from tests.streams.services.board.served import Served


@pytest.mark.slow
def test_the_page_leads_to_a_first_card_whose_feedback_counts_once(services, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = runpy.run_path(ROOT / "docs" / "examples" / "cds_client.py")

    def post(hook, body):
        url = f"http://127.0.0.1:{page.ports[8490]}/cds-services/fallwatch-{hook}"
        request = Request(url, json.dumps(body).encode(), {"Authorization": f"Bearer {example['token'](url)}"})
        with build_opener(ProxyHandler({})).open(request, timeout=30) as response:
            return json.load(response)

    def cards(hook, *drugs):
        return post(hook, example["hook_call"](hook, "700101", *drugs))["cards"]

    def is_current():
        assert running.poll() is None, running.stderr.read()
        try:
            return cards("patient-view") == []
        except OSError:
            return False

    def answer(card, outcome, minute, **fields):
        return {"card": card["uuid"], "outcome": outcome, "outcomeTimestamp": f"2026-03-02T12:0{minute}:00Z"} | fields

    with Page("cds-hooks", tmp_path, services.site) as page:
        page.run("cds_client.py keys")
        page.write("site.toml", blocks("cds-hooks", "toml")[0].replace("8490", str(page.ports[8490])))
        running = page.start("fallwatch run")
        page.run("fallwatch publish")
        eventually(is_current)
        assert len(json.loads(page.run("# discovery").stdout)["services"]) == 3
        [first] = json.loads(page.run("order-sign").stdout)["cards"]
        assert f"`{first['summary']}`" in text_of("cds-hooks")
        assert json.loads(page.run("patient-view").stdout) == {"cards": []}
        assert cards("order-sign", "apixaban") == []

        [second], _ = cards("order-sign", "lorazepam"), cards("order-select", "lorazepam")
        why = {"overrideReason": {"reason": {"system": REASONS, "code": "benefit"}, "userComment": "For Odile."}}
        taken = {"acceptedSuggestions": [{"id": second["suggestions"][0]["uuid"]}]}
        feedback = [answer(first, "overridden", 1, **why), answer(second, "accepted", 3, **taken)]
        others = [answer(second, "overridden", 2), answer(first["suggestions"][0], "overridden", 1)]
        sent = [post("order-sign/feedback", {"feedback": some}) for some in (feedback, feedback, others)]
        assert [one["recorded"] for one in sent] == [2, 2, 1]

        erase(services.site, "ELM|700101")
        eventually(lambda: "no chart" in str(cards("patient-view")))

    census = list(services.read("census"))
    assert not any(word in one.key + one.value for one in census for word in (b"Odile", b"700101", b"Practitioner"))
    with closing(Served(tmp_path, services.site)) as board:
        board.store.take(Published("census", one.partition, one.offset, 0, one.value, one.key) for one in census)
        assert "Sedative 3 1 1 33% The benefit outweighs the risk: 1" in board.fetch("/performance").part("cards")
