"""Decides when a chart is sent a patient's care plan: whenever it would read differently, and when its stay ends."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from schemas.read.fhir.context import Json
from schemas.records.outputs import OPEN, Risk, digest
from schemas.settings.site import Site, hours
from schemas.write.care_plan import care_plan, is_taken_up
from streams.services.deliver.ledger import REMEMBER, Ledger

KEPT = ("patient", "stay", "status", "as_of", "sequence", "admitted_at", "discharged_at", "simulated", "plan")


class PlanChange(NamedTuple):
    id: str
    patient: str
    resource: Json


class SentPlan(Struct, frozen=True, omit_defaults=True):
    risk: Risk
    """This is the last record that changed the plan, with only what the CarePlan is made from."""
    content: str
    """This is a digest of the CarePlan that was sent."""


class Plans:
    def __init__(self, site: Site, ledger: Ledger[SentPlan], deliver: Callable[[PlanChange], bool]) -> None:
        self._site = site
        self._ledger = ledger
        self._deliver = deliver
        self._sends_drafts = site.deliver.fhir.care_plan == "all"

    def take(self, risk: Risk, written: datetime, now: datetime) -> None:
        sent = self._ledger.entries.get(risk.patient)
        last = sent.risk if sent else None
        if last and (risk.order < last.order if last.order else risk.as_of < last.as_of):
            return  # a scorer that crashed repeats its last records
        if any(unread.kind == "patient" for unread in risk.unread):
            return  # the record number is several people's, so the record's plan is withheld
        if last and last.stay == risk.stay:
            self._send(risk if risk.status in OPEN else _ended(last, risk), sent)
        elif risk.status in OPEN and risk.as_of >= self._ledger.since(now) - hours(self._site.rescore_hours):
            if last and last.status in OPEN:  # that stay missed its discharge
                end = replace(risk, status="discharged", discharged_at=risk.admitted_at, plan=None)
                self._send(_ended(last, end), sent)
            if is_taken_up(risk.plan) or (risk.plan and self._sends_drafts):
                self._send(risk, None)

    def erase(self, patient: str) -> None:
        self._ledger.put(patient, None)

    def due(self, now: datetime, redeliver_at: datetime) -> Iterator[tuple[str, str]]:
        """Yield each patient who left long enough ago to be forgotten, with their key in the ledger."""
        return ((patient, patient) for patient, sent in self._ledger.snapshot() if _is_forgotten(sent, now))

    def follow_up(self, patient: str, now: datetime, redeliver_at: datetime) -> None:
        if (sent := self._ledger.entries.get(patient)) and _is_forgotten(sent, now):
            self.erase(patient)

    def set_aside(self) -> list[Risk]:
        """Kafka refuses nothing for good, so nothing is ever set aside."""
        return []

    def _send(self, risk: Risk, sent: SentPlan | None) -> None:
        resource = care_plan(risk, self._site)
        content = digest(resource)
        if not sent or content != sent.content:
            self._deliver(PlanChange(content, risk.patient, resource))
            kept = Risk(**{field: getattr(risk, field) for field in KEPT})
            self._ledger.put(risk.patient, SentPlan(kept, content))


def _ended(last: Risk, end: Risk) -> Risk:
    """A stay's last record has only the ticks and the text, so the rest is as it was last sent."""
    plan = last.plan
    if plan and end.plan and end.plan.notes != plan.notes:
        plan = replace(plan, notes=end.plan.notes)
    ending = {field: getattr(end, field) for field in ("status", "as_of", "discharged_at", "sequence")}
    return replace(last, **ending, plan=plan or end.plan)


def _is_forgotten(sent: SentPlan, now: datetime) -> bool:
    return sent.risk.status not in OPEN and sent.risk.as_of < now - REMEMBER
