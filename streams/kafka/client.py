"""Every Kafka client but Faust's own, and creating topics, publishing and reading with them."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaProducer
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError, TopicAlreadyExistsError

from schemas.errors import UserError
from schemas.limits import KAFKA_RECORD_BYTES
from schemas.settings.site import Site
from streams.kafka.connection import connection
from streams.kafka.groups import partitions_of
from streams.kafka.lifetime import DIRECT, opened
from streams.kafka.topics import EVERY_TOPIC, TEMPORARY, TOPICS, topic

CONNECT_MS = 10_000
REPLICAS = 3
UNACKNOWLEDGED_BYTES = 2**24
READING = {"isolation_level": "read_committed", "auto_offset_reset": "earliest", "enable_auto_commit": False}
WRITING = {"acks": "all", "enable_idempotence": True, "max_request_size": KAFKA_RECORD_BYTES}
"""A write is confirmed once every in-sync replica has it, and a retry neither repeats nor reorders it."""


def settings(site: Site) -> dict[str, Any]:
    return connection(site.kafka) | {
        "bootstrap_timeout_ms": CONNECT_MS,
        "proxy_url": DIRECT,
        # By default a client may not notice for half a minute that the broker is back, and no tick comes until it has.
        "reconnect_backoff_max_ms": 2000,
        "receive_message_max_bytes": 4 * KAFKA_RECORD_BYTES,
    }


def new_producer(site: Site, **batching: int) -> Any:
    return KafkaProducer(**settings(site), **WRITING, **batching)


def new_async_producer(site: Site, **batching: int) -> Any:
    """Make a producer for an event loop. The caller starts it."""
    return AIOKafkaProducer(**connection(site.kafka, is_async=True), **WRITING, **batching)


class BrokerError(UserError):
    pass


@contextmanager
def explained(site: Site) -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        cause = type(error).__name__
        raise BrokerError(f"Kafka at {site.kafka.broker} failed with {cause}. {_advice(site, cause)}") from None


def _advice(site: Site, cause: str) -> str:
    """The client reports a refused certificate or password as a timeout."""
    protocol = connection(site.kafka)["security_protocol"]
    if "Authorization" in cause:
        return "Grant the ACLs that docs/reference/security.md lists."
    if protocol == "PLAINTEXT":
        return "Check --broker and the site file's [kafka] table, or start a local one with `fallwatch broker`."
    keys = ["ca_file", "certificate_file"] if "SSL" in protocol else []
    if site.kafka.sasl:
        keys += ["sasl", "token_file"] if site.kafka.token_file else ["sasl", "username", "password_file"]
    return f"Check that it is up, that its certificate bears that name, and these under [kafka]: {', '.join(keys)}."


@contextmanager
def admin(site: Site) -> Iterator[Any]:
    with explained(site), opened(KafkaAdminClient, **settings(site)) as client:
        yield client


@contextmanager
def reading(site: Site, **options: Any) -> Iterator[Any]:
    """Open a consumer that never sees an aborted transaction, and commits only when it is told to."""
    with explained(site), opened(KafkaConsumer, **settings(site), **READING, **options) as consumer:
        yield consumer


def ensure_topics(site: Site, names: Iterable[str] = TOPICS) -> dict[str, int]:
    """Create those that are missing, and return each one's number of partitions."""
    wanted = {topic(site, name): name for name in names}
    with admin(site) as client:
        if missing := wanted.keys() - {one["name"] for one in _existing(client, wanted)}:
            replicas = site.kafka.replicas or _default_replicas(client, site)
            for full_name in sorted(missing):
                configs = (TOPICS | TEMPORARY)[wanted[full_name]] | EVERY_TOPIC
                configs["min.insync.replicas"] = max(1, replicas - 1)
                layout = {"num_partitions": site.kafka.partitions, "replication_factor": replicas}
                with suppress(TopicAlreadyExistsError):  # another process is starting too
                    client.create_topics({full_name: layout | {"configs": {k: str(v) for k, v in configs.items()}}})
        client.wait_for_topics(list(wanted))
        return {wanted[found["name"]]: len(found["partitions"]) for found in client.describe_topics(list(wanted))}


def _existing(client: Any, names: Iterable[str]) -> list[dict[str, Any]]:
    """Describe those of these topics that exist. To list topics, the client would describe every one in the cluster."""
    return [one for one in client.describe_topics(list(names)) if not one["error_code"]]


def replica_counts(client: Any, site: Site) -> dict[str, int]:
    """Return the number of replicas of each of Fallwatch's topics that exists, whether or not they are up."""
    return {
        one["name"]: min(len(part["replica_nodes"]) for part in one["partitions"])
        for one in _existing(client, [topic(site, name) for name in TOPICS])
        if one["partitions"]
    }


