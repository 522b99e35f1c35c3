"""Runs the note model, in a process of its own so that a backlog of notes never delays a risk score."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from datetime import datetime

from schemas.records.events import Note
from schemas.settings.site import Site
from streams.engine.intake import facts_of, open_detector
from streams.engine.packing import unpack_entries
from streams.engine.state import Facts
from streams.kafka.faust_internals import Fetch
from streams.kafka.worker import Worker
from streams.services.agents.note_queue import NoteQueue, Read

NICENESS = 5
READ_AHEAD_CHARS = 150_000_000
"""A worker holds this much waiting text. A new note that is behind more waits until the rest fits."""


class NotesWorker(Worker):
    role = "notes"
    records_per_fetch = 64
    reads_ahead = True

    def __init__(self, site: Site, partitions: dict[str, int]) -> None:
        """A model that cannot load stops the worker before it has taken a note."""
        os.nice(NICENESS)
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # or the encoder's idle threads spin on every core
        self.detector = open_detector(site)
        self.detector.load()
        super().__init__(site, partitions)
        self._arrived = asyncio.Event()
        self.rebalanced()

    def rebalanced(self) -> None:
        """Whatever was not committed is delivered again, to this worker or another."""
        self._queue = NoteQueue(self.detector)
        self._inbox: list[tuple[list[tuple[Note, datetime]], Callable[[], None]]] = []
        self._taken_until: dict[int, int] = {}

    def timers(self) -> list[tuple[float, Callable[[], Awaitable[None]]]]:
        return [*super().timers(), (0, self._take_turns)]

    async def handle(self, fetches: list[Fetch], ack: Callable[[], None]) -> None:
        """Queues the notes and returns, so that a new note is seen however many old ones came before it."""
        notes = []
        for fetch in fetches:
            # After a seek, what is in the queue and not yet committed comes again.
            taken = self._taken_until.get(fetch.partition, 0)
            self._taken_until[fetch.partition] = max(taken, fetch.end)
            notes += [
                (note, entry.received_at)
                for record in fetch.records
                if record.offset >= taken
                for entry in unpack_entries(record.value)
                if isinstance(entry, Facts)
                for note in entry.facts
                if isinstance(note, Note)
            ]
        self._inbox.append((notes, ack))
        self._arrived.set()
        while self.is_ready and self._held_chars() > READ_AHEAD_CHARS:
            await asyncio.sleep(0.1)

    def _held_chars(self) -> int:
        return self._queue.chars + sum(len(note.text) for notes, _ in self._inbox for note, _ in notes)

    async def _take_turns(self) -> None:
        if not self._queue:
            await self._arrived.wait()
        self._arrived.clear()
        queue, inbox, self._inbox = self._queue, self._inbox, []
        for notes, ack in inbox:
            queue.add(notes, ack)
        for lane in (queue.read_newest, queue.read_oldest):
            findings = await asyncio.to_thread(self._findings, lane)
            await self.outbox.send(self.outbox.entries("events", findings))
            if queue is self._queue:
                queue.commit_finished()

    def _findings(self, lane: Callable[[], Read]) -> list[Facts]:
        return [
            Facts(waiting.note.patient, waiting.received_at, facts)
            for waiting, reading in lane()
            if (facts := facts_of(waiting.note, reading, self.detector.version, self.site.zone))
        ]
