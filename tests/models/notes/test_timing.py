from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.notes.timing import fall_time, is_repeat, latest_day, refers_back

ZONE = ZoneInfo("Europe/London")


def at(local: str) -> float:
    return datetime.fromisoformat(f"2026-{local}").replace(tzinfo=ZONE).timestamp()


WRITTEN = at("06-17 10:00")  # A Wednesday


@pytest.mark.parametrize(
    ("evidence", "moment"),
    [
        ("Fell in the bathroom at 0840.", "06-17 08:40"),
        ("Fell at 8:40pm", "06-16 20:40"),
        ("Found on floor 03.15hrs", "06-17 03:15"),
        ("2310 pt found on floor", "06-16 23:10"),
        ("Fell @ 2015", "06-16 20:15"),
        ("slid off chair about 3 a.m.", "06-17 03:00"),
        ("Chute: fell 07h30", "06-17 07:30"),
        ("Found on the floor at 1010", "06-17 10:00"),
        ("Found on the floor at 1110", "06-16 11:10"),
        ("Fell yesterday at 1010", "06-16 10:10"),
        ("Fell yesterday at 0840", "06-16 08:40"),
        ("Fell last night at 2:30", "06-17 02:30"),
        ("Fell on 14/06/2026 at 21:05", "06-14 21:05"),
        ("On 6/14/26 at 9:05 PM the patient fell", "06-14 21:05"),
        ("Last seen in bed at 0200, found on the floor at 0245, doctor came at 0310", "06-17 02:45"),
        ("Had 1000 mg paracetamol, BP 110/50, fell at 0615", "06-17 06:15"),
    ],
)
def test_a_clock_time_is_the_latest_such_moment(evidence: str, moment: str) -> None:
    assert fall_time(evidence, WRITTEN, ZONE) == (at(moment), at(moment))


@pytest.mark.parametrize(
    ("evidence", "first", "last"),
    [
        ("Obs after last night's fall", "06-16 18:00", "06-17 07:59:59"),
        ("Fell yesterday", "06-16 00:00", "06-16 23:59:59"),
        ("Fell yesterday afternoon", "06-16 12:00", "06-16 17:59:59"),
        ("Fell this\nmorning", "06-17 00:00", "06-17 10:00"),
        ("Ward fall 2 days ago", "06-15 00:00", "06-15 23:59:59"),
        ("Fell two hours ago", "06-17 07:30", "06-17 08:30"),
        ("Fell on Monday", "06-15 00:00", "06-15 23:59:59"),
        ("Inpatient fall on 14 June", "06-14 00:00", "06-14 23:59:59"),
        ("Fall on June 14th, 2026", "06-14 00:00", "06-14 23:59:59"),
        ("Fall 2026-06-14", "06-14 00:00", "06-14 23:59:59"),
        ("Fall on 6/14", "06-14 00:00", "06-14 23:59:59"),
        ("Fell on the 27th", "05-27 00:00", "05-27 23:59:59"),
        ("Fell on 6/14, and a CT on 6/16 was clear", "06-14 00:00", "06-14 23:59:59"),
        ("Tripped Mon night", "06-15 18:00", "06-16 07:59:59"),
        ("Fell last Wednesday", "06-10 00:00", "06-10 23:59:59"),
        ("Fell over the weekend", "06-13 00:00", "06-14 23:59:59"),
        ("Fell on 6/9 and again last night", "06-16 18:00", "06-17 07:59:59"),
    ],
)
def test_a_day_or_part_of_one_is_a_span(evidence: str, first: str, last: str) -> None:
    assert fall_time(evidence, WRITTEN, ZONE) == (at(first), at(last))


@pytest.mark.parametrize(
    "evidence",
    [
        "Found on floor beside commode.",
        "Fell, given 1000 mg paracetamol and about 1500 ml fluid",
        "Fell, BP 120/80, temp 37.20, INR 2.30, pain 3/10",
        "Fell onto the hip replaced in 2019",
        "Fell in room 0412, now 1:1",
        "Fell, on the floor for 2 hours",
        "Fell on 05/06/2026",
        "Fell on the 2nd step",
        "Fell 2/2 orthostasis",
        "Fell in room 4/3.",
        "Fell, last seen by PT on the 9th",
    ],
)
def test_other_numbers_and_ambiguous_dates_give_no_time(evidence: str) -> None:
    assert fall_time(evidence, WRITTEN, ZONE) is None


@pytest.mark.parametrize(
    ("evidence", "day"),
    [("Fell on 05/06/2026", "06-05"), ("Fell twice (6/13, 6/15)", "06-15"), ("Falls on 13/6 and 14/6", "06-14")],
)
def test_of_two_days_or_two_readings_the_latest_is_kept(evidence: str, day: str) -> None:
    assert latest_day(evidence, WRITTEN, ZONE) == (at(f"{day} 00:00"), at(f"{day} 23:59:59"))


@given(st.lists(st.sampled_from([*"0123456789:./- ", "at ", "pm", "fell ", " ago", "days", " may ", "today", "on "])))
def test_a_span_is_ordered_and_never_after_the_note(parts: list[str]) -> None:
    span = fall_time("".join(parts), WRITTEN, ZONE)
    assert span is None or span[0] <= span[1] <= WRITTEN


@pytest.mark.parametrize(
    ("evidence", "repeat", "back"),
    [
        ("Fell again at 1400", True, False),
        ("Second fall this shift", True, False),
        ("Found on the floor again", True, False),
        ("Post-fall obs stable, no further fall", False, True),
        ("Risk of another fall explained since the fall", False, True),
        ("Sore after last night's fall", False, True),
        ("Hip pain since being found on the floor", False, True),
        ("Found on floor at 0300, post-fall obs started", False, False),
        ("Had an unwitnessed fall, advised about fall prevention", False, False),
        ("Fell in the bathroom", False, False),
    ],
)
def test_wording_tells_a_further_fall_from_a_follow_up(evidence: str, repeat: bool, back: bool) -> None:
    assert (is_repeat(evidence), refers_back(evidence)) == (repeat, back)
