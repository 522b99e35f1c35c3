"""The control topic, where an operator's decisions and the workers' reports of lost input are kept for good."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from schemas.records.events import UNDATED
from schemas.settings.site import Site
from streams.engine.erasure import Erasures
from streams.kafka import client
from streams.kafka.topics import partition_of, topic


class Redelivery(Struct, tag=True):
    """Asks `deliver` to send again what it had set aside by this time."""

    at: datetime


class LostInput(Struct, tag=True):
    """Kafka deleted these offsets of a worker's input before they were read. `end` is one past the last."""

    at: datetime
    topic: str
    partition: int
    start: int
    end: int


class Acknowledgement(Struct, tag=True):
    """Someone has seen the lost input and the stopped roles that were reported by this time."""

    at: datetime


class AcceptedSettings(Struct, tag=True):
    """Workers with these fingerprints may join workers that have others."""

    fingerprints: list[str]


class Erasure(Struct, tag=True):
    """The keys with these digests were erased, and nothing older about them may be taken in again."""

    at: datetime
    digests: list[str]


class SharedWard(Struct, tag=True):
    """Several facilities have a ward of this name, and the board gives the plain name to this one's."""

    ward: str
    facility: str


Notice = Redelivery | LostInput | Acknowledgement | AcceptedSettings | Erasure | SharedWard
_decode = msgspec.json.Decoder(Notice).decode


class Control:
    """This holds what the control topic has said so far."""

    def __init__(self) -> None:
        self.redeliver_at = self.acknowledged_at = UNDATED
        self.accepted: list[str] = []
        self.erasures = Erasures()
        self.shared_wards: dict[str, str] = {}
        self._losses: dict[str, LostInput] = {}

    def take(self, notice: Notice) -> None:
        if isinstance(notice, Redelivery):
            self.redeliver_at = notice.at
        elif isinstance(notice, Acknowledgement):
            self.acknowledged_at = notice.at
        elif isinstance(notice, AcceptedSettings):
            self.accepted = notice.fingerprints
        elif isinstance(notice, Erasure):
            self.erasures.add(notice.digests, notice.at)
        elif isinstance(notice, SharedWard):
            self.shared_wards[notice.ward] = notice.facility
        else:
            self._losses[_key(notice)] = notice

    @property
    def losses(self) -> list[LostInput]:
        """List the losses that no one has acknowledged."""
        return [loss for loss in list(self._losses.values()) if loss.at > self.acknowledged_at]


def _key(notice: Notice) -> str:
    if isinstance(notice, LostInput):
        return f"LostInput/{notice.topic}/{notice.partition}/{notice.start}"
    if isinstance(notice, Erasure):
        return f"Erasure/{notice.at.isoformat()}"
    if isinstance(notice, SharedWard):
        return f"SharedWard/{notice.ward}"
    return type(notice).__name__


def announce(site: Site, *notices: Notice) -> None:
    count = client.ensure_topics(site, ["control"])["control"]
    with client.explained(site), closing(client.new_producer(site)) as producer:
        for notice in notices:
            key, value = _key(notice), msgspec.json.encode(notice)
            producer.send(topic(site, "control"), value, key=key.encode(), partition=partition_of(key, count)).get()


def read_control(site: Site) -> Control:
    with closing(ControlReader(site)) as reader:
        return reader.refresh()


class ControlReader:
    """Keeps a `Control` up to date over one connection."""

    def __init__(self, site: Site) -> None:
        self.control = Control()
        self._site = site
        self._connection = ExitStack()
        self._consumer: Any = None
        self._lock = threading.Lock()

    def refresh(self) -> Control:
        """Read to the topic's end. This raises a BrokerError if Kafka is away, and may then be called again."""
        with self._lock:
            try:
                with client.explained(self._site):
                    for record in self._unread():
                        self.control.take(_decode(record.value))
            except client.BrokerError:
                self.close()
                raise
        return self.control

    def _unread(self) -> Iterator[Any]:
        if self._consumer is None:
            self._consumer = self._connection.enter_context(client.reading_all(self._site, "control"))
        return client.read_to_end(self._consumer)

    def close(self) -> None:
        self._consumer = None
        self._connection.close()
