"""Serves one receiver, from a thread and a consumer group of its own.

1. The receiver takes a message, or the message is set aside with a dead letter.
2. The ledger says so.
3. Only then is the record's offset committed.

So a crash loses nothing, and repeats a message only with the id that it had before.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec
from kafka import ConsumerRebalanceListener, OffsetAndMetadata

from schemas.records.outputs import Alert, DeadLetter, Risk, stamp, to_json
from streams.kafka import client, membership
from streams.kafka.control import Control
from streams.kafka.topics import group, partition_of, topic
from streams.runtime import metrics
from streams.services.deliver.attempts import Attempts
from streams.services.deliver.failures import Undelivered
from streams.services.deliver.ledger import Ledger, load_ledger
from streams.services.deliver.producer import Producer
from streams.services.deliver.queues import Job, Queues
from streams.services.deliver.receiver import Policy, Receiver

RECONNECT_SECONDS = 5
STUCK_SECONDS = 60
WAITING_RECORDS = 20_000
"""While this many records are waiting in memory, the rest wait in Kafka."""
CONSUMING = {"session_timeout_ms": 10_000, "max_poll_interval_ms": 600_000, "max_poll_records": 2000}
OUTCOMES = ("delivered", "retried", "refused", "unreadable")

log = logging.getLogger(__name__)


class Courier(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, receiver: Receiver[Any], control: Control, stopping: threading.Event) -> None:
        self.receiver = receiver
        self._site = receiver.site
        self._control = control
        self._stopping = stopping
        self._counts = {outcome: metrics.DELIVERIES.labels(receiver.name, outcome) for outcome in OUTCOMES}
        self._decode: Callable[[bytes], Any] = msgspec.json.Decoder(receiver.record_type).decode
        self._reassigned = threading.Event()
        self._recovered = threading.Event()
        self._policy: Policy | None = None
        self._cause = ""
        self._start_afresh()
        metrics.SET_ASIDE.labels(receiver.name).set_function(lambda: len(self.set_aside()))
        metrics.FAILING.labels(receiver.name).set_function(self._failing_seconds)

    def trouble(self) -> str:
        """Say why this receiver is not getting its messages, or return "" if it is."""
        name, seconds = self.receiver.name, self._failing_seconds()
        if self._policy is None:
            return f"The deliveries to {name} are waiting for Kafka."
        if seconds > STUCK_SECONDS:
            return f"A delivery to {name} has been failing for {seconds / 60:.0f} min ({self._cause}). Check it."
        return ""

    def set_aside(self) -> list[Alert] | list[Risk]:
        policy = self._policy
        return policy.set_aside() if policy else []

    def _failing_seconds(self) -> float:
        since = self._queues.failing_since
        return time.monotonic() - since if since else 0.0

    def on_partitions_assigned(self, assigned: object) -> None:
        self._reassigned.set()

    def on_partitions_revoked(self, revoked: object) -> None:
        """The next owner starts from the committed offsets, and the ledger tells it what has been sent since."""
        self._policy = None
        self._queues.stop()

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._follow()
            except client.BrokerError:
                self._policy = None
                log.warning("Kafka failed; trying again", extra={"receiver": self.receiver.name}, exc_info=True)
                self._stopping.wait(RECONNECT_SECONDS)

    def _start_afresh(self) -> None:
        self._queues = Queues(self.receiver.connections, self._site.deliver.retry_seconds)
        self._attempts = Attempts(self._site.deliver)
        self._read_to: dict[Any, int] = {}
        self._committed: dict[Any, int] = {}
        self._housekeeping_at = 0.0

    def _follow(self) -> None:
        site, receiver = self._site, self.receiver
        self._partitions = client.ensure_topics(site, [receiver.source])[receiver.source]
        member = {"group_id": group(site, receiver.group), "client_id": membership.client_id(site, receiver.group)}
        with (
            client.explained(site),
            closing(Producer(site)) as self._producer,
            client.reading(site, **member, **CONSUMING) as self._consumer,
        ):
            self._consumer.topics()  # with no metadata yet, the group's first assignment would be empty
            self._consumer.subscribe([topic(site, receiver.source)], listener=self)
            try:
                while not self._stopping.is_set():
                    self._turn()
            finally:
                self._queues.close()
            if self._policy:
                self._commit()

    def _turn(self) -> None:
        fetched = self._consumer.poll(timeout_ms=0 if self._queues.is_busy else 100 if self._queues.size else 500)
        if self._reassigned.is_set():
            self._resume()
            return
        if (policy := self._policy) is None:
            return
        for partition, records in fetched.items():
            for record in records:
                self._enqueue(policy, partition, record)
            self._read_to[partition] = records[-1].offset + 1
        if self._recovered.is_set():
            self._recovered.clear()
            self._queues.retry_now()
        self._queues.advance(0.1)
        is_full = self._queues.size >= WAITING_RECORDS
        (self._consumer.pause if is_full else self._consumer.resume)(*self._consumer.assignment())
        if time.monotonic() >= self._housekeeping_at:
            self._commit()
            self._enqueue_follow_ups(policy)
            self._housekeeping_at = time.monotonic() + 1

    def _resume(self) -> None:
        """Start from the ledger and the committed offsets, which another process may have moved on."""
        self._reassigned.clear()
        self._queues.close()
        self._producer.confirm()
        self._start_afresh()
        for partition, first in self._consumer.beginning_offsets(list(self._consumer.assignment())).items():
            self._consumer.seek(partition, max(first, self._consumer.committed(partition) or 0))
        ledger: Ledger[Any] = load_ledger(self._site, self.receiver.name, self.receiver.ledger_type, self._producer)
        self._policy = self.receiver.policy(ledger, self._deliver)
        log.info("ready", extra={"receiver": self.receiver.name})

    def _enqueue(self, policy: Any, partition: Any, record: Any) -> None:
        if record.value is None and self.receiver.source == "risk":
            patient = (record.key or b"").decode(errors="replace")
            self._queues.add(patient, Job(partial(policy.erase, patient), partition, record.offset))
            return
        try:
            output = self._decode(record.value or b"")
        except (msgspec.DecodeError, UnicodeDecodeError):
            self._counts["unreadable"].inc()
            log.warning("unreadable record", extra={"source": f"{record.topic}/{record.partition}/{record.offset}"})
            return
        written = datetime.fromtimestamp(record.timestamp / 1000, UTC)
        job = Job(lambda: policy.take(output, written, datetime.now(UTC)), partition, record.offset)
        self._queues.add(output.patient, job)

    def _enqueue_follow_ups(self, policy: Policy) -> None:
        """Only where a partition has been read to its end is a patient's last record known to be the last."""
        consumer, now, redeliver_at = self._consumer, datetime.now(UTC), self._control.redeliver_at
        if due := [(patient, key) for patient, key in policy.due(now, redeliver_at) if patient not in self._queues]:
            ends = consumer.end_offsets(list(consumer.assignment()))
            read = {tp.partition for tp, end in ends.items() if consumer.position(tp) >= end}
            for patient, key in due:
                if partition_of(patient, self._partitions) in read:
                    self._queues.add(patient, Job(partial(policy.follow_up, key, now, redeliver_at)))

    def _commit(self) -> None:
        unfinished = self._queues.first_unfinished()
        reached = {partition: unfinished.get(partition, end) for partition, end in self._read_to.items()}
        self._producer.confirm()
        if reached != self._committed:
            self._consumer.commit({partition: OffsetAndMetadata(at, "", -1) for partition, at in reached.items()})
            self._committed = reached

    def _deliver(self, item: Any) -> bool:
        """Return False if the item is set aside, and raise if it is to be tried again. Many threads call this."""
        if not self.receiver.wants(item):
            return True
        self._producer.confirm()  # so that a crash repeats only the messages that are in flight
        began, name = time.monotonic(), self.receiver.name
        try:
            self.receiver.send(item)
        except Undelivered as failure:
            if self._attempts.failed(item.id, began, failure):
                self._write_dead_letter(failure)
                return False
            self._cause = str(failure)
            self._counts["retried"].inc()
            log.warning("a delivery failed", extra={"receiver": name, "cause": self._cause})
            raise
        if self._attempts.succeeded(item.id, began):
            self._recovered.set()
        self._counts["delivered"].inc()
        return True

    def _write_dead_letter(self, failure: Undelivered) -> None:
        name = self.receiver.name
        letter = DeadLetter(
            code="not_delivered", reason=f"{name}: {failure}", source=f"deliver/{name}", original=failure.message
        )
        stamp(letter)
        self._producer.send("dead-letters", letter.id, to_json(letter))
        self._producer.confirm()
        self._counts["refused"].inc()
        log.error("not delivered", extra={"receiver": name, "cause": str(failure), "dead_letter": letter.id})
