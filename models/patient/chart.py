"""One patient's facts. Where versions carry an order, the chart is the same however late or often they arrive."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from models.patient.order_versions import is_copy, older_kept
from models.patient.ordering import CORRECTABLE, comes_after, is_deleted, is_newer, without_corrected
from schemas.records.events import (
    Acknowledgement,
    AnyFact,
    AnyMovement,
    Concern,
    Deletion,
    Demographics,
    Diagnosis,
    Doubt,
    Fact,
    FallCheck,
    FallCorrection,
    FallReport,
    FinalCoding,
    Finding,
    HuddleAnswer,
    Medication,
    Merge,
    Movement,
    Note,
    Observation,
    PlanNote,
    PlanTick,
    Procedure,
    Reassignment,
    Resource,
    SignalValue,
    Verdict,
    origin_of,
)

F = TypeVar("F", bound=Fact)

SUPERSEDED_KEPT = 3


class Chart(Struct, omit_defaults=True):
    """The current version of each fact, tombstones included, by its id. Each section is in time order."""

    demographics: dict[str, Demographics] = {}
    merges: dict[str, Merge] = {}
    reassignments: dict[str, Reassignment] = {}
    movements: dict[str, AnyMovement] = {}
    diagnoses: dict[str, Diagnosis] = {}
    codings: dict[str, FinalCoding] = {}
    procedures: dict[str, Procedure] = {}
    medications: dict[str, Medication] = {}
    observations: dict[str, Observation] = {}
    signals: dict[str, SignalValue] = {}
    reports: dict[str, FallReport] = {}
    notes: dict[str, Note] = {}
    findings: dict[str, Finding] = {}
    verdicts: dict[str, Verdict | FallCorrection] = {}
    concerns: dict[str, Concern] = {}
    acknowledgements: dict[str, Acknowledgement] = {}
    care: dict[str, PlanTick | PlanNote] = {}
    after_falls: dict[str, FallCheck | HuddleAnswer] = {}
    doubts: dict[str, Doubt] = {}
    resources: dict[str, Resource] = {}
    """Copies of the shared resources that this patient's facts refer to."""
    deletions: dict[str, Deletion] = {}
    """These are kept only under the key that is everyone's."""
    ended_orders: dict[str, list[Medication]] = {}
    """Orders that ended long ago, each with its stops."""
    earlier_scores: dict[str, list[tuple[datetime, float]]] = {}
    """The times and values of scores that later ones have pushed out, for a fall that becomes known late."""
    first_diagnosed: dict[str, datetime] = {}
    """When each diagnosis that has since been sent again was first recorded."""
    superseded: dict[str, list[AnyFact]] = {}
    """A fact's last few older versions. They show a resend for what it is, and what an order used to be."""

    def add(self, fact: AnyFact) -> bool:
        """Whether the fact's current version changed, or a past that counts: an order's, or a final diagnosis's."""
        section = SECTIONS[type(fact)]
        facts: dict[str, AnyFact] = getattr(self, section)
        current = facts.get(fact.id)
        if current is None:
            _insert(facts, fact)
            return True
        is_backdated = False
        if type(fact) is Diagnosis and type(current) is Diagnosis and (fact.groups or fact.final):
            is_backdated = current.final and fact.known_at < self.first_diagnosed.get(fact.id, current.known_at)
            self._note_first(fact, current)
        key = f"{section}/{fact.id}"
        versions = [*self.superseded.get(key, ()), current]
        if sent_before := fact.message and next((v for v in versions if v.message == fact.message), None):
            # A resend is no news. The same record read again, or an earlier sending, takes the place of what is held.
            if fact.known_at > sent_before.known_at and (not fact.arrived or fact.arrived != sent_before.arrived):
                return False
            fact = replace(fact, arrived=min(fact.arrived, sent_before.arrived))
            versions.remove(sent_before)
        has_past = type(fact) is Medication and fact.status != "given"
        if type(fact) is Medication and has_past:
            fact = self._dated_as_before(fact)
        place = len(versions)
        while place and not is_newer(fact, versions[place - 1]):
            place -= 1
        versions.insert(place, fact)
        if fact.message and type(fact) in CORRECTABLE:
            versions = without_corrected(versions)
        newest, before = versions[-1], self.superseded.pop(key, [])
        if has_past:
            older = list[AnyFact](older_kept(cast("list[Medication]", versions)))
        else:
            older = [version for version in versions[:-1] if version.message][-SUPERSEDED_KEPT:]
        if older:
            self.superseded[key] = older
        if newest is current:
            return is_backdated or (has_past and older != before)
        if replace(current, arrived=newest.arrived) == newest:
            current.arrived = newest.arrived
            return False
        del facts[fact.id]
        _insert(facts, newest)
        return True

    def history(self, fact: Medication) -> list[Medication]:
        """Return the versions that are held of an order or a stop, ending with this, the current one."""
        return [*cast("list[Medication]", self.superseded.get(f"medications/{fact.id}", ())), fact]

    def _dated_as_before(self, fact: Medication) -> Medication:
        """A version that is delivered twice was made when it first came. Without numbers, only the last can be."""
        held = self.history(self.medications[fact.id])
        copy = next((one for one in (held[-1:] if fact.by_arrival else held) if is_copy(one, fact)), None)
        return replace(fact, changed_at=copy.changed_at) if copy else fact

    def _note_first(self, fact: Diagnosis, current: Diagnosis) -> None:
        """A message that is delivered twice must leave the chart as it was."""
        if fact.code == current.code and not (fact.withdrawn or current.withdrawn):
            first = min(self.first_diagnosed.get(fact.id, current.known_at), fact.known_at)
            if first < max(fact.known_at, current.known_at):
                self.first_diagnosed[fact.id] = first
        elif fact.known_at >= current.known_at:
            self.first_diagnosed.pop(fact.id, None)

    def deleted_by(self, deletion: Deletion) -> list[AnyFact]:
        """A tombstone for each fact that came from the deleted resource."""
        held = (
            fact for section in DELETABLE for fact in getattr(self, section).values() if fact.id.startswith(deletion.id)
        )
        return [
            replace(fact, withdrawn=True, arrived=max(fact.arrived, deletion.arrived))
            for fact in held
            if origin_of(fact) == deletion.id and not fact.withdrawn and is_deleted(fact, deletion)
        ]

    def remove(self, fact: Fact) -> None:
        section = SECTIONS[type(fact)]
        del getattr(self, section)[fact.id]
        self.superseded.pop(f"{section}/{fact.id}", None)
        if section == "diagnoses":
            self.first_diagnosed.pop(fact.id, None)

    def versions(self, wanted: Callable[[AnyFact], bool] = lambda _: True) -> Iterator[AnyFact]:
        """Every version that is held of each fact whose current version is wanted."""
        for section in dict.fromkeys(SECTIONS.values()):
            for fact in getattr(self, section).values():
                if wanted(fact):
                    yield from self.superseded.get(f"{section}/{fact.id}", ())
                    yield fact


