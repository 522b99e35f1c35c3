import time
from datetime import UTC, datetime, timedelta

import pytest

from schemas.settings.site import Site
from streams.services.board.handover import shift_start
from tests.messages import Patient, Scored
from tests.streams.services.board.served import page_of

YOUNG = "19800101"


def in_bed(room, born="19410314", ward="4W", hours=0):
    patient = Patient(f"70{room:04}", born, visit=f"V{room}")
    return patient, patient.admit(hours, f3=f"{ward}^{room}^A")


def bed(room, ward="4W"):
    """Each message names the bed, and only an ADT message moves the patient."""
    return {"f3": f"{ward}^{room}^A"}


def test_a_ward_is_ranked_by_band_fall_criteria_and_scale_with_unknown_under_high(board):
    (low, a), (_, b), (mild, c), (worse, d), (scale, e), (two, f), (fell, g), (away, h) = [
        in_bed(room, YOUNG) for room in range(1, 9)
    ]
    board.play(
        *(a, b, c, d, e, f, g, h, in_bed(9, ward="5E")[1]),
        *(low.morse(10, 1), mild.morse(25, 1), worse.morse(40, 1), scale.morse(110, 1), two.morse(45, 1)),
        *(two.result("cam", "Y", 1, kind="ST"), fell.report_fall(1), away.morse(125, 1), away.adt("A21", 2, **bed(8))),
        until=3,
    )
    rows = board.fetch("/wards/4W").rows
    assert [row.split()[0] for row in rows] == ["7-A", "6-A", "5-A", "2-A", "4-A", "3-A", "1-A", "8-A"]
    assert [row.split()[4] for row in rows] == [*["High"] * 3, "Unknown", "Moderate", "Moderate", "Low", "High"]
    assert "Fall in this stay" in rows[0]
    assert "Reassess after fall" in rows[0]
    assert "Not done No current scale" in rows[3]
    assert "On leave" in rows[7]
    assert "4W 3 to see High 4 Unknown 1 Moderate 2 Low 1" in board.fetch("/").text


def modelled(board, patient, chance, hours, basis="model"):
    risk = Scored(patient.admit(0, f3=f"4W^{patient.mrn}")).risk
    boosted = {"risk_24h": chance, "model": "boosted-1"}
    board.now = patient.time(hours)
    as_of = board.now.isoformat()
    board.take(
        risk
        | {
            "id": as_of,
            "as_of": as_of,
            "band_basis": basis,
            "band_model": "boosted" if basis == "model" else None,
            "boosted": boosted,
            "simulated": True,
        }
    )


def test_a_validated_model_orders_the_ward_and_shows_its_percentage(board):
    first, second = Patient("1"), Patient("2")
    modelled(board, first, 0.004, 0)
    modelled(board, second, 0.005, 0)
    modelled(board, first, 0.0123, 2)
    page = board.fetch("/wards/4W")
    assert page.rows[0].startswith("1 84 F 1 Moderate 1.2% From 0.4%")
    assert page.rows[1].startswith("2 84 F 2 Moderate 0.5%")
    assert "Simulated." in page.text
    assert "1.2% chance of a fall in 24 hours" in board.fetch(page_of(first)).part("models")


def test_no_page_shows_a_percentage_until_a_model_is_validated(board):
    patient = Patient()
    modelled(board, patient, 0.0123, 0, basis="rules")
    for path in ("/wards/4W", "/wards/4W/handover", page_of(patient)):
        assert "%" not in board.fetch(path).text
    assert "Uncalibrated parsons-2024" in board.fetch(page_of(patient)).part("models")


@pytest.mark.parametrize(
    ("scores", "trend"),
    [
        ({1: 30, 20: 30, 40: 50}, "Up 2 h ago"),
        ({1: 50, 20: 50, 39: 10}, "Down 3 h ago"),
        ({1: 10, 10: 50, 30: 50}, "Steady"),
        ({1: 10, 30: 10}, "Steady"),
        ({1: 10}, "Was low"),
    ],
)
def test_the_trend_is_the_last_days_change_of_band(board, scores, trend):
    patient, admission = in_bed(1, YOUNG)
    board.play(admission, *(patient.morse(value, hours) for hours, value in scores.items()), until=42)
    assert trend in board.fetch("/wards/4W").rows[0]


def test_a_silent_feed_marks_the_scores_stale(serve):
    board, patient = serve(stale_hours=2), Patient()
    board.play(patient.admit(), until=3)
    assert "Stale. 1 of 1 scores" in board.fetch("/wards/4W").text
    assert "Stale." in board.fetch(page_of(patient)).text


