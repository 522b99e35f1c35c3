"""Takes an entry into a patient's chart, through merges and moved stays. It scores nothing."""

from collections import deque
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import TypeVar

from msgspec.structs import replace

from models.patient.retention import forget_before
from models.patient.stays import LEAD_IN
from schemas.meaning.meanings import Meanings
from schemas.records.events import END_OF_TIME, Admission, Medication
from schemas.records.keys import EVERYONE, SHARED
from schemas.records.outputs import DeadLetter
from schemas.settings.site import Site
from streams.engine import links, merging, shared_numbers
from streams.engine.arrival import date_by_arrival, date_change, keep_emergency_part
from streams.engine.before_fall import bearing_on_falls
from streams.engine.publishing import Batch, restate
from streams.engine.references import Resolver, share
from streams.engine.slips import mend_held, mend_slips
from streams.engine.state import (
    Addressed,
    Entry,
    Facts,
    Handover,
    Join,
    PatientState,
    Refresh,
    is_from_feed,
    is_late,
    new_state,
)

E = TypeVar("E", Entry, Addressed)

WHOLE_STAYS = 8
"""What was charted before this many of the latest stays is kept only if it lasts."""


def fold(state: PatientState, entry: Addressed, batch: Batch, meanings: Meanings) -> bool:
    """Return whether the chart changed. What belongs to another key is left in the batch's forwards."""
    if state.home:
        batch.forwards.append(replace(entry, key=state.home))
        return False
    if state.key.startswith(SHARED):
        batch.forwards += share(state, entry)
        return False
    if entry.received_at > state.heard_at and is_from_feed(entry):
        state.heard_at = entry.received_at
    if state.shared_until and isinstance(entry, Facts):
        gathered = shared_numbers.gathered(state, entry)
        return gathered is not None and _fold_now(state, gathered, batch, meanings)
    return _fold_now(state, entry, batch, meanings)


def fold_waiting(state: PatientState, now: datetime, batch: Batch, meanings: Meanings) -> None:
    """Fold what has come under a shared record number, and see whether the number is still shared."""
    if state.waiting:
        _fold_now(state, shared_numbers.released(state, now), batch, meanings)
    shared_numbers.review(state, now)


def _fold_now(state: PatientState, entry: Addressed, batch: Batch, meanings: Meanings) -> bool:
    """Do the work of `fold` for an entry that is this chart's, and need not wait."""
    resolver, last = Resolver(state, meanings), state.record.stays[-1:]
    changed = remap(state, resolver, meanings) | _take(state, entry, batch, resolver, meanings.site)
    if state.home:
        return False
    if "merges" in changed and not state.shared_until and links.joins_people(state):
        changed |= {"person", shared_numbers.ENDED_STAYS}
        batch.report(shared_numbers.set_aside(state, shared_numbers.BESIDE_OTHERS, entry.received_at))
    batch.forwards += resolver.asks(entry.received_at)
    if state.record.chart.reassignments and (leaving := merging.reassign(state, entry.received_at)):
        batch.forwards += leaving
        changed |= {"movements", "falls"}
    stays = state.record.stays
    has_new_stay = bool(stays) and (not last or stays[-1].id != last[0].id)
    if has_new_stay:
        changed |= mend_held(state.record, stays[-1], entry.received_at, meanings.site)
    if has_new_stay and last and len(stays) > WHOLE_STAYS:
        before = min(stays[-WHOLE_STAYS].admitted_at, (state.record.stay or stays[-1]).admitted_at) - LEAD_IN
        forget_before(state.record.chart, before, meanings.site.lasting_measures)
        changed |= {"diagnoses", "observations", "procedures", "medications"}
    if changed and state.record.falls:
        changed |= bearing_on_falls(state, entry)
    state.unpublished |= changed
    return bool(changed)


def remap(state: PatientState, resolver: Resolver, meanings: Meanings) -> set[str]:
    """If the site file or the tables of codes have changed, give the chart's facts the meaning that they have now."""
    if state.mapping == meanings.version:
        return set()
    state.mapping = meanings.version
    return resolver.reinterpret()


def follow(entries: Iterable[E], batch: Batch, apply: Callable[[E], object]) -> None:
    """Apply the entries and all that they send on, where every key's state is at hand. Kafka does this otherwise."""
    waiting = deque(entries)
    while waiting:
        apply(waiting.popleft())
        if batch.forwards:
            waiting += batch.forwards
            batch.forwards.clear()


