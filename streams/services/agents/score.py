"""Folds the events topic into the patient table, and publishes risks, falls and alerts through a `Checkpoint`."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import get_args

from models.bundle import Bundle
from schemas.records.events import UnreadKind
from schemas.settings.site import Site, hours
from streams.engine.packing import pack_entries
from streams.engine.state import PatientState, Tick
from streams.kafka.faust_internals import Fetch
from streams.kafka.outbox import Parcel
from streams.kafka.topics import topic
from streams.kafka.worker import Worker
from streams.runtime import metrics
from streams.services.agents.checkpoint import Checkpoint
from streams.services.agents.clock import CATCH_UP_SECONDS, InputWatch
from streams.services.agents.forgetting import Forgetter
from streams.services.agents.lease import Lease
from streams.services.agents.partition import Partition
from streams.services.agents.table import PatientTable

COMMIT_SECONDS = 1.0
LOOK_SECONDS = 0.25
"""What time alone makes due is looked for this often. What a message makes due is seen at once."""
BATCH_OUTPUTS = 1000
"""A backlog's outputs are sent once there are this many, so that they neither wait nor fill memory."""


class ScoreWorker(Worker):
    role = "score"
    records_per_fetch = 500

    def __init__(self, site: Site, partitions: dict[str, int], bundle: Bundle) -> None:
        super().__init__(site, partitions)
        self.bundle = bundle
        self.table = PatientTable(self.app, topic(site, "state"), partitions["state"])
        self.app.tables.add(self.table)
        self.partitions: dict[int, Partition] = {}
        self._watch = InputWatch(site, partitions["in"], self.admin)
        self._lease = Lease()
        self._checkpoint = Checkpoint(self.partitions, self.outbox, bundle, site, self._lease)
        self._forgetter: Forgetter | None = None
        self._ticked: dict[int, int] = {}
        self._may_be_due = asyncio.Event()
        metrics.CENSUS.set_function(lambda: len(self._in_beds()))
        for kind in get_args(UnreadKind):
            metrics.UNREAD.labels(kind).set_function(partial(self._count_unread, kind))
        metrics.OPEN_ALERTS.set_function(lambda: sum(len(state.published.alerts) for state in self._in_beds()))

    def timers(self) -> list[tuple[float, Callable[[], Awaitable[None]]]]:
        own = [(COMMIT_SECONDS, self._commit), (LOOK_SECONDS, self._look), (0, self._tick), (1, self._forget)]
        return [*super().timers(), *own]

    def recovering_at(self) -> float:
        return self.table.read_at

    def rebalanced(self) -> None:
        """Start again from the saved states and the committed offsets."""
        owned = {tp.partition: tp for tp in self.owned()}
        self.table.keep_only(owned)
        self.partitions = {}
        self.partitions = {
            n: Partition(
                self.site, self.bundle, self.table.shards[n], self.app.committed_offset(tp), self.control.erasures
            )
            for n, tp in owned.items()
        }
        self._checkpoint = Checkpoint(self.partitions, self.outbox, self.bundle, self.site, self._lease)
        self._forgetter = Forgetter(self.partitions, self.site.forget_days) if self.site.forget_days else None

    async def handle(self, fetches: list[Fetch], ack: Callable[[], None]) -> None:
        checkpoint = self._checkpoint
        for fetch in fetches:
            for record in fetch.records:
                self.partitions[fetch.partition].apply(record, checkpoint.batch, int(time.time() * 1000))
                if len(checkpoint.batch.outputs) >= BATCH_OUTPUTS or self.partitions[fetch.partition].erased:
                    await checkpoint.publish()
        now, dues = datetime.now(UTC), (partition.engine.schedule.next_due() for partition in self.partitions.values())
        if any(due and due <= now for due in dues):
            self._may_be_due.set()
        await checkpoint.publish()
        checkpoint.acks.append(ack)

    async def _commit(self) -> None:
        async with self.writing:
            await self._checkpoint.commit()

    async def _forget(self) -> None:
        if self.is_ready and self._forgetter and (entries := self._forgetter.step()):
            await self.outbox.send(self.outbox.entries("events", [], entries))

    def _in_beds(self) -> list[PatientState]:
        return [state for partition in self.partitions.values() for state in partition.in_beds()]

    def _count_unread(self, kind: str) -> int:
        return sum(kind in state.unread for state in self._in_beds())

    async def _look(self) -> None:
        self._may_be_due.set()

    async def _tick(self) -> None:
        """The export's completeness is read before the input is checked, so its rows are ahead of the tick too."""
        await self._may_be_due.wait()
        self._may_be_due.clear()
        if not self.is_ready:
            return
        now = datetime.now(UTC).replace(microsecond=0)  # as the tick's time will be
        ticks = {n: self._tick_for(partition, now) for n, partition in self.partitions.items()}
        if not any(self._needs(n, tick) for n, tick in ticks.items()):
            return
        at = await self._watch.caught_up_to()
        if at is None or not self.is_ready or self._lease.is_lost:
            return
        parcel: Parcel = {}
        for n in ticks.keys() & self.partitions.keys():
            tick = self._tick_for(self.partitions[n], at)
            tick.reports_until = ticks[n].reports_until
            if self._needs(n, tick):
                tick.stopped = self.partitions[n].engine.needs.stopped_at(at)
                parcel["events", n] = [(None, packed) for packed in pack_entries([tick])]
        self._ticked |= {n: offset for (_, n), offset in (await self.outbox.send(parcel)).items()}

    def _tick_for(self, partition: Partition, at: datetime) -> Tick:
        """Old messages may be logged just ahead of a tick, so it holds their patients unless it is to release some."""
        last_late = max(other.last_late_ms for other in self.partitions.values()) / 1000
        silence = at - max(other.engine.heard_at for other in self.partitions.values())
        stale = silence > hours(self.site.stale_hours)
        releases = partition.engine.schedule.holds_any and time.time() - last_late >= CATCH_UP_SECONDS
        return Tick(at, stale, partition.reports_until, catching_up=not releases)

    def _needs(self, n: int, tick: Tick) -> bool:
        return self.partitions[n].engine.schedule.needs(tick) and self._is_current(n)

    def _is_current(self, n: int) -> bool:
        """Return whether scoring has reached the last tick, and the partition's end or its last few seconds."""
        partition = self.partitions[n]
        if partition.next_offset <= self._ticked.get(n, -1):
            return False
        if time.time() - partition.last_record_ms / 1000 < CATCH_UP_SECONDS:
            return True
        end = next((self.app.consumer.highwater(tp) for tp in self.owned() if tp.partition == n), None)
        return end is not None and partition.next_offset >= end
