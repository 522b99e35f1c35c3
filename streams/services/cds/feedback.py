"""Counts the cards that are returned and records what became of them, on the census topic, for the board to add up."""

import asyncio
import logging
import secrets
from collections import Counter
from datetime import UTC
from uuid import UUID

from aiokafka.errors import KafkaError

from schemas.records.outputs import to_json
from schemas.records.outputs.cards import OVERRIDE_REASONS, CardAnswered, CardKind, CardsShown
from streams.kafka.outbox import Outbox, Parcel
from streams.kafka.topics import partition_of
from streams.runtime import metrics
from streams.services.cds.calls import Answer, Json, Refusal
from streams.services.cds.cards import REASONS, read_card_id

STORE_SECONDS = 5
RETRY_SECONDS = 10

log = logging.getLogger(__name__)


class Ledger:
    """A repeat has the key and the content of what it repeats, so nothing is counted twice."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._run = secrets.token_hex(8)
        self._shown: Counter[tuple[str, CardKind]] = Counter()
        self._written: Counter[tuple[str, CardKind]] = Counter()
        self._counted = asyncio.Event()

    def count(self, cards: list[Json]) -> None:
        for month, kind in filter(None, (read_card_id(card["uuid"]) for card in cards)):
            self._shown[month, kind] += 1
            metrics.CDS_CARDS.labels(kind).inc()
            self._counted.set()

    async def keep_writing(self) -> None:
        """Write each count as soon as it changes, so that no call waits for Kafka and a crash finds little to lose."""
        while await self._counted.wait():
            self._counted.clear()
            if not await self.write_counts():
                self._counted.set()
                await asyncio.sleep(RETRY_SECONDS)

    async def write_counts(self) -> bool:
        """Return whether Kafka took them. Those that it does not take now are written the next time."""
        if not (is_written := await self._write({})):
            log.warning("the counts of cards could not be written to Kafka")
        return is_written

    async def record(self, answers: list[Answer]) -> int:
        """Return how many of the answers are about Fallwatch's cards, once Kafka has them."""
        records = [record for record in map(_answered, answers) if record]
        if not await self._write({f"card/{one.card}/{one.at.isoformat()}/{one.outcome}": one for one in records}):
            raise Refusal(503, "Kafka did not confirm that it has the feedback. Send it again.")
        return len(records)

    async def _write(self, answers: dict[str, CardAnswered]) -> bool:
        """The counts go with any answers, so that no card is overridden before it has been counted."""
        shown = self._shown.copy()
        counts = {
            f"cards/{self._run}/{month}/{kind}": CardsShown(self._run, month, kind, shown[month, kind])
            for month, kind in shown - self._written
        }
        parcel: Parcel = {}
        for key, record in (counts | answers).items():
            place = "census", partition_of(key, self._outbox.partitions["census"])
            parcel.setdefault(place, []).append((key.encode(), to_json(record)))
        try:
            async with asyncio.timeout(STORE_SECONDS):
                await self._outbox.send(parcel)
        except (KafkaError, TimeoutError):
            return False
        self._written |= shown
        return True


def _answered(answer: Answer) -> CardAnswered | None:
    """Only one of Fallwatch's own codes is kept as the reason, since any other may be free text."""
    if not (known := read_card_id(answer.card)):
        return None
    reason, given = "", answer.override_reason and answer.override_reason.reason
    if given and answer.outcome == "overridden":
        reason = given.code if given.code in OVERRIDE_REASONS and given.system in (REASONS, None) else "other"
    at = answer.outcome_timestamp
    return CardAnswered(
        str(UUID(answer.card)), *known, answer.outcome, at if at.tzinfo else at.replace(tzinfo=UTC), reason
    )
