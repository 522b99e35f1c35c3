"""A patient's record as it stood at a moment before a fall, going by when things happened."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from models.patient.chart import SECTIONS, Chart
from models.patient.drug_retention import IN_USE
from models.patient.drugs import end_of, stops_of
from models.patient.fall_passages import ONE_SHIFT
from models.patient.falls import PatientFall
from models.patient.record import Record
from models.patient.stays import LEAD_IN, Stay
from schemas.records.events import UNDATED, AnyFact, Concern, Diagnosis, Medication, Observation
from schemas.settings.site import Site

LOOK_BACK = timedelta(hours=24)
OF_THE_FALL = frozenset({"fall_history", "recent_fall", "fracture", "hip_fracture"})
"""A diagnosis in one of these groups that is first made after a fall is taken to be of that fall."""

Evidence = Observation | Medication | Diagnosis | Concern


class Window(NamedTuple):
    """When a fall may have happened. What happened within it, at its ends too, may have come before or after."""

    earliest: datetime
    latest: datetime


class Timed(NamedTuple):
    at: datetime
    """When the fact began to count. One that cannot be placed before or after the fall begins with the window."""
    fact: Evidence


def window_of(fall: PatientFall, stay: Stay) -> Window:
    """A note that gives no time may have been written at the end of the shift in which the patient fell."""
    earliest, latest = fall.earliest, fall.latest
    if earliest < latest and any(one.passage and not one.passage.span and one.at == latest for one in fall.accounts):
        days = [one.at for one in fall.accounts if one.day_only and one.at <= latest]
        earliest = min(earliest, max([latest - ONE_SHIFT, *days]))
    latest = min(latest, stay.discharged_at or latest)
    return Window(min(max(earliest, stay.began_at), latest), latest)


def evidence_before(
    chart: Chart, kept: Iterable[AnyFact], stay: Stay, window: Window, found_at: datetime, site: Site
) -> list[Timed]:
    """Return what may bear on the fall, in time order. `kept` has facts that the chart may since have dropped."""
    timed = []
    for versions in _versions(chart, kept):
        for fact in _as_it_was(versions, window):
            if (at := _counts_from(fact, stay, window, found_at, site)) and at <= window.latest:
                timed.append(Timed(at, fact))
    timed += _earlier_scores(chart, timed, stay, window)
    timed.sort(key=lambda one: (one.at, one.fact.known_at, one.fact.id))
    return _still_counting(timed, window)


def record_at(record: Record, evidence: list[Timed], fall: PatientFall, moment: datetime) -> Record:
    """Return the record with only what happened before the moment, and no fall but the earlier ones."""
    whole = record.chart
    chart = Chart(notes=whole.notes, procedures=whole.procedures)
    chart.care = {name: entry for name, entry in whole.care.items() if entry.at < moment}
    chart.signals = {name: fact for name, fact in whole.signals.items() if fact.at < moment}
    for at, fact in evidence:
        if at < moment:
            if isinstance(fact, Diagnosis):
                is_over = fact.resolved and (fact.resolved_at or fact.known_at) < moment
                fact = replace(fact, resolved=is_over, listed=fact.listed and fact.known_at < moment)
            chart.add(replace(fact))
    falls = [other for other in record.falls if other.id != fall.id and other.at < min(moment, fall.at)]
    return Record(record.patient, chart, record.person, record.stays, falls)


def _versions(chart: Chart, kept: Iterable[AnyFact]) -> Iterable[list[Evidence]]:
    """Return each fact's distinct versions, with the current one last."""
    ended = (fact for facts in chart.ended_orders.values() for fact in facts)
    by_name: dict[tuple[str, str], list[Evidence]] = defaultdict(list)
    for fact in (*kept, *ended, *chart.versions(lambda fact: isinstance(fact, Evidence))):
        if isinstance(fact, Evidence):
            versions = by_name[SECTIONS[type(fact)], fact.id]
            versions[:] = [*(one for one in versions if one.known_at != fact.known_at), fact]
    return by_name.values()


def _as_it_was(versions: list[Evidence], window: Window) -> list[Evidence]:
    """A correction changes the past. A concern withdrawn, an order changed or a diagnosis sent again does not."""
    current = versions[-1]
    if isinstance(current, Concern):
        return versions
    if current.withdrawn:
        return [current] if isinstance(current, Medication) and current.status == "stopped" else []
    if isinstance(current, Medication) and current.status == "ordered":
        return [one for one in versions if isinstance(one, Medication) and one.drug == current.drug]
    if isinstance(current, Diagnosis) and current.at == current.known_at and current.at >= window.earliest:
        same = [one for one in versions if isinstance(one, Diagnosis) and one.code == current.code]
        return [min(same, key=lambda one: one.at)]
    return [current]


def _counts_from(fact: Evidence, stay: Stay, window: Window, found_at: datetime, site: Site) -> datetime | None:
    if isinstance(fact, Medication) and not (fact.classes or fact.unread or fact.status == "stopped"):
        return None
    if not isinstance(fact, Diagnosis):
        return fact.at
    if not fact.groups:
        return None
    if fact.known_at < window.earliest:
        return fact.at
    if not OF_THE_FALL.isdisjoint(fact.groups) and (fact.at >= stay.began_at - LEAD_IN or fact.at == UNDATED):
        return None
    if fact.at in (fact.known_at, UNDATED):  # it has no date of its own, and may have been sent before too
        return min(fact.known_at, window.latest) if fact.known_at <= max(found_at, window.latest) else None
    is_day_only = fact.at.astimezone(site.zone).time() == time()
    return max(fact.at, window.earliest) if is_day_only and fact.at + LOOK_BACK > window.earliest else fact.at


def _earlier_scores(chart: Chart, timed: list[Timed], stay: Stay, window: Window) -> list[Timed]:
    held = {(fact.measure, at) for at, fact in timed if isinstance(fact, Observation)}
    held |= {(fact.measure, fact.at) for fact in chart.observations.values()}
    return [
        Timed(at, Observation(patient="", id=f"{name}/{at}", at=at, known_at=at, measure=name, value=value))
        for name, scores in chart.earlier_scores.items()
        for at, value in scores
        if at <= window.latest and (name, at) not in held
    ]


def _still_counting(timed: list[Timed], window: Window) -> list[Timed]:
    """Leave out results that had been repeated before the last day, and drugs that had long ended."""
    since = window.earliest - LOOK_BACK
    last_at = {fact.measure: at for at, fact in timed if isinstance(fact, Observation) and at < since}
    stops = stops_of(Chart(medications={fact.id: fact for _, fact in timed if isinstance(fact, Medication)}))

    def counts(at: datetime, fact: Evidence) -> bool:
        if isinstance(fact, Observation):
            return at >= last_at.get(fact.measure, at)
        return not isinstance(fact, Medication) or fact.status == "stopped" or end_of(fact, stops) > since - IN_USE

    return [one for one in timed if counts(*one)]
