"""Sorts facts by time: in memory while they are few, and in a private scratch file once they are many."""

import sqlite3
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from operator import itemgetter

import msgspec

from schemas.records.events import UNDATED, AnyFact, Note

HELD_BYTES = 2**26
FACT_BYTES = 600
"""A fact takes about this much memory, with its place in the list and without a note's text."""
CACHE_KIB = 2**15
MICROSECOND = timedelta(microseconds=1)

Moment = tuple[datetime, list[AnyFact]]

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[AnyFact]).decode


class Ordering:
    """Facts of the same time keep the order in which they were added."""

    def __init__(self) -> None:
        self._held: list[Moment] = []
        self._held_bytes = 0
        self._scratch: sqlite3.Connection | None = None

    def add(self, at: datetime, facts: list[AnyFact]) -> None:
        self._held.append((at, facts))
        for fact in facts:
            self._held_bytes += FACT_BYTES + len(fact.text) if type(fact) is Note else FACT_BYTES
        if self._held_bytes > HELD_BYTES:
            self._spill()

    def add_each(self, facts: Iterable[tuple[datetime, AnyFact]]) -> None:
        """Add the facts of one message, and keep those of the same time together."""
        moments: dict[datetime, list[AnyFact]] = {}
        for at, fact in facts:
            moments.setdefault(at, []).append(fact)
        for at, together in moments.items():
            self.add(at, together)

    def __iter__(self) -> Iterator[Moment]:
        if not self._scratch:
            return iter(sorted(self._held, key=itemgetter(0)))
        rows = self._spill().execute("SELECT at, packed FROM facts ORDER BY at, rowid")
        return ((UNDATED + at * MICROSECOND, _decode(packed)) for at, packed in rows)

    def close(self) -> None:
        if self._scratch:
            self._scratch.close()

    def _spill(self) -> sqlite3.Connection:
        if not self._scratch:
            self._scratch = sqlite3.connect("")
            self._scratch.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
            self._scratch.execute("CREATE TABLE facts (at INTEGER, packed BLOB)")
        rows = (((at - UNDATED) // MICROSECOND, _encode(facts)) for at, facts in self._held)
        self._scratch.executemany("INSERT INTO facts VALUES (?, ?)", rows)
        self._held, self._held_bytes = [], 0
        return self._scratch
