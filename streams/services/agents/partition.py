"""One partition of the events topic, as its owner holds it."""

import logging
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any

from models.bundle import Bundle
from schemas.errors import UserError
from schemas.records.events import END_OF_TIME
from schemas.records.keys import SHARED, is_provisional
from schemas.records.outputs import DeadLetter, to_json
from schemas.settings.site import Site
from streams.engine import sequence
from streams.engine.engine import Engine
from streams.engine.erasure import Erase, Erasures, is_own_document, key_digest, keys_of, last_records
from streams.engine.packing import mentions, pack_state, peek_state, unpack_entries, unpack_state
from streams.engine.publishing import Batch
from streams.engine.state import (
    Addressed,
    Facts,
    Handover,
    PatientState,
    Position,
    ReportsUntil,
    Tick,
    is_late,
    new_state,
)
from streams.kafka.outbox import Records

REPORTS_KEY = ""
"""This is the key of a state that is no patient's, whose clock says how far the incident export is complete."""
RETRY_AFTER = timedelta(hours=1)

log = logging.getLogger(__name__)


class _GuardedEngine(Engine):
    """A chart that the engine fails on would otherwise stop the worker at every restart, and every patient with it."""

    stored: dict[str, bytes]
    logged_ms = 0
    """The log's record that is being applied was written at this time."""

    def resting(self, names: list[str], even_long_gone: bool) -> Iterator[PatientState]:
        for key, packed in self.stored.items():
            is_recent = even_long_gone or peek_state(packed)[1] != END_OF_TIME
            if key not in self.states and is_recent and mentions(packed, names):
                yield unpack_state(packed)

    def forget(self, key: str) -> None:
        """Drop all that the engine holds about a key."""
        for held in (self.stored, self.states, self._assessors):
            held.pop(key, None)
        self.schedule.update(new_state(key))

    def receive(self, state: PatientState, entry: Addressed, batch: Batch) -> None:
        if isinstance(entry, Handover):
            sequence.carry_on(state, entry.state)
        self._guarded(super().receive, state, entry, batch)

    def tick(self, state: PatientState, tick: Tick, batch: Batch) -> None:
        self._guarded(super().tick, state, tick, batch)

    def _guarded(self, step: Callable[..., None], state: PatientState, entry: Any, batch: Batch) -> None:
        before = len(batch.outputs)
        try:
            step(state, entry, batch)
        except MemoryError:
            raise
        except Exception as error:
            log.exception("a patient could not be scored", extra={"offset": state.position[0]})
            state.due, state.awaits_reports_until = max(state.clock, state.heard_at) + RETRY_AFTER, None
            batch.outputs.append(
                DeadLetter(
                    code="engine_error",
                    reason=f"scoring failed with {type(error).__name__}, so this patient's results are not current",
                    source=f"events offset {state.position[0]}",
                    original=to_json({"patient": state.record.patient}),
                    truncated=True,  # there is nothing to resubmit: the facts are in the chart
                )
            )
        if len(batch.outputs) > before:
            sequence.number(state, batch.outputs[before:], self.logged_ms)


class Partition:
    def __init__(
        self, site: Site, bundle: Bundle, stored: dict[str, bytes], next_offset: int, erasures: Erasures | None = None
    ) -> None:
        """Patients who have left stay packed until a message or their due time comes."""
        self.stored = stored
        self.erased: list[str] = []
        """These patients' risk records and names are to be followed by a tombstone."""
        self._erasures = erasures or Erasures()
        self.next_offset = next_offset
        self.last_record_ms = 0
        self.last_late_ms = 0
        rests = {key: peek_state(packed)[1] for key, packed in stored.items()}
        awake = (self._load(key) for key, until in rests.items() if until is None)
        self.engine = _GuardedEngine(site, bundle, awake, self._load)
        self.engine.stored = stored
        for key, until in rests.items():
            if until and until < END_OF_TIME:
                self.engine.schedule.book(key, until)
        self._unsaved: dict[str, PatientState | None] = {}
        self._reports = self._load(REPORTS_KEY) if site.incidents else None

    def _load(self, key: str) -> PatientState:
        return unpack_state(self.stored[key]) if key in self.stored else new_state(key)

    @property
    def reports_until(self) -> datetime | None:
        return self._reports.clock if self._reports else None

    def apply(self, record: Any, batch: Batch, now_ms: int) -> None:
        if record.offset < self.next_offset:
            return
        if record.offset > self.next_offset:
            raise UserError(
                f"Offsets {self.next_offset} to {record.offset - 1} of {record.topic}/{record.partition} were "
                "never scored. If Kafka has deleted them, run `fallwatch rebuild` "
                "as docs/reference/operations.md describes."
            )
        self.engine.logged_ms = record.timestamp
        for index, entry in enumerate(unpack_entries(record.value)):
            if isinstance(entry, ReportsUntil):
                self._note_reports(entry, (record.offset, index))
                continue
            if isinstance(entry, Erase):
                self._erase(entry, (record.offset, index), batch)
                continue
            if self._erasures.times and not isinstance(entry, Tick):
                has_chart = entry.key in self.engine.states or entry.key in self.stored
                if (remainder := self._erasures.remainder(entry, has_chart)) is None:
                    continue
                entry = remainder
            self.engine.apply(entry, (record.offset, index), batch)
            if isinstance(entry, Facts) and self.last_late_ms != now_ms and is_late(entry):
                self.last_late_ms = now_ms
        self.next_offset, self.last_record_ms = record.offset + 1, record.timestamp
        self._unsaved |= batch.touched
        batch.touched = {}

    def _erase(self, entry: Erase, position: Position, batch: Batch) -> None:
        """Drop the states of these keys, and take the keys out of the shared resources that list them."""
        if entry.unheard_since is None:
            self._erasures.add([key_digest(key) for key in entry.keys], entry.at)
        keys, held = set(entry.keys), self.stored.keys() | self.engine.states.keys()
        for key in sorted(key for key in held if key in keys or key.startswith(SHARED)):
            state = self.engine.states.get(key) or self._load(key)
            if position <= state.position or state.heard_at > (entry.unheard_since or END_OF_TIME):
                continue
            if key in keys or is_own_document(state, keys):
                self._drop(state, entry.at, batch)
            elif not keys.isdisjoint(state.askers):
                state.askers, state.position = [asker for asker in state.askers if asker not in keys], position
                self._unsaved[key] = self.engine.states[key] = state

    def _drop(self, state: PatientState, at: datetime, batch: Batch) -> None:
        sequence.number(state, records := last_records(state, at), self.engine.logged_ms)
        batch.outputs += records
        if not state.home:
            self.erased += [key for key in keys_of(state) if not is_provisional(key)]
        self.engine.forget(state.key)
        batch.touched.pop(state.key, None)
        self._unsaved[state.key] = None

    def _note_reports(self, entry: ReportsUntil, position: Position) -> None:
        if self._reports and entry.until > self._reports.clock:
            self._reports.clock, self._reports.position = entry.until, position
            self._unsaved[REPORTS_KEY] = self._reports

    def save(self) -> Records:
        """Return the changelog records of the patients touched since the last save."""
        records: Records = []
        for key, state in self._unsaved.items():
            if state is None:
                records.append((key.encode(), None))
                continue
            self.stored[key] = pack_state(state)
            records.append((key.encode(), self.stored[key]))
            if state.rests_until:
                self.engine.states.pop(key, None)
        self._unsaved = {}
        return records

    def in_beds(self) -> list[PatientState]:
        """Another thread may call this."""
        return [state for state in list(self.engine.states.values()) if state.in_bed]
