import re

from streams.services.board.history import Point
from streams.services.board.ward import trend_of
from tests.messages import Patient
from tests.streams.services.board.served import page_of, text_of

P = Patient(born="19700101")
HOUR = 3600


def changes(board):
    cell = re.search(r'<td class="changes".*?</td>', board.fetch("/wards/4W/handover").body, re.DOTALL)[0]
    return [text_of(line) for line in re.findall("<div>.*?</div>", cell)]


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
    board.fetch(f"{page_of(P)}/concern", {"reason": "Dizzy"})
    assert changes(board)[-2:] == [
        "09:00 Low to high; Raised by staff: Keeps climbing out of bed",
        "11:00 Also raised: Dizzy",
    ]
    board.fetch(f"{page_of(P)}/concern", {"withdraw": "1"})
    assert "Low" in board.fetch(page_of(renumbered)).part("band")


def test_what_comes_back_is_listed_again_so_the_last_line_is_how_things_stand(board):
    screens = [
        P.result("CAM", answer, at, kind="ST") for at, answer in enumerate(("Positive", "Negative", "Positive"), 2)
    ]
    board.play(P.admit(), P.morse(20, 1), *screens, until=5)
    assert changes(board) == [
        "08:00 Admitted",
        "09:00 Morse 20",
        "10:00 Low to high; New: delirium",
        "11:00 High to low; No longer: delirium",
        "12:00 Low to high; New: delirium",
    ]


def test_a_correction_is_not_handed_over_as_a_recovery(board):
    mended = [P.morse(15, 1, sent=2, status="C"), P.report_fall(3), P.report_fall(3, sent=4, status="W")]
    board.play(P.admit(), P.morse(70, 1), *mended, P.morse(15, 1, sent=5, status="W"), until=6)
    assert changes(board)[2:] == [
        "10:00 High to low; Morse 70 corrected to 15",
        "11:00 Low to high",
        "12:00 High to low; Fall dismissed or withdrawn",
        "13:00 Low to unknown; No longer: Morse 15",
    ]


def test_a_merge_is_no_change_in_the_patient(board):
    new = Patient("700202", born=P.born)
    both = [P.admit(), P.diagnose("G20", 1), new.adt("A08", 2), P.morse(60, 3), new.order("warfarin", 3.5)]
    board.play(*both, P.merge_into(new, 4), until=5)
    assert changes(board) == [
        "08:00 Admitted",
        "09:00 New: parkinsonism",
        "11:00 Moderate to high; Morse 60",
        "12:00 New: anticoagulant; Started warfarin",
    ]


def test_the_fall_of_a_patient_who_has_left_is_handed_over(board):
    fall = P.report_fall(1, rows=["OBX|2|ST|harm_level||major"])
    board.play(P.admit(), fall, P.adt("A02", 2, f3="ICU^1"), P.report_fall(4, "I2"), until=5)
    left = board.fetch("/wards/4W/handover").part("left")
    assert left.endswith("(to ICU) Reported fall, Mon 09:00, major harm, checks to record.")
