"""Applies a partition's log to its patients. The outputs are the same wherever the log is cut into batches."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Any

import msgspec
from msgspec.structs import replace

from models.bundle import Bundle
from models.patient.inputs import Inputs
from models.patient.retention import shrink
from models.patient.stays import Stay, current_stay
from schemas.events import END_OF_TIME, UNDATED
from schemas.identity import is_provisional
from schemas.outputs import AnyOutput, Risk, StayStatus, digest, stamp
from schemas.site import Site
from streams.engine import alerts, merging
from streams.engine.assessment import Assessment, assess, describe
from streams.engine.register import register_changes
from streams.engine.schedule import Schedule
from streams.engine.state import (
    Addressed,
    Entry,
    Facts,
    Handover,
    Join,
    PatientState,
    Position,
    Refresh,
    Tick,
    is_late,
    new_state,
)


class Batch(msgspec.Struct):
    """What has come of the entries applied so far."""

    outputs: list[AnyOutput] = []
    forwards: list[Addressed] = []
    """Entries for other patients, who may be on other partitions."""
    touched: dict[str, PatientState] = {}
    unscored: list[tuple[Risk, Any]] = []


class Engine:
    def __init__(
        self,
        site: Site,
        bundle: Bundle,
        states: Iterable[PatientState] = (),
        load: Callable[[str], PatientState] = new_state,
    ) -> None:
        """`states` must include every patient who has something due. `load` gives any other's state."""
        self._load = load
        self.site = site
        self.bundle = bundle
        self.states = {state.key: state for state in states}
        self.schedule = Schedule()
        self._rescore_after = timedelta(hours=site.rescore_hours)
        self._keep_for = timedelta(days=site.keep_days)
        for state in self.states.values():
            self.schedule.update(state)

    def apply(self, entry: Entry, position: Position, batch: Batch) -> None:
        """A patient whose stored state already reflects this position is left alone."""
        if isinstance(entry, Tick):
            states = [self.states[key] for key in self.schedule.take(entry)]
        else:
            states = [self.states.get(entry.key) or self.states.setdefault(entry.key, self._load(entry.key))]
        for state in states:
            if position > state.position:
                state.position = position
                if isinstance(entry, Tick):
                    self._tick(state, entry, batch)
                elif state.home:
                    batch.forwards.append(replace(entry, key=state.home))
                else:
                    self._receive(state, entry, batch)
                batch.touched[state.key] = state
            self.schedule.update(state)

    def _receive(self, state: PatientState, entry: Addressed, batch: Batch) -> None:
        at = entry.received_at
        state.heard_at = max(state.heard_at, at)
        changed, others = set(), []
        if isinstance(entry, Facts):
            changed = state.record.fold(entry.facts)
            state.clock = max(state.clock, min(at, max([fact.known_at for fact in entry.facts])))
            state.behind = is_late(entry) if changed else state.behind
        elif isinstance(entry, Join):
            others = [entry.other]
        elif isinstance(entry, Handover):
            changed = merging.absorb(state, entry.state)
            state.behind |= entry.state.behind
        # After a crash, the partition that handed a chart over may have repeated an old record of it.
        if isinstance(entry, Refresh) or (isinstance(entry, Handover) and entry.state.told.stays):
            state.told.stays = {name: (patient, "") for name, (patient, _) in state.told.stays.items()}
            batch.outputs += [replace(fall, as_of=state.clock) for fall in state.told.falls.values()]
            changed.add("movements")
        if state.record.chart.reassignments:
            batch.forwards += merging.reassign(state, at)
        if "merges" in changed and isinstance(entry, Facts):
            others = merging.awaited_keys(state)
        if others:
            batch.forwards += merging.join(state, others, at)
        if changed and not state.home and self._may_publish(state):
            state.stale = False
            assessment = self._publish(state, batch, changed)
            wanted = alerts.wanted_alerts(state.record, assessment, state.clock, UNDATED, self.site)
            state.due = (
                self._next_due(state, assessment) if alerts.is_settled(state, wanted, state.clock) else state.clock
            )

    def _tick(self, state: PatientState, tick: Tick, batch: Batch) -> None:
        state.clock = max(state.clock, tick.at)
        state.stale, state.behind = tick.stale, False
        if not self._may_publish(state):
            state.due = state.awaits_reports_until = None
            return
        assessment = self._publish(state, batch, set())
        wanted = alerts.wanted_alerts(state.record, assessment, state.clock, tick.reports_until, self.site)
        batch.outputs += alerts.decide(state, wanted, assessment, self.site)
        unreported = (
            fall
            for fall in state.record.falls
            if f"suspected_fall/{fall.id}" in wanted and f"undocumented_fall/{fall.id}" not in wanted
        )
        overdue = (alerts.report_due(fall, self.site.alerts) for fall in unreported)
        state.awaits_reports_until = min((due for due in overdue if due <= state.clock), default=None)
        if not assessment and not state.told.alerts and state.clock >= state.heard_at + self._keep_for:
            shrink(state.record.chart, state.record.stays)
            state.told.notified.clear()
            state.due = None
        else:
            state.due = self._next_due(state, assessment)

    def _may_publish(self, state: PatientState) -> bool:
        return not is_provisional(state.key) and not (state.record.chart.merges and merging.awaited_keys(state))

    def _next_due(self, state: PatientState, assessment: Assessment | None) -> datetime | None:
        rules = self.site.alerts
        times = (
            [assessment.inputs.changes_at, state.scored_at + self._rescore_after]
            if assessment
            else [state.heard_at + self._keep_for]
        )
        times += [alerts.clears_at(held, rules) for held in state.told.alerts.values()]
        for fall in state.record.falls:
            if fall.status in ("suspected", "confirmed") and f"undocumented_fall/{fall.id}" not in state.told.alerts:
                due = alerts.report_due(fall, rules)
                if due > state.clock or not state.awaits_reports_until:
                    return min([due, *(time for time in times if time > state.clock)])
        due = min([time for time in times if time > state.clock], default=END_OF_TIME)
        return due if due < END_OF_TIME else None

    def _publish(self, state: PatientState, batch: Batch, changed: set[str]) -> Assessment | None:
        """Send what has changed. The current stay's record goes last, since it is the one that compaction keeps."""
        record, now, before = state.record, state.clock, len(batch.outputs)
        stay = current_stay(record.stays)
        if record.falls or state.told.falls:
            batch.outputs += register_changes(state, now)
        falls_changed, before = len(batch.outputs) > before, len(batch.outputs)
        if (
            falls_changed
            or not changed.isdisjoint(("movements", "demographics", "merges", "reassignments"))
            or not stay
            or state.record.chart.reassignments
        ):
            self._publish_other_stays(state, stay, batch)
        state.in_bed = stay is not None and stay.is_open
        if stay is None:
            return None
        displaced = any(isinstance(risk, Risk) and risk.patient == record.patient for risk in batch.outputs[before:])
        if not stay.is_open:
            self._send(state, describe(record, stay, now, self.site), None, displaced, batch)
            return None
        assessment = assess(record, stay, now, self.site, self.bundle)
        assessment.risk.stale = state.stale
        if self._send(
            state, assessment.risk, assessment.inputs, displaced or now >= state.scored_at + self._rescore_after, batch
        ):
            state.scored_at = now
        return assessment

    def _publish_other_stays(self, state: PatientState, current: Stay | None, batch: Batch) -> None:
        record, now = state.record, state.clock
        stays = {stay.id: stay for stay in record.stays}
        for name, (patient, _) in list(state.told.stays.items()):
            if patient != record.patient or name not in stays:
                del state.told.stays[name]
                name = name.rstrip("\0")
                renamed, moved = patient != record.patient, record.chart.reassignments.get(name)
                merged = renamed or moved or any(stay.is_named(name) for stay in record.stays)
                status: StayStatus = "merged" if merged else "cancelled"
                into = moved.to if moved else record.patient if merged else None
                batch.outputs.append(Risk(patient=patient, stay=name, status=status, as_of=now, merged_into=into))
        for stay in record.stays:
            if stay is not current and not stay.is_open:
                self._send(state, describe(record, stay, now, self.site), None, False, batch)

    def _send(self, state: PatientState, risk: Risk, inputs: Inputs | None, always: bool, batch: Batch) -> bool:
        """Publish the record unless it says what the stay's last one said."""
        row = self.bundle.boosted.row(inputs, risk.band != "low") if self.bundle.boosted and inputs else None
        told = risk.patient, digest([replace(risk, as_of=UNDATED), row and row.known])
        if told == state.told.stays.get(risk.stay) and not always:
            return False
        state.told.stays[risk.stay] = told
        batch.outputs.append(risk)
        if row:
            batch.unscored.append((risk, row))
        return True


def finish(batch: Batch, bundle: Bundle) -> None:
    """Call the boosted model once for the batch, and give each output its id."""
    if bundle.boosted and batch.unscored:
        scores = bundle.boosted.score([row for _, row in batch.unscored])
        for (risk, _), score in zip(batch.unscored, scores, strict=True):
            risk.boosted = score
    for output in batch.outputs:
        if not output.id:
            stamp(output)
