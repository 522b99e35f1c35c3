"""From publishing a message to reading its risk record, at a steady rate, with the note model running."""

import asyncio
import sys
import time

import orjson
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from benchmarks.throughput import FALLWATCH, await_done, fresh_topics, running
from streams.kafka import client
from streams.kafka.topics import topic

RATE = 500
WARM_UP = 3000
ROLES = FALLWATCH | {"notes": [sys.executable, "-m", "streams", "run", "--role", "notes"]}


def warm_up(site, messages, processes, folder):
    """The warm-up is about other patients, whose assigning authority has an X added."""
    client.publish(site, ((raw.replace(b"^MR|", b"X^MR|"), "feed#") for raw in messages[:WARM_UP]))
    await_done(site, ROLES, processes, folder)


def latencies_ms(site, messages, expected, folder):
    """A record is matched to its message by its id, which follows from its content.

    `expected` was made without the note model, so the records of a patient in whose notes it finds a fall go unmatched.
    """
    site = fresh_topics(site)
    cause = {record["id"]: n for n, record in expected[::-1] if record["type"] == "risk" and n < len(messages)}
    wanted = len(cause)
    with running(ROLES, site, folder) as processes:

        async def measure():
            servers = {"bootstrap_servers": site.kafka.broker}
            async with (
                AIOKafkaProducer(**servers) as producer,
                AIOKafkaConsumer(topic(site, "risk"), **servers) as consumer,
            ):
                sent, found = {}, []

                async def follow():
                    async for record in consumer:
                        if (n := cause.pop(orjson.loads(record.value)["id"], None)) in sent:
                            found.append((time.perf_counter() - sent[n]) * 1000)

                following, began = asyncio.create_task(follow()), time.perf_counter() + 1
                for n in range(len(messages)):
                    await asyncio.sleep(max(0, began + n / RATE - time.perf_counter()))
                    sent[n] = time.perf_counter()
                    await producer.send(topic(site, "in"), messages[n], key=b"feed")
                await asyncio.sleep(2)
                following.cancel()
                return sorted(found)

        warm_up(site, messages, processes, folder)
        return asyncio.run(measure()), wanted
