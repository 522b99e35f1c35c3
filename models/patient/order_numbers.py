"""Matches stops and doses to their orders, by the placer's number or the pharmacy's."""

from collections import defaultdict
from itertools import chain

from models.patient.chart import Chart
from schemas.records.events import Medication

Stops = dict[str, list[Medication]]
"""The stops and their releases, by each of their order numbers without its namespace."""


def stops_of(chart: Chart) -> Stops:
    stops: Stops = defaultdict(list)
    for fact in chart.medications.values():
        if fact.status == "stopped":
            for number in _numbers(fact):
                stops[number].append(fact)
    return stops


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
