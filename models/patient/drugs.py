"""Which drugs a patient is on, from the chart's orders, stops and doses."""

from collections import defaultdict
from datetime import datetime, timedelta
from operator import itemgetter
from typing import NamedTuple

from msgspec import Struct

from models.patient.chart import Chart
from models.patient.drug_rises import Regimen, last_rise
from models.patient.order_numbers import Stops, stops_of
from models.patient.order_spans import DOSE_LASTS, Span, own_end, spans_of
from schemas.codes.drugs import SEDATIVES
from schemas.records.events import END_OF_TIME, UNDATED, Medication

NEW_AGAIN_AFTER = timedelta(days=7)
"""With no order and no dose for this long, a drug counts as new again."""
IN_USE = DOSE_LASTS + NEW_AGAIN_AFTER
"""What was last had longer ago than this bears on nothing, since whatever it kept from being new is old by then."""
HOME_LISTED_WITHIN = timedelta(hours=48)
"""Later in a stay, an outpatient order for a drug that the hospital began is taken to be for discharge."""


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


Course = list[tuple[Medication, datetime, datetime, datetime]]
"""A course is one drug's orders and doses that are not yet forgotten, in time order.

Each has its start, its end, and when the patient last had the drug by it, since a dose goes on counting after that.
"""


class Ordered(NamedTuple):
    """What one drug's orders come to. It does not depend on the time or on the doses."""

    orders: list[Medication]
    spans: list[tuple[Span, datetime]]
    """Each has when the patient last had the drug by it."""


class Courses:
    """Keeps what each drug's facts came to, so that a dose of one drug costs nothing for the others."""

    def __init__(self) -> None:
        self._given: tuple[Terms, list[Medication]] | None = None
        self._stops: Stops = {}
        self._former: list[tuple[str, str]] = []
        self._now = UNDATED
        self._held: dict[str, tuple[list[Medication], Drugs, Ordered]] = {}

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
            self._former = _former_drugs(chart)
        for name, order in self._former:
            if changed := chart.medications.get(order):
                by_name[name].append(changed)
        before, self._held, self._now, drugs = self._held, {}, now, Drugs()
        for name in sorted(by_name):
            facts, held = by_name[name], before.get(name)
            if not (held and now < held[1].until and held[0] == facts):
                orders = [fact for fact in facts if fact.status == "ordered"]
                if held and held[2].orders == orders:
                    ordered = held[2]
                else:
                    ordered = _ordered(chart, name, orders, self._stops, terms)
                held = facts, _one_drug(name, *_course(facts, ordered, terms, now), terms, now), ordered
            self._held[name], one = held, held[1]
            drugs.known |= one.known
            drugs.unread |= one.unread
            drugs.as_needed += one.as_needed
            if one.changes_at < drugs.changes_at:
                drugs.changes_at = one.changes_at
            if one.until < drugs.until:
                drugs.until = one.until
        return drugs


def _former_drugs(chart: Chart) -> list[tuple[str, str]]:
    """Return each drug that an order was for before it was changed to another, with that order's id."""
    former = [
        (one.drug, one.id)
        for versions in chart.superseded.values()
        for one in versions
        if type(one) is Medication and one.status == "ordered" and (one.classes or one.unread)
        if (current := chart.medications[one.id]).drug != one.drug or not (current.classes or current.unread)
    ]
    return list(dict.fromkeys(former))


def _one_drug(name: str, course: Course, starts: list[datetime], terms: Terms, now: datetime) -> Drugs:
    drugs, last_ends, ends, last_dose_ends = Drugs(), dict[object, datetime](), [END_OF_TIME], UNDATED
    for fact, _, ends_at, had_at in course:
        ends.append(ends_at if ends_at > now else had_at + IN_USE)
        if ends_at > last_ends.get(kind := (fact.as_needed, fact.classes, fact.unread), now):
            last_ends[kind] = ends_at
        if fact.unread and ends_at > now:
            drugs.unread[f"part of a mixture with {name}" if fact.classes else name] = fact.unread
        if ends_at > last_dose_ends and fact.status == "given" and fact.classes and not fact.as_needed:
            last_dose_ends = ends_at
    changes = [END_OF_TIME, *starts, *last_ends.values()]
    course = [one for one in course if one[0].classes]
    if current := [fact for fact, _, ends_at, _ in course if ends_at > now]:
        is_only_as_needed = all(fact.as_needed for fact in current)
        if is_only_as_needed and last_dose_ends <= now - NEW_AGAIN_AFTER:
            drugs.as_needed = (name,)
        else:
            drug = drugs.known[name] = _taken(course, current, terms, now)
            changes += [drug.new_at + terms.new_for, *ends] if drug.new_sedative else []
            changes += [last_dose_ends + NEW_AGAIN_AFTER] if is_only_as_needed else []
    drugs.changes_at = min(changes)
    drugs.until = min(drugs.changes_at, *ends)
    return drugs


