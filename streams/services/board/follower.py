"""Keeps the store up with the public topics, from a thread of its own."""

import logging
import sqlite3
import threading
import time
from contextlib import closing
from typing import Any

from kafka.errors import BrokerResponseError

from schemas.records.outputs import digest
from schemas.settings.site import Site
from streams.kafka import client, groups
from streams.kafka.control import ControlReader, SharedWard, announce
from streams.kafka.topics import topic
from streams.services.board.health import Health
from streams.services.board.store import Published, Store

PUBLIC = ("risk", "alerts", "falls")
FOLLOWED = (*PUBLIC, "census", "names")
CHECK_SECONDS = 2
PRUNE_SECONDS = 6 * 3600
BEHIND_RECORDS = 5000

log = logging.getLogger(__name__)


def identity_of(admin: Any, site: Site) -> tuple[str, list[int]]:
    """Return a digest of the topics' ids, which change if one is recreated, and their numbers of partitions."""
    found = sorted(admin.describe_topics([topic(site, name) for name in FOLLOWED]), key=lambda one: one["name"])
    if any(described["error_code"] for described in found):
        raise client.BrokerError("A topic that the board reads is missing, or may not be read: check the ACLs.")
    public = [topic(site, name) for name in PUBLIC]
    identity = digest(
        [(described["name"], described["topic_id"]) for described in found if described["name"] in public]
    )
    return identity, [len(described["partitions"]) for described in found]


class Follower:
    def __init__(self, site: Site, store: Store, health: Health) -> None:
        self.stopping = threading.Event()
        self.failure: sqlite3.Error | None = None
        """The store failed with this error, and the thread has ended."""
        self._site = site
        self._store = store
        self._health = health
        self._names = {topic(site, name): name for name in FOLLOWED}
        self._prune_at = 0.0

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                self._follow()
            except client.BrokerError:
                log.warning("the board cannot read Kafka, and will try again", exc_info=True)
                self.stopping.wait(CHECK_SECONDS)
            except sqlite3.Error as error:
                self.failure = error
                return

    def _follow(self) -> None:
        """Follow until the topics are no longer the ones that it began with."""
        counts = client.ensure_topics(self._site, FOLLOWED)
        with (
            client.admin(self._site) as admin,
            client.reading(self._site, max_poll_records=1000) as consumer,
            closing(ControlReader(self._site)) as control,
        ):
            self._health.behind = True
            identity, layout = identity_of(admin, self._site)
            ends = self._seek(consumer, counts, self._store.resume(identity))
            while not self.stopping.is_set() and identity_of(admin, self._site) == (identity, layout):
                erased = control.refresh().erasures.times
                self._store.erase({digest: at.timestamp() for digest, at in erased.items()})
                self._settle_wards(control.control.shared_wards)
                self._health.stopped = self._stopped_roles(admin)
                self._health.heard_at = checked = time.monotonic()
                while time.monotonic() < checked + CHECK_SECONDS and not self.stopping.is_set():
                    self._poll(consumer, ends)

    def _settle_wards(self, settled: dict[str, str]) -> None:
        """Roles and wall screens go by a ward's name, so which facility has a shared one must outlive the file."""
        self._store.wards.settle(settled)
        if news := [SharedWard(*pair) for pair in self._store.wards.shared.items() if pair[0] not in settled]:
            try:
                announce(self._site, *news)
            except client.BrokerError:
                log.warning("the board cannot write to the control topic, so a rebuild may swap two wards' names")
            self._store.wards.shared.clear()

    def _stopped_roles(self, admin: Any) -> frozenset[str]:
        """A group that cannot be described, for want of a right or a coordinator, is taken to be running."""
        try:
            return frozenset(role for role, count in groups.workers(admin, self._site).items() if not count)
        except BrokerResponseError:
            return frozenset()

    def _seek(self, consumer: Any, counts: dict[str, int], stored: dict[tuple[str, int], int]) -> dict[Any, int]:
        """Return where each partition ends."""
        partitions = [one for name in FOLLOWED for one in groups.partitions_of(self._site, name, counts[name])]
        consumer.assign(partitions)
        for partition, first in consumer.beginning_offsets(partitions).items():
            consumer.seek(partition, max(first, stored.get((self._names[partition.topic], partition.partition), 0)))
        return dict(consumer.end_offsets(partitions))

    def _poll(self, consumer: Any, ends: dict[Any, int]) -> None:
        if fetched := consumer.poll(timeout_ms=200):
            self._store.take(
                Published(
                    self._names[record.topic],
                    record.partition,
                    record.offset,
                    record.timestamp / 1000,
                    record.value,
                    record.key,
                )
                for records in fetched.values()
                for record in records
            )
        positions = {partition: consumer.position(partition) for partition in ends}
        lag = sum((consumer.highwater(partition) or 0) - position for partition, position in positions.items())
        self._health.behind = lag > BEHIND_RECORDS or any(positions[partition] < end for partition, end in ends.items())
        if not self._health.behind and time.monotonic() >= self._prune_at:
            self._store.prune(time.time())
            self._prune_at = time.monotonic() + PRUNE_SECONDS
