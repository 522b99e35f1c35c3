"""Runs one Faust agent so that nothing is lost: whole fetches in, acks only after Kafka has the results."""

import asyncio
import gc
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NoReturn

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaError

from schemas.errors import UserError
from schemas.settings.site import Site
from streams.kafka import client, layout
from streams.kafka.control import ControlReader, LostInput, announce
from streams.kafka.faust_app import new_app
from streams.kafka.faust_internals import Fetch, drain
from streams.kafka.outbox import Outbox
from streams.kafka.topics import BEHIND_SECONDS, SOURCES, topic
from streams.runtime import metrics
from streams.runtime.probes import PROBES
from streams.runtime.processes import exit_now, when_asked_to_stop

STOP_SECONDS = 8
LAYOUT_SECONDS = 5
STUCK_SECONDS = 120
"""A rebalance that makes no progress for this long is given up. Kafka allows one a minute."""

log = logging.getLogger(__name__)


class Worker:
    """A subclass names its role, and implements `handle`."""

    role: str
    records_per_fetch = 10_000
    reads_ahead = False
    """Such a worker calls `ack` long after `handle` returns. Neither a rebalance nor a stop waits for it."""

    def __init__(self, site: Site, partitions: dict[str, int]) -> None:
        self.site = site
        self.source = SOURCES[self.role]
        self.outbox = Outbox(site, partitions)
        with client.explained(site):
            self.admin = KafkaAdminClient(**client.settings(site))
            self._layout = layout.describe(self.admin, site, {self.source, *layout.BOUND})
        self.app = new_app(site, self.role, partitions[self.source], self.records_per_fetch)
        self.app.agent(self.app.topic(topic(site, self.source)), name=self.role)(self._agent)
        self.writing = asyncio.Lock()
        """This lock is held for a batch, and for anything else that must not be cut short or interleaved with one."""
        self.is_ready = False
        """This is false from the start of a rebalance until the tables have been recovered."""
        self._ready_at = self._broker_at = self._progress_at = time.monotonic()
        self._control_reader = ControlReader(site)
        self.control = self._control_reader.refresh()
        metrics.LOST_INPUT.set_function(lambda: sum(loss.end - loss.start for loss in self.control.losses))
        self._expected: dict[int, int] = {}
        self._untaken: dict[int, int] = {}
        self._latency = metrics.LATENCY.labels(self.role)
        self.app.on_partitions_revoked.connect(self._on_revoked, weak=False)
        self.app.on_rebalance_complete.connect(self._on_rebalanced, weak=False)

    async def handle(self, fetches: list[Fetch], ack: Callable[[], None]) -> None:
        """Process the records, and call `ack` once they need never be read again."""
        raise NotImplementedError

    def rebalanced(self) -> None:
        """The worker's partitions are settled, and their tables recovered."""

    def recovering_at(self) -> float:
        """Return when recovery last made progress, on the monotonic clock."""
        return 0.0

    def timers(self) -> list[tuple[float, Callable[[], Awaitable[None]]]]:
        """List what is done every so many seconds. An error in any of them stops the worker."""
        return [(1, self._check_progress), (LAYOUT_SECONDS, self._check_layout), (LAYOUT_SECONDS, self._read_control)]

    def owned(self) -> list[Any]:
        return [tp for tp in self.app.consumer.assignment() if tp.topic == topic(self.site, self.source)]

    async def _agent(self, stream: Any) -> None:
        """Take whatever is queued as one batch, so batches grow with the load and there is no timer to wait for."""
        stream = stream.noack()
        async for event in stream.events():
            async with self.writing:
                await or_exit(self._take([event, *drain(stream)]))

    async def _take(self, events: list[Any]) -> None:
        """Around a rebalance Faust drops some fetches and delivers later ones, which must not be committed."""
        owned = {tp.partition: tp for tp in self.owned()} if self.is_ready else {}
        fetches, wanted = [fetch for event in events for fetch in event.message.value], []
        for fetch in fetches:
            if fetch.partition in owned and fetch.start in (None, self._expected.get(fetch.partition)):
                await self._report_lost_input(owned[fetch.partition], fetch)
                self._expected[fetch.partition] = fetch.end
                wanted.append(fetch)

        for event in events if self.reads_ahead or not wanted else ():
            event.ack()  # This commits nothing.

        def finished() -> None:
            for fetch in wanted:
                self.app.finish(owned[fetch.partition], fetch.end)
            for event in events:
                event.ack()
            if self.reads_ahead:
                self._note_progress(wanted)

        if wanted:
            await self.handle(wanted, finished)
            if not self.reads_ahead:
                self._note_progress(wanted)
        if len(wanted) < len(fetches) and self.is_ready and not self.app.rebalancing:
            await self.app.consumer.perform_seek()

    def _note_progress(self, fetches: list[Fetch]) -> None:
        self._progress_at = time.monotonic()
        if arrivals := [fetch.records[0].timestamp for fetch in fetches if fetch.records]:
            self._latency.observe(time.time() - min(arrivals) / 1000)

    async def _report_lost_input(self, tp: Any, fetch: Fetch) -> None:
        """A consumer steps over deleted records in silence. Transactions leave gaps too, so Kafka is asked."""
        expected = self.app.committed_offset(tp) if fetch.start is None else fetch.start
        if (reached := fetch.records[0].offset if fetch.records else fetch.end) <= expected:
            return
        specs = {TopicPartition(*tp): OffsetSpec.EARLIEST}
        (first,) = (await asyncio.to_thread(self.admin.list_partition_offsets, specs)).values()
        if (end := min(first.offset, reached)) > expected:
            log.error("Kafka deleted input before it was read", extra={"topic": tp.topic, "records": end - expected})
            loss = LostInput(datetime.now(UTC), tp.topic, tp.partition, expected, end)
            await asyncio.to_thread(announce, self.site, loss)

    async def _on_revoked(self, *_: Any, **__: Any) -> None:
        self.is_ready = False

    async def _on_rebalanced(self, *_: Any, **__: Any) -> None:
        await or_exit(self._resume())

    async def _resume(self) -> None:
        # Faust resumes the source before it seeks, so without this a fetch could start past the committed offset.
        rebalance = self.app.rebalancing_count
        await self.app.consumer.perform_seek()
        await self._read_control()
        async with self.writing:
            if rebalance == self.app.rebalancing_count:
                self.rebalanced()
                self.app.finished.clear()
                self._expected.clear()
                self.is_ready, self._progress_at = True, time.monotonic()
                log.info("ready", extra={"partitions": sorted(tp.partition for tp in self.owned())})

    async def _check_progress(self) -> None:
        if self.app.crash_reason:
            raise self.app.crash_reason
        if not self.is_ready or self.app.rebalancing:
            if time.monotonic() - max(self._ready_at, self.recovering_at()) > STUCK_SECONDS:
                raise UserError(f"The worker has had no partitions for {STUCK_SECONDS} seconds. Is Kafka up?")
            return
        self._ready_at, owned = time.monotonic(), self.owned()
        read = {tp: self._expected.get(tp.partition) or self.app.committed_offset(tp) for tp in owned}
        done = {tp: self.app.committed_offset(tp) for tp in owned} if self.reads_ahead else read
        lag = sum(max(0, (self.app.consumer.highwater(tp) or 0) - done[tp]) for tp in done)
        metrics.LAG.labels(self.role).set(lag)
        if not lag and not self.writing.locked():
            self._progress_at = time.monotonic()
        # A dropped fetch is noticed when the next one comes, and on a quiet feed there may be no next one.
        untaken = {tp.partition: end for tp in owned if (end := self.app.fetched_offset(tp)) not in (None, read[tp])}
        before, self._untaken = self._untaken, {} if self.writing.locked() else untaken
        if before.items() & self._untaken.items():
            await self.app.consumer.perform_seek()

    async def _check_layout(self) -> None:
        with suppress(KafkaError):
            now = await asyncio.to_thread(layout.describe, self.admin, self.site, self._layout)
            if change := layout.changes(self.site, self._layout, now):
                raise UserError(f"{change} while this worker was running.")
            self._broker_at = time.monotonic()

    async def _read_control(self) -> None:
        with suppress(client.BrokerError):
            await asyncio.to_thread(self._control_reader.refresh)

    def _trouble(self) -> str:
        now = time.monotonic()
        if not self.is_ready:
            return "It is waiting for its partitions, or reading their state."
        if now - self._broker_at > 3 * LAYOUT_SECONDS:
            return f"It has not heard from Kafka for {now - self._broker_at:.0f} seconds: Kafka is away, or it is busy."
        if now - self._progress_at > BEHIND_SECONDS[self.role]:
            return f"It has work, and has finished none for {(now - self._progress_at) / 60:.0f} min. Read its log."
        return ""

    async def serve(self) -> NoReturn:
        """Run until SIGTERM or Ctrl-C."""
        stopping = asyncio.Event()
        when_asked_to_stop(stopping.set)
        PROBES.role_trouble = self._trouble
        await self.outbox.start()
        gc.freeze()  # a full collection would otherwise take a tenth of a second over what was imported
        work = [self.app.start(), *(self._every(*timer) for timer in self.timers())]
        running = [asyncio.create_task(or_exit(one)) for one in work]
        await stopping.wait()
        running[0].cancel()
        await or_exit(asyncio.wait_for(self.app.stop(), STOP_SECONDS))
        log.info("stopped")
        exit_now(0)

    async def _every(self, seconds: float, work: Callable[[], Awaitable[None]]) -> None:
        try:
            while True:
                await asyncio.sleep(seconds)
                await work()
        except Exception:
            with suppress(TimeoutError):  # a worker that has just woken must first make good what it sent late
                await asyncio.wait_for(self.writing.acquire(), STOP_SECONDS)
            raise


async def or_exit(work: Awaitable[object]) -> None:
    """Faust would log an agent's error, ack its events and carry on without them."""
    try:
        await work
    except Exception:
        log.exception("stopping, so that a restart can redo the unfinished work")
        exit_now(1)
