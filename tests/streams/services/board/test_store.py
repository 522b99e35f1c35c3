import json
import sqlite3
import stat
from datetime import timedelta
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.errors import UserError
from schemas.settings.site import Site
from streams.services.board.database import connect, stay_token
from streams.services.board.store import Published, Store
from tests.messages import START, Patient, Scored
from tests.streams.services.board.served import page_of

PATIENT = Patient()
RECORDS = Scored(
    PATIENT.admit(),
    PATIENT.morse(50, 1),
    PATIENT.adt("A02", 5, f3="5E^1^A"),
    PATIENT.report_fall(6),
    PATIENT.morse(60, 7),
    PATIENT.adt("A03", 30, f3="5E^1^A", f45=PATIENT.stamp(30)),
).records


def contents(records):
    db = sqlite3.connect(":memory:")
    db.executescript((files("streams.services.board") / "tables.sql").read_text())
    Store(db, Site()).take(Published("risk", 0, 0, 0, json.dumps(record).encode()) for record in records)
    tables = ("stays", "scores", "bed_days", "falls", "alerts", "alert_log", "totals")
    return {table: sorted(db.execute(f"SELECT * FROM {table}")) for table in tables}


@settings(max_examples=40)
@given(st.lists(st.integers(0, len(RECORDS)), min_size=2, max_size=2).map(sorted))
def test_records_repeated_after_a_crash_change_nothing(cut):
    saved, crashed = cut
    assert contents(RECORDS[:crashed] + RECORDS[saved:]) == contents(RECORDS)


def test_a_record_that_comes_again_is_the_current_one(board):
    moderate, high = [record for record in RECORDS if record["type"] == "risk"][:2]
    board.take(moderate, high, moderate)
    assert board.history.in_ward("4W").popitem()[1].band == "moderate"
    assert len(board.history.scores(stay_token(PATIENT.key, "V1"))) == 2


def test_offsets_commit_with_their_records_or_not_at_all(board):
    def failing():
        yield Published("risk", 1, 7, 0, json.dumps(RECORDS[0]).encode())
        raise OSError

    with pytest.raises(OSError):
        board.store.take(failing())
    assert (board.store.resume("topics"), board.history.census()) == ({}, [])
    board.store.take([next(failing()), Published("risk", 1, 8, 0, b"not json"), Published("risk", 2, 3, 0, None)])
    board.store.take([Published("risk", 3, 0, 0, json.dumps(RECORDS[0]).encode().replace(b"4W", b"4\xff"))])
    assert board.store.resume("topics") == {("risk", 1): 9, ("risk", 2): 4, ("risk", 3): 1}
    assert len(board.history.census()) == 1
    assert (board.store.resume("other topics"), board.history.census()) == ({}, [])


def test_a_merged_stay_keeps_its_history_under_the_survivor(board):
    retired, survivor = Patient("1"), Patient("2")
    board.play(retired.admit(), retired.morse(50, 1), retired.merge_into(survivor, 4), until=5)
    assert [row.split()[3] for row in board.fetch("/wards/4W").rows] == ["2"]
    assert "moderate, then high" in board.fetch(page_of(survivor)).body
    assert f"Record {survivor.mrn}" in board.fetch(page_of(retired)).part("who")
    assert board.history.in_beds_since() == [("4W", START.timestamp())]


def test_a_cancelled_stay_leaves_the_ward_and_the_patient_days(board):
    board.play(PATIENT.admit(), PATIENT.adt("A02", 2, f3="5E^1^A"), PATIENT.adt("A11", 3), until=4)
    assert board.history.census() == board.history.totals() == board.history.in_beds_since() == []
    assert "Admission cancelled" in board.fetch(page_of(PATIENT)).text


def test_a_stay_whose_discharge_was_missed_gives_way_to_the_next(board):
    board.play(PATIENT.admit(), Patient(visit="V2").admit(48, f3="5E^1^A"), until=49)
    assert [ward.ward for ward in board.history.census()] == ["5E"]
    assert board.history.totals() == [("4W", "2026-03", 2.0, 0, 0)]


def test_history_is_bounded_and_a_huddle_outlives_its_stay(board):
    other, staying = Patient("2"), Patient("3")
    board.take(*RECORDS, *Scored(other.admit(), other.discharge(9), staying.admit(10)).records)
    huddle = f"/falls/{next(record['fall'] for record in RECORDS if record['type'] == 'fall')}"
    board.store.prune((START + timedelta(days=40)).timestamp())
    assert "Band High" in board.fetch(huddle).part("before")
    assert board.history.scores(stay_token(other.key, "V1")) == []
    board.store.prune((START + timedelta(days=800)).timestamp())
    assert board.fetch(huddle).status == board.fetch(page_of(other)).status == 404
    for table in ("stays", "scores", "places", "bed_days", "falls", "alerts", "alert_log"):
        assert {stay for (stay,) in board.db.execute(f"SELECT stay FROM {table}")} <= {stay_token(staying.key, "V1")}
    assert board.history.scores(stay_token(staying.key, "V1"))


def test_only_the_owner_can_read_the_files(board):
    board.take(*RECORDS)
    board.fetch(page_of(PATIENT))
    modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in board.file.parent.iterdir()}
    assert modes == dict.fromkeys(["board.sqlite", "board.sqlite-wal", "board.sqlite-shm", "audit.jsonl"], 0o600)


def test_a_damaged_file_is_named_with_the_remedy(tmp_path):
    (file := tmp_path / "board.sqlite").write_text("not a database " * 100)
    with pytest.raises(UserError, match=r"board\.sqlite.*Move it away"):
        connect(file)
