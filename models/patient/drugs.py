"""Which drugs a patient is on, from the chart's orders, stops and doses."""

from collections import defaultdict
from datetime import datetime, timedelta
from operator import itemgetter
from typing import NamedTuple

from msgspec import Struct

from models.patient.chart import Chart
from models.patient.drug_rises import Regimen, last_rise
from models.patient.order_numbers import Stops, stops_of
from models.patient.order_spans import DOSE_LASTS, own_end, spans_of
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


Course = list[tuple[Medication, datetime, datetime]]
"""A course is one drug's orders and doses that are not yet forgotten, in time order, each with its start and end."""


class Courses:
    """Keeps what each drug's facts came to, so that a dose of one drug costs nothing for the others."""

    def __init__(self) -> None:
        self._given: tuple[Terms, list[Medication]] | None = None
        self._stops: Stops = {}
        self._former: list[tuple[str, str]] = []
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
            self._former = _former_drugs(chart)
        for name, order in self._former:
            if changed := chart.medications.get(order):
                by_name[name].append(changed)
        before, self._held, self._now, drugs = self._held, {}, now, Drugs()
        for name in sorted(by_name):
            facts, held = by_name[name], before.get(name)
            if not (held and now < held[1].until and held[0] == facts):
                held = facts, _one_drug(name, *_course(chart, name, facts, self._stops, terms, now), terms, now)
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
    for fact, _, ends_at in course:
        ends.append(ends_at if ends_at > now else _last_had(fact, ends_at) + IN_USE)
        if ends_at > last_ends.get(kind := (fact.as_needed, fact.classes, fact.unread), now):
            last_ends[kind] = ends_at
        if fact.unread and ends_at > now:
            drugs.unread[f"part of a mixture with {name}" if fact.classes else name] = fact.unread
        if ends_at > last_dose_ends and fact.status == "given" and fact.classes:
            last_dose_ends = ends_at
    changes = [END_OF_TIME, *starts, *last_ends.values()]
    course = [one for one in course if one[0].classes]
    if current := [fact for fact, _, ends_at in course if ends_at > now]:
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


def _course(
    chart: Chart, name: str, facts: list[Medication], stops: Stops, terms: Terms, now: datetime
) -> tuple[Course, list[datetime]]:
    """Return the drug's course, and when each order that is for later starts.

    An order ends with the stay that it was made in, so only a recent home list counts from before `last_left`.
    """
    last_left, doses_forgotten = terms.last_left, now - NEW_AGAIN_AFTER
    listed_from = min(last_left, terms.admitted_at - HOME_LISTED_WITHIN)
    course: Course = []
    starts = []
    for fact in facts:
        if fact.status != "ordered":
            if not fact.withdrawn and fact.at >= last_left and (ends_at := own_end(fact)) > doses_forgotten:
                course.append((fact, fact.at, ends_at))
            continue
        for span in spans_of(chart, fact, stops):
            order, start, end, _ = span
            is_of_stay = order.at >= last_left or (order.from_home and order.known_at >= listed_from)
            if order.drug != name or not is_of_stay:
                continue
            if (now < start or end < start) and span.is_for_later:
                starts += [start] if now < start else []
            elif _last_had(order, end) > now - IN_USE:
                course.append((order, min(start, end), end))
    course.sort(key=itemgetter(1))
    return course, starts


def _last_had(fact: Medication, ends_at: datetime) -> datetime:
    """A dose, or an order for one, goes on counting after the patient had it."""
    if fact.status == "ordered":
        return min(fact.at, ends_at) if fact.once and not fact.as_needed else ends_at
    return ends_at - DOSE_LASTS


def _since_last_break(course: Course) -> Course:
    """Leave out what came before the last week without the drug. An as-needed order does not fill such a week."""
    had_until, forgotten = None, None
    for fact, start, end in course:
        if not fact.as_needed:
            if had_until and start - had_until > NEW_AGAIN_AFTER:
                forgotten = start - NEW_AGAIN_AFTER
            if not had_until or end > had_until:
                had_until = max(_last_had(fact, end), had_until or UNDATED)
    return [one for one in course if _last_had(one[0], one[2]) >= forgotten] if forgotten else course


def _taken(course: Course, current: list[Medication], terms: Terms, now: datetime) -> Drug:
    is_sedative = not SEDATIVES.isdisjoint(current[0].classes)
    if is_sedative:
        course = _since_last_break(course)
    taken = [one for one in course if not one[0].as_needed]
    drug = Drug(current[0].classes, taken[0][1])
    for fact, _, _ in course:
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
    doses = [fact for fact, _, _ in course if fact.status == "given"]
    doses = doses or list({fact.id: fact for fact, _, _ in course if fact.once and not fact.as_needed}.values())
    regimens = [
        Regimen(fact, start, end)
        for fact, start, end in course
        if fact.status == "ordered" and not fact.once and (fact.from_home or not fact.as_needed)
    ]
    drug.new_sedative = not drug.from_home and drug.first_at > new_after
    if rise := last_rise(doses, regimens, new_after):
        drug.new_sedative, drug.rose_at = True, rise[0]
        drug.sources = [rise[1]]
