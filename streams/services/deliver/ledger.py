"""What each receiver has been sent. It is kept on a compacted topic, so the role needs no disk."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Generic, TypeVar

import msgspec

from schemas.records.outputs import to_json
from schemas.settings.site import Site
from streams.kafka.client import read_topic
from streams.services.deliver.producer import Producer

T = TypeVar("T")

LOOK_BACK = timedelta(days=30)
"""Older records are history, even to a receiver that has lost its position."""
REMEMBER = LOOK_BACK + timedelta(days=2)


class Ledger(Generic[T]):
    def __init__(self, started: datetime, entries: dict[str, T], write: Callable[[str, T | None], None]) -> None:
        self._started = started
        self.entries = entries
        self._write = write

    def since(self, now: datetime) -> datetime:
        """What happened before this is not news to the receiver."""
        return max(self._started, now - LOOK_BACK)

    def snapshot(self) -> list[tuple[str, T]]:
        """Return the entries as they are now, since other threads may be changing them."""
        return list(self.entries.copy().items())

    def put(self, key: str, entry: T | None) -> None:
        if entry != self.entries.get(key):
            self._write(key, entry)
        if entry is None:
            self.entries.pop(key, None)
        else:
            self.entries[key] = entry


def is_asked_for(set_aside_at: datetime | None, redeliver_at: datetime) -> bool:
    """Say whether `fallwatch redeliver` has been run since a record was set aside."""
    return set_aside_at is not None and set_aside_at < redeliver_at


def load_ledger(site: Site, receiver: str, kind: type[T], producer: Producer) -> Ledger[T]:
    """The key `receiver/` holds the time at which the receiver was first served."""
    prefix, stored = f"{receiver}/", {}
    for record in read_topic(site, "deliveries", from_start=True, to_end=True):
        if (key := record.key.decode()).startswith(prefix):
            stored[key.removeprefix(prefix)] = record.value

    def write(key: str, entry: object) -> None:
        producer.send("deliveries", prefix + key, None if entry is None else to_json(entry))

    if first := stored.pop("", None):
        started = msgspec.json.decode(first, type=datetime)
    else:
        write("", started := datetime.now(UTC))
        producer.confirm()
    return Ledger(started, {key: msgspec.json.decode(raw, type=kind) for key, raw in stored.items() if raw}, write)
