"""Keeps the signals of a history in scratch files, as arrays, with when each version counted."""

import math
from array import array
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from models.dataset.rows import hashed
from models.dataset.signals import Owner
from models.patient.ordering import is_deleted, is_newer
from models.patient.record import Record
from models.patient.signals import HELD, STEP
from models.patient.windows import FOR_EVER, Array, Series, Values
from schemas.records.events import AnyFact, Deletion, SignalValue, origin_of
from schemas.records.signals import Signal, signal_named

MANY_SHARDS = 40


class _Version(msgspec.Struct, gc=False):
    fact: SignalValue
    known: int
    until: int = FOR_EVER


class PersonsSignals:
    """The versions of one person's values, and the times between which each stay's chart held each of their keys."""

    def __init__(self) -> None:
        self.versions: list[_Version] = []
        self._current: dict[str, _Version] = {}
        self._spans: dict[str, dict[str, tuple[int, int]]] = {}

    def take(self, at: datetime, known: dict[str, list[AnyFact]]) -> dict[str, list[AnyFact]]:
        """Take the signals out of what became known at one moment, and return the rest."""
        second, rest = math.ceil(at.timestamp()), dict[str, list[AnyFact]]()
        for key, facts in known.items():
            for fact in facts:
                if type(fact) is SignalValue:
                    self._add(fact, second)
                    continue
                rest.setdefault(key, []).append(fact)
                if type(fact) is Deletion:
                    self._delete(fact, second)
        return rest

    def _add(self, fact: SignalValue, second: int) -> None:
        if held := self._current.get(fact.id):
            if not is_newer(fact, held.fact):
                return
            held.until = min(held.until, second)
        self._current[fact.id] = version = _Version(fact, second)
        if not fact.withdrawn:
            self.versions.append(version)

    def _delete(self, deletion: Deletion, second: int) -> None:
        for held in self._current.values():
            if origin_of(held.fact) == deletion.id and is_deleted(held.fact, deletion):
                held.until = min(held.until, second)

    def note_keys(self, stay: str, keys: set[str], at: datetime) -> None:
        """Note whose values a stay's chart holds now, since a merge brings in values that were known before it."""
        spans, second = self._spans.setdefault(stay, {}), int(at.timestamp())
        for key in keys.symmetric_difference(key for key, (_, end) in spans.items() if end == FOR_EVER):
            spans[key] = (second, FOR_EVER) if key in keys else (spans[key][0], second)

    def by_stay(self, records: list[Record]) -> Iterator[tuple[str, SignalValue, int, int]]:
        """Yield each value that may count in each stay, with the times between which that stay's chart held it."""
        for stay in (stay for record in records for stay in record.stays):
            spans = {key: span for name in (*stay.aliases, stay.id) for key, span in self._spans.get(name, {}).items()}
            opens = stay.admitted_at.timestamp() - HELD - STEP
            closes = stay.discharged_at.timestamp() + HELD if stay.discharged_at else FOR_EVER
            for one in self.versions if spans else ():
                if opens <= one.known and one.fact.at.timestamp() <= closes and (span := spans.get(one.fact.patient)):
                    # What names the stay goes with it when it is moved to another patient.
                    until = one.until if stay.is_named(one.fact.stay) else min(one.until, span[1])
                    yield stay.id, one.fact, max(one.known, span[0]), until


class SignalWriter:
    """Gathers the values of one shard's people."""

    def __init__(self) -> None:
        self._numbers, self._values = array("q"), array("f")
        self._places: dict[str, int] = {}
        self._labels: dict[str, str] = {}

    def add(self, key: str, records: list[Record], signals: PersonsSignals) -> None:
        owners = {stay.id: hashed(f"{key} {stay.id}") for record in records for stay in record.stays}
        person = hashed(key)
        for stay, fact, known, until in signals.by_stay(records):
            signal = self._places.setdefault(fact.signal, len(self._places))
            self._numbers.extend((person, owners[stay], signal, int(fact.at.timestamp()), known, until))
            self._values.append(fact.value)
            self._labels[fact.signal] = max(fact.label, self._labels.get(fact.signal, ""))

    def save(self, file: Path) -> None:
        people, owner, signal, at, known, until = np.array(self._numbers, np.int64).reshape(-1, 6).T
        values = Values(owner, signal.astype(np.int32), np.array(self._values), at, known, until)
        save_values(file, "stay", values, self._labels, people)


def save_values(file: Path, owner: Owner, values: Values, labels: dict[str, str], people: Array | None = None) -> None:
    """`values.signal` indexes the keys of `labels`. `people` says whose each value is, unless its owner does."""
    if len(values.at):
        who = np.unique(values.owner if people is None else people, return_inverse=True)[1]
        patients = np.bincount(np.unique(who * len(labels) + values.signal) % len(labels), minlength=len(labels))
        np.savez(f"{file}.{owner}.npz", *values)
        found = list(zip(labels, labels.values(), patients.tolist(), strict=True))
        Path(f"{file}.{owner}.names").write_bytes(msgspec.msgpack.encode(found))


class SignalLog:
    """Reads the values that have been saved in a folder for one kind of owner."""

    def __init__(self, folder: Path, owner: Owner) -> None:
        self.owner, self._files = owner, sorted(folder.glob(f"*.{owner}.names"))
        self.batches = len(self._files)

    def found(self) -> Iterator[tuple[Signal, int]]:
        """In a large history, what only one of a shard's patients has is mostly free text, and too much to count."""
        fewest = 2 if self.batches > MANY_SHARDS else 1
        for file in self._files:
            yield from ((signal_named(name, label), n) for name, label, n in _names_in(file) if n >= fewest)

    def values(self, series: Series) -> Iterator[Values]:
        for file in self._files:
            places = np.array([series.index_of(name) for name, _, _ in _names_in(file)], np.int32)
            with np.load(file.with_suffix(".npz")) as arrays:
                values = Values(*arrays.values())
            values = values._replace(signal=places[values.signal])
            yield values.take(values.signal >= 0)


def logs_in(folder: Path) -> list[SignalLog]:
    """Messages leave their values by stay, since a merge changes whose they are. Tables leave theirs by patient."""
    return [SignalLog(folder, "stay"), SignalLog(folder, "patient")]


def facts_of(values: Values, series: Series, key: str) -> Iterator[SignalValue]:
    """Yield the facts that would give one patient's chart these values."""
    for n, (_, signal, value, at, known, until) in enumerate(zip(*(column.tolist() for column in values), strict=True)):
        at, known = datetime.fromtimestamp(at, UTC), datetime.fromtimestamp(known, UTC)
        fact = SignalValue(
            patient=key, id=f"table/{n}", at=at, known_at=known, signal=series.names[signal], value=value
        )
        yield fact
        if until != FOR_EVER:
            yield replace(fact, known_at=datetime.fromtimestamp(until, UTC), withdrawn=True, amended=True)


def _names_in(file: Path) -> list[tuple[str, str, int]]:
    return msgspec.msgpack.decode(file.read_bytes(), type=list[tuple[str, str, int]])
