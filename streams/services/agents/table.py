"""The Faust table that holds patient state."""

import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import faust
from faust.types import TP

from schemas.errors import UserError
from streams.engine.packing import keep_furthest


class PatientTable(faust.Table):  # type: ignore[type-arg]
    """This holds each partition's packed states. Faust fills it from the changelog, and the agent writes to both."""

    def __init__(self, app: Any, changelog: str, partitions: int) -> None:
        topic = app.topic(changelog, acks=False)
        # Each event is a whole fetch, so few are buffered. With 1, Faust would go on reading after recovery.
        super().__init__(app, name="patients", changelog_topic=topic, partitions=partitions, recovery_buffer_size=2)
        self.shards: defaultdict[int, dict[str, bytes]] = defaultdict(dict)
        self.read_at = 0.0
        self._read_to: dict[int, int] = {}
        self._failure: Exception | None = None

    def apply_changelog_batch(self, batch: Iterable[Any]) -> None:
        """Faust would log an error from here and wait for ever, so it is kept for `keep_only` to raise."""
        self.read_at = time.monotonic()
        try:
            for fetch in (fetch for event in batch for fetch in event.message.value):
                if fetch.start not in (None, self._read_to.get(fetch.partition)):
                    raise UserError("A rebalance interrupted the reading of the stored state.")
                keep_furthest(self.shards[fetch.partition], fetch.records)
                self._read_to[fetch.partition] = fetch.end
        except Exception as error:
            self._failure = self._failure or error

    def keep_only(self, partitions: Iterable[int]) -> None:
        """Call once recovery has ended. A partition that comes back is read again from its start."""
        if self._failure:
            raise self._failure
        for lost in self.shards.keys() - partitions:
            del self.shards[lost]
            self._read_to.pop(lost, None)
            self.app.tables.recovery.revoke(TP(self.changelog_topic.get_topic_name(), lost))  # type: ignore[attr-defined]
