"""The count of the cards that were shown."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from aiokafka.errors import KafkaError

from streams.services.cds.feedback import Ledger
from tests.streams.services.cds.ehr import OLD, Ehr, draft


@pytest.mark.parametrize("failures", [0, 2])
def test_a_card_is_counted_in_kafka_at_once_or_as_soon_as_kafka_takes_it(tmp_path, monkeypatch, failures):
    monkeypatch.setattr("streams.services.cds.feedback.RETRY_SECONDS", 0)
    cards, sent = Ehr(tmp_path, OLD.admit(), hours=1).cards(OLD, draft("zolpidem")), []

    async def send(parcel):
        sent.append([json.loads(value) for records in parcel.values() for _, value in records])
        if len(sent) <= failures:
            raise KafkaError

    async def show_a_card():
        ledger = Ledger(SimpleNamespace(send=send, partitions={"census": 1}))
        writing = asyncio.create_task(ledger.keep_writing())
        ledger.count(cards)
        await asyncio.sleep(0.2)
        writing.cancel()

    asyncio.run(show_a_card())
    assert [[(one["kind"], one["count"]) for one in records] for records in sent] == [[("sedative", 1)]] * (
        failures + 1
    )
