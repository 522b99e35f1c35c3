from streams.services.board.history import Point
from streams.services.board.ward import trend_of
from tests.messages import Patient
from tests.streams.services.board.served import page_of

P = Patient(born="19700101")
HOUR = 3600


def test_a_rise_from_unknown_to_high_is_still_up_after_another_update():
    points = [Point(0, "unknown", None), Point(30 * HOUR, "high", None), Point(31 * HOUR, "high", None)]
    assert trend_of(points, 32 * HOUR).direction == "up"


def test_a_dead_feed_is_not_current_though_its_scores_have_just_been_marked_stale(serve):
    board = serve(stale_hours=2)
    board.play(P.admit(), P.morse(20, 1), until=1.5)
    assert "stopped arriving" not in board.fetch("/").text
    board.play(P.admit(), P.morse(20, 1), until=13.1)
    for path in ("/", "/wards/4W", "/quality"):
        assert "stopped arriving" in board.fetch(path).text


def test_the_handover_lists_what_came_and_went_within_the_shift(board):
    screens = [P.result("CAM", answer, at, kind="ST") for answer, at in (("Positive", 1), ("Negative", 3))]
    drug = [P.order("haloperidol", 1.5), P.order("haloperidol", 3.5, control="DC")]
    board.play(P.admit(), P.morse(20, 0.5), P.morse(80, 2), P.morse(20, 4), *screens, *drug, until=5)
    text = board.fetch("/wards/4W/handover").text
    for words in ("Admitted", "New: delirium", "No longer: delirium", "Morse 20 to 80", "Morse 80 to 20"):
        assert words in text
    assert "Started haloperidol" in text and "No longer on haloperidol" in text


def test_a_concern_is_handed_over_with_its_reason_and_can_be_withdrawn_after_a_new_stay_number(ward):
    board, renumbered = ward.board, Patient(born=P.born, visit="V2")
    ward.feed(P.admit(), P.morse(20, 0.5), until=1)
    board.fetch(f"{page_of(P)}/concern", {"reason": "Keeps climbing out of bed"})
    ward.feed(renumbered.adt("A50", 2, "MRG|||||V1"), until=3)
    assert "High" in board.fetch(page_of(P)).part("band")
    assert "Keeps climbing out of bed" in board.fetch("/wards/4W/handover").text
    board.fetch(f"{page_of(P)}/concern", {"withdraw": "1"})
    assert "Low" in board.fetch(page_of(renumbered)).part("band")