def _default_replicas(client: Any, site: Site) -> int:
    """Kafka 4 lists the brokers that are down too. An older one shows two of three, so two are not taken on trust."""
    existing = max(replica_counts(client, site).values(), default=0)
    brokers = len(client.describe_cluster()["brokers"])
    if brokers == 2 and not existing:
        raise UserError(
            "Kafka shows two brokers, and topics made now would keep two replicas for good. Start the third broker, "
            "or set `replicas = 2` under [kafka]."
        )
    return min(REPLICAS, max(brokers, existing))


def publish(site: Site, messages: Iterable[tuple[bytes, str]], name: str = "in") -> int:
    """Send each message with its source, and return how many once Kafka has them all.

    The messages of one file share a key, and so keep their order.
    """
    ensure_topics(site, [name])
    with explained(site), closing(new_producer(site, batch_size=2**18, linger_ms=5)) as producer:
        sent, size, receipts = 0, 0, []
        for raw, source in messages:
            origin = source.encode(errors="replace")
            receipts.append(
                producer.send(topic(site, name), raw, key=origin.rpartition(b"#")[0], headers=[("source", origin)])
            )
            size += len(raw) + 1000
            if size > UNACKNOWLEDGED_BYTES:
                sent, size, receipts = sent + _confirmed(receipts), 0, []
        return sent + _confirmed(receipts)


def _confirmed(receipts: list[Any]) -> int:
    for receipt in receipts:
        receipt.get()
    return len(receipts)


@contextmanager
def reading_all(site: Site, name: str) -> Iterator[Any]:
    """Open a consumer of every partition of a topic, from its start."""
    partitions = partitions_of(site, name, ensure_topics(site, [name])[name])
    with reading(site) as consumer:
        consumer.assign(partitions)
        yield consumer


def read_to_end(consumer: Any) -> Iterator[Any]:
    """Yield what the consumer's partitions hold now and it has yet to read."""
    ends = consumer.end_offsets(list(consumer.assignment()), timeout_ms=CONNECT_MS)
    heard = time.monotonic()
    while any((consumer.position(partition, timeout_ms=CONNECT_MS) or 0) < end for partition, end in ends.items()):
        for records in consumer.poll(timeout_ms=200).values():
            yield from records
            heard = time.monotonic()
        if time.monotonic() - heard > CONNECT_MS / 1000:
            raise KafkaTimeoutError


def read_batches(
    site: Site, *names: str, from_start: bool, idle_seconds: float | None = None, to_end: bool = False
) -> Iterator[list[Any]]:
    """Yield the topics' records as they come, and an empty batch when none has.

    With `to_end` it stops at what was there at first.
    """
    counts = ensure_topics(site, names)
    with reading(site, max_poll_records=5000) as consumer:
        partitions = [one for name, count in counts.items() for one in partitions_of(site, name, count)]
        consumer.assign(partitions)
        ends = consumer.end_offsets(partitions)
        for partition, offset in (consumer.beginning_offsets(partitions) if from_start else ends).items():
            consumer.seek(partition, offset)
        heard = time.monotonic()
        while not (to_end and all(consumer.position(partition) >= end for partition, end in ends.items())):
            fetched = consumer.poll(timeout_ms=200)
            yield [record for records in fetched.values() for record in records]
            if fetched:
                heard = time.monotonic()
            elif idle_seconds is not None and time.monotonic() - heard >= idle_seconds:
                return


def read_topic(
    site: Site, name: str, *, from_start: bool, idle_seconds: float | None = None, to_end: bool = False
) -> Iterator[Any]:
    for batch in read_batches(site, name, from_start=from_start, idle_seconds=idle_seconds, to_end=to_end):
        yield from batch


def newest_record(site: Site, name: str, is_wanted: Callable[[Any], bool]) -> Any:
    """Return the topic's last record that is wanted, or None."""
    partitions = partitions_of(site, name, ensure_topics(site, [name])[name])
    with reading(site, fetch_max_wait_ms=10) as consumer:
        lasts = [next(filter(is_wanted, _backwards(consumer, partition)), None) for partition in partitions]
    return max(filter(None, lasts), key=lambda record: record.timestamp, default=None)


def _backwards(consumer: Any, partition: Any) -> Iterator[Any]:
    """Kafka reads only forwards, so this reads ever longer stretches, each ending where the last began."""
    consumer.assign([partition])
    first, end = consumer.beginning_offsets([partition])[partition], consumer.end_offsets([partition])[partition]
    length = 1
    while end > first:
        start, records = max(first, end - length), []
        consumer.seek(partition, start)
        deadline = time.monotonic() + CONNECT_MS / 1000
        while consumer.position(partition) < end:
            if time.monotonic() > deadline:
                raise KafkaTimeoutError
            records += consumer.poll(timeout_ms=200).get(partition, [])
        yield from (record for record in reversed(records) if record.offset < end)
        end, length = start, min(8 * length, 4096)
