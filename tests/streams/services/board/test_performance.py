import json
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from models.bundle import load_bundle
from models.judging.traits import FEWEST_NIGHTS
from schemas.records.outputs import Alert, CoxScore, Factor, Fall, Risk, Spell, to_json
from schemas.records.outputs.falls import Before
from streams.kafka.outbox import Census
from streams.services.board.performance.figures import performance_of, total
from streams.services.board.rights import ALL_WARDS, Wards
from streams.services.board.store import Published
from tests.messages import Patient, latest

BUNDLE = Path(__file__).parents[3] / "stored/format-2/bundle"
ANN, BEA = Patient("700101", born="19960101"), Patient("700102", born="19960101", visit="V2")
STAYS = [
    *(ANN.admit(), ANN.morse(10, 1), ANN.diagnose("F05", 10), ANN.report_fall(30, sent=34), ANN.discharge(40)),
    *(BEA.admit(f3="5E^1^A"), BEA.morse(10, 1), BEA.report_fall(20, "I2", sent=30), BEA.discharge(40)),
    BEA.report_fall(36, "I3"),
]


def figures(board, model=None, wards=ALL_WARDS):
    return performance_of(board.history, model, wards, board.now, board.site)


def test_falls_warning_and_pages_go_by_when_things_happened(board):
    records = board.play(*STAYS, until=100)
    wards = figures(board).by_ward()
    assert (wards["4W"].falls, wards["4W"].flagged, wards["4W"].lead_hours) == (1, 1, [20])
    # She was high only once her first fall had been reported.
    assert (wards["5E"].falls, wards["5E"].flagged, wards["5E"].first_falls, wards["5E"].first_flagged) == (2, 1, 1, 0)
    assert (wards["4W"].share_flagged, wards["5E"].share_flagged) == pytest.approx((30 / 40, 10 / 40), abs=1e-4)
    pages = [record for record in records if record.get("priority") == "notify"]
    assert total(wards.values()).pages == len(pages) > 2
    page = board.fetch("/performance")
    assert all(figure in page.part("whole") for figure in ("2 of 3", "1 of 2", "13 h", "50%"))
    assert "Not checked" in page.part("second-look") and "no trained model" in page.text
    assert "0 of 1" in board.fetch("/performance?ward=5E").part("whole")
    assert figures(board, wards=Wards(frozenset({"5E"}))).wards == ["5E"]


def rebuilt_figures(serve, board, records, step):
    """Return the figures of a new board that reads only what compaction leaves, forwards or backwards."""
    rebuilt, census = serve(), Census()
    typed = [msgspec.convert(one, Risk | Alert) for one in records if one["type"] in ("risk", "alert")]
    entries = {entry[:2]: entry[2] for record in typed for entry in census.entries(record)}
    assert ANN.mrn.encode() not in b"".join(entries.values())
    kept = [
        *latest([one for one in records if one["type"] == "risk"], "patient").values(),
        *latest([one for one in records if one["type"] == "fall"], "fall").values(),
    ]
    topics = [("risk", json.dumps(one).encode()) for one in kept] + [("census", one) for one in entries.values()]
    rebuilt.now = board.now
    rebuilt.store.take(Published(name, 0, 0, 0, value) for name, value in topics[::step])
    return figures(rebuilt)


@pytest.mark.parametrize("step", [1, -1])
def test_a_board_rebuilt_from_compacted_topics_has_the_same_figures(serve, step):
    records = (board := serve()).play(*STAYS, until=100)
    assert rebuilt_figures(serve, board, records, step) == figures(board)


@pytest.mark.parametrize(
    ("event", "mrn", "visit"), [("A50", ANN.mrn, "V9"), ("A40", "700001", "V1"), ("A45", "8", "V9")]
)
def test_a_stay_keeps_its_time_in_the_high_band_under_a_new_number(serve, event, mrn, visit):
    board, renamed = serve(), Patient(mrn, born=ANN.born, visit=visit)
    change = renamed.adt(event, 20, f"MRG|{ANN.mrn}^^^ELM^MR||||V1")
    last = Patient(mrn, born=ANN.born, visit="V10")
    again = last.adt("A50", 25, f"MRG|{mrn}^^^ELM^MR||||{visit}")
    records = board.play(*STAYS[:3], change, again, last.report_fall(30), last.discharge(40), until=100)
    sums = figures(board).by_ward()["4W"]
    assert sums.lead_hours == [20]
    assert (sums.banded_days, sums.high_days) == pytest.approx((40 / 24, 30 / 24), abs=1e-4)
    for step in (1, -1):
        rebuilt = rebuilt_figures(serve, board, records, step).by_ward()["4W"]
        assert rebuilt.lead_hours == [20]
        assert (rebuilt.banded_days, rebuilt.high_days) == pytest.approx((40 / 24, 30 / 24), abs=1e-4)


