"""Follows the dates of birth that come under a record number, to tell several people from one with mistyped dates."""

from datetime import timedelta
from itertools import pairwise

from models.patient.encounters import STAYS_KEPT
from models.patient.stays import Stay
from schemas.records.events import END_OF_TIME, Admission, AnyFact, Demographics, Movement
from streams.engine.state import PatientState

BIRTH_DATES = 5


def note_date(state: PatientState, fact: Demographics, facts: list[AnyFact]) -> bool:
    """Take in the date that came among these facts, and return whether it is a sign that the number is shared."""
    dates, date = state.birth_dates.get(fact.patient, []), fact.birth_date or ""
    last = dates[-1] if dates else ""
    if state.born_by_stay or dates or not date:
        _note_stay(state, fact, facts, last)
    if date in ("", last):
        return False
    state.birth_dates[fact.patient] = now = [*(one for one in dates if one != date), date][-BIRTH_DATES:]
    return len(now) == BIRTH_DATES and (date not in dates or state.shared_until is not None)


def _note_stay(state: PatientState, fact: Demographics, facts: list[AnyFact], last: str) -> None:
    """The date is that of the stay which its message names, or else of the open one."""
    record, born = state.record, state.born_by_stay
    sent_with = (one for one in facts if one.message == fact.message and isinstance(one, Movement))
    movement = next(sent_with, None) if fact.message else None
    if not fact.birth_date and type(movement) is not Admission:
        return
    for stay in reversed(record.stays):
        if stay.id in born:
            break
        born[stay.id] = last
    if name := (movement and movement.stay) or (record.stay and record.stay.is_open and record.stay.id):
        born[name] = fact.birth_date or ""
    if len(born) > 2 * STAYS_KEPT:
        state.born_by_stay = {stay.id: born[stay.id] for stay in record.stays if stay.id in born}


def mixes_people(state: PatientState, at_once: timedelta) -> bool:
    """Return whether the stays are of people with different dates, or overlap with no date to show that they are one's.

    The odd dates are taken for typing mistakes once the patient has come back, so that a third of the dated stays
    have the current one's, unless a stay with another date began less than `at_once` before it and had not ended.
    """
    record, current = state.record, state.record.stay
    stays = [stay for stay in record.stays if stay.status != "cancelled"]
    born = {stay.id: state.born_by_stay.get(stay.id, record.person.birth_date) for stay in stays}
    dates = [date for date in born.values() if date]
    if current and dates.count(own := born.get(current.id, "")) >= max(2, len(dates) / 3):
        recent = (stay for stay in stays if stay.admitted_at > current.admitted_at - at_once)
        return any(born[stay.id] != own and _outlasts(stay, current) for stay in recent)
    undated = ((one, later) for one, later in pairwise(stays) if not (born[one.id] and born[later.id]))
    return len(set(dates)) > 1 or any(_outlasts(one, later) for one, later in undated)


def _outlasts(stay: Stay, other: Stay) -> bool:
    """Return whether no message had ended the stay when the other began."""
    return stay.is_overtaken or (stay.discharged_at or END_OF_TIME) > other.admitted_at
