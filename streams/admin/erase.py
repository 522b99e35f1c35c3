"""Erases one person from a running system. It is safe to run again if it is interrupted."""

import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

import msgspec
from kafka.admin import ConfigResource, OffsetSpec
from msgspec.structs import replace

from schemas.errors import UserError
from schemas.records.keys import SHARED, is_patient
from schemas.records.outputs import Fall, to_json
from schemas.records.outputs.anonymous import anonymous
from schemas.settings.site import Site
from streams.admin.repairs.stored import Writer, stored_states
from streams.engine.erasure import Erase, Erasures, is_own_document, key_digest, keys_of
from streams.engine.merging import holds
from streams.kafka import client, groups
from streams.kafka.control import Erasure, announce, read_control
from streams.kafka.layout import check_layout
from streams.kafka.topics import DAY_MS, TOPICS, topic

WAIT_SECONDS = 120
WITHOUT_PATIENTS = ("layout", "control", "health")

_decode_fall = msgspec.json.Decoder(Fall).decode


def erase(site: Site, patient: str) -> list[str]:
    """Return the identifiers that were erased.

    1. The control topic lists their digests, so that from then on nothing older about them is taken in.
    2. The score workers drop their states, and replace their last records.
    3. Whatever else a compacted topic would keep of them, such as a fall that state has lost, is replaced from here.
    """
    client.ensure_topics(site)
    check_layout(site)
    with client.admin(site) as admin:
        if not groups.workers(admin, site)["score"]:
            raise UserError("The score workers do the erasing, and none is running. Start one, and try again.")
        keys, now = _keys(site, patient), datetime.now(UTC)
        if keys:
            announce(site, Erasure(now, [key_digest(key) for key in keys]))
            Writer(site).erase(Erase(keys, now))
            _await_scoring(admin, site)
    erasures = read_control(site).erasures
    if not erasures.time_of(patient):
        raise UserError("Nothing is stored under that identifier. Give it in full, such as 'ELM|700101'.")
    _replace_leftovers(site, erasures)
    return [key for key in keys if not key.startswith(SHARED)]


def _keys(site: Site, patient: str) -> list[str]:
    """List every key of the person's chart, and of the documents that only that chart refers to."""
    keys, documents = set[str](), []
    for state in stored_states(site):
        if is_patient(state.key) and holds(state, patient):
            keys.update(keys_of(state), filter(None, [state.home]))
        elif not is_patient(state.key) and state.record.chart.notes:
            documents.append(state)
    return sorted([*keys, *(state.key for state in documents if is_own_document(state, keys))])


def _await_scoring(admin: Any, site: Site) -> None:
    partitions = groups.partitions_of(site, "events", client.ensure_topics(site, ["events"])["events"])
    ends = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        committed = groups.committed(admin, site, "score", partitions)
        if all(committed.get(partition, 0) >= end.offset for partition, end in ends.items()):
            return
        if time.monotonic() > deadline:
            raise UserError("The score workers are behind. Run this again when `fallwatch status` is healthy.")
        time.sleep(0.2)


def _replace_leftovers(site: Site, erasures: Erasures) -> None:
    def is_erased(patient: str, record: Any) -> bool:
        at = erasures.time_of(patient)
        return at is not None and record.timestamp / 1000 <= at.timestamp()

    with client.explained(site), closing(client.new_producer(site)) as producer:
        for name in ("risk", "names", "deliveries", "falls"):
            for record in _last_records(site, name):
                key, value = record.key.decode(), None
                if name == "falls":
                    fall = _decode_fall(record.value)
                    key, value = fall.patient, to_json(anonymous(replace(fall, sequence=fall.order + 1)))
                if is_erased(key.partition("/")[2] if name == "deliveries" else key, record):
                    producer.send(record.topic, value, key=record.key, partition=record.partition).get()


def _last_records(site: Site, name: str) -> list[Any]:
    """List each key's last record, unless that is a tombstone."""
    last = {(one.partition, one.key): one for one in client.read_topic(site, name, from_start=True, to_end=True)}
    return [record for record in last.values() if record.key and record.value]


def what_remains(site: Site) -> Iterator[tuple[str, str]]:
    """Yield each topic that holds patient data, and when its older records go, by the settings that it has now."""
    names = [name for name in TOPICS if name not in WITHOUT_PATIENTS]
    with client.admin(site) as admin:
        wanted = [ConfigResource("TOPIC", topic(site, name)) for name in names]
        found = admin.describe_configs(wanted, config_filter="all")["topic"]
    for full_name, configs in sorted(found.items()):
        yield full_name, _lifetime({key: one["value"] for key, one in configs.items()})


def _lifetime(configs: dict[str, str]) -> str:
    """Kafka removes whole segments, and a compacted topic's tombstone holds the key for a while longer."""
    is_compacted = "compact" in configs.get("cleanup.policy", "")
    limit = "max.compaction.lag.ms" if is_compacted else "retention.ms"
    if not 0 <= (ms := int(configs.get(limit) or -1)) < 2**62:
        return f"when Kafka next compacts it: set {limit} to limit that" if is_compacted else f"never: set {limit}"
    ms += int(configs.get("delete.retention.ms" if is_compacted else "segment.ms") or 0)
    return f"in about {-(-ms // DAY_MS)} days"