def fold_everywhere(
    states: dict[str, PatientState],
    first: Addressed,
    meanings: Meanings,
    load: Callable[[str], PatientState] = new_state,
) -> list[DeadLetter]:
    """Fold the entry and all that it sends on, and return the dead letters. No tick will follow, so nothing waits."""

    def apply(entry: Addressed) -> None:
        state = states.get(entry.key) or states.setdefault(entry.key, load(entry.key))
        if not fold(state, entry, batch, meanings) and state.waiting:
            fold_waiting(state, entry.received_at, batch, meanings)

    batch = Batch()
    follow([first] if first.key != EVERYONE else [], batch, apply)
    return batch.dead_letters


def kept_until(state: PatientState, site: Site) -> datetime:
    """When the chart of a patient who has left shrinks to what a later stay needs."""
    return state.heard_at + timedelta(days=site.keep_days)


def shrink_if_due(state: PatientState, now: datetime, site: Site) -> None:
    """Leave who this is, earlier stays and falls, and lasting conditions. The live engine and training both call it."""
    record, chart = state.record, state.record.chart
    if now < kept_until(state, site) or (record.stay and record.stay.is_open and not record.stay.is_emergency):
        return
    forget_before(chart, END_OF_TIME, site.lasting_measures)
    record.encounters.drop_clinic_visits()
    still_open = {held.raised.alert for held in state.published.alerts.values()}
    chart.acknowledgements = {name: fact for name, fact in chart.acknowledgements.items() if name in still_open}
    chart.resources = {name: fact for name, fact in chart.resources.items() if "Location/" in name}
    chart.superseded.clear()
    state.asked.clear()
    state.bases.clear()
    if not still_open:
        state.published.notified.clear()
        state.published.away_since.clear()


def _take(state: PatientState, entry: Addressed, batch: Batch, resolver: Resolver, site: Site) -> set[str]:
    if isinstance(entry, Facts):
        entry, letters = links.without_doubtful(state, entry)
        batch.report(letters)
        if not entry.facts:
            return set()
        return (_take_shared_facts if state.shared_until else _take_facts)(state, entry, batch, resolver, site)
    if isinstance(entry, Join):
        batch.forwards += merging.join(state, [entry.other], entry.received_at)
    elif isinstance(entry, Refresh):
        restate(state, batch, entry.older)
        return {"movements", "falls"}
    elif isinstance(entry, Handover):
        changed = merging.absorb(state, entry.state) | resolver.reinterpret()
        # After a crash, the partition that handed a chart over may have repeated an old record of it.
        if entry.state.published.stays:
            restate(state, batch, [])
        return changed
    return set()


def _take_shared_facts(state: PatientState, entry: Facts, batch: Batch, resolver: Resolver, site: Site) -> set[str]:
    entry, refusals, letters = shared_numbers.without_merges(state, entry)
    batch.forwards += refusals
    batch.report(letters)
    record, before = state.record, state.record.person
    changed = _take_facts(state, entry, batch, resolver, site)
    if (before.assigner, before.died_at) != (record.person.assigner, record.person.died_at):
        changed.add(shared_numbers.ENDED_STAYS)
    return changed


def _take_facts(state: PatientState, entry: Facts, batch: Batch, resolver: Resolver, site: Site) -> set[str]:
    for fact in entry.facts:
        if fact.by_arrival:
            date_by_arrival(state.record, fact, entry.received_at)
        if type(fact) is Admission and fact.alias and not fact.message:
            keep_emergency_part(state.record, fact, entry.received_at)
        elif type(fact) is Medication and fact.status == "ordered" and not fact.message:
            date_change(state.record, fact, entry.received_at)
    doubts = mend_slips(state.record, entry.facts, entry.received_at, site)
    changed = resolver.fold(entry)
    if doubts:
        changed |= state.record.fold(doubts)
    state.clock = max(state.clock, min(entry.received_at, max([fact.known_at for fact in entry.facts])))
    if changed and is_from_feed(entry):
        state.behind = is_late(entry)
    if cause := shared_numbers.why_shared(state, entry, changed):
        if not state.shared_until:
            changed |= {"person", shared_numbers.ENDED_STAYS}
        batch.report(shared_numbers.set_aside(state, cause, entry.received_at))
    if "merges" in changed:
        batch.forwards += merging.join(state, merging.keys_to_join(state), entry.received_at)
    return changed
