"""Which of two facts is the later. What the sender says decides, and where it says nothing, arrival does."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import attrgetter
from typing import Any, TypeVar

from models.patient.order_versions import made_at
from schemas.records.events import LAST_VERSION, UNDATED, Deletion, Fact, FallReport, Medication, Observation

F = TypeVar("F", bound=Fact)

COUNTER = re.compile(r"(\D*)(\d{1,30}):")
COUNTER_GAP = 100_000
"""Control ids that are further apart than this within one minute are not from one counter."""
CORRECTABLE: dict[type[Fact], Callable[[Any], object]] = {
    Observation: attrgetter("value"),
    FallReport: attrgetter("at", "harm", "harm_score", "assisted"),
}
"""For each kind of fact that comes in an OBX, this gives what a correction can change."""


def is_newer(fact: Fact, other: Fact) -> bool:
    """Compare two versions of one fact. If nothing tells them apart, `fact` is taken to have come last."""
    if (fact.by_arrival or other.by_arrival) and LAST_VERSION not in (fact.version, other.version):
        return (fact.amended, fact.arrived) >= (other.amended, other.arrived)
    if fact.version != other.version:
        return fact.version > other.version
    if type(fact) is Medication and type(other) is Medication and fact.message and made_at(fact) != made_at(other):
        return made_at(fact) > made_at(other)
    return comes_after(fact, other)


def comes_after(fact: Fact, other: Fact) -> bool:
    """Whether the fact was sent after the other. Within one minute or second, a correction follows its original."""
    if fact.known_at != other.known_at:
        return fact.known_at > other.known_at
    if fact.message != other.message and (counts := counts_of([fact, other])) and counts[0] != counts[1]:
        return counts[0] > counts[1]
    return (fact.amended, fact.arrived) >= (other.amended, other.arrived)


def without_corrected(versions: list[F]) -> list[F]:
    """Leave out each version of an HL7 result that says again, as final, what a correction before it replaced.

    A final result can only be changed with a corrected one (HL7 table 0085). After a deletion, it may be entered anew.
    """
    said = CORRECTABLE[type(versions[0])]
    kept: list[F] = []
    corrected: list[object] = []
    for version in versions:
        if version.amended:
            corrected = [said(one) for one in kept if not one.withdrawn]
        elif version.withdrawn:
            corrected = []
        elif said(version) in corrected:
            continue
        kept.append(version)
    return kept


def in_sent_order(facts: Iterable[F], key: Callable[[F], Any]) -> list[F]:
    """Sort the facts by the key. Ties go in the order of their control ids, or failing that of their arrival."""
    ordered: list[F] = []
    for _, group in groupby(sorted(facts, key=key), key):
        tied = list(group)
        if len(tied) > 1:
            places = counts_of(tied) or [fact.arrived for fact in tied]
            tied = [tied[n] for n in sorted(range(len(tied)), key=places.__getitem__)]
        ordered += tied
    return ordered


def is_deleted(fact: Fact, deletion: Deletion) -> bool:
    """A resource may be created again after it has been deleted."""
    if deletion.at > UNDATED and not fact.by_arrival:
        return fact.known_at <= deletion.at
    return fact.arrived <= deletion.arrived


def counts_of(facts: list[Any]) -> list[int] | None:
    """The facts' control ids as numbers, if they all look like the count of one sender."""
    matches = [match for fact in facts if (match := COUNTER.match(fact.message))]
    if len(matches) < len(facts) or len({match[1] for match in matches}) > 1:
        return None
    counts = [int(match[2]) for match in matches]
    return counts if max(counts) - min(counts) < COUNTER_GAP else None