def test_a_page_says_when_it_is_not_current(board):
    def trouble():
        return board.fetch("/wards/4W").part("trouble")

    assert "No score has arrived yet" in trouble()
    board.play(Patient().admit(), until=1)
    assert trouble() == ""
    assert "Stale" not in board.fetch("/wards/4W").text
    board.now += timedelta(hours=14)
    assert "none has arrived for 14 h" in trouble()
    assert "Stale" in board.fetch("/wards/4W").rows[0]
    board.health.stopped = frozenset({"score"})
    assert "the service that scores patients is not running" in trouble()
    board.health.behind = True
    assert "catching up" in trouble()
    board.health.heard_at = time.monotonic() - 11
    assert "lost its connection to Kafka" in trouble()


def test_a_page_is_sent_again_only_when_its_ward_or_the_boards_health_changes(board):
    def poll(since):
        return board.fetch("/wards/4W", headers=[("If-None-Match", since.headers["ETag"])])

    patient, admission = in_bed(1)
    board.play(admission, until=2)
    first = board.fetch("/wards/4W")
    board.play(in_bed(2, ward="5E")[1], until=2)
    assert poll(first).status == 304
    board.play(admission, patient.adt("A02", 1, **bed(3, "5E")), until=2)
    assert (second := poll(first)).status == 200
    assert second.rows == []
    board.health.behind = True
    assert poll(second).status == 200


def test_a_patients_page_has_the_chart_the_actions_and_what_is_missing(board):
    patient = Patient()
    board.play(patient.admit(f14=""), patient.order("Lorazepam", 5), patient.order("Warfarin", 5, "O2"), until=6)
    page = board.fetch(page_of(patient))
    assert 'aria-label="The band over the stay: moderate, then high"' in page.body
    assert "New sedative Sets the band Lorazepam Ask the prescriber to review it" in page.part("factors")
    assert "What would make a fall worse Anticoagulant Warfarin" in page.text
    assert page.part("missing") == "Missing inputs Admission source A current fall-risk scale"


def test_the_handover_lists_the_shifts_changes_overdue_assessments_and_who_left(board):
    (changed, a), (_, b), (moved, c), (gone, d), (fell, e), (earlier, f) = [in_bed(room) for room in range(1, 7)]
    board.play(
        *(a, b, c, d, e, f, in_bed(7, hours=26)[1], earlier.discharge(20)),
        *(changed.morse(30, 20), changed.morse(55, 25), changed.order("Zolpidem", 26), fell.morse(20, 20)),
        *(
            moved.adt("A02", 27, **bed(1, "5E")),
            gone.adt("A03", 28, f45=gone.stamp(28), **bed(4)),
            fell.report_fall(29),
        ),
        until=34.5,
    )
    page = board.fetch("/wards/4W/handover")
    rows = {row.split()[0]: row for row in page.rows}
    assert "with changes since Tue 3 Mar, 07:00" in page.text
    assert "09:00 Moderate to high; Morse 30 to 55 10:00 Started zolpidem" in rows["1-A"]
    assert rows["2-A"].endswith("None Plan: 3 to do. Call bell in reach, Feet and footwear, Full falls assessment")
    assert "Reported fall, Tue 13:00" in rows["5-A"]
    assert "Admitted" in rows["7-A"]
    assert page.part("overdue") == "Assessments overdue: 5-A (after a fall), 2-A (not done), 7-A (not done)"
    assert sorted(page.part("left").removeprefix("Left the ward: ").replace(") ", ")\n").splitlines()) == [
        "Quillfeather, Odile Born 14 Mar 1941 Record 700003 (to 5E)",
        "Quillfeather, Odile Born 14 Mar 1941 Record 700004 (discharged)",
    ]
    assert "Came from 4W" in board.fetch("/wards/5E/handover").rows[0]


@pytest.mark.parametrize(("local", "began"), [("18:50", "07:00"), ("19:30", "07:00"), ("21:00", "19:00")])
def test_a_sheet_printed_just_after_handover_covers_the_shift_before(local, began):
    now = datetime.fromisoformat(f"2026-07-01T{local}-04:00").astimezone(UTC)
    assert shift_start(now, Site(timezone="America/New_York")) == datetime.fromisoformat(f"2026-07-01T{began}-04:00")


@pytest.mark.parametrize("ward", ["A/B #1?", "<i>{ü}%", ""])
def test_any_ward_can_be_reached_from_the_list(board, ward):
    board.take(Scored(Patient().admit()).risk | {"ward": ward or None})
    link = board.fetch("/").body.partition('<a class="card" href="')[2].partition('"')[0]
    page = board.fetch(link)
    assert len(page.rows) == len(board.fetch(f"{link}/handover").rows) == 1
    assert "<i>" not in page.body