SECTIONS: dict[type[Fact], str] = {
    Demographics: "demographics",
    Merge: "merges",
    Reassignment: "reassignments",
    **dict.fromkeys(Movement.__subclasses__(), "movements"),
    Diagnosis: "diagnoses",
    FinalCoding: "codings",
    Procedure: "procedures",
    Medication: "medications",
    Observation: "observations",
    SignalValue: "signals",
    FallReport: "reports",
    Finding: "findings",  # before the notes, since an old note's header is kept only if its finding is there
    Note: "notes",
    Verdict: "verdicts",
    FallCorrection: "verdicts",
    Concern: "concerns",
    Acknowledgement: "acknowledgements",
    PlanTick: "care",
    PlanNote: "care",
    FallCheck: "after_falls",
    HuddleAnswer: "after_falls",
    Doubt: "doubts",
    Resource: "resources",
    Deletion: "deletions",
}


DELETABLE = (
    "movements",
    "diagnoses",
    "codings",
    "procedures",
    "medications",
    "observations",
    "signals",
    "reports",
    "notes",
)


def _insert(facts: dict[str, AnyFact], fact: AnyFact) -> None:
    later = []
    for other in reversed(facts.values()):
        if fact.at > other.at or (fact.at == other.at and comes_after(fact, other)):
            break
        later.append(other)
    facts[fact.id] = fact
    for other in reversed(later):
        facts[other.id] = facts.pop(other.id)


def standing(facts: dict[str, F]) -> list[F]:
    """The facts that are not withdrawn, oldest first."""
    return [fact for fact in facts.values() if not fact.withdrawn]