def test_the_engines_account_of_a_fall_outranks_what_the_board_showed(board):
    board.play(BEA.admit(), BEA.morse(10, 1), until=40)

    def fall(name, **before):
        at = BEA.time(20)
        told = Before(at=at, until=at, **before)
        record = Fall(fall=name, patient=BEA.key, stay=BEA.visit, ward="4W", at=at, status="reported", before=told)
        return json.loads(to_json(record))

    board.take(fall("late", band="high"), fall("doubt", band="low", bands=("low", "high")))
    sums = figures(board).by_ward()["4W"]
    assert (sums.flagged, sums.too_late, sums.lead_hours, sums.unknown) == (1, 1, [0], 1)
    assert "came with no warning" in board.fetch("/performance").part("whole")


def test_each_midnight_is_expected_once_and_follows_a_discharge_entered_late(serve):
    board = serve(load_bundle(BUNDLE))
    late = ANN.adt("A03", 90, f45=ANN.stamp(45))
    records = board.play(ANN.admit(), ANN.morse(50, 1), ANN.report_fall(30, sent=34), late, until=100)
    midnights = [at for hours in range(45) if (at := ANN.time(hours)).hour == 0]
    risks = [msgspec.convert(one, Risk) for one in records if one["type"] == "risk"]
    standing = [[risk for risk in risks if risk.as_of <= at][-1].cox.risk_24h for at in midnights]
    sums = figures(board, "cox").by_ward()["4W"]
    assert (sums.nights, sums.seen, sums.expected) == (len(midnights), 1, pytest.approx(sum(standing)))
    board.store.prune(ANN.time(24 * 60).timestamp())
    assert figures(board, "cox").by_ward()["4W"] == sums
    assert "Falls expected" in board.fetch("/performance").part("calibration")


def test_calibration_sees_a_fall_that_is_reported_months_after_its_stay(serve):
    board = serve(load_bundle(BUNDLE))
    board.play(ANN.admit(), ANN.morse(50, 1), ANN.discharge(45), until=50)
    board.store.prune(ANN.time(24 * 90).timestamp())
    fall = Fall(fall="late", patient=ANN.key, stay=ANN.visit, ward="4W", at=ANN.time(30), status="reported")
    board.take(json.loads(to_json(fall)))
    assert figures(board, "cox").by_ward()["4W"].seen == 1


def one_night_stays(count, model, falls, factors):
    for n in range(count):
        start, who = ANN.start, {"patient": f"ELM|{n}", "stay": "V", "ward": "4W"}
        score, spells = CoxScore(1, 0.005, True, model, False), (Spell(start, "4W", "", True),)
        risk = Risk(**who, status="admitted", as_of=start, admitted_at=start, spells=spells, band="low", cox=score)
        yield replace(risk, as_of=ANN.time(10), factors=factors)
        yield replace(risk, status="discharged", as_of=ANN.time(24), discharged_at=ANN.time(24))
        if n < falls:
            yield Fall(**who, fall=f"f{n}", at=ANN.time(23), status="reported")


@pytest.mark.parametrize("is_off", [False, True])
def test_the_page_says_why_a_model_needs_another_look(serve, is_off):
    bundle = load_bundle(BUNDLE)
    board = serve(bundle)
    board.now = ANN.time(30)
    bundle.data.update(traits={"factor:dementia": 1}, mapping=board.site.mapping_version, to="2026-01-01")
    bundle.data["risks"] = {"cox": {"level": 0.005, "share": 0.5 if is_off else 1}}
    factors = () if is_off else (Factor("dementia", "", ""),)
    records = one_night_stays(FEWEST_NIGHTS, bundle.cox.name, 40 if is_off else 10, factors)
    board.store.take(Published("risk", 0, 0, 0, to_json(record)) for record in records)
    said = board.fetch("/performance").part("second-look")
    reasons = (
        "again now",
        "expected 10 falls and there were 40",
        ": 0% of patients, against 100% in training",
        "risk is 0.5% or more: 100% of patients, against 50%",
        "no better than chance",
    )
    assert [reason in said for reason in reasons] == [is_off for _ in reasons]
    assert is_off or "review the model by 1 January 2027" in said


@pytest.mark.parametrize(("hours", "is_shown"), [(2, False), (400, True)])
def test_pages_a_shift_need_a_whole_shift_of_30_beds(board, hours, is_shown):
    board.play(ANN.admit(), ANN.diagnose("F05", 1), ANN.morse(60, hours), until=hours)
    assert board.fetch("/performance").part("whole").partition("for 30 beds")[2].strip()[0].isdigit() == is_shown
