"""Which orders and doses a chart keeps, so that routine ones never push out one that matters."""

from bisect import bisect_left
from datetime import timedelta
from itertools import groupby, takewhile
from operator import attrgetter

from models.patient.chart import Chart
from models.patient.drugs import IN_USE, NEW_AGAIN_AFTER
from models.patient.order_numbers import is_same_order, stops_for, stops_of
from models.patient.order_spans import end_of
from schemas.codes.drugs import SEDATIVES
from schemas.records.events import Medication

DOSES_KEPT = 3
DOSE_SPACING_DAYS = 3
LONG_GAP = NEW_AGAIN_AFTER - timedelta(days=DOSE_SPACING_DAYS)
"""The dose before a longer gap than this is kept, or the gap might come to look like a week without the drug."""
COUNTED_FOR = timedelta(days=5)
COUNTED_IN_SIX_HOURS = 4
"""So many of a sedative's recent doses are kept, to tell whether they have become more frequent."""
DRUGS_KEPT = 500
"""A chart keeps up to this many orders, and as many doses, stops and ended orders."""
DROPPED_TOGETHER = 20
"""Choosing which to drop from a full chart takes a look at every one, so it is not done for each that is added."""


def trim_drugs(chart: Chart, added: Medication) -> None:
    if added.status == "ordered":
        _set_aside(chart, added)
    status = added.status
    kind = [fact for fact in chart.medications.values() if fact.status == status]
    spare = _spare_doses(kind, added) if added.status == "given" and kind else []
    if not spare and len(kind) > DRUGS_KEPT:
        stops, latest = stops_of(chart), max(fact.known_at for fact in kind)

        def matters(fact: Medication) -> bool:
            return bool(fact.classes or fact.unread) and not fact.withdrawn and end_of(chart, fact, stops) > latest

        spare = sorted(kind, key=matters)[:DROPPED_TOGETHER]
    for fact in spare:
        chart.remove(fact)


def bring_back(chart: Chart, fact: Medication) -> None:
    """News of an order that was set aside needs that order, and its stops, to be compared with."""
    name = fact.id if fact.status == "ordered" else fact.order
    if name not in chart.ended_orders and fact.status == "stopped" and fact.withdrawn:
        name = next((own for own, facts in chart.ended_orders.items() if is_same_order(fact, facts[0])), name)
    for held in chart.ended_orders.pop(name, ()) if fact.status != "given" else ():
        chart.add(held)


def _set_aside(chart: Chart, added: Medication) -> None:
    """Orders that ended long ago are not read for each score. They still keep a resend from counting."""
    forgotten = min(added.at, added.known_at) - IN_USE
    old = list(takewhile(lambda fact: fact.at < forgotten, chart.medications.values()))
    stops = stops_of(chart) if old else {}
    for order in old:
        if order.status == "ordered" and (order.withdrawn or end_of(chart, order, stops) < forgotten):
            chart.ended_orders[order.id] = facts = [order, *stops_for(order, stops)]
            for fact in facts:
                if fact.id in chart.medications:
                    chart.remove(fact)
    while len(chart.ended_orders) > DRUGS_KEPT:
        del chart.ended_orders[next(iter(chart.ended_orders))]


def _spare_doses(doses: list[Medication], added: Medication) -> list[Medication]:
    """Of each drug the last few stay, and one every few days, to show that a long course is not a new one.

    Drugs are told apart by what was sent, so that no dose is dropped for one that later turns out to be another drug.
    """
    forgotten, sent = doses[-1].at - IN_USE, added.sent
    old = doses[: bisect_left(doses, forgotten, key=attrgetter("at"))] if doses[0].at < forgotten else []
    spare = [dose for dose in old if not dose.running and (dose.ends_at or dose.at) < forgotten]
    course = [dose for dose in doses if dose.sent == sent and not dose.running and dose not in spare]
    if len(course) <= DOSES_KEPT + 1:
        return spare
    named = _course(added)
    course = [dose for dose in course if _course(dose) == named]
    may_sedate = added.awaits or not SEDATIVES.isdisjoint(added.classes)
    counted = _counted(course) if may_sedate and not added.withdrawn else set()
    thinned = [
        dose
        for earlier, dose, following in zip(course, course[1:-DOSES_KEPT], course[2:], strict=False)
        if _period(earlier) == _period(dose) and following.at - dose.at <= LONG_GAP
    ]
    return spare + [dose for dose in thinned if dose.id not in counted]


def _counted(course: list[Medication]) -> set[str]:
    recent = [dose for dose in course if dose.at > course[-1].at - COUNTED_FOR]
    blocks = groupby(recent, lambda dose: dose.at.timestamp() // (6 * 3600))
    return {dose.id for _, block in blocks for dose in list(block)[:COUNTED_IN_SIX_HOURS]}


def _course(dose: Medication) -> tuple[object, ...]:
    name = dose.drug if not dose.sent else "" if dose.sent.codes else dose.order
    return name, dose.stay, dose.withdrawn


def _period(dose: Medication) -> int:
    return dose.at.toordinal() // DOSE_SPACING_DAYS
