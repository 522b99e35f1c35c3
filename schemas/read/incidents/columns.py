"""The headings that are recognised where the site file names none. They are plain English, and no vendor's format."""

import re

from schemas.read.tables import folded, numbered
from schemas.settings.incidents import Column, Incidents

REQUIRED = ("id", "record_number", "date")
HEADINGS: dict[Column, str] = {
    "id": "incident id, incident number, incident no, incident ref, event id, file id, report id, reference, ref, id",
    "record_number": "mrn, medical record number, record number, patient mrn, ur number, urn, ur no, "
    "hospital number, patient id",
    "date": "incident date, date of incident, event date, date of event, fall date, date of fall, "
    "incident date time, event date time, date occurred, occurred at, occurred, date time, date",
    "time": "incident time, time of incident, event time, time of event, fall time, time of fall, time",
    "entered": "date entered, entered date, entry date, entered date time, entered at, entered on, entered, "
    "date reported, reported date, reported at, reported on, date created, created date, created at",
    "entered_time": "time entered, entered time, entry time, time reported, reported time",
    "updated": "last updated, last modified, date modified, modified date, updated at, updated, modified",
    "exported": "complete until, exported at, export date, date exported, exported",
    "person": "person affected, affected person, person type, type of person affected, who was affected",
    "harm": "harm level, level of harm, degree of harm, injury level, actual harm, harm, severity level, severity",
    "harm_score": "ahrq harm score",  # other harm scores run the other way, so a bare "harm score" is not taken
    "assisted": "assisted fall, assisted",
    "ward": "ward, unit, ward unit, location",
    "stay": "visit number, encounter id, encounter number",
    "authority": "assigning authority",
}

# Every column with such a heading is read. These match the whole of a heading that has lost its spaces, so that
# "Sub-category" is a type and "Approval status" a status, but "Injury type" and "Claim status" are neither.
_OF_THE_EVENT = (
    r"(patientsafety|safety|clinical|adverse|incidents?|events?|occurrence|accident|of|the|name"
    r"|general|specific|detailed|primary|principal|main|secondary|sub|final|current|level|one|two|three|ccs|\d)"
)
_KIND = r"(types?|categor(y|ies)|classification|tier|nature|adverseevent|(incident|event)(class|group))"
_STATE = r"(status|state|stage|approval|decision|disposition)"
_OF_REVIEW = r"(report|record|file|form|review(er)?|manager|handler|workflow|submission|validation|signoff|closure)"
_ASKING = r"(is|was|did|this|it|the|an?|patient|incident|event|record|report)*"
_ANSWER = r"(flag|indicator|yn|yesno)?"
PATTERNS: dict[Column, str] = {
    "type": rf"{_OF_THE_EVENT}*{_KIND}({_OF_THE_EVENT}|{_KIND})*",
    "fall": rf"{_ASKING}(fall|fell){_ANSWER}",
    "fall_type": rf"falls?(sub)?{_KIND}|{_KIND}offall",
    "result": rf"({_OF_THE_EVENT}|{_OF_REVIEW}|approval|actual)*(result|outcome|impact|consequence|severity|harm)"
    rf"({_OF_THE_EVENT}|{_KIND})*|(actual|incident|event|harm)+(or)?nearmiss|nearmiss(or)?(actual|incident|event)+"
    r"|(report|record)type",
    "near_miss": rf"{_ASKING}(nearmiss|closecall){_ANSWER}",
    "status": rf"({_OF_THE_EVENT}|{_OF_REVIEW})*{_STATE}({_OF_THE_EVENT}|{_STATE})*",
    "deleted": rf"{_ASKING}(deleted|rejected|void(ed)?|cancell?ed|duplicate|(entered)?inerror){_ANSWER}",
}


def named_by(settings: Incidents) -> dict[str, str]:
    """Return the site's own heading for each field. A field's further columns are numbered."""
    return {
        numbered(field, n): heading
        for field, given in settings.columns.items()
        for n, heading in enumerate(filter(None, [given] if isinstance(given, str) else given), 1)
    }


def headings_of(settings: Incidents) -> dict[str, list[str]]:
    """A column that is set to "" is not read, and a heading that the site gives to one field is no other's default."""
    named = named_by(settings)
    taken = {heading.lower() for heading in named.values()}
    usual: dict[str, list[str]] = {
        field: [name for name in names.split(", ") if name not in taken]
        for field, names in HEADINGS.items()
        if field not in settings.columns
    }
    return usual | {field: [heading] for field, heading in named.items()}


def field_of(heading: str, settings: Incidents) -> str:
    """Return the field that a heading's pattern gives it, or "".

    Where the site names a field's columns, it has no others.
    """
    name = folded(heading)[:80]
    field = next((field for field, pattern in PATTERNS.items() if re.fullmatch(pattern, name)), "")
    return "" if field in settings.columns else field
