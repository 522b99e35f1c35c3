import csv
import io
import json
import sqlite3
from importlib.resources import files

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from models.bundle import Bundle
from schemas.read.reader import Reader
from schemas.records.outputs import Alert, Risk, to_json
from schemas.settings.site import Site
from schemas.write.sheets import as_csv, as_xlsx
from streams.engine.engine import Engine
from streams.engine.intake import entries_of
from streams.engine.publishing import Batch, finish
from streams.kafka.outbox import census_entry
from streams.services.board.exports import quality_sheet
from streams.services.board.history import History
from streams.services.board.quality import quality_of
from streams.services.board.store import Published, Store
from tests.messages import START, Patient, Scored, latest

NOW = Patient().time(24 * 400)
SITE = Site()


def on(month, day, year=2026):
    """Hours after the start, at midnight."""
    return (START.replace(year=year, month=month, day=day, hour=0) - START).total_seconds() / 3600


def quality(*topics, site=SITE):
    db = sqlite3.connect(":memory:")
    db.executescript((files("streams.services.board") / "tables.sql").read_text())
    Store(db, site).take(
        Published(name, 0, 0, 0, record if isinstance(record, bytes) else json.dumps(record).encode())
        for name, records in topics
        for record in records
    )
    return quality_of(History(db), NOW, site)


def figures(*topics):
    cells = quality(*topics).cells
    return {key: (round(one.days, 6), one.counts["reported"]) for key, one in cells.items()}


def published_late(*messages):
    """The records of old messages that all arrive now, in this order, as in a back-fill through Kafka."""
    reader, engine, batch = Reader(Site()), Engine(Site(), Bundle()), Batch()
    for n, message in enumerate(messages):
        for entry in entries_of(reader.read(message), NOW)[0]:
            engine.apply(entry, (n, 0), batch)
    finish(batch, engine.bundle, engine.site)
    return "risk", list(map(to_json, batch.outputs))


ANN = Patient()
HISTORY = [
    ANN.admit(on(11, 28), f3="A^1"),
    ANN.adt("A02", on(12, 3), f3="B^1"),
    ANN.report_fall(on(12, 10)),
    ANN.adt("A21", on(12, 12), f3="B^1"),
    ANN.adt("A22", on(12, 14), f3="B^1"),
    ANN.adt("A03", on(12, 25), f3="B^1", f45=ANN.stamp(on(12, 25))),
]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.permutations(HISTORY))
def test_patient_days_and_falls_do_not_depend_on_the_order_of_arrival(messages):
    expected = {("A", "2026-11"): (3, 0), ("A", "2026-12"): (2, 0), ("B", "2026-12"): (20, 1)}
    assert figures(published_late(*messages)) == expected


def test_a_cancelled_transfer_gives_its_days_back():
    moves = [ANN.admit(on(6, 1), f3="A^1"), ANN.adt("A02", on(6, 3), f3="B^1"), ANN.adt("A12", on(6, 5), f3="A^1")]
    left = ANN.adt("A03", on(6, 11), f3="A^1", f45=ANN.stamp(on(6, 11)))
    assert figures(published_late(*moves, left)) == {("A", "2026-06"): (10, 0)}


def stay(visit, start, end, ward="4W^1", mrn="700101"):
    patient = Patient(mrn=mrn, visit=visit)
    return [patient.admit(start, f3=ward), patient.adt("A03", end, f3=ward, f45=patient.stamp(end))]


def test_a_month_with_two_days_of_data_stays_partial_after_an_earlier_back_fill():
    live, earlier = stay("V2", on(10, 30), on(1, 20, 2027)), stay("V1", on(4, 10), on(6, 20))
    found = quality(published_late(*live, *earlier))
    assert {month for _, month in found.cells} - found.partial == {"2026-05", "2026-11", "2026-12"}


