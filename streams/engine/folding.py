"""Takes an entry into a patient's chart, through merges and moved stays. It scores nothing."""

from collections import deque
from datetime import datetime, timedelta

from msgspec.structs import replace

from schemas.site import Site
from streams.engine import merging
from streams.engine.publishing import Batch, restate
from streams.engine.state import (
    Addressed,
    Facts,
    Handover,
    Join,
    PatientState,
    Refresh,
    is_from_feed,
    is_late,
    new_state,
)


def fold(state: PatientState, entry: Addressed, batch: Batch) -> set[str]:
    """Returns the chart's shelves that changed. What belongs to another patient is left in the batch's forwards."""
    if entry.received_at > state.heard_at and is_from_feed(entry):
        state.heard_at = entry.received_at
    changed = _take(state, entry, batch)
    if state.record.chart.reassignments and (leaving := merging.reassign(state, entry.received_at)):
        batch.forwards += leaving
        changed.add("movements")
    return changed


def fold_everywhere(states: dict[str, PatientState], first: Addressed) -> None:
    """With every patient's state at hand, the entry and all that it sends on."""
    waiting, batch = deque([first]), Batch()
    while waiting:
        entry = waiting.popleft()
        state = states.get(entry.key) or states.setdefault(entry.key, new_state(entry.key))
        if state.home:
            waiting.append(replace(entry, key=state.home))
        else:
            fold(state, entry, batch)
            waiting += batch.forwards
            batch.forwards.clear()


def kept_until(state: PatientState, site: Site) -> datetime:
    """When the chart of a patient who has left shrinks to what a later stay needs."""
    return state.heard_at + timedelta(days=site.keep_days)


def _take(state: PatientState, entry: Addressed, batch: Batch) -> set[str]:
    if isinstance(entry, Facts):
        changed = state.record.fold(entry.facts)
        state.clock = max(state.clock, min(entry.received_at, max([fact.known_at for fact in entry.facts])))
        state.behind = is_late(entry) if changed else state.behind
        if "merges" in changed:
            batch.forwards += merging.join(state, merging.awaited_keys(state), entry.received_at)
        return changed
    if isinstance(entry, Join):
        batch.forwards += merging.join(state, [entry.other], entry.received_at)
        return set()
    changed = merging.absorb(state, entry.state) if isinstance(entry, Handover) else {"movements"}
    # After a crash, the partition that handed a chart over may have repeated an old record of it.
    if isinstance(entry, Refresh) or entry.state.told.stays:
        restate(state, batch, entry.older if isinstance(entry, Refresh) else [])
    return changed
