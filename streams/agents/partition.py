"""One partition of the events topic, as its owner holds it."""

from datetime import datetime
from typing import Any

from models.bundle import Bundle
from schemas.errors import UserError
from schemas.site import Site
from streams.engine.engine import Engine
from streams.engine.publishing import Batch
from streams.engine.packing import pack_state, peek_state, unpack_entries, unpack_state
from streams.engine.state import Facts, PatientState, ReportsUntil, is_late, new_state

REPORTS_KEY = ""
"""The key of a state that is no patient's, whose clock says how far the incident export is complete."""


class Partition:
    def __init__(self, site: Site, bundle: Bundle, stored: dict[str, bytes], next_offset: int) -> None:
        """Only patients who have something due are unpacked."""
        self.stored = stored
        self.next_offset = next_offset
        self.last_record_ms = 0
        self.last_late_ms = 0
        awake = (unpack_state(packed) for packed in stored.values() if not peek_state(packed)[1])
        self.engine = Engine(site, bundle, awake, self._load)
        self._unsaved: dict[str, PatientState] = {}
        self._reports = self._load(REPORTS_KEY) if site.incidents else None

    def _load(self, key: str) -> PatientState:
        return unpack_state(self.stored[key]) if key in self.stored else new_state(key)

    @property
    def reports_until(self) -> datetime | None:
        return self._reports.clock if self._reports else None

    def apply(self, records: list[Any], batch: Batch, now_ms: int) -> None:
        for record in records:
            if record.offset < self.next_offset:
                continue
            if record.offset > self.next_offset:
                raise UserError(
                    f"Offsets {self.next_offset} to {record.offset - 1} of {record.topic}/{record.partition} were "
                    "never scored. If Kafka has deleted them, rebuild the state as docs/operations.md describes."
                )
            for index, entry in enumerate(unpack_entries(record.value)):
                if isinstance(entry, ReportsUntil):
                    self._note_reports(entry, (record.offset, index))
                    continue
                self.engine.apply(entry, (record.offset, index), batch)
                if isinstance(entry, Facts) and self.last_late_ms != now_ms and is_late(entry):
                    self.last_late_ms = now_ms
            self.next_offset, self.last_record_ms = record.offset + 1, record.timestamp
        self._unsaved |= batch.touched
        batch.touched = {}

    def _note_reports(self, entry: ReportsUntil, position: tuple[int, int]) -> None:
        if self._reports and entry.until > self._reports.clock:
            self._reports.clock, self._reports.position = entry.until, position
            self._unsaved[REPORTS_KEY] = self._reports

    def save(self) -> list[tuple[bytes | None, bytes]]:
        """The changelog records of the patients touched since the last save. Dormant ones are then held packed."""
        records: list[tuple[bytes | None, bytes]] = []
        for key, state in self._unsaved.items():
            self.stored[key] = pack_state(state)
            records.append((key.encode(), self.stored[key]))
            if state.is_dormant:
                self.engine.states.pop(key, None)
        self._unsaved = {}
        return records
