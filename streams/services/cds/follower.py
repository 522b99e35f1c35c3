"""Keeps the mirror up with the state topic from a thread of its own, and knows whether it can be trusted."""

import logging
import threading
import time
from collections.abc import Mapping
from itertools import chain, islice
from typing import Any

from kafka.admin import OffsetSpec
from kafka.protocol.consumer import IsolationLevel

from schemas.settings.site import Site
from streams.kafka import client, groups, layout
from streams.kafka.topics import BEHIND_SECONDS, SOURCES
from streams.services.cds.mirror import Mirror

ROLES = ("ingest", "score")
WATCHED = ("in", "events", "state", "notes")
RECORDS_AT_ONCE = 2000
CHECK_SECONDS = 1
LATE_SECONDS = 20
"""A record that waits longer than this at any step may be the news that would change a card."""

log = logging.getLogger(__name__)


class Progress:
    """Tells how far behind a reader is in time, by noting where its topic ends and seeing when it gets there."""

    def __init__(self) -> None:
        self._passed_at = float("-inf")
        self._goal: tuple[float, Mapping[Any, int]] | None = None

    def note(self, now: float, ends: Mapping[Any, int], reached: Mapping[Any, int]) -> None:
        for goal in filter(None, (self._goal, (now, ends))):
            if any(reached[partition] < end for partition, end in goal[1].items()):
                self._goal = goal
                return
            self._passed_at, self._goal = goal[0], None

    def is_late(self, now: float, seconds: float = LATE_SECONDS) -> bool:
        return now - self._passed_at > seconds


class Follower:
    def __init__(self, site: Site) -> None:
        self.mirror = Mirror()
        self.stopping = threading.Event()
        self._site = site
        self._progress = {name: Progress() for name in WATCHED}
        self._has_workers = True

    def own_trouble(self) -> str:
        """Say why the mirror is not the state topic as it stands, or return "" if it is."""
        is_late = self._progress["state"].is_late(time.monotonic())
        return "Fallwatch is starting, or has lost touch with its records." if is_late else ""

    def trouble(self) -> str:
        """Say why the mirror may lack what the hospital has sent, or return "" if it has it all."""
        if own := self.own_trouble():
            return own
        if not self._has_workers:
            return "Fallwatch has stopped reading the hospital's messages."
        is_late = any(self._progress[SOURCES[role]].is_late(time.monotonic()) for role in ROLES)
        return "Fallwatch is behind with the hospital's messages." if is_late else ""

    def notes_trouble(self) -> str:
        """Say why the mirror may lack a fall that only a note tells of, or return "" if the notes are being read."""
        is_late = self._progress["notes"].is_late(time.monotonic(), BEHIND_SECONDS["notes"])
        return "Fallwatch is behind with the notes, and one of them may describe a fall." if is_late else ""

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                self._follow()
            except client.BrokerError:
                log.warning("the CDS Hooks service cannot read Kafka, and will try again", exc_info=True)
                self.stopping.wait(CHECK_SECONDS)

    def _follow(self) -> None:
        """Read the topic from its start, and follow it until a rebuild replaces it, which nothing here may hinder.

        Until the new mirror is whole the old one stands, since part of the topic may show a chart as it was long ago.
        """
        site, mirror = self._site, Mirror()
        with client.admin(site) as admin, client.reading(site, allow_auto_create_topics=False) as consumer:
            shapes = layout.describe(admin, site, WATCHED)
            if not all(shape.partitions for shape in shapes.values()):
                raise client.BrokerError("A topic is missing, as in a rebuild, or may not be read: check the ACLs.")
            partitions = {name: groups.partitions_of(site, name, shape.partitions) for name, shape in shapes.items()}
            consumer.assign(partitions["state"])
            stored = client.read_to_end(consumer)
            while records := list(islice(stored, RECORDS_AT_ONCE)):
                mirror.take(records)
            self.mirror, self._progress = mirror, {name: Progress() for name in WATCHED}
            while not self.stopping.is_set() and layout.describe(admin, site, WATCHED) == shapes:
                self._check(admin, consumer, partitions)
                until = time.monotonic() + CHECK_SECONDS
                while time.monotonic() < until and not self.stopping.is_set():
                    mirror.take(chain.from_iterable(consumer.poll(timeout_ms=200).values()))

    def _check(self, admin: Any, consumer: Any, partitions: dict[str, list[Any]]) -> None:
        now, everything = time.monotonic(), [one for some in partitions.values() for one in some]
        ends = _offsets(admin, everything, OffsetSpec.LATEST)
        starts = _offsets(admin, everything, OffsetSpec.EARLIEST)
        reached = {one: consumer.position(one, timeout_ms=client.CONNECT_MS) or 0 for one in partitions["state"]}
        for role, source in SOURCES.items():
            reached |= groups.committed(admin, self._site, role, partitions[source])
        reached = {one: max(start, reached.get(one, 0)) for one, start in starts.items()}
        self._has_workers = all(groups.members(admin, self._site, ROLES).values())
        for name, progress in self._progress.items():
            progress.note(now, {one: ends[one] for one in partitions[name]}, reached)


def _offsets(admin: Any, partitions: list[Any], spec: Any) -> dict[Any, int]:
    found = admin.list_partition_offsets(dict.fromkeys(partitions, spec), IsolationLevel.READ_COMMITTED)
    return {partition: one.offset for partition, one in found.items()}
