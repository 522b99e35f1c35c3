"""Brings the charts of one person together, across partitions.

Two keys that are joined both end up under the lesser one, whichever way the merge was made. Every redirect therefore
points downwards and none can loop, in whatever order merges are repeated, reversed or chained. The identifier that
results go under is a separate matter, which `surviving_key` decides from the merges themselves.
"""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from models.patient.chart import SECTIONS
from schemas.records.events import AnyFact, Merge, Movement, Reassignment
from schemas.records.keys import is_provisional
from schemas.records.outputs import digest
from streams.engine.state import Addressed, Facts, Handover, Join, PatientState, new_state

UNDONE = "unmerge"
"""The `message` of the tombstone that `fallwatch unmerge` leaves."""
REFUSED = "refused "
"""The `message` of a merge's refusal begins so. No withdrawal but these two keeps two charts apart."""


def holds(state: PatientState, key: str) -> bool:
    return key == state.key or key in state.absorbed


def awaited_keys(state: PatientState) -> list[str]:
    """The keys that a merge names, and whose charts have yet to be joined with this one."""
    return _others(state, _binding(state))


def keys_to_join(state: PatientState) -> list[str]:
    """The awaited keys that this chart is to approach. A survivor only waits, since the retired number may refuse."""
    return _others(state, (merge for merge in _binding(state) if merge.link or holds(state, merge.patient)))


def _binding(state: PatientState) -> Iterable[Merge]:
    return (merge for merge in state.record.chart.merges.values() if not _keeps_apart(merge))


def _keeps_apart(merge: Merge) -> bool:
    return merge.message == UNDONE or (merge.withdrawn and merge.message.startswith(REFUSED))


def _others(state: PatientState, merges: Iterable[Merge]) -> list[str]:
    named = {key for merge in merges for key in (merge.patient, merge.into)}
    return sorted(key for key in named if not holds(state, key))


def gives_away(state: PatientState, merge: Merge) -> bool:
    """Return whether the merge would make this chart another patient's."""
    return holds(state, merge.patient) and not holds(state, merge.into) and not _keeps_apart(merge)


def refusal(merge: Merge) -> Merge:
    """Return a tombstone that outranks this version of the merge, whichever arrives first, and no later version."""
    message = REFUSED + digest([merge.message, merge.known_at, merge.arrived])
    return replace(merge, withdrawn=True, message=message, arrived=merge.arrived + 1)


def join(state: PatientState, others: list[str], at: datetime) -> list[Addressed]:
    """Ask for the others' charts, or hand this one over and leave a redirect."""
    others = [other for other in others if not holds(state, other)]
    home = min(state.key, *others, key=lambda key: (is_provisional(key), key)) if others else state.key
    sent: list[Addressed] = [Join(other, at, home) for other in others if other != home]
    if home != state.key:
        sent.append(Handover(home, at, replace(state)))
        redirect = replace(new_state(state.key), home=home, position=state.position)
        state.described.clear()
        for field in state.__struct_fields__:
            setattr(state, field, getattr(redirect, field))
    return sent


def absorb(state: PatientState, other: PatientState) -> set[str]:
    """Take over another key's chart, and what was published from it.

    A repeat of the handover adds no fact. But the crash behind it has also repeated the other key's old records, so
    those under a retired identifier are retired again.
    """
    mine, theirs = state.published, other.published
    repeated = holds(state, other.key)
    for name, last in theirs.stays.items():
        if not repeated or last[0] != state.record.patient:
            if name in mine.stays:
                mine.retired_stays.append((last[0], name))
            mine.stays.setdefault(name, last)
    if not repeated:
        state.absorbed |= {other.key, *other.absorbed}
        state.record.falls += other.record.falls
        state.clock = max(state.clock, other.clock)
        state.behind |= other.behind
        mine.retired_stays += theirs.retired_stays
        mine.no_score = sorted({*mine.no_score, *theirs.no_score})
        mine.retired_alerts += [
            *theirs.retired_alerts,
            *(theirs.alerts[n].raised for n in theirs.alerts if n in mine.alerts),
        ]
        mine.alerts = mine.alerts | {name: alert for name, alert in theirs.alerts.items() if name not in mine.alerts}
        state.birth_dates |= other.birth_dates
        state.born_by_stay |= other.born_by_stay
        state.shared_until = max(filter(None, (state.shared_until, other.shared_until)), default=None)
        state.shared_reported_at = state.shared_reported_at or other.shared_reported_at
        mine.falls |= theirs.falls
        state.bases |= other.bases
        state.record.chart.earlier_scores |= other.record.chart.earlier_scores
        state.record.chart.first_diagnosed |= other.record.chart.first_diagnosed
        mine.notified |= theirs.notified
        state.unpublished |= other.unpublished
    changed = state.record.fold([*other.record.chart.versions(), *other.waiting])
    state.record.derive({"merges"})
    return changed | {"merges"}


def reassign(state: PatientState, at: datetime) -> list[Addressed]:
    """Send away the facts of any stay that has been moved to another patient."""
    chart = state.record.chart
    for movement in list(chart.movements.values()):
        if (move := chart.reassignments.get(movement.alias)) and movement.stay:
            chart.add(replace(move, id=movement.stay))
    sent: list[Addressed] = []
    for move in chart.reassignments.values():
        if move.withdrawn or holds(state, move.to):
            continue

        def leaves(fact: AnyFact, stay: str = move.id) -> bool:
            named = fact.stay == stay or (isinstance(fact, Movement) and not fact.stay and fact.alias == stay)
            return named and not isinstance(fact, Merge | Reassignment)

        if facts := list(chart.versions(leaves)):
            for fact in {(SECTIONS[type(fact)], fact.id): fact for fact in facts}.values():
                chart.remove(fact)
            sent.append(Facts(move.to, at, [move, *facts]))
    if sent:
        state.record.derive({"movements"})
    return sent
