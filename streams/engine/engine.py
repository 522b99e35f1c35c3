"""Applies a partition's log to its patients. The outputs are the same wherever the log is cut into batches."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from models.bundle import Bundle
from schemas.meaning.meanings import Meanings
from schemas.records.events import END_OF_TIME, UNDATED
from schemas.records.keys import EVERYONE, is_provisional
from schemas.settings.site import Site, hours
from streams.engine import alerts, deletions, merging, paging
from streams.engine.assessment import Assessment, Assessor
from streams.engine.folding import fold, fold_waiting, kept_until, remap, shrink_if_due
from streams.engine.needs_watch import NeedsWatch
from streams.engine.publishing import Batch, publish
from streams.engine.references import Resolver
from streams.engine.schedule import Schedule
from streams.engine.state import (
    Addressed,
    Entry,
    Facts,
    PatientState,
    Position,
    Tick,
    is_from_feed,
    new_state,
)

ANSWERS_WITHIN = timedelta(seconds=2)
"""A chart that has asked for a shared resource is scored when the answer comes, or by a tick after this long."""


class Engine:
    def __init__(
        self,
        site: Site,
        bundle: Bundle,
        states: Iterable[PatientState] = (),
        load: Callable[[str], PatientState] = new_state,
    ) -> None:
        """`load` gives the state of a patient who is not in `states`. If one is due, book them in `schedule`."""
        self._load = load
        self.site = site
        self.bundle = bundle
        self.meanings = Meanings(site)
        self.states = {state.key: state for state in states}
        self._everyone = self.states.pop(EVERYONE) if EVERYONE in self.states else load(EVERYONE)
        self.heard_at = max((state.heard_at for state in self.states.values()), default=UNDATED)
        """When the feed last said anything about one of these patients."""
        self.schedule = Schedule()
        self._assessors: dict[str, Assessor] = {}
        self.needs = NeedsWatch(site, bundle, self.states)
        self._stopped: tuple[str, ...] | None = None
        """The last tick said that these inputs had stopped."""
        self._rescore_after, self._rules = hours(site.rescore_hours), site.alerts
        for state in self.states.values():
            self.schedule.update(state)
            if state.in_bed and state.mapping != self.meanings.version:
                self.schedule.book(state.key, state.clock)

    def apply(self, entry: Entry, position: Position, batch: Batch) -> None:
        """A patient whose stored state already reflects this position is left alone."""
        if isinstance(entry, Tick):
            keys, self._stopped = self.schedule.take(entry), entry.stopped
        elif isinstance(entry, Facts) and entry.key == EVERYONE:
            keys = self._deleted_from(entry, position, batch)
        else:
            keys = [entry.key]
            if self._everyone.record.chart.deletions:
                deletions.withdraw_deleted(self._everyone, entry, position)
        for key in keys:
            state = self.states.get(key) or self.states.setdefault(key, self._load(key))
            if position > state.position:
                state.position = position
                if isinstance(entry, Tick):
                    self.tick(state, entry, batch)
                else:
                    self.receive(state, entry, batch)
                batch.touched[state.key] = state
            self.schedule.update(state)

    def _deleted_from(self, entry: Facts, position: Position, batch: Batch) -> list[str]:
        """Remember the deletions, and return the keys of the patients whose charts they change."""
        if position > self._everyone.position:
            deletions.remember(self._everyone, entry, position)
            self._everyone.position, batch.touched[EVERYONE] = position, self._everyone
        everywhere = deletions.is_lasting(entry)
        states = [state for state in self.states.values() if everywhere or state.rests_until != END_OF_TIME]
        states += self.resting([fact.id for fact in entry.facts], everywhere)
        return sorted(state.key for state in states if deletions.concerns(state, entry))

    def resting(self, names: list[str], even_long_gone: bool) -> Iterable[PatientState]:
        """The patients who are not in `states`, and whose charts may hold one of these resources."""
        return ()

    def receive(self, state: PatientState, entry: Addressed, batch: Batch) -> None:
        """Events update the state and the risk. If the alerts should change too, the patient is due a tick."""
        from_feed = is_from_feed(entry)
        if from_feed and entry.received_at > self.heard_at:
            self.heard_at = entry.received_at
        is_changed = fold(state, entry, batch, self.meanings)
        if state.home:
            self._assessors.pop(state.key, None)
        elif is_changed and _may_publish(state):
            state.stale &= not from_feed
            if state.asked and not all(state.asked.values()):
                state.due = max(state.clock, entry.received_at) + ANSWERS_WITHIN
                return
            assessment = self._publish(state, batch)
            wanted = alerts.wanted_alerts(state.record, assessment, state.clock, UNDATED, self.site)
            settled = alerts.is_settled(state, wanted, self._rules)
            state.due = self._next_due(state, assessment) if settled and not state.waiting else state.clock

    def tick(self, state: PatientState, tick: Tick, batch: Batch) -> None:
        state.clock = max(state.clock, tick.at)
        if state.shared_until:
            fold_waiting(state, tick.at, batch, self.meanings)
        state.stale, state.behind = tick.stale, False
        if not _may_publish(state):
            state.due = state.awaits_reports_until = None
            return
        if state.mapping != self.meanings.version:
            resolver = Resolver(state, self.meanings)
            state.unpublished |= remap(state, resolver, self.meanings)
            batch.forwards += resolver.asks(tick.at)
        assessment = self._publish(state, batch)
        wanted = alerts.wanted_alerts(state.record, assessment, state.clock, tick.reports_until, self.site)
        batch.outputs += alerts.decide(state, wanted, assessment, self.site, self.bundle.simulated)
        first_due = min(alerts.reports_due(state, self._rules), default=None) if state.record.falls else None
        state.awaits_reports_until = first_due if first_due and first_due <= state.clock else None
        if not assessment:
            shrink_if_due(state, state.clock, self.site)
        state.due = self._next_due(state, assessment)

    def _publish(self, state: PatientState, batch: Batch) -> Assessment | None:
        """An assessor is kept only while its patient is in a bed, and only if it has seen every change."""
        if self._stopped is not None:
            state.stopped = self._stopped
        assessor = self._assessors.pop(state.key, None) or Assessor(self.site, self.bundle)
        if assessment := publish(state, assessor, batch, self.site, self.bundle):
            self._assessors[state.key] = assessor
        return assessment

    def _next_due(self, state: PatientState, assessment: Assessment | None) -> datetime | None:
        now, published = state.clock, state.published
        if assessment:
            times = [assessment.inputs.changes_at, state.scored_at + self._rescore_after]
            if published.held_back:
                times.append(paging.release_at(published, self._rules))
        else:
            times = [kept_until(state, self.site)]
        for held in published.alerts.values():
            times.append(alerts.clears_at(held, self._rules))
        if state.record.falls:
            times += (reports := alerts.reports_due(state, self._rules))
            if not state.awaits_reports_until and any(due <= now for due in reports):
                return now
        first = END_OF_TIME
        for time in times:
            if now < time < first:
                first = time
        return first if first < END_OF_TIME else None


def _may_publish(state: PatientState) -> bool:
    return not is_provisional(state.key) and not (state.record.chart.merges and merging.awaited_keys(state))
