"""The only module that overrides Faust's private methods. It is why Faust, mode and aiokafka are pinned."""

import asyncio
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import faust
from aiokafka import AIOKafkaConsumer
from aiokafka.structs import ConsumerRecord
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from mode import Service

BETWEEN_COMMITS_SECONDS = 0.02
BUSY_POLL_MS, IDLE_POLL_MS = 100, 500
"""While a partition's records wait to be taken, aiokafka polls the others, and fetches no more until that poll ends."""


class Fetch(NamedTuple):
    """These are all the records of one partition from one fetch. The value of each event is a list of them."""

    partition: int
    records: list[Any]
    start: int | None
    """The fetch before it ended here. This is None for the first since a seek."""
    end: int


class _Only:
    """With every partition paused Faust asks for none. aiokafka takes that to mean all, and Faust then drops them."""

    def __init__(self, partitions: set[TP]) -> None:
        self._partitions = partitions

    def __contains__(self, tp: TP) -> bool:
        return tp in self._partitions


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.delivered: dict[TP, int] = {}
        self._sought: dict[TP, int] = {}

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"  # Faust would read an upstream's aborted records
        consumer._fetch_max_bytes = consumer._max_partition_fetch_bytes  # or a batch would grow with the partitions
        consumer._fetch_max_wait_ms = BUSY_POLL_MS
        return consumer

    async def _fetch_records(self, consumer: Any, active_partitions: Any, *args: Any, **kwargs: Any) -> Any:
        """Make one event of all that the agent is to get, which is then one batch. An event costs Faust four tasks.

        A table gets an event for each partition, since recovery follows their offsets. A `Fetch` ends at the consumer's
        position, so committing it also steps over a transaction's markers and aborted records. Otherwise a caught-up
        ingest would seem to lag for ever, and no tick would come.
        """
        wanted: Any = _Only(active_partitions)
        fetched, events = await super()._fetch_records(consumer, wanted, *args, **kwargs), {}
        consumer._fetcher._fetch_max_wait_ms = BUSY_POLL_MS if fetched else IDLE_POLL_MS
        assignment = consumer._subscription.subscription.assignment
        for_agent: list[Fetch] = []
        for tp in {*fetched, *active_partitions.copy()}:
            state = assignment and assignment.state_value(tp)
            if not state or not state.has_valid_position:
                continue
            records, start = fetched.get(tp, []), self.delivered.get(tp)
            if records or state.position > (self._sought.get(tp, state.position) if start is None else start):
                self.delivered[tp] = state.position
                value = [] if tp.topic in self.app.tables.changelog_topics else for_agent
                if not value:
                    events[tp] = [ConsumerRecord(*tp, state.position - 1, 0, 0, None, value, None, 0, 0, ())]
                value.append(Fetch(tp.partition, records, start, state.position))
        return events

    async def seek_to_committed(self) -> Any:
        return await self.call_thread(self._seek_to_committed)

    async def _seek_to_committed(self) -> Any:
        """aiokafka leaves a partition with no committed offset where it is, which may be past unprocessed records."""
        consumer = self._ensure_consumer()
        sources = [tp for tp in consumer.assignment() if tp.topic not in self.app.tables.changelog_topics]
        offsets = {tp: await consumer.committed(tp) for tp in sources}
        unread = [tp for tp, offset in offsets.items() if offset is None]
        starts = await consumer.beginning_offsets(unread) if unread else {}
        offsets = {tp: starts.get(tp, offset) for tp, offset in offsets.items() if tp in consumer.assignment()}
        for tp, offset in offsets.items():
            consumer.seek(tp, offset)
        self._note_seek(offsets)
        return offsets

    async def _seek_wait(self, consumer: Any, partitions: Mapping[TP, int]) -> None:
        """Recovery seeks in the changelog with this."""
        self._note_seek(partitions)
        await super()._seek_wait(consumer, partitions)

    def _note_seek(self, offsets: Mapping[TP, int]) -> None:
        self._sought |= offsets
        for tp in offsets:
            self.delivered.pop(tp, None)


class _Consumer(driver.Consumer):
    app: "App"

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    @Service.task
    async def _commit_handler(self) -> None:
        """Commit as soon as the agent has finished something, and not by a timer, since a tick may be waiting."""
        has_finished = self.app.has_finished
        while await has_finished.wait() and not self.should_stop:
            has_finished.clear()
            await self.commit()
            if self.app.finished:
                has_finished.set()  # another commit was under way
            await asyncio.sleep(BETWEEN_COMMITS_SECONDS)

    async def _commit_offsets(self, offsets: Mapping[TP, int], start_new_transaction: bool = True) -> bool:
        """Faust would first draw a table of them for a log that is off, which costs more than the commit."""
        assigned = self.assignment()
        owned = {tp: offset for tp, offset in offsets.items() if tp in assigned}
        if is_committed := bool(owned) and await self._commit(owned):
            self._committed_offset.update(owned)
        return is_committed

    def _filter_tps_with_pending_acks(self, topics: Any = None) -> Iterator[TP]:
        """Faust knows only of the one partition that each event bears."""
        return iter(list(self.app.finished))

    def verify_event_path(self, now: float, tp: TP) -> None:
        """For the same reason Faust would log that the others are stuck. The worker watches its own progress."""

    def _new_offset(self, tp: TP) -> int | None:
        """Commit only what the agent has finished. Faust also acks events that it skips, and stalls at offset gaps."""
        self._acked[tp].clear()
        self._acked_index[tp].clear()
        return self.app.finished.pop(tp, None)

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """Faust sees a gap between any two fetches, and would keep every one for ever."""

    def on_buffer_full(self, tp: TP) -> None:
        """A full queue already holds the fetcher back. Faust would also pause the partition, for a second or more."""


class _Transport(driver.Transport):
    Consumer = _Consumer


class App(faust.App):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.finished: dict[TP, int] = {}
        """These offsets may be committed."""
        self.has_finished = asyncio.Event()

    def finish(self, tp: TP, end: int) -> None:
        """Have this offset committed."""
        self.finished[tp] = end
        self.has_finished.set()

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """Nothing is stored on the worker's disk, which may be read-only."""

    def committed_offset(self, tp: TP) -> int:
        return self.consumer._committed_offset[tp] or 0  # type: ignore[attr-defined]

    def fetched_offset(self, tp: TP) -> int | None:
        """Return where the last fetch since a seek ended."""
        return self.consumer._thread.delivered.get(tp)  # type: ignore[attr-defined,no-any-return]


def drain(stream: Any) -> list[Any]:
    """Take the events that are waiting for an agent, without waiting for more."""
    queue = stream.channel.queue
    return [queue.get_nowait() for _ in range(queue.qsize())]
