"""Which drugs a patient is on, from the chart's orders, stops and doses."""

from collections import defaultdict
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple

from msgspec import Struct

from models.patient.chart import Chart
from models.patient.drug_rises import Regimen, last_rise
from schemas.codes.drugs import SEDATIVES
from schemas.records.events import END_OF_TIME, UNDATED, Medication

DOSE_LASTS = timedelta(hours=48)
NEW_AGAIN_AFTER = timedelta(days=7)
"""With no order and no dose for this long, a drug counts as new again."""
HOME_LISTED_WITHIN = timedelta(hours=48)
"""Later in a stay, an outpatient order for a drug that the hospital began is taken to be for discharge."""
STARTS_SOON = timedelta(hours=24)
"""An order that starts later than this after it is made counts from its start."""

Stops = dict[str, list[Medication]]
"""The stops and their releases, by each of their order numbers without its namespace."""


class Drug(Struct, gc=False):
    classes: tuple[str, ...]
    first_at: datetime
    new_sedative: bool = False
    sources: list[str] = []
    """The orders and doses that make it a new sedative."""
    from_home: bool = False
    rose_at: datetime | None = None
    """A marked rise in dose or frequency began then, and makes it new now."""

    @property
    def new_at(self) -> datetime:
        return self.rose_at or self.first_at


class Drugs(Struct, gc=False):
    known: dict[str, Drug] = {}
    """These drugs, by name, are on order or were given lately, and bear on falls or bleeding."""
    as_needed: tuple[str, ...] = ()
    """These drugs would be known, but are only ordered as needed and have not been given lately."""
    unread: dict[str, str] = {}
    """These current drugs could not be identified. What was sent maps to unknown_name or no_name."""
    changes_at: datetime = END_OF_TIME
    """When one of them next begins, ends or stops being new."""
    until: datetime = END_OF_TIME
    """When any order or dose of theirs next ends or is forgotten, which may change a detail such as `first_at`."""


class Terms(NamedTuple):
    last_left: datetime
    """When the stay before this one ended."""
    admitted_at: datetime
    new_for: timedelta


Course = list[tuple[Medication, datetime]]
"""A course is one drug's orders and doses that are not yet forgotten, in time order, each with its end."""


class Courses:
    """Keeps what each drug's facts came to, so that a dose of one drug costs nothing for the others."""

    def __init__(self) -> None:
        self._given: tuple[Terms, list[Medication]] | None = None
        self._stops: Stops = {}
        self._now = UNDATED
        self._held: dict[str, tuple[list[Medication], Drugs]] = {}

    def drugs_at(self, chart: Chart, terms: Terms, now: datetime) -> Drugs:
        by_name: dict[str, list[Medication]] = defaultdict(list)
        stops = []
        for fact in chart.medications.values():
            if fact.classes or fact.unread:
                by_name[fact.drug].append(fact)
            if fact.status == "stopped":
                stops.append(fact)
        if (terms, stops) != self._given or now < self._now:
            self._given, self._stops, self._held = (terms, stops), stops_of(chart), {}
        before, self._held, self._now, drugs = self._held, {}, now, Drugs()
        for name in sorted(by_name):
            facts, held = by_name[name], before.get(name)
            if not (held and now < held[1].until and held[0] == facts):
                held = facts, _one_drug(chart, facts, self._stops, terms, now)
            self._held[name], one = held, held[1]
            drugs.known |= one.known
            drugs.unread |= one.unread
            drugs.as_needed += one.as_needed
            if one.changes_at < drugs.changes_at:
                drugs.changes_at = one.changes_at
            if one.until < drugs.until:
                drugs.until = one.until
        return drugs


def _one_drug(chart: Chart, facts: list[Medication], stops: Stops, terms: Terms, now: datetime) -> Drugs:
    name, (course, starts) = facts[0].drug, _course(chart, facts, stops, terms, now)
    drugs, last_ends, ends = Drugs(), dict[object, datetime](), [END_OF_TIME]
    for fact, ends_at in course:
        ends.append(ends_at if ends_at > now else ends_at + NEW_AGAIN_AFTER)
        if ends_at > last_ends.get(kind := (fact.as_needed, fact.classes, fact.unread), now):
            last_ends[kind] = ends_at
        if fact.unread and ends_at > now:
            drugs.unread[f"part of a mixture with {name}" if fact.classes else name] = fact.unread
    changes = [END_OF_TIME, *starts, *last_ends.values()]
    course = [one for one in course if one[0].classes]
    if current := [fact for fact, ends_at in course if ends_at > now]:
        taken = [fact for fact, _ in course if not fact.as_needed]
        if taken and _counts(current, taken):
            drug = drugs.known[name] = _taken(chart, course, current, taken, terms, now)
            changes += [drug.new_at + terms.new_for, *ends] if drug.new_sedative else []
        else:
            drugs.as_needed = (name,)
    drugs.changes_at = min(changes)
    drugs.until = min(drugs.changes_at, *ends)
    return drugs


def _course(
    chart: Chart, facts: list[Medication], stops: Stops, terms: Terms, now: datetime
) -> tuple[Course, list[datetime]]:
    """Return the drug's course, and when each order that is for later starts.

    An order ends with the stay that it was made in, so only a recent home list counts from before `last_left`.
    """
    last_left, forgotten = terms.last_left, now - NEW_AGAIN_AFTER
    listed_from = min(last_left, terms.admitted_at - HOME_LISTED_WITHIN)
    course, starts = [], []
    for fact in facts:
        if fact.withdrawn or (fact.at < last_left and not (fact.from_home and fact.known_at >= listed_from)):
            continue
        ends_at = end_of(fact, stops)
        if (now < fact.at or ends_at < fact.at) and _is_for_later(chart, fact):
            starts += [fact.at] if now < fact.at else []
        elif ends_at > forgotten:
            course.append((fact, ends_at))
    return course, starts


