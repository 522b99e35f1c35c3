"""Which drugs a patient is on, from the chart's orders, stops and doses."""

from collections import defaultdict
from datetime import datetime, timedelta
from itertools import chain

from msgspec import Struct

from models.patient.chart import Chart
from models.patient.drug_rises import Regimen, Rises
from schemas.codes.drugs import SEDATIVES
from schemas.records.events import END_OF_TIME, Medication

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
    """When one of them next ends, or stops being new."""
    until: datetime = END_OF_TIME
    """When the first dose or order of one of them is next forgotten, which moves its `first_at`."""


Course = list[tuple[Medication, datetime]]
"""A course is one drug's orders and doses that are not yet forgotten, in time order, each with its end."""


def drugs_at(
    chart: Chart, rises: Rises, last_left: datetime, admitted_at: datetime, now: datetime, new_for: timedelta
) -> Drugs:
    drugs = Drugs()
    for name, course in _courses(chart, drugs, last_left, admitted_at, now).items():
        if not (current := [fact for fact, ends_at in course if ends_at > now]):
            continue
        if not (taken := [fact for fact, _ in course if not fact.as_needed]) or not _counts(current, taken):
            drugs.as_needed = tuple(sorted([*drugs.as_needed, name]))
            continue
        first_at, orders = taken[0].at, [fact for fact, _ in course if fact.from_home or fact.status == "ordered"]
        drug = drugs.known[name] = Drug(current[0].classes, first_at)
        drug.from_home = any(_is_from_home(fact, first_at, admitted_at) for fact in orders)
        if not SEDATIVES.isdisjoint(drug.classes):
            _judge_newness(drug, chart, rises, course, now - new_for)
        if drug.new_sedative:
            drug.sources = drug.sources or [fact.id for fact in current if not fact.as_needed] or [taken[-1].id]
            drugs.changes_at = min(drugs.changes_at, drug.new_at + new_for)
    return drugs


def _courses(
    chart: Chart, drugs: Drugs, last_left: datetime, admitted_at: datetime, now: datetime
) -> dict[str, Course]:
    """Return each drug's course, and note in `drugs` what is unread and when any of it next changes.

    An order ends with the stay that it was made in, so only a recent home list counts from before `last_left`.
    """
    listed_from, forgotten = min(last_left, admitted_at - HOME_LISTED_WITHIN), now - NEW_AGAIN_AFTER
    stops, changes, first_end = stops_of(chart), [END_OF_TIME], END_OF_TIME
    courses: dict[str, Course] = defaultdict(list)
    for fact in chart.medications.values():
        if not (fact.classes or fact.unread) or fact.withdrawn:
            continue
        if fact.at < last_left and not (fact.from_home and fact.known_at >= listed_from):
            continue
        ends_at = end_of(fact, stops)
        if (now < fact.at or ends_at < fact.at) and _is_for_later(chart, fact):
            if now < fact.at:
                changes.append(fact.at)
            continue
        if ends_at > now:
            changes.append(ends_at)
            if fact.unread:
                drugs.unread[f"part of a mixture with {fact.drug}" if fact.classes else fact.drug] = fact.unread
        if fact.classes and ends_at > forgotten:
            courses[fact.drug].append((fact, ends_at))
            if ends_at < first_end:
                first_end = ends_at
    drugs.changes_at, drugs.until = min(changes), min(first_end + NEW_AGAIN_AFTER, END_OF_TIME)
    return courses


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


def _judge_newness(drug: Drug, chart: Chart, rises: Rises, course: Course, new_after: datetime) -> None:
    """Where a feed has no doses, an order for a single dose stands for that dose."""
    doses = [fact for fact, _ in course if fact.status == "given"]
    doses = doses or [fact for fact, _ in course if fact.once and not fact.as_needed]
    orders = [(fact, ends_at) for fact, ends_at in course if fact.status == "ordered" and not fact.once]
    regimens = [one for fact, ends_at in orders for one in _regimens(chart, fact, ends_at)]
    drug.first_at = min([drug.first_at, *(one.start for one in regimens if not one.order.as_needed)])
    drug.new_sedative = not drug.from_home and drug.first_at > new_after
    if (rise := rises.last(course[0][0].drug, doses, regimens)) and rise[0] > new_after:
        drug.new_sedative, drug.rose_at = True, rise[0]
        drug.sources = [rise[1]]


def _regimens(chart: Chart, fact: Medication, ends_at: datetime) -> list[Regimen]:
    """An order that was changed under its own number has a regimen for each version that the chart still holds."""
    older = chart.superseded.get(f"medications/{fact.id}", ())
    versions = [*(one for one in older if type(one) is Medication and one.drug == fact.drug), fact]
    starts = [max(one.at, one.known_at) for one in versions] if len(versions) > 1 else [fact.at]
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
