import csv
import io
from collections import Counter

import pytest

from models.simulation import feed, simulate
from streams.offline.replay import Replay
from streams.offline.training.notes import read_labels
from streams.services.board.quality import Tally, u_chart
from tests.messages import START, Patient, Scored, segment
from tests.streams.services.board.served import noted_fall

MARKUP = '<script>alert("x")</script> found on the floor'


def exported(board, query=""):
    rows = csv.DictReader(io.StringIO(board.fetch(f"/quality.csv{query}").body.removeprefix("\ufeff")))
    return {(row["ward"], row["month"]): row for row in rows}


def test_the_queue_has_the_longest_wait_first_and_note_text_stays_text(board):
    patient = Patient()
    board.play(patient.admit(), patient.report_fall(1), until=30)
    board.take(
        noted_fall(patient, 27, "Slid off the chair."),
        noted_fall(patient, 10, MARKUP, name="f2"),
        noted_fall(patient, 29.5, "Knelt by the bed.", "doubtful", "f3"),
    )
    page = board.fetch("/review")
    assert page.part("suspected").index("Waiting 20 h") < page.part("suspected").index("Waiting 3 h")
    assert "Knelt by the bed. Waiting 30 min" in page.part("doubtful")
    assert "Review 3" in page.text
    for shown in (page, board.fetch("/falls/f2")):
        assert MARKUP in shown.text
        assert "<script>alert" not in shown.body
        assert "<mark>found</mark> on the <mark>floor</mark>" in shown.body
    assert "Nothing is waiting" in board.fetch("/review?ward=5E").text


def test_a_long_queue_says_how_much_it_leaves_out(board):
    board.take(*(noted_fall(Patient(), n, "Fell.", name=f"f{n}") for n in range(130)))
    page = board.fetch("/review")
    assert page.body.count("<article") == 100
    assert "Suspected 130" in page.text
    assert "Only 100 are shown" in page.text


def test_of_a_record_from_the_first_release_only_the_first_note_is_known_to_have_been_seen(board, tmp_path):
    notes = {"confirmed": ["a", "later"], "dismissed": ["b", "c", "also"], "suspected": ["also"], "doubtful": ["d"]}
    board.take(*(noted_fall(Patient(), 1, "Fell.", kind, kind) | {"notes": ids} for kind, ids in notes.items()))
    (file := tmp_path / "labels.jsonl").write_text(board.fetch("/review/labels.jsonl").body)
    assert read_labels(file, board.site) == {"a": True, "b": False}


def test_a_verdict_is_refused_for_a_reported_fall_or_an_unknown_choice(board):
    patient = Patient()
    records = board.play(patient.admit(), patient.report_fall(1), until=2)
    reported = next(record["fall"] for record in records if record["type"] == "fall")
    board.take(noted_fall(patient, 1, "Fell."))
    assert board.fetch(f"/falls/{reported}/verdict", {"verdict": "dismiss"}).status == 409
    assert board.fetch("/falls/f1/verdict", {"verdict": "maybe"}).status == 400
    assert board.fetch("/falls/none/verdict", {"verdict": "confirm"}).status == 404


def test_the_huddle_shows_what_was_known_before_the_fall_and_nothing_after(board):
    patient = Patient()
    board.play(
        *(patient.admit(), patient.morse(30, 1), patient.morse(35, 22), patient.order("Lorazepam", 30)),
        *(patient.adt("A02", 33, f3="5E^1^B"), patient.report_fall(36, sent=40), patient.morse(90, 38)),
        *(patient.order("Morphine", 39, "O2"), patient.discharge(60)),
        until=100,
    )
    link = board.fetch("/falls?month=2026-03").body.partition('<th scope="row"><a href="')[2].partition('"')[0]
    page = board.fetch(link)
    assert "Ward 5E, bed 1-B" in page.part("fall")
    for known in ("Band High", "Morse 35", "Drugs Lorazepam Only", "High risk Raised Tue 3 Mar, 14:00, not marked"):
        assert known in page.part("before")
    assert page.part("day") == (
        "The 24 hours before Tue 3 Mar, 06:00 Morse 35 Tue 3 Mar, 14:00 Ordered lorazepam "
        "Tue 3 Mar, 17:00 Moved from 4W 12-A to 5E 1-B "
        "Tue 3 Mar, 20:00 The fall"
    )


