"""One note that tells of several falls, or of one after the note was opened. These use the real note model."""

import pytest

from tests.messages import Patient, Scored

P = Patient()  # Hour 0 is 08:00 on Monday 2 March, so hour 23 is 07:00 on Tuesday.


def falls(*messages):
    """Return each fall's day and clock time, and its status."""
    return sorted((fall["at"][8:16], fall["status"]) for fall in Scored(P.admit(), *messages).falls)


BOTH = [("03T02:10", "suspected"), ("03T06:40", "suspected")]
FIRST, SECOND = "Fell at 0210 beside the bed.", "Fell again at 0640 in the day room."


@pytest.mark.parametrize(
    ("text", "hours", "sent", "at"),
    [
        ("Fell at 0640 in the day room.", 18.5, 23, "03T06:40"),
        ("Fell this morning at 0640 in the day room.", 18.5, 23, "03T06:40"),
        ("Fell at 0640 in the day room. Slept after that. Post-fall huddle done.", 18.5, 23, "03T06:40"),
        ("Fell at 0640 in the day room.", 18.5, 70, "03T06:40"),
        ("Fell at 1730 in the day room.", 23, 35, "03T17:30"),
        ("Fell at 1730 in the day room.", 23, 23, "02T17:30"),
        ("Fell at 1730 in the day room.", 23, 200, "02T17:30"),
        ("Fell yesterday at 1130 in the day room.", 23, 35, "02T11:30"),
        ("Fell at 8:40 in the day room.", 25, 37, "03T08:40"),
    ],
)
def test_a_note_may_bear_the_time_that_it_was_opened(text, hours, sent, at):
    assert falls(P.note(text, hours, sent=sent)) == [(at, "suspected")]


@pytest.mark.parametrize(
    "later",
    [
        P.note(f"{FIRST} {SECOND}", 18.5, trigger="T08", sent=23),
        P.note(f"{FIRST} {SECOND}", 18.5, "D2", "T10", "D1", sent=23),
        P.note(SECOND, 18.5, "D2", "T06", "D1", sent=23),
    ],
    ids=["edit", "replacement", "addendum"],
)
def test_a_second_fall_that_is_added_to_an_open_note_is_found(later):
    assert falls(P.note(FIRST, 18.5), later) == BOTH


@pytest.mark.parametrize(
    "text",
    [
        "Patient fell at 0210 and again at 0640.",
        "Patient fell twice overnight, at 0210 and 0640.",
        "Patient had two falls this shift, first at 0210 and second at 0640.",
        "Found on the floor at 02:10 beside the bed, and again in the bathroom at 06:40.",
    ],
)
def test_two_timed_falls_in_one_sentence_are_two(text):
    assert falls(P.note(text, 23)) == BOTH
    assert falls(P.note(text, 23), P.note(text, 24, "D2"), P.note(text, 47, "D3")) == BOTH
    assert falls(P.report_fall(18 + 1 / 6), P.note(text, 23)) == [("03T02:10", "reported"), BOTH[1]]


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("Patient fell twice yesterday, at 1210 and 1640.", ["02T12:10", "02T16:40"]),
        ("Patient fell yesterday at 1400 and again at 0640.", ["02T14:00", "03T06:40"]),
        ("Patient fell three times, at 2300, 0210 and 0640.", ["02T23:00", "03T02:10", "03T06:40"]),
        ("Patient fell at 0210, obs checked at 0230 and again at 0640.", ["03T02:10"]),
        ("Patient fell at 0210, toileted at 0300 and again at 0500.", ["03T02:10"]),
        ("Found on the floor at 0210, had been toileted twice, at 2300 and 0100.", ["03T02:10"]),
        ("Patient fell at 0210, and again refused her frame at 0500.", ["03T02:10"]),
        ("Patient fell at 0210, was reassured, and again at 0500 asked for water.", ["03T02:10"]),
        ("Toileted at 2300, then fell at 0210 and again at 0640.", ["03T02:10", "03T06:40"]),
        ("At 0210 patient fell beside the bed, and again at 0640.", ["03T02:10", "03T06:40"]),
        ("Patient fell at 0210 and the doctor came at 0240.", ["03T02:10"]),
    ],
)
def test_each_fall_in_a_sentence_has_its_own_day_and_time(text, times):
    assert falls(P.note(text, 23)) == [(at, "suspected") for at in times]


@pytest.mark.parametrize(
    "text",
    [
        "Patient fell twice overnight.",
        "Fell x2 overnight",
        "Falls this shift: 2",
        "Patient fell twice, most recently at 0640.",
    ],
)
def test_a_count_with_no_times_leaves_the_second_fall_for_review(text):
    def statuses(*messages):
        return sorted(status for _, status in falls(*messages))

    assert statuses(P.note(text, 23)) == ["doubtful", "suspected"]
    assert (
        statuses(P.report_fall(2), P.note("Fell in the shower at 1100.", 4, "D0"), P.note(text, 119))[0] == "doubtful"
    )


@pytest.mark.parametrize("text", ["Patient fell twice overnight.", "Patient fell twice, most recently at 0640."])
def test_a_count_of_falls_that_are_both_known_adds_none(text):
    known = P.note(FIRST, 18.5), P.note(SECOND, 22.8, "D2")
    assert falls(*known, P.note(text, 24, "D3")) == BOTH
