"""Decides whether a note's mention of a fall is about this patient, in this stay."""

import re
from datetime import datetime, timedelta

from models.patient.chart import Chart
from models.patient.person import person_of
from models.patient.stays import LEAD_IN
from schemas.records.events import Mention, Note

CLOCKS_DIFFER = timedelta(hours=1)
LOOKING_BACK = timedelta(hours=12)
BABY_YEARS = 2

# HP, PH and ED are of HL7's table 0270, and the numbers are LOINC's.
ON_ARRIVAL = re.compile(
    r"\b(?:hp|ph|ed|er|h ?(?:&|and) ?p|history (?:and|&) physical|(?:pre-?)?admi(?:ssion|t|tting)|clerking|emergency"
    r"|triage|"
    r"ambulance|ems|outpatient|clinic|34117-2|34111-5|47039-3|67851-6)\b",
    re.IGNORECASE,
)
STAY_DAY = re.compile(r"\bon (?:hospital day|hd) ?#?(\d{1,3})\b", re.IGNORECASE)
OF_A_BABY = re.compile(r"\b(?:newborn|neonat\w+|nicu|nursery)\b", re.IGNORECASE)


def is_in_stay(mention: Mention, note: Note, admitted_at: datetime | None, age: int | None) -> bool:
    """Times decide where they can, then the note's type, and failing both the text alone. `age_in` gives `age`."""
    if mention.of_baby and not _is_a_baby(mention, note, age):
        return False
    if admitted_at and (span := mention.span or mention.day):
        earliest, latest = span
        if earliest > admitted_at:
            return True
        slack = CLOCKS_DIFFER if latest - earliest <= CLOCKS_DIFFER else timedelta()
        # Later in a stay, a time before the admission that is not the fall's own day is more likely misread than true.
        if latest < admitted_at - slack and (mention.day or note.at < admitted_at + 2 * LEAD_IN):
            return False
        # Looked back on, a fall on the day of a late admission is mostly the one that led to it.
        is_mostly_before = mention.day and not slack and admitted_at - earliest > latest - admitted_at
        if is_mostly_before and latest + LOOKING_BACK < note.at and not mention.in_hospital:
            return False
    if mention.needs_date or _is_of_a_longer_stay(mention, note, admitted_at):
        return False
    return mention.in_hospital or not ON_ARRIVAL.search(note.kind.replace("_", " "))


def age_in(chart: Chart, note: Note) -> int | None:
    """Return the patient's age when the note was written."""
    return person_of(chart, note.patient).age(note.at.date())


def _is_of_a_longer_stay(mention: Mention, note: Note, admitted_at: datetime | None) -> bool:
    """A fall "on hospital day 9" was in another stay if this one has not reached that day."""
    day = STAY_DAY.search(mention.evidence)
    return bool(day and admitted_at and admitted_at <= note.at < admitted_at + timedelta(int(day[1]) - 3))


def _is_a_baby(mention: Mention, note: Note, age: int | None) -> bool:
    return age < BABY_YEARS if age is not None else mention.in_babys_note or bool(OF_A_BABY.search(note.kind))
