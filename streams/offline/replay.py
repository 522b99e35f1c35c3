"""Runs the engine over messages from files, with ticks made from the messages' own times."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from models.bundle import Bundle
from models.patient.fall_codes import has_unplaced_fall
from schemas.read.reader import dead_letter
from schemas.records.events import UNDATED, AnyFact, Note
from schemas.records.keys import is_patient, is_provisional
from schemas.records.outputs import AnyOutput
from schemas.settings.site import Site, hours
from streams.engine.engine import Engine
from streams.engine.folding import follow
from streams.engine.intake import entries_of, open_detector, read_notes
from streams.engine.publishing import Batch, finish
from streams.engine.state import Entry, Facts, Tick
from streams.feeds.clock import Received, in_batches
from streams.feeds.staff_entries import is_staff_entry

if TYPE_CHECKING:
    from models.notes.detector import Detector

LONGEST_SILENCE = timedelta(days=14)
"""Past this with no message, the deadlines that were missed collapse into one tick, as they would after an outage."""


class Replay:
    def __init__(self, site: Site, bundle: Bundle, *, notes: bool = True) -> None:
        self.site = site
        self.engine = Engine(site, bundle)
        self.clock = UNDATED
        self.dead_letters: Counter[str] = Counter()
        """These are the engine's own, by code. The tally counts the readers'."""
        self._reads_notes = notes
        self._heard_at = UNDATED
        self._reports_until = UNDATED if site.incidents else None
        self._applied = 0
        self._batch = Batch()

    def run(self, messages: Iterable[Received], until: datetime | None = None) -> Iterator[Sequence[AnyOutput]]:
        """The outputs, a batch at a time."""
        for chunk in in_batches(messages):
            taken = [entries_of(message.parsed, max(message.at, self.clock)) for message in chunk]
            findings = iter(self._read([note for _, notes in taken for note in notes]))
            for message, (entries, notes) in zip(chunk, taken, strict=True):
                self._advance(message.at)
                if not is_staff_entry(message.parsed):
                    self._heard_at = self.clock
                if message.parsed.faults:
                    self._batch.outputs.append(dead_letter(message.parsed, message.raw, message.source))
                if message.parsed.reports_until and self._reports_until:
                    self._reports_until = max(self._reports_until, message.parsed.reports_until)
                found = [facts for facts in islice(findings, len(notes)) if facts] if notes else ()
                self._apply([*entries, *(Facts(facts[0].patient, self.clock, facts) for facts in found)])
            yield self._flush()
        self._advance(until or self.clock)
        self._tick(self.clock)
        yield self._flush()

    def loose_ends(self) -> list[str]:
        """What was read and has led to no result, for the user to follow up."""
        states = [state for state in self.engine.states.values() if not state.home and is_patient(state.key)]
        waiting = sum(is_provisional(state.key) for state in states)
        lines = (
            [f"Patients whose record number has not been seen, and who are not scored: {waiting:,}."] if waiting else []
        )
        if shared := sum(state.shared_reported_at is not None for state in states):
            lines.append(f"Record numbers that several people share: {shared:,}. Their dead letters name them.")
        records = [state.record for state in states if state.record.chart.codings]
        if unplaced := sum(has_unplaced_fall(record.chart, record.stays) for record in records):
            lines.append(f"Patients with a coded fall or injury that matches no inpatient stay: {unplaced:,}.")
        unmatched = [
            name
            for state in states
            for fall in state.record.falls
            if not any(stay.id == fall.stay for stay in state.record.stays)
            for name in fall.reports
        ]
        return lines + [f"Fall report {name} matches no inpatient stay." for name in unmatched]

    @cached_property
    def _detector(self) -> "Detector":
        return open_detector(self.site)

    def _read(self, notes: list[Note]) -> list[list[AnyFact]]:
        return read_notes(self._detector, notes, self.site.zone) if notes and self._reads_notes else []

    def _advance(self, to: datetime) -> None:
        if to <= self.clock:
            return
        self._tick(self.clock)
        last = min(to, self._heard_at + LONGEST_SILENCE)
        while (due := self.engine.schedule.next_due()) is not None and due < last:
            self._tick(max(due, self.clock))
        if due is not None and due < to:
            self._tick(to)
        self.clock = to

    def _tick(self, at: datetime) -> None:
        self.clock = at
        tick = Tick(at, at - self._heard_at > hours(self.site.stale_hours), self._reports_until)
        if self.engine.schedule.needs(tick):
            tick.stopped = self.engine.needs.stopped_at(at)
            self._apply([tick])

    def _apply(self, entries: Iterable[Entry]) -> None:
        follow(entries, self._batch, self._apply_one)

    def _apply_one(self, entry: Entry) -> None:
        self._applied += 1
        self.engine.apply(entry, (self._applied, 0), self._batch)

    def _flush(self) -> Sequence[AnyOutput]:
        batch, self._batch = self._batch, Batch()
        finish(batch, self.engine.bundle, self.site)
        self.dead_letters.update(letter.code for letter in batch.dead_letters)
        return batch.outputs
