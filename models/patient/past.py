"""A patient's record as it stood at a moment before a fall, going by when things happened."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from models.patient.chart import Chart, standing
from models.patient.drugs import IN_USE
from models.patient.fall_passages import ONE_SHIFT
from models.patient.falls import PatientFall
from models.patient.order_numbers import stops_for, stops_of
from models.patient.order_spans import end_of, own_end
from models.patient.order_versions import changes_in
from models.patient.record import Record
from models.patient.stays import LEAD_IN, Stay
from schemas.records.events import END_OF_TIME, UNDATED, AnyFact, Concern, Diagnosis, Medication, Observation
from schemas.settings.site import Site

LOOK_BACK = timedelta(hours=24)
OF_THE_FALL = frozenset({"fall_history", "recent_fall", "fracture", "hip_fracture"})
"""A diagnosis in one of these groups that is first made after a fall is taken to be of that fall."""

Evidence = Observation | Medication | Diagnosis | Concern


class Window(NamedTuple):
    """When a fall may have happened. What happened within it, at its ends too, may have come before or after."""

    earliest: datetime
    latest: datetime

    @property
    def forgotten(self) -> datetime:
        """A drug that ended before this has no bearing on the fall."""
        return self.earliest - LOOK_BACK - IN_USE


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


def evidence_before(chart: Chart, kept: list[AnyFact], stay: Stay, window: Window, site: Site) -> list[Timed]:
    """Return what may bear on the fall, in time order. `kept` has facts that the chart may since have dropped."""
    timed, ends = [], _left_off_lists(chart, kept)
    for versions in _versions(chart, kept, window):
        if isinstance(versions[-1], Medication) and versions[-1].status != "given":
            changes = _order_as_it_was([one for one in versions if isinstance(one, Medication)])
            timed += [one for one in changes if one.at <= window.latest]
            continue
        for fact in _as_it_was(versions, chart, window):
            if isinstance(fact, Diagnosis) and fact.id in ends:
                fact = replace(fact, resolved=True, resolved_at=ends[fact.id])
            if (at := _counts_from(fact, stay, window, site)) and at <= window.latest:
                timed.append(Timed(at, fact))
    timed += _earlier_scores(chart, timed, window)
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
                fact = replace(fact, resolved=is_over, listed=False)
            chart.add(replace(fact))
    falls = [other for other in record.falls if other.id != fall.id and other.at < min(moment, fall.at)]
    return Record(record.patient, chart, record.person, record.stays, falls)


def _versions(chart: Chart, kept: list[AnyFact], window: Window) -> Iterable[list[Evidence]]:
    """Return each fact's distinct versions, with the current one last."""
    forgotten, names = window.forgotten, {fact.id for fact in kept}
    ended = [
        fact
        for name, facts in chart.ended_orders.items()
        if name in names or not _had_ended(facts, forgotten)
        for fact in facts
    ]
    by_name: dict[tuple[type, str], dict[object, Evidence]] = defaultdict(dict)
    for fact in (*kept, *ended, *chart.versions(lambda fact: isinstance(fact, Evidence))):
        if isinstance(fact, Evidence):
            versions = by_name[type(fact), fact.id]
            made = (fact.known_at, fact.version, fact.changed_at) if isinstance(fact, Medication) else fact.known_at
            versions.pop(made, None)
            versions[made] = fact
    return [list(versions.values()) for versions in by_name.values()]


def _had_ended(facts: list[Medication], by: datetime) -> bool:
    """The facts are an order and its stops."""
    order, *stops = facts
    return own_end(order) < by or (len(stops) == 1 and not stops[0].withdrawn and stops[0].at < by)


def _left_off_lists(chart: Chart, kept: list[AnyFact]) -> dict[str, datetime]:
    """Where each message has the stay's whole list, return when each diagnosis is first known to have been left off."""
    listed = [fact for fact in standing(chart.diagnoses) if fact.listed]
    known = {fact.id: fact.resolved_at for fact in kept if isinstance(fact, Diagnosis) and fact.resolved_at}
    ends = {}
    for fact in (fact for fact in listed if fact.groups):
        if later := [other.known_at for other in listed if other.stay == fact.stay and other.known_at > fact.known_at]:
            ends[fact.id] = min(*later, known.get(fact.id, END_OF_TIME))
    return ends


def _order_as_it_was(versions: list[Medication]) -> list[Timed]:
    """An order's change counts from when it was made, or from the end that it gives if that is sooner."""
    if versions[-1].status == "stopped":
        return [Timed(one.at, one) for one in versions]
    if versions[-1].withdrawn or not any(one.classes or one.unread for one in versions):
        return []
    (_, first), *changes = changes_in(versions)
    return [Timed(first.at, first), *(Timed(min(at, own_end(one)), one) for at, one in changes)]


def _as_it_was(versions: list[Evidence], chart: Chart, window: Window) -> list[Evidence]:
    """A correction changes the past. A concern withdrawn or a diagnosis sent again does not."""
    current = versions[-1]
    if isinstance(current, Concern):
        return versions
    if current.withdrawn:
        return []
    if isinstance(current, Diagnosis) and current.known_at >= window.earliest:
        return [_as_first_recorded(current, versions, chart.first_diagnosed.get(current.id, current.known_at))]
    return [current]


def _as_first_recorded(fact: Diagnosis, versions: list[Evidence], first: datetime) -> Diagnosis:
    """A diagnosis with no date of its own has the time of its latest message, so that is put back too."""
    ends = [one.known_at for one in versions if isinstance(one, Diagnosis) and one.resolved]
    resolved_at = fact.resolved_at or (min(ends) if fact.resolved else None)
    at = first if fact.at == fact.known_at else fact.at
    return replace(fact, at=at, known_at=first, resolved_at=resolved_at)


def _counts_from(fact: Evidence, stay: Stay, window: Window, site: Site) -> datetime | None:
    if isinstance(fact, Medication) and not (fact.classes or fact.unread):
        return None
    if not isinstance(fact, Diagnosis):
        return fact.at
    if not fact.groups:
        return None
    if fact.known_at < window.earliest:
        return fact.at
    if not OF_THE_FALL.isdisjoint(fact.groups) and (fact.at >= stay.began_at - LEAD_IN or fact.at == UNDATED):
        return None
    if fact.at == UNDATED:
        return fact.known_at
    is_day_only = fact.at.astimezone(site.zone).time() == time()
    return max(fact.at, window.earliest) if is_day_only and fact.at + LOOK_BACK > window.earliest else fact.at


def _earlier_scores(chart: Chart, timed: list[Timed], window: Window) -> list[Timed]:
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
    since, forgotten = window.earliest - LOOK_BACK, window.forgotten
    last_at = {fact.measure: at for at, fact in timed if isinstance(fact, Observation) and at < since}
    drugs = Chart()
    for _, fact in timed:
        if isinstance(fact, Medication) and fact.status != "given":
            drugs.add(replace(fact))
    stops = stops_of(drugs)
    orders = [fact for fact in drugs.medications.values() if fact.status == "ordered"]
    orders = [order for order in orders if end_of(drugs, order, stops) > forgotten]
    bearing = {fact.id for order in orders for fact in (order, *stops_for(order, stops))}

    def counts(at: datetime, fact: Evidence) -> bool:
        if isinstance(fact, Observation):
            return at >= last_at.get(fact.measure, at)
        if not isinstance(fact, Medication):
            return True
        if fact.status == "given":
            return own_end(fact) > forgotten
        return fact.id in bearing or (fact.status == "stopped" and at > forgotten)

    return [one for one in timed if counts(*one)]