def test_patient_days_split_at_transfers_and_the_sites_month_and_leave_out_leave(serve):
    board = serve(timezone="America/New_York")
    patient = Patient(start=START.replace(month=3, day=30, hour=4))  # local midnight
    staying = Patient("2", start=patient.start)
    later = {"f3": "5E^1^A"}
    board.play(
        *(patient.admit(), patient.adt("A02", 36, **later), patient.adt("A21", 72, **later)),
        *(patient.adt("A22", 96, **later), patient.adt("A03", 102, f45=patient.stamp(102), **later)),
        staying.admit(24, f3="=1+1^1^A"),
        until=(patient.time(120) - START).total_seconds() / 3600,
    )
    assert {key: float(row["patient_days"]) for key, row in exported(board).items()} == {
        ("4W", "2026-03"): 1.5,
        ("5E", "2026-03"): 0.5,
        ("5E", "2026-04"): 1.25,
        ("'=1+1", "2026-03"): 1,
        ("'=1+1", "2026-04"): 3,
    }
    assert list(exported(board, "?ward=4W")) == [("4W", "2026-03")]


def test_falls_from_notes_are_kept_apart_from_reported_ones(board):
    patient = Patient()

    def detail(name, value):
        return segment("OBX", f1=2, f2="ST", f3=name, f5=value, f11="F")

    board.play(
        patient.admit(),
        patient.report_fall(10, "I1", rows=[detail("harm_level", "none"), detail("assisted", "Y")]),
        patient.report_fall(50, "I2", rows=[detail("harm_level", "major")]),
        Patient("no-stay").report_fall(60, "I3"),
        until=240,
    )
    board.take(*(noted_fall(patient, 90, "Fell.", kind, kind) for kind in ("confirmed", "suspected", "doubtful")))
    board.take(noted_fall(patient, 90, "Fell.", "dismissed"))
    row = exported(board)["4W", "2026-03"]
    wanted = {"reported": 2, "injurious": 1, "notes_only": 1, "unreviewed": 1, "assisted": 1, "repeat": 2}
    wanted |= {"injury_none": 1, "injury_major": 1, "injury_minor": 0, "alerts": 3, "notifying_alerts": 2}
    wanted |= {"patient_days": 10, "reported_per_1000_days": 200, "injurious_per_1000_days": 100}
    assert {name: float(row[name]) for name in wanted} == wanted
    page = board.fetch("/quality")
    assert page.rows == ["Mar 2026 Part 10 2 200.00 1 100.00 1 100.00 1 1 2 3 2"]
    assert "match no inpatient stay that the board holds: 1" in page.text


def test_the_figures_match_the_simulated_hospitals_truth(board, monkeypatch):
    monkeypatch.setattr(Replay, "_read", lambda *_: [])  # the note model plays no part in these figures
    stays = list(simulate(150, 5, start=START, days=50, fall_rate=10))
    messages = list(feed(stays, "hl7"))
    board.now = START.replace(month=7)
    board.take(*Scored(*(raw for _, raw in messages), site=board.site).records)
    rows = exported(board).values()
    reported = sum(fall.reported for stay in stays for fall in stay.falls)
    assert sum(int(row["reported"]) for row in rows) == reported > 5
    days = sum(stay.discharge - stay.admit for stay in stays) / 86400
    assert sum(float(row["patient_days"]) for row in rows) == pytest.approx(days, abs=0.2)


def test_the_control_limits_are_three_poisson_standard_errors():
    counts = {"2026-01": (9000, 30), "2026-02": (9000, 25), "2026-03": (1000, 4), "2026-04": (1000, 21)}
    centre, points = u_chart({month: Tally(days, Counter(n=n)) for month, (days, n) in counts.items()}, "n")
    assert centre == 4
    assert [(point.lower, point.upper) for point in points] == [(2, 6), (2, 6), (0, 10), (0, 10)]
    assert [point.is_signal for point in points] == [False, False, False, True]


@pytest.mark.parametrize("path", ["/", "/review", "/falls", "/quality", "/quality?ward=x", "/wards/x/handover"])
def test_a_page_works_before_there_is_any_history(board, path):
    assert board.fetch(path).status == 200


def test_the_emergency_department_is_on_the_board_and_out_of_the_rates(board):
    ann = Patient()
    board.play(ann.adt("A04", 0, f2="E", f3="ED^1"), ann.report_fall(1, "I1"), until=2)
    assert "Emergency</span>" in board.fetch("/wards/ED").body
    board.play(ann.adt("A06", 6, f3="ED^1"), ann.adt("A02", 12), ann.report_fall(30, "I2"), ann.discharge(36), until=40)
    rows = exported(board).values()
    assert [(row["ward"], float(row["patient_days"]), row["reported"]) for row in rows] == [("4W", 1.0, "1")]
