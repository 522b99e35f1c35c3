"""Reads each raw message, and sends its facts to the partition of the patient that they are about."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from schemas.outputs import DeadLetter
from schemas.parsed import Parsed
from schemas.reader import Reader, dead_letter
from schemas.site import Site
from streams.engine.intake import entries_of
from streams.engine.state import Facts, ReportsUntil
from streams.kafka.faust_internals import Fetch
from streams.kafka.worker import Worker
from streams.monitoring import metrics
from streams.tally import Tally

log = logging.getLogger(__name__)


class IngestWorker(Worker):
    role = "ingest"

    def __init__(self, site: Site, partitions: dict[str, int]) -> None:
        super().__init__(site, partitions)
        self.reader = Reader(site)
        self.feeds = metrics.FeedClock()
        self._warned: set[str] = set()

    async def handle(self, fetches: list[Fetch], ack: Callable[[], None]) -> None:
        events: list[Facts] = []
        notes: list[Facts] = []
        letters: list[DeadLetter] = []
        complete: list[ReportsUntil] = []
        tally, arrivals_ms = Tally(), {}
        for record in (record for fetch in fetches for record in fetch.records if record.value is not None):
            parsed = self.reader.read(record.value)
            tally.add(parsed)
            arrivals_ms[parsed.kind] = record.timestamp
            if parsed.facts:
                received_at = _time_of(record.timestamp // 1000)
                entries, unread = entries_of(parsed, received_at)
                events += entries
                for note in unread:
                    notes.append(Facts(note.patient, received_at, [note]))
            if parsed.faults:
                letters.append(_dead_letter(parsed, record))
            if parsed.reports_until:
                complete.append(ReportsUntil(parsed.reports_until))
        outbox = self.outbox
        await outbox.send(
            outbox.entries("events", events, complete) | outbox.entries("notes", notes) | outbox.outputs(letters)
        )
        ack()
        metrics.count_messages(tally)
        self.feeds.note(arrivals_ms)
        for warning in tally.warnings.keys() - self._warned:
            self._warned.add(warning)
            log.warning("a message was read in part; this is logged once", extra={"cause": warning})


@lru_cache(16)
def _time_of(second: int) -> datetime:
    return datetime.fromtimestamp(second, UTC)


def _dead_letter(parsed: Parsed, record: Any) -> DeadLetter:
    place = f"{record.topic}/{record.partition}/{record.offset}"
    log.warning("dead letter", extra={"code": parsed.faults[0].code, "source": place})
    origin = (dict(record.headers).get("source") or b"")[:300].decode(errors="replace")
    return dead_letter(parsed, record.value, f"{place} from {origin}" if origin else place)
