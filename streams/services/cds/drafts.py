"""Reads draft orders with the feed's own reader, as they would stand if they were signed and begun now."""

from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from schemas.codes.drugs import SEDATIVES
from schemas.meaning.meanings import Meanings
from schemas.read.fhir.context import ERROR, Context, Json
from schemas.read.fhir.drugs import OVER, read_order
from schemas.read.fhir.reader import WRONG_SHAPE
from schemas.read.parsed import Parsed, Unreadable
from schemas.records.events import Medication
from streams.services.cds.calls import Call, Entry, Refusal
from streams.services.cds.mirror import Mirror

DRUG_ORDERS = ("MedicationRequest", "MedicationOrder")
NOT_NEW = (ERROR, *OVER)
NO_PART_IN_IT = ("meta", "subject", "encounter")


class Draft(NamedTuple):
    order: Medication
    reference: str
    """The EHR knows the order by this, if it gave it an id."""
    is_selected: bool
    starts_at: datetime

    @property
    def is_sedative(self) -> bool:
        return not SEDATIVES.isdisjoint(self.order.classes)

    @property
    def is_anticoagulant(self) -> bool:
        return "anticoagulant" in self.order.classes

    @property
    def may_matter(self) -> bool:
        return self.is_sedative or self.is_anticoagulant or bool(self.order.unread)

    def facts(self) -> list[Medication]:
        """An as-needed order counts for nothing until a dose is given, so it comes with its first dose."""
        order = self.order
        dose = replace(order, id=f"{order.id}/dose", status="given", as_needed=False, once=False, ends_at=None)
        return [order, dose] if order.as_needed and not order.from_home else [order]


def read_drafts(call: Call, mirror: Mirror, meanings: Meanings, now: datetime) -> list[Draft]:
    """At `order-sign` every order is selected. So is each at `order-select`, if a selection names none of them."""
    entries = call.context.draft_orders.entry if call.context.draft_orders else []
    bundled = {name: entry.resource for entry in entries for name in _names(entry)}
    chosen = set(call.context.selections or ())
    selects_all = call.hook != "order-select" or not chosen or not chosen <= bundled.keys()
    drafts = []
    for n, entry in enumerate(entries):
        resource = entry.resource
        if resource.get("resourceType") not in DRUG_ORDERS or resource.get("status") in NOT_NEW:
            continue
        _check_subject(resource, call)
        order = _read(resource, f"draft-{n}", bundled, mirror, meanings, now)
        if not order.withdrawn:
            is_selected = selects_all or not chosen.isdisjoint(_names(entry))
            ends_at = order.ends_at and now + (order.ends_at - order.at)
            begun = replace(order, at=now, known_at=now, ends_at=ends_at, by_arrival=False)
            drafts.append(Draft(begun, _reference(resource), is_selected, order.at))
    return drafts


def _reference(resource: Json) -> str:
    name = resource.get("id")
    return f"{resource.get('resourceType')}/{name}" if name and isinstance(name, str) else ""


def _names(entry: Entry) -> list[str]:
    return [name for name in (_reference(entry.resource), entry.full_url) if name]


def _check_subject(resource: Json, call: Call) -> None:
    subject = resource.get("subject")
    reference = str(subject.get("reference")) if isinstance(subject, dict) else ""
    named = reference.partition("Patient/")[2].partition("/")[0]
    if named and named != call.context.patient_id.removeprefix("Patient/"):
        raise Refusal(400, "A draft order's subject is not context.patientId.")


def _read(
    resource: Json, name: str, bundled: dict[str, Json], mirror: Mirror, meanings: Meanings, now: datetime
) -> Medication:
    """A dosage that cannot be read does not hide the drug, and a drug that cannot be read is still a draft."""
    signed = {key: value for key, value in resource.items() if key not in NO_PART_IN_IT}
    signed |= {"id": name, "status": "active", "intent": "order", "authoredOn": now.isoformat()}
    attempts: list[Json] = [signed, signed | {"dosageInstruction": []}]
    for attempt in attempts:
        parsed = Parsed()
        try:
            read_order(Context(attempt, "", bundled, meanings.site, meanings.codebook(), parsed))
        except (Unreadable, ValueError, OverflowError, *WRONG_SHAPE):
            continue
        [order] = parsed.facts
        assert isinstance(order, Medication)
        meanings.interpret(order, mirror.description)
        return order
    return Medication(patient="", id=name, order=name, at=now, known_at=now, unread="no_name")
