"""Takes from the order of arrival the times that a source does not give."""

from datetime import datetime

from models.patient.chart import SECTIONS
from models.patient.record import Record
from models.patient.stays import SILENT_VISIT
from schemas.read.hl7.timestamps import end_of_day
from schemas.records.events import UNDATED, Admission, AnyFact, Diagnosis, FallReport, Medication, Note, Observation

CLINICAL = (Diagnosis, Observation, Medication, FallReport, Note)


def date_by_arrival(record: Record, fact: AnyFact, now: datetime) -> None:
    """This applies only while the fact's stay is open. A later version keeps the date of the first."""
    if not isinstance(fact, CLINICAL):
        return
    held = getattr(record.chart, SECTIONS[type(fact)]).get(fact.id)
    if fact.at == UNDATED:
        stay = record.stay
        if held and held.at > UNDATED:
            fact.at = fact.known_at = held.at
        elif stay and stay.is_open and (not fact.stay or stay.is_named(fact.stay)):
            fact.at = fact.known_at = max(now, stay.admitted_at)
    elif isinstance(fact, Observation) and fact.known_at == end_of_day(fact.at):  # it has only a date
        is_repeat = held and fact.at <= held.at <= fact.known_at
        fact.at = held.at if is_repeat else min(max(fact.at, now), fact.known_at)
    if isinstance(fact, Medication) and fact.over and held:
        _end(fact, held, now)


def date_change(record: Record, order: Medication, now: datetime) -> None:
    """A later version of a FHIR order may still have the first one's date. It was made by the time that it came."""
    chart = record.chart
    held = chart.medications.get(order.id) or next(iter(chart.ended_orders.get(order.id, ())), None)
    if held and (order.changed_at or order.known_at <= held.known_at):
        order.changed_at = max(order.known_at, min(order.changed_at or now, now))


def keep_emergency_part(record: Record, fact: Admission, now: datetime) -> None:
    """An Encounter with no classHistory forgets that it began in the department, so its earlier version must say."""
    held = record.chart.movements.get(fact.id)
    if fact.emergency_until or fact.setting != "inpatient" or type(held) is not Admission:
        return
    if held.setting != "emergency":
        fact.emergency_until = held.emergency_until
    elif fact.at > held.at:
        fact.emergency_until = fact.at
    elif (changed_at := fact.known_at if fact.known_at > held.known_at else now) < fact.at + SILENT_VISIT:
        fact.emergency_until = changed_at


def _end(order: Medication, held: Medication, now: datetime) -> None:
    """An order that was seen while it ran, and is now said to be over, ended by now whatever its plan was."""
    if held.over:
        order.ends_at, order.once = held.ends_at, held.once
    elif not held.once:
        planned = order.ends_at if order.ends_at and order.ends_at > order.at else now
        order.ends_at, order.once = min(planned, now), False
