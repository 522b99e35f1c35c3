"""When each of a person's facts became known."""

from collections.abc import Iterator
from datetime import datetime

from schemas.events import END_OF_TIME, UNDATED, AnyFact, Diagnosis, Discharge


def timeline(facts: list[AnyFact]) -> Iterator[tuple[datetime, dict[str, list[AnyFact]]]]:
    """Each moment at which something became known, with those facts by the key that they came under."""
    moments: dict[datetime, dict[str, list[AnyFact]]] = {}
    for fact in facts:
        at = _discharge_of(fact, facts) if fact.known_at == UNDATED and type(fact) is Diagnosis else fact.known_at
        moments.setdefault(at, {}).setdefault(fact.patient, []).append(fact)
    moments.pop(END_OF_TIME, None)
    return ((at, moments[at]) for at in sorted(moments))


def _discharge_of(diagnosis: Diagnosis, facts: list[AnyFact]) -> datetime:
    """An undated diagnosis may have been coded afterwards. One that names no stay is never known in time."""
    ends = (
        fact.at
        for fact in facts
        if type(fact) is Discharge and not fact.withdrawn and diagnosis.stay in (fact.stay, fact.alias)
    )
    return max(ends, default=END_OF_TIME) if diagnosis.stay else END_OF_TIME
