"""Which of the measure's populations each stay is in, and why.

This follows CMS1017FHIRHHFI 1.0.000 and its library CQMCommon 4.1.000, even where they are surprising.
"""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from streams.offline.cms1017.charts import AdverseEvent, Chart, Concept, Encounter, Patient
from streams.offline.cms1017.moments import Moment, years_between
from streams.offline.cms1017.value_sets import Codes, ValueSets

ADULT_YEARS = 18
LONGEST_DAYS = 120
NO_TYPE = "an inpatient class, but a type that is in no value set"
HANDOVER = timedelta(hours=1)
"""An observation stay or an emergency visit is part of the hospitalisation if it ended at most this long before."""


class Coded(NamedTuple):
    """A diagnosis that a stay's claims give it."""

    code: Concept
    on_admission: Concept | None
    is_pointed_to_by_own_claim: bool


class Stay(Struct, kw_only=True):
    """An inpatient Encounter, as the measure sees it."""

    patient: str
    id: str
    encounter: Encounter
    left_out: str = ""
    """This says why it is not in the initial population, and is empty if it is."""
    age: int | None = None
    began: Moment | None = None
    """Its hospitalisation began at this time."""
    days: int = 0
    has_claim: bool = False
    diagnoses: list[Coded] = []
    fall_reasons: Concept = ()
    fall_events: list[AdverseEvent] = []
    falls_on_admission: list[Coded] = []
    major: list[Coded] = []
    moderate: list[Coded] = []

    @property
    def is_excluded(self) -> bool:
        return bool(self.falls_on_admission)

    @property
    def is_in_numerator(self) -> bool:
        """The logic seems also to ask for a fall code on the claim, but any claim at all passes that test."""
        return bool((self.fall_reasons or self.fall_events) and (self.major or self.moderate))


def members(concept: Iterable[tuple[str, str]] | None, codes: Codes) -> Concept:
    """Return the codings that are in the value set, which takes the same system and the same code."""
    return tuple(code for code in concept or () if code in codes)


def stays_of(patient: str, chart: Chart, year: int, sets: ValueSets) -> Iterator[Stay]:
    """Yield each of the patient's inpatient Encounters, whether or not it is in the initial population."""
    born = chart.patients[patient].born if patient in chart.patients else None
    for name, encounter in chart.encounters.items():
        stay = Stay(patient=patient, id=name, encounter=encounter)
        if not members(encounter.types, sets.inpatient):
            if encounter.is_classed_inpatient and not members(encounter.types, sets.emergency | sets.observation):
                yield replace(stay, left_out=NO_TYPE)
            continue
        if start := encounter.start:
            stay.age = years_between(born, start) if born else None
            stay.began = _taken_back(_taken_back(start, chart, sets.observation), chart, sets.emergency)
        stay.left_out = _why_left_out(stay, year, chart.patients.get(patient))
        if not stay.left_out and stay.began and encounter.end:
            stay.days = (encounter.end.first - stay.began.first).days
            _add_falls(stay, chart, sets, stay.began, encounter.end)
            _add_claims(stay, chart, sets)
        yield stay


def _taken_back(start: Moment, chart: Chart, types: Codes) -> Moment:
    """Return the start of the last such visit that ended in the hour up to `start`, or else `start` itself."""
    earliest = Moment(start.first - HANDOVER, start.last - HANDOVER)
    visits = [
        (visit.end.first, visit.start or start)
        for visit in chart.encounters.values()
        if visit.is_finished and members(visit.types, types) and visit.end
        if earliest.is_surely_by(visit.end) and visit.end.is_surely_by(start)
    ]
    last_end = max((end for end, _ in visits), default=None)
    return min((began for end, began in visits if end == last_end), default=start)


def _why_left_out(stay: Stay, year: int, patient: Patient | None) -> str:
    """Days are compared as they were written, whatever their offset."""
    start, end = stay.encounter.start, stay.encounter.end
    if not stay.encounter.is_finished:
        return "not finished"
    if not (start and end and stay.began):
        return "no start or no end"
    if end.first.year != year:
        return "ended in another year"
    if not stay.began.first <= end.last:
        return "ends before it starts"
    if not patient:
        return "its Patient is not in the input"
    if not patient.born or stay.age is None:
        return "no date of birth"
    if stay.age < ADULT_YEARS:
        oldest = years_between(Moment(patient.born.first, patient.born.first), Moment(start.last, start.last))
        return f"under {ADULT_YEARS}" if oldest < ADULT_YEARS else "dates too vague to give the age"
    if (end.last.date() - stay.began.first.date()).days > LONGEST_DAYS:
        return f"over {LONGEST_DAYS} days"
    return ""


def _add_falls(stay: Stay, chart: Chart, sets: ValueSets, began: Moment, end: Moment) -> None:
    """A fall is one of the Encounter's reasons, or an AdverseEvent at any time in the hospitalisation."""
    conditions = [chart.conditions[name] for name in stay.encounter.reason_conditions if name in chart.conditions]
    reasons = [*stay.encounter.reason_codes, *(code for condition in conditions for code in condition.code)]
    stay.fall_reasons = members(reasons, sets.falls)
    stay.fall_events = [
        event
        for event in chart.events.values()
        if members(event.event, sets.falls) and event.at and began.is_surely_by(event.at) and event.at.is_surely_by(end)
    ]


def _add_claims(stay: Stay, chart: Chart, sets: ValueSets) -> None:
    """The library pools the sequence numbers of all the stay's claims before it picks out their diagnoses."""
    claims = chart.claims_for(stay.id)
    pooled = {sequence for claim in claims for sequence in claim.sequences[stay.id]}
    stay.has_claim = bool(claims)
    for claim in claims:
        for billed in claim.diagnoses:
            if billed.sequence in pooled:
                condition = chart.conditions.get(billed.condition)
                code = billed.code or (condition.code if condition else ())
                stay.diagnoses.append(Coded(code, billed.on_admission, billed.sequence in claim.sequences[stay.id]))
    before = [one for one in stay.diagnoses if members(one.on_admission, sets.on_admission)]
    since = [
        one for one in stay.diagnoses if one.on_admission is None or members(one.on_admission, sets.not_on_admission)
    ]
    stay.falls_on_admission = [one for one in before if members(one.code, sets.falls)]
    stay.major = [one for one in since if members(one.code, sets.major)]
    stay.moderate = [one for one in since if members(one.code, sets.moderate)]