def _ordered(chart: Chart, name: str, orders: list[Medication], stops: Stops, terms: Terms) -> Ordered:
    """An order ends with the stay that it was made in, so only a recent home list counts from before `last_left`."""
    listed_from = min(terms.last_left, terms.admitted_at - HOME_LISTED_WITHIN)
    spans = []
    for span in [span for order in orders for span in spans_of(chart, order, stops)]:
        order = span.order
        if order.drug == name and (order.at >= terms.last_left or (order.from_home and order.known_at >= listed_from)):
            spans.append((span, min(order.at, span.end) if order.once and not order.as_needed else span.end))
    return Ordered(orders, spans)


def _course(facts: list[Medication], ordered: Ordered, terms: Terms, now: datetime) -> tuple[Course, list[datetime]]:
    """Return the drug's course, and when each order that is for later starts."""
    course: Course = []
    starts, forgotten = [], now - IN_USE
    for span, had_at in ordered.spans:
        order, start, end, _ = span
        if (now < start or end < start) and span.is_for_later:
            starts += [start] if now < start else []
        elif had_at > forgotten:
            course.append((order, start if start < end else end, end, had_at))
    for fact in facts:
        if fact.status != "ordered" and not fact.withdrawn and fact.at >= terms.last_left:
            end = own_end(fact)
            if (had_at := end - DOSE_LASTS) > forgotten:
                course.append((fact, fact.at, end, had_at))
    course.sort(key=itemgetter(1))
    return course, starts


def _since_last_break(course: Course) -> Course:
    """Leave out what came before the last week without the drug. An as-needed order does not fill such a week."""
    had_until, forgotten = None, None
    for fact, start, _, had_at in course:
        if not fact.as_needed:
            if had_until and start - had_until > NEW_AGAIN_AFTER:
                forgotten = start - NEW_AGAIN_AFTER
            if not had_until or had_at > had_until:
                had_until = had_at
    return [one for one in course if one[3] >= forgotten] if forgotten else course


def _taken(course: Course, current: list[Medication], terms: Terms, now: datetime) -> Drug:
    is_sedative = not SEDATIVES.isdisjoint(current[0].classes)
    if is_sedative:
        course = _since_last_break(course)
    taken = [one for one in course if not one[0].as_needed]
    drug = Drug(current[0].classes, taken[0][1])
    for fact, _, _, _ in course:
        if (fact.from_home or fact.status == "ordered") and _is_from_home(fact, drug.first_at, terms.admitted_at):
            drug.from_home = True
    if is_sedative:
        _judge_newness(drug, course, now - terms.new_for)
    if drug.new_sedative:
        drug.sources = drug.sources or [fact.id for fact in current if not fact.as_needed] or [taken[-1][0].id]
    return drug


def _is_from_home(fact: Medication, first_at: datetime, admitted_at: datetime) -> bool:
    if fact.from_home:
        return fact.at <= max(first_at, admitted_at + HOME_LISTED_WITHIN)
    return fact.status == "ordered" and fact.at < admitted_at - NEW_AGAIN_AFTER


def _judge_newness(drug: Drug, course: Course, new_after: datetime) -> None:
    """Where a feed has no doses, an order for a single dose stands for that dose."""
    doses = [fact for fact, _, _, _ in course if fact.status == "given"]
    doses = doses or list({fact.id: fact for fact, _, _, _ in course if fact.once and not fact.as_needed}.values())
    regimens = [
        Regimen(fact, start, end)
        for fact, start, end, _ in course
        if fact.status == "ordered" and not fact.once and (fact.from_home or not fact.as_needed)
    ]
    drug.new_sedative = not drug.from_home and drug.first_at > new_after
    if rise := last_rise(doses, regimens, new_after):
        drug.new_sedative, drug.rose_at = True, rise[0]
        drug.sources = [rise[1]]
