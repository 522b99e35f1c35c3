"""One patient's facts. Adding the same facts in any order, any number of times, gives the same chart."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from schemas.events import (
    Acknowledgement,
    AnyFact,
    AnyMovement,
    Concern,
    Demographics,
    Diagnosis,
    Fact,
    FallReport,
    Finding,
    Medication,
    Merge,
    Movement,
    Note,
    Observation,
    Procedure,
    Reassignment,
    Verdict,
)

F = TypeVar("F", bound=Fact)

SUPERSEDED_KEPT = 3


class Chart(Struct, omit_defaults=True):
    """The current version of each fact, tombstones included, by its id. Each shelf is in time order."""

    demographics: dict[str, Demographics] = {}
    merges: dict[str, Merge] = {}
    reassignments: dict[str, Reassignment] = {}
    movements: dict[str, AnyMovement] = {}
    diagnoses: dict[str, Diagnosis] = {}
    procedures: dict[str, Procedure] = {}
    medications: dict[str, Medication] = {}
    observations: dict[str, Observation] = {}
    reports: dict[str, FallReport] = {}
    notes: dict[str, Note] = {}
    findings: dict[str, Finding] = {}
    verdicts: dict[str, Verdict] = {}
    concerns: dict[str, Concern] = {}
    acknowledgements: dict[str, Acknowledgement] = {}
    superseded: dict[str, list[AnyFact]] = {}
    """The last few older versions of a fact, so that a resend with a new send time is not taken for a newer one."""

    def add(self, fact: AnyFact) -> bool:
        """Whether the fact's current version changed."""
        shelf = SHELVES[type(fact)]
        facts: dict[str, AnyFact] = getattr(self, shelf)
        current = facts.get(fact.id)
        if current is None:
            _shelve(facts, fact)
            return True
        if current == fact:
            return False
        key = f"{shelf}/{fact.id}"
        versions = [*self.superseded.pop(key, ()), current]
        sent_before = next((v for v in versions if v.message == fact.message), None) if fact.message else None
        if sent_before is None:
            versions.append(fact)
        elif (fact.known_at, _newness(sent_before)) < (sent_before.known_at, _newness(fact)):
            versions[versions.index(sent_before)] = fact
        *older, newest = sorted(versions, key=_newness)
        if older := [version for version in older if version.message]:
            self.superseded[key] = older[-SUPERSEDED_KEPT:]
        if newest is not current:
            del facts[fact.id]
            _shelve(facts, newest)
        return newest is not current

    def remove(self, fact: Fact) -> None:
        shelf = SHELVES[type(fact)]
        del getattr(self, shelf)[fact.id]
        self.superseded.pop(f"{shelf}/{fact.id}", None)

    def versions(self, wanted: Callable[[AnyFact], bool] = lambda _: True) -> Iterator[AnyFact]:
        """Every version that is held of each fact whose current version is wanted."""
        for shelf in dict.fromkeys(SHELVES.values()):
            for fact in getattr(self, shelf).values():
                if wanted(fact):
                    yield from self.superseded.get(f"{shelf}/{fact.id}", ())
                    yield fact


SHELVES: dict[type[Fact], str] = {
    Demographics: "demographics",
    Merge: "merges",
    Reassignment: "reassignments",
    **dict.fromkeys(Movement.__subclasses__(), "movements"),
    Diagnosis: "diagnoses",
    Procedure: "procedures",
    Medication: "medications",
    Observation: "observations",
    FallReport: "reports",
    Finding: "findings",  # before the notes, since an old note's header is kept only if its finding is there
    Note: "notes",
    Verdict: "verdicts",
    Concern: "concerns",
    Acknowledgement: "acknowledgements",
}


def _shelve(facts: dict[str, AnyFact], fact: AnyFact) -> None:
    last = next(reversed(facts.values()), None)
    facts[fact.id] = fact
    if last is not None and fact.at <= last.at and in_time_order(fact) < in_time_order(last):
        ordered = sorted(facts.values(), key=in_time_order)
        facts.clear()
        facts.update({fact.id: fact for fact in ordered})


def _newness(fact: Fact) -> tuple[Any, ...]:
    """A total order. Within one minute or second, a withdrawal beats a correction, which beats the original."""
    return fact.version, fact.known_at, fact.withdrawn, fact.amended, *sequence(fact), msgspec.msgpack.encode(fact)


def sequence(fact: Fact) -> tuple[int, str]:
    """Control ids mostly count upwards, which orders messages that bear the same time."""
    return len(fact.message), fact.message


def in_time_order(fact: Fact) -> tuple[datetime, datetime, int, str, str]:
    return fact.at, fact.known_at, len(fact.message), fact.message, fact.id


def standing(facts: dict[str, F]) -> list[F]:
    """The facts that are not withdrawn, oldest first."""
    return [fact for fact in facts.values() if not fact.withdrawn]
