"""Reads each raw message, and sends its facts to the partition of the patient that they are about."""

import logging
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from schemas.read.parsed import Parsed
from schemas.read.reader import Reader, dead_letter
from schemas.records.keys import EVERYONE
from schemas.records.outputs import DeadLetter
from schemas.settings.site import Site
from streams.engine.intake import entries_of
from streams.engine.state import Facts, ReportsUntil
from streams.feeds.input_records import read_records
from streams.feeds.tally import Tally
from streams.kafka.faust_internals import Fetch
from streams.kafka.worker import Worker
from streams.runtime import metrics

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
        tally, arrivals_ms, erasures = Tally(), {}, self.control.erasures
        records = (record for fetch in fetches for record in fetch.records)
        for record, (received_at, _, _, parsed) in read_records(self.reader, records):
            tally.add(parsed)
            arrivals_ms[parsed.kind] = record.timestamp
            if erasures.times:
                parsed.facts = [fact for fact in parsed.facts if erasures.keeps(fact, received_at)]
            if parsed.facts:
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
            outbox.entries("events", by_patient(events), complete)
            | outbox.entries("notes", notes)
            | outbox.outputs(letters)
        )
        ack()
        metrics.count_messages(tally)
        self.feeds.note(arrivals_ms)
        for warning in tally.warnings.keys() - self._warned:
            self._warned.add(warning)
            log.warning("a message was read in part; this is logged once", extra={"cause": warning})


def by_patient(events: list[Facts]) -> list[Facts]:
    """Put each patient's events together, in their order, since a chart is quicker to score while it is in the cache.

    The partitions keep no order between patients anyway. An event for everyone must keep its place among them all.
    """
    key_of = attrgetter("key")
    return events if EVERYONE in map(key_of, events) else sorted(events, key=key_of)


def _dead_letter(parsed: Parsed, record: Any) -> DeadLetter:
    place = f"{record.topic}/{record.partition}/{record.offset}"
    log.warning("dead letter", extra={"code": parsed.faults[0].code, "source": place})
    origin = (dict(record.headers).get("source") or b"")[:300].decode(errors="replace")
    return dead_letter(parsed, record.value, f"{place} from {origin}" if origin else place)
