"""This release takes over from the first, whose topics, offsets, board and bundle are as it left them."""

import gzip
import json
import sqlite3
import tomllib
from contextlib import closing
from datetime import datetime

import msgspec
import pytest

from tests.messages import latest, open_alerts
from tests.services import eventually
from tests.stored.running import CAPTURE, cast, restore, site_file
from tests.streams.services.agents.patients import recent
from tests.streams.services.board.served import fetch, page_of
from tests.streams.services.deliver.receivers import Ehr, Hook, ack, listening, result_of

NEVER_TOO_OLD = """
from datetime import timedelta
from streams.services.deliver import alerts, bands, ledger, plans
ledger.LOOK_BACK = alerts.REMEMBER = bands.REMEMBER = plans.REMEMBER = timedelta(days=36500)
"""


def fact_ids(services):
    charts = {key: msgspec.to_builtins(state.record.chart) for key, state in services.states().items()}
    return {(key, section, name) for key, chart in charts.items() for section, facts in chart.items() for name in facts}


def history(file):
    with closing(sqlite3.connect(file)) as db:
        return {row for table in ("scores", "alert_log") for row in db.execute(f"SELECT id, record FROM {table}")}


@pytest.mark.slow
def test_everything_opens_whole_unfinished_work_is_done_and_no_one_is_paged_again(services, tmp_path):
    capture = json.loads(gzip.decompress(CAPTURE.read_bytes()))
    faller, alias, delirious, left, scored_late, read_late = cast(datetime.fromisoformat(capture["start"]))
    restore(services, capture, tmp_path)
    assert {record.value[0] for name in ("state", "events") for record in services.read(name)} == {1}
    board_file = tmp_path / f"{services.site.kafka.prefix}.sqlite"
    facts, rows, alerts = fact_ids(services), history(board_file), services.records("alerts")
    falls = {name: fall["status"] for name, fall in latest(services.records("falls"), "fall").items()}
    assert sorted(falls.values()) == ["reported", "suspected"] and rows and len(open_alerts(alerts)) >= 4

    with listening(Hook, lambda _: 200) as hook, listening(Ehr, ack) as ehr:
        file = site_file(tmp_path, hook, ehr)
        port = tomllib.loads(file.read_text())["board"]["port"]
        for role in ("score", "ingest", "board"):
            services.start(role, "--site", file)
        services.start("deliver", "--site", file, patch=NEVER_TOO_OLD)
        new = recent(0, mrn="1")
        alias.visit = faller.visit
        services.publish(alias.adt("A02", 0.06, f3="5E^1^A"), delirious.morse(85, 0.06))
        services.publish(new.admit(), new.diagnose("F05", 0), key=1)
        services.settle()
        eventually(lambda: hook.got and (new.mrn, "high") in map(result_of, ehr.got))
        eventually(lambda: "5E" in fetch(port, page_of(faller)).text and fetch(port, page_of(read_late)).status == 200)

    raised = [alert["patient"] for *_, alert in hook.got if alert["state"] == "raised"]
    later = [alert for alert in services.records("alerts") if alert not in alerts]
    assert raised == [alert["patient"] for alert in later if alert["priority"] == "notify"] == [new.key]
    assert not {faller.mrn, left.mrn} & {result_of(message)[0] for message in ehr.got}
    assert set(open_alerts(alerts)) <= set(open_alerts(services.records("alerts")))
    assert facts <= fact_ids(services) and rows <= history(board_file)
    assert {name: fall["status"] for name, fall in latest(services.records("falls"), "fall").items()} == falls
    risks = latest(services.records("risk"), "patient")
    assert [risks[one.key]["status"] for one in (left, scored_late, read_late)] == ["discharged", *["admitted"] * 2]
    assert (risks[faller.key]["falls"], risks[faller.key]["ward"]) == (1, "5E") and risks[faller.key]["boosted"]
    assert "rebuilding its history" not in services.log.read_text()
