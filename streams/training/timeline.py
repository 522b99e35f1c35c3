"""When each of a person's facts became known."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from schemas.events import END_OF_TIME, UNDATED, Admission, AnyFact, Demographics, Diagnosis, Discharge, Merge


def timeline(facts: list[AnyFact]) -> Iterator[tuple[datetime, dict[str, list[AnyFact]]]]:
    """Each moment at which something became known, with those facts by the key that they came under."""
    moments: dict[datetime, dict[str, list[AnyFact]]] = {}
    for fact in (*facts, *_beginnings(facts)):
        at = _discharge_of(fact, facts) if fact.known_at == UNDATED and type(fact) is Diagnosis else fact.known_at
        moments.setdefault(at, {}).setdefault(fact.patient, []).append(fact)
    moments.pop(END_OF_TIME, None)
    return ((at, moments[at]) for at in sorted(moments))


def _beginnings(facts: list[AnyFact]) -> list[AnyFact]:
    """A FHIR bulk export holds only each Encounter's last version, so this gives the first, and says who it is about.

    The service and the later beds are left out, since a fall may have changed them.
    """
    ended = {fact.alias: fact.known_at for fact in facts if type(fact) is Discharge and not fact.withdrawn}
    encounters = [fact for fact in facts if type(fact) is Admission and fact.id == fact.alias]
    seen_open = {fact.id for fact in encounters if fact.known_at < ended.get(fact.id, END_OF_TIME)}
    begun: list[AnyFact] = [
        replace(fact, known_at=fact.at, version=0, service=None, places=fact.places[:1])
        for fact in encounters
        if fact.id not in seen_open and UNDATED < fact.at < fact.known_at
    ]
    for fact in facts if begun else ():
        if type(fact) is Demographics:
            begun.append(replace(fact, at=UNDATED, known_at=UNDATED, version=0, died=None))
        elif type(fact) is Merge and fact.link:
            begun.append(replace(fact, known_at=UNDATED, version=0))
    return begun


def _discharge_of(diagnosis: Diagnosis, facts: list[AnyFact]) -> datetime:
    """An undated diagnosis may have been coded afterwards. One that names no stay is never known in time."""
    ends = (
        fact.at
        for fact in facts
        if type(fact) is Discharge and not fact.withdrawn and diagnosis.stay in (fact.stay, fact.alias)
    )
    return max(ends, default=END_OF_TIME) if diagnosis.stay else END_OF_TIME