def _taken(
    chart: Chart, course: Course, current: list[Medication], taken: list[Medication], terms: Terms, now: datetime
) -> Drug:
    drug = Drug(current[0].classes, taken[0].at)
    for fact, _ in course:
        if (fact.from_home or fact.status == "ordered") and _is_from_home(fact, drug.first_at, terms.admitted_at):
            drug.from_home = True
    if not SEDATIVES.isdisjoint(drug.classes):
        _judge_newness(drug, chart, course, now - terms.new_for)
    if drug.new_sedative:
        drug.sources = drug.sources or [fact.id for fact in current if not fact.as_needed] or [taken[-1].id]
    return drug


def _is_for_later(chart: Chart, fact: Medication) -> bool:
    """An order that was due soon, and was then changed from a later day, goes on counting."""
    if fact.status != "ordered" or fact.as_needed or fact.from_home or fact.at - fact.known_at <= STARTS_SOON:
        return False
    return all(one.at - one.known_at > STARTS_SOON for one in chart.superseded.get(f"medications/{fact.id}", ()))


def _counts(current: list[Medication], taken: list[Medication]) -> bool:
    """An as-needed order counts once a dose has been given, for as long as that dose is remembered."""
    return any(not fact.as_needed for fact in current) or any(fact.status == "given" for fact in taken)


def _is_from_home(fact: Medication, first_at: datetime, admitted_at: datetime) -> bool:
    if fact.from_home:
        return fact.at <= max(first_at, admitted_at + HOME_LISTED_WITHIN)
    return fact.status == "ordered" and fact.at < admitted_at - NEW_AGAIN_AFTER


def _judge_newness(drug: Drug, chart: Chart, course: Course, new_after: datetime) -> None:
    """Where a feed has no doses, an order for a single dose stands for that dose."""
    doses = [fact for fact, _ in course if fact.status == "given"]
    doses = doses or [fact for fact, _ in course if fact.once and not fact.as_needed]
    orders = [(fact, ends_at) for fact, ends_at in course if fact.status == "ordered" and not fact.once]
    regimens = [one for fact, ends_at in orders for one in _regimens(chart, fact, ends_at)]
    drug.first_at = min([drug.first_at, *(one.start for one in regimens if not one.order.as_needed)])
    drug.new_sedative = not drug.from_home and drug.first_at > new_after
    if rise := last_rise(doses, regimens, new_after):
        drug.new_sedative, drug.rose_at = True, rise[0]
        drug.sources = [rise[1]]


def _regimens(chart: Chart, fact: Medication, ends_at: datetime) -> list[Regimen]:
    """An order that was changed under its own number has a regimen for each version that the chart still holds."""
    older = chart.superseded.get(f"medications/{fact.id}", ())
    versions = [*(one for one in older if type(one) is Medication and one.drug == fact.drug), fact]
    starts = [max(one.at, one.known_at) for one in versions]
    if len(versions) == 1 or not fact.message:  # the version that began the first dosage may not have been kept
        starts[0] = versions[0].at
    spans = zip(versions, starts, [*starts[1:], ends_at], strict=True)
    return [Regimen(one, start, end) for one, start, end in spans if one.from_home or not one.as_needed]


def stops_of(chart: Chart) -> Stops:
    stops: Stops = defaultdict(list)
    for fact in chart.medications.values():
        if fact.status == "stopped":
            for number in _numbers(fact):
                stops[number].append(fact)
    return stops


def end_of(fact: Medication, stops: Stops) -> datetime:
    if fact.status != "ordered":
        return END_OF_TIME if fact.running else (max(fact.at, fact.ends_at) if fact.ends_at else fact.at) + DOSE_LASTS
    ends_at = fact.at + DOSE_LASTS if fact.once else fact.ends_at or END_OF_TIME
    if stops and (own := stops_for(fact, stops)):
        last = max(own, key=lambda stop: stop.known_at)
        if not last.withdrawn:
            return min(ends_at, last.at)
    return ends_at


def stops_for(order: Medication, stops: Stops) -> list[Medication]:
    return [stop for number in _numbers(order) for stop in stops.get(number, ()) if is_same_order(stop, order)]


def _numbers(fact: Medication) -> tuple[str, ...]:
    order, filler = _bare(fact.order), fact.filler and _bare(fact.filler)
    return (order, filler) if filler and filler != order else (order,)


def order_of(chart: Chart, dose: Medication) -> Medication | None:
    if (order := chart.medications.get(dose.order)) and order.status == "ordered":
        return order
    if ended := chart.ended_orders.get(dose.order):
        return ended[0]
    if not dose.message and not dose.filler:  # a FHIR reference has one spelling
        return None
    held = chain(chart.medications.values(), (facts[0] for facts in chart.ended_orders.values()))
    return next((f for f in held if f.status == "ordered" and is_same_order(dose, f)), None)


def is_same_order(one: Medication, other: Medication) -> bool:
    """Compare the pharmacy's numbers or the placer's. Where only the pharmacy's was sent, `order` holds that too."""
    if one.filler and other.filler:
        if _is_same_number(one.filler, other.filler):
            return True
        if one.order == one.filler or other.order == other.filler:
            return False
    return bool(one.order) and _is_same_number(one.order, other.order)


def _is_same_number(one: str, other: str) -> bool:
    """A number with no namespace is the same as that number in any."""
    return one == other or one == _bare(other) or other == _bare(one)


def _bare(number: str) -> str:
    return number.partition("^")[0]
