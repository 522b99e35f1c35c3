"""Erasure on request and after `forget_days`, through every role that keeps anything."""

import json
import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from schemas.records.events import Finding, Mention, Note
from streams.admin.broker import free_port
from streams.admin.repairs.stored import Writer
from streams.engine.packing import unpack_entries
from streams.engine.state import Facts
from streams.kafka import client
from streams.runtime.processes import stop_all
from tests import resources
from tests.manual import Page
from tests.messages import open_alerts
from tests.services import eventually
from tests.streams.admin.test_repairs import rebuild_once_the_workers_have_gone
from tests.streams.services.agents.patients import entries, recent
from tests.streams.services.board.served import fetch, page_of

EVIDENCE = "Found on the floor by the zither."


def compacted(services, name):
    """The keys and values that Kafka keeps for good."""
    last = {record.key: record.value for record in services.read(name)}
    return b" ".join(key + value for key, value in last.items() if value is not None).decode()


def kept(services):
    return " ".join(
        [str(services.states()), *(compacted(services, name) for name in ("risk", "falls", "deliveries", "names"))]
    )


def board_file(folder):
    return b"".join(file.read_bytes() for file in folder.glob("*.sqlite*")).decode("latin-1")


def counts(port):
    """The days of patients in beds grow by the second, so these are the whole days, and the falls and alerts."""
    rows = [line.split(",") for line in fetch(port, "/quality.csv").body.splitlines()[1:]]
    return [(*row[:2], round(float(row[3])), *row[4:-3]) for row in rows]


def fhir_messages(patient):
    """The person is also known by a FHIR id, with a note whose text is in a Binary, on a ward that others share."""
    identifier = [{"type": resources.coded("MR"), "system": "ELM", "value": patient.mrn}]
    order = resources.order("Medication/m1") | {"authoredOn": patient.time(2).isoformat()}
    note = resources.document(url="Binary/b1") | {"date": patient.time(30).isoformat()}
    found = [resources.patient(identifier=identifier), order, note, resources.binary(EVIDENCE)]
    return [json.dumps(one).encode() for one in found]


def finding_in_binary(services):
    """This stands in for the note model, which takes too long to load."""
    (entry,) = (entry for record in services.read("notes") for entry in unpack_entries(record.value))
    note: Note = entry.facts[0]
    shared = {"patient": note.patient, "at": note.at, "known_at": note.known_at, "note": note.id, "digest": note.digest}
    mentions = (Mention(evidence=EVIDENCE, probability=0.9, sure=True),)
    finding = Finding(**shared, id=f"{note.id}#{note.digest}", model="test", mentions=mentions)
    return Facts(entry.key, entry.received_at, [finding, replace(note, text="")])


@pytest.mark.slow
def test_a_person_is_erased_under_every_identifier_counts_stay_and_a_replay_brings_nothing_back(services, tmp_path):
    site, port = services.site, free_port()
    gone, alias, other = recent(48, mrn="700101", visit="VG1"), recent(48, mrn="555001"), recent(48, mrn="880002")
    secrets = (gone.mrn, alias.mrn, gone.visit, "zither", "Patient/p1", "Vanishing")
    messages = [gone.admit(), gone.report_fall(5), alias.morse(85, 47.5), alias.merge_into(gone, 47.6)]
    messages += [other.admit(), other.morse(85, 47.9), *fhir_messages(gone)]
    messages.append(gone.adt("A08", 47.95).replace(b"Quillfeather^Odile", b"Vanishing^Vera"))
    services.env["FALLWATCH_BOARD__DATA"] = str(tmp_path / "first")
    services.publish(*messages, key=1)
    workers = [services.start("ingest"), services.start("score")]
    services.start("deliver")
    board = services.start("board", "--board-port", port)
    services.settle()
    Writer(site).entries([finding_in_binary(services)])
    services.settle()
    services.ready(board)
    eventually(lambda: "Quillfeather, Odile" in fetch(port, page_of(other)).text)
    eventually(lambda: "Vanishing, Vera" in fetch(port, page_of(gone)).text)
    assert "Vanishing" not in " ".join(str(services.records(name)) for name in ("risk", "alerts", "falls", "census"))
    eventually(lambda: "zither" in board_file(tmp_path / "first") and gone.mrn in compacted(services, "deliveries"))
    assert [secret for secret in secrets if secret not in kept(services)] == []
    eventually(lambda: "describes a fall" in fetch(port, page_of(gone)).text)
    before = counts(port)

    assert b"Nothing is stored" in services.command("erase", "ELM|404", check=False).stderr
    with Page("security", tmp_path, site) as page:
        page.write("site.toml")
        said = page.run("fallwatch erase").stdout
    assert gone.key in said and alias.key in said and ".alerts" in said and "in about 366 days" in said

    def assert_erased(folder):
        eventually(lambda: not [secret for secret in secrets if secret in kept(services) + board_file(folder)])
        assert fetch(port, page_of(gone)).status == 404
        assert {fetch(port, path).status for path in ("/", "/wards/4W/handover", "/falls", "/review")} == {200}
        assert "erased" not in fetch(port, "/review").text
        assert "erased" in fetch(port, f"/falls?month={gone.time(5):%Y-%m}").text
        assert open_alerts(services.records("alerts")) == [(other.key, "high_risk")]
        assert other.key in services.states() and "Quillfeather, Odile" in fetch(port, page_of(other)).text
        assert counts(port) == before

    assert_erased(tmp_path / "first")
    assert b"already been erased" in services.command("erase", alias.key).stdout

    stop_all([*workers, board])
    rebuild_once_the_workers_have_gone(site)
    services.publish(*messages, key=1)
    services.env["FALLWATCH_BOARD__DATA"] = str(tmp_path / "second")
    for role in ("ingest", "score"):
        services.start(role)
    board = services.start("board", "--board-port", port)
    services.settle()
    services.ready(board)
    assert_erased(tmp_path / "second")

    again = recent(0, mrn=gone.mrn, visit="V2")
    services.publish(again.admit())
    services.settle()
    eventually(lambda: fetch(port, page_of(again)).status == 200)
    assert [stay.id for stay in services.states()[gone.key].record.stays] == ["V2"]


def test_those_who_left_longer_ago_than_forget_days_are_forgotten_and_no_one_else(services, tmp_path):
    long_ago, lately, still_in = recent(24 * 100, mrn="700101"), recent(24 * 50, mrn="880002"), recent(2400, mrn="9903")
    alias = recent(24 * 100, mrn="555001")
    stays = [raw for one in (long_ago, lately) for raw in (one.admit(), one.report_fall(1), one.discharge(2))]
    client.ensure_topics(services.site)
    Writer(services.site).entries(entries(*stays, still_in.admit(), alias.merge_into(long_ago, 3)))
    services.env |= {"FALLWATCH_FORGET_DAYS": "60", "FALLWATCH_BOARD__DATA": str(tmp_path)}
    services.start("score", patch="from streams.services.agents import forgetting; forgetting.REST_SECONDS = 0")
    board = services.start("board", "--board-port", free_port())
    eventually(lambda: any(record.value is None for record in services.read("risk")))
    eventually(lambda: services.states().keys() == {lately.key, still_in.key})
    services.ready(board)
    eventually(lambda: not [one for one in (long_ago, alias) if one.mrn in kept(services) + board_file(tmp_path)])
    with closing(sqlite3.connect(next(tmp_path.glob("*.sqlite")))) as db:
        assert db.execute("SELECT count(*) FROM falls WHERE status = 'reported'").fetchone() == (2,)
