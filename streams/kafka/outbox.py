"""Sends records in whole batches, and waits until Kafka has every one."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.record.default_records import DefaultRecordBatch
from msgspec.structs import replace

from schemas.records.keys import EVERYONE
from schemas.records.outputs import OPEN, Alert, AnyOutput, DeadLetter, Fall, Risk, stamp, to_json
from schemas.records.outputs.anonymous import BandChange, anonymous, nameless
from schemas.records.outputs.names import Names
from schemas.settings.site import Site
from streams.engine.packing import Logged, pack_entries, unpack_entries
from streams.engine.state import Addressed
from streams.kafka.client import new_async_producer
from streams.kafka.sizes import read_limits
from streams.kafka.topics import partition_of, topic
from streams.runtime import metrics

Records = list[tuple[bytes | None, bytes | None]]
"""These are keys and values. A value of None is a tombstone."""
Parcel = dict[tuple[str, int], Records]
"""A parcel holds records by topic and partition."""
BATCH_BYTES = 2**20

log = logging.getLogger(__name__)


def census_entry(record: Risk | Alert) -> tuple[str, str, bytes] | None:
    """The quality figures outlive the public records, so each ended stay and each alert is kept with no name."""
    if isinstance(record, Risk):
        return None if record.status in OPEN else ((left := anonymous(record)).stay, "end", to_json(left))
    if record.state == "raised" and (record.priority == "notify" or record.as_of == record.raised_at):
        part = "raising" if record.as_of == record.raised_at else f"page/{record.as_of.timestamp()}"
        return record.alert, f"{part}/{record.priority}", to_json(anonymous(record))
    return None


class Census:
    """Gives each record's entries for the census, where a stay's band is kept only as it enters or leaves high."""

    def __init__(self) -> None:
        self._is_high: dict[tuple[str, str], bool] = {}

    def entries(self, record: Risk | Alert) -> list[tuple[str, str, bytes]]:
        if isinstance(record, Risk) and record.status in OPEN:
            key, is_high = (record.patient, record.stay), record.band == "high"
            if self._is_high.get(key) == is_high or record.band == "none":
                return []
            self._is_high[key] = is_high
            change = BandChange(nameless(*key), record.as_of, is_high)
            return [(change.stay, f"band/{record.as_of.timestamp()}", to_json(change))]
        if isinstance(record, Risk):
            self._is_high.pop((record.patient, record.stay), None)
        return [entry] if (entry := census_entry(record)) else []


class Outbox:
    def __init__(self, site: Site, partitions: dict[str, int]) -> None:
        self.site = site
        self.partitions = partitions
        self.producer: Any = None
        self._census = Census()
        self._limits = read_limits(site, partitions)

    async def start(self) -> None:
        self.producer = new_async_producer(self.site)
        await self.producer.start()

    async def stop(self) -> None:
        await self.producer.stop()

    def outputs(self, records: Iterable[AnyOutput]) -> Parcel:
        parcel: Parcel = defaultdict(list)
        for record in records:
            if isinstance(record, Risk | Alert):
                name, key = "risk" if isinstance(record, Risk) else "alerts", record.patient
            elif isinstance(record, Fall):
                name, key = "falls", record.fall
            else:
                name, key, record = "dead-letters", record.id, self._shortened(record)
            parcel[name, partition_of(key, self.partitions[name])].append((key.encode(), to_json(record)))
            for name, part, kept in self._census.entries(record) if isinstance(record, Risk | Alert) else ():
                parcel["census", partition_of(name, self.partitions["census"])].append(
                    (f"{name}/{part}".encode(), kept)
                )
        return parcel

    def names(self, records: Iterable[Names]) -> Parcel:
        parcel: Parcel = defaultdict(list)
        for record in records:
            key = record.patient
            parcel["names", partition_of(key, self.partitions["names"])].append((key.encode(), to_json(record)))
        return parcel

    def tombstones(self, name: str, keys: Iterable[str]) -> Parcel:
        parcel: Parcel = defaultdict(list)
        for key in keys:
            parcel[name, partition_of(key, self.partitions[name])].append((key.encode(), None))
        return parcel

    def _shortened(self, letter: DeadLetter) -> DeadLetter:
        """A dead letter holds its message in base64, so it can be too large where the message was not."""
        limit = self._limits["dead-letters"]
        if len(value := to_json(letter)) <= limit.record_bytes or limit.takes_compressed(value):
            return letter
        return replace(letter, original=letter.original[: limit.record_bytes // 2], truncated=True)

    def entries(self, name: str, entries: Iterable[Addressed], to_all: Iterable[Logged] = ()) -> Parcel:
        """Each entry goes to its patient's partition, packed with the others for that partition."""
        count = self.partitions[name]
        routed: list[list[Logged]] = [[] for _ in range(count)]
        for entry in entries:
            for partition in routed if entry.key == EVERYONE else [routed[partition_of(entry.key, count)]]:
                partition.append(entry)
        for broadcast in to_all:
            for partition in routed:
                partition.append(broadcast)
        return {(name, n): list(self._packed(name, some)) for n, some in enumerate(routed) if some}

    def _packed(self, name: str, entries: list[Logged]) -> Iterator[tuple[bytes | None, bytes]]:
        """Entries that are too large together go singly, so that only one which is too large alone can be refused."""
        for packed in pack_entries(entries):
            if len(packed) > self._limits[name].record_bytes:
                yield from ((None, one) for entry in unpack_entries(packed) for one in pack_entries([entry]))
            else:
                yield None, packed

    async def send(self, parcel: Parcel) -> dict[tuple[str, int], int]:
        """Return the offset of the last batch sent to each partition. A record that cannot fit is a dead letter."""
        receipts, refused = {}, list[DeadLetter]()
        for (name, partition), records in parcel.items():
            batches = list(self._batches(name, records, refused))
            send = partial(self.producer.send_batch, topic=topic(self.site, name), partition=partition)
            receipts[name, partition] = [await send(batch) for batch in batches]
        offsets = {place: (await asyncio.gather(*futures))[-1].offset for place, futures in receipts.items() if futures}
        if refused:
            await self.send(self.outputs(refused))
        return offsets

    def _batches(self, name: str, records: Records, refused: list[DeadLetter]) -> Iterator[Any]:
        """A record that is too large as it is goes alone in a compressed batch, which Kafka's clients unpack."""
        limit, batch = self._limits[name], None
        for key, value in records:
            is_large = len(value or b"") > limit.record_bytes
            if value and is_large and not limit.takes_compressed(value):
                refused.append(self._too_large(name, key, value))
            elif is_large or batch is None or batch.append(key=key, value=value, timestamp=None) is None:
                if batch is not None:
                    yield batch
                codec = DefaultRecordBatch.CODEC_GZIP if is_large else DefaultRecordBatch.CODEC_NONE
                batch = BatchBuilder(min(BATCH_BYTES, limit.record_bytes), codec, is_transactional=False)
                batch.append(key=key, value=value, timestamp=None)
        if batch is not None:
            yield batch

    def _too_large(self, name: str, key: bytes | None, value: bytes) -> DeadLetter:
        full_name = topic(self.site, name)
        log.error("a record is too large for its topic", extra={"topic": full_name, "bytes": len(value)})
        about = key.decode() if key else getattr(unpack_entries(value)[0], "key", "")
        letter = DeadLetter(
            code="too_large",
            reason=f"a record about this patient did not fit {full_name}: raise its max.message.bytes, and resend",
            source=f"{len(value):,} bytes for {full_name}",
            original=to_json({"patient": about}),
            truncated=True,
        )
        stamp(letter)
        metrics.DEAD_LETTERS.inc()
        return letter