def test_a_month_turns_at_midnight_in_the_wards_own_facility():
    site, turn = Site(facilities={"OAK": {"timezone": "America/New_York"}}), on(4, 1)
    messages = []
    for patient, facility in ((Patient(), "ELM"), (Patient("2", visit="V2"), "OAK")):
        bed = {"f3": f"4W^1^A^{facility}"}
        leaving = patient.adt("A03", turn + 10, f45=patient.stamp(turn + 10), **bed)
        messages += [patient.admit(turn - 2, **bed), patient.report_fall(turn + 2), leaving]
    cells = quality(("risk", Scored(*messages, site=site, notes=False).records), site=site).cells
    assert {key: (round(24 * one.days), one.counts["reported"]) for key, one in cells.items()} == {
        ("4W", "2026-03"): (2, 0),
        ("4W", "2026-04"): (10, 1),
        ("4W (OAK)", "2026-03"): (6, 1),
        ("4W (OAK)", "2026-04"): (6, 0),
    }


def test_two_facilities_with_one_ward_name_have_two_wards():
    elm, oak = stay("V1", on(6, 1), on(6, 4), "4W^1^^ELM"), stay("V1", on(6, 1), on(6, 6), "4W^1^^OAK", mrn="2")
    found = figures(published_late(*elm, *oak, Patient(mrn="2").report_fall(on(6, 2))))
    assert found == {("4W", "2026-06"): (3, 0), ("4W (OAK)", "2026-06"): (5, 1)}


@pytest.mark.parametrize("census_first", [False, True])
@pytest.mark.parametrize("compacted", [False, True])
def test_a_rebuilt_board_has_the_same_figures(compacted, census_first):
    first, second = stay("V1", 0, 72), stay("V2", 2000, 2048, "5E^1")
    records = Scored(first[0], ANN.diagnose("F05", 5), ANN.report_fall(9), first[1], *second, notes=False).records
    typed = [msgspec.convert(one, Risk | Alert) for one in records if one["type"] != "fall"]
    census = "census", list({entry[:2]: entry[2] for entry in map(census_entry, typed) if entry}.values())
    assert ANN.mrn.encode() not in b"".join(census[1])
    kept = list(latest([one for one in records if one["type"] != "alert"], "type", "patient").values())
    topics = [("risk", kept if compacted else records), census]
    whole, rebuilt = quality(("risk", records)), quality(*topics[:: -1 if census_first else 1])
    assert whole.cells["4W", "2026-03"].counts["notifying_alerts"] == 2
    assert as_csv(quality_sheet(rebuilt, None)) == as_csv(quality_sheet(whole, None))


def test_a_report_that_matches_no_stay_is_marked_on_both_pages(board):
    board.play(*stay("V1", 0, 48), ANN.report_fall(5, "I1"), Patient(visit="").report_fall(300, "I2"), until=400)
    assert ["In no stay: in no rate" in row for row in board.fetch("/falls").rows] == [True, False]
    assert board.fetch("/quality").part("left-out") == "Listed, but in no rate: 1 in Mar 2026."


def test_the_wards_can_be_compared_in_one_month(board):
    board.play(*stay("V1", on(3, 20), on(3, 25), "A^1"), *stay("V2", on(4, 2), on(4, 5), "B^1"), until=on(5, 1))
    table = board.fetch("/quality?month=2026-04").part("wards")
    assert " B 3 " in table and " A " not in table


def test_ward_names_reach_a_spreadsheet_as_they_were_typed():
    names = ["007", "3E1", "4W", "=SUM(1)", "Médecine"]
    stays = [message for n, name in enumerate(names) for message in stay("V1", 0, 24, name, mrn=f"70{n}")]
    found = quality(published_late(*stays))
    cells = list(load_workbook(io.BytesIO(as_xlsx([quality_sheet(found, None)]))).active["A"][1:])
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in names]
    text = as_csv(quality_sheet(found, None)).decode()
    assert text.startswith("\ufeff")
    assert [row[0] for row in csv.reader(io.StringIO(text))][1:] == ["'007", "'3E1", "4W", "'=SUM(1)", "Médecine"]
