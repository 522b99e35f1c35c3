"""Decides when a tick may be logged: only once ingest has passed on everything received before its time."""

import asyncio
import time
from datetime import UTC, datetime
from typing import Any

from kafka.admin import OffsetSpec
from kafka.errors import KafkaError
from kafka.protocol.consumer import IsolationLevel

from schemas.settings.site import Site
from streams.kafka import groups

CATCH_UP_SECONDS = 2.0
"""An ingest that takes longer than this to reach a given offset has a backlog."""
FIRST_POLL_SECONDS = 0.004
LONGEST_POLL_SECONDS = 0.25


class InputWatch:
    def __init__(self, site: Site, partitions: int, admin: Any) -> None:
        self.site = site
        self._partitions = groups.partitions_of(site, "in", partitions)
        self._admin = admin
        self._starts: dict[Any, Any] = {}
        """Kafka has deleted what came before these offsets. They seldom matter, so they are kept until a wait fails."""

    async def caught_up_to(self) -> datetime | None:
        """Return a time, just past, before which all input has been ingested, or None while ingest is behind."""
        try:
            return await asyncio.to_thread(self._caught_up_to)
        except KafkaError:  # with the broker away there is nothing to decide
            await asyncio.sleep(LONGEST_POLL_SECONDS)
            return None

    def _caught_up_to(self) -> datetime | None:
        began = time.time()
        ends = self._offsets(OffsetSpec.LATEST)
        starts = self._starts = self._starts or self._offsets(OffsetSpec.EARLIEST)
        while (waited := time.time() - began) < CATCH_UP_SECONDS:
            committed = groups.committed(self._admin, self.site, "ingest", self._partitions)
            if all(max(starts[tp].offset, committed.get(tp, 0)) >= end.offset for tp, end in ends.items()):
                return datetime.fromtimestamp(int(began), UTC)
            time.sleep(min(FIRST_POLL_SECONDS + waited / 4, LONGEST_POLL_SECONDS))
        self._starts = {}
        return None

    def _offsets(self, spec: Any) -> Any:
        return self._admin.list_partition_offsets(dict.fromkeys(self._partitions, spec), IsolationLevel.READ_COMMITTED)
