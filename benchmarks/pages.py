"""From publishing a new positive delirium screen to reading its page, while old messages and notes are back-filled."""

import asyncio
import time
from datetime import UTC, datetime

import orjson
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from benchmarks.latency import RATE, ROLES, warm_up
from benchmarks.throughput import fresh_topics, running
from streams.kafka.topics import topic
from tests.messages import Patient

ONE_IN = 50
LONGEST_WAIT_SECONDS = 60


def page_latencies_ms(site, messages, folder):
    """A page that never comes counts as the longest wait."""
    site, sent, found = fresh_topics(site), {}, {}

    async def measure():
        servers = {"bootstrap_servers": site.kafka.broker}
        async with AIOKafkaProducer(**servers) as producer, AIOKafkaConsumer(topic(site, "alerts"), **servers) as pages:

            async def follow():
                async for record in pages:
                    if (alert := orjson.loads(record.value))["priority"] == "notify" and alert["patient"] in sent:
                        found.setdefault(alert["patient"], time.perf_counter() - sent[alert["patient"]])

            following, began = asyncio.create_task(follow()), time.perf_counter() + 1
            for n, raw in enumerate(messages):
                await asyncio.sleep(max(0, began + n / RATE - time.perf_counter()))
                await producer.send(topic(site, "in"), raw, key=b"feed")
                if n % ONE_IN == 0:
                    patient = Patient(mrn=f"N{n}", visit=f"N{n}", start=datetime.now(UTC))
                    await producer.send(topic(site, "in"), patient.admit(), key=b"feed")
                    sent[patient.key] = time.perf_counter()
                    await producer.send(topic(site, "in"), patient.result("cam", "Positive", 0, kind="ST"), key=b"feed")
            deadline = time.monotonic() + LONGEST_WAIT_SECONDS
            while len(found) < len(sent) and time.monotonic() < deadline:
                await asyncio.sleep(0.1)
            following.cancel()

    with running(ROLES, site, folder) as processes:
        warm_up(site, messages, processes, folder)
        asyncio.run(measure())
    return sorted(1000 * found.get(patient, LONGEST_WAIT_SECONDS) for patient in sent)
