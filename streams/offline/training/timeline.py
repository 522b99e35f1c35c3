"""When each of a person's facts became known."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from models.patient.beginnings import beginnings, discharges, orders_begun
from models.patient.snapshot import Snapshot, note_charted
from schemas.records.events import END_OF_TIME, UNDATED, AnyFact, Diagnosis, FinalCoding


def timeline(facts: list[AnyFact]) -> Iterator[tuple[datetime, dict[str, list[AnyFact]]]]:
    """Yield each moment at which something became known, with those facts by the key that they came under.

    An undated diagnosis may have been coded after the stay. One that names no stay is never known in time.
    """
    earlier = beginnings(facts)
    known = [(fact.known_at, fact) for fact in facts]
    if earlier:
        versions = Counter(fact.id for fact in facts)
        earlier += orders_begun(fact for fact in facts if versions[fact.id] == 1)
        charted: dict[str, datetime] = {}
        note_charted(charted, facts)
        snapshot = Snapshot(facts, charted)
        known = [(at, fact) for at, fact in known if versions[fact.id] > 1]
        known += [one for fact in facts if versions[fact.id] == 1 for one in snapshot.versions(fact)]
    ends = discharges(facts)
    moments: dict[datetime, dict[str, list[AnyFact]]] = {}
    for known_at, fact in (*known, *((fact.known_at, fact) for fact in earlier)):
        is_undated = fact.known_at == UNDATED and type(fact) in (Diagnosis, FinalCoding)
        at = ends.get(fact.stay, END_OF_TIME) if is_undated else known_at
        moments.setdefault(at, {}).setdefault(fact.patient, []).append(fact)
    moments.pop(END_OF_TIME, None)
    return ((at, moments[at]) for at in sorted(moments))
