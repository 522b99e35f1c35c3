"""The topics, their settings, and where a key goes."""

from zlib import crc32

from schemas.limits import KAFKA_RECORD_BYTES
from schemas.settings.site import Site

DAY_MS = 24 * 3600 * 1000


def _deleted_after(days: int) -> dict[str, object]:
    return {"cleanup.policy": "delete", "retention.ms": days * DAY_MS, "segment.ms": DAY_MS}


def _compacted_after(days: int) -> dict[str, object]:
    """With no upper limit Kafka might never compact a quiet topic, and so keep an erased patient's records."""
    lags = {"min.compaction.lag.ms": days * DAY_MS, "max.compaction.lag.ms": (days + 1) * DAY_MS}
    return {"cleanup.policy": "compact", "segment.ms": DAY_MS, **lags}


TOPICS: dict[str, dict[str, object]] = {
    # The broker's clock gives the time of receipt, whatever time the sender puts on a record.
    "in": _deleted_after(30) | {"message.timestamp.type": "LogAppendTime"},
    "notes": _deleted_after(30),
    "events": _deleted_after(30),
    # Recovery reads all of this, so it is compacted soon; but not so soon that a frozen worker's write can win.
    "state": {
        "cleanup.policy": "compact",
        "segment.ms": 600_000,
        "min.compaction.lag.ms": 600_000,
        "min.cleanable.dirty.ratio": 0.2,
        "max.compaction.lag.ms": DAY_MS,
    },
    "layout": {"cleanup.policy": "compact"},
    "control": {"cleanup.policy": "compact", "segment.ms": DAY_MS},
    "health": {"cleanup.policy": "compact", "segment.ms": 600_000, "min.cleanable.dirty.ratio": 0.2},
    "risk": _compacted_after(30),
    "falls": _compacted_after(30),
    "alerts": _deleted_after(365),
    "census": {"cleanup.policy": "compact"},
    "names": _compacted_after(0),
    "fhir": _deleted_after(30),
    "deliveries": _compacted_after(0),
    "dead-letters": _deleted_after(30),
}
PARKED = "parked-state"
TEMPORARY: dict[str, dict[str, object]] = {PARKED: {"cleanup.policy": "compact"}}
EVERY_TOPIC = {"max.message.bytes": KAFKA_RECORD_BYTES}


SOURCES = {"ingest": "in", "notes": "notes", "score": "events"}
"""Each Faust worker reads one topic."""
BEHIND_SECONDS = {"ingest": 60, "score": 60, "notes": 900}
"""A worker that leaves a record waiting for longer than this is in trouble."""


def topic(site: Site, name: str) -> str:
    return f"{site.kafka.prefix}.{name}"


def group(site: Site, role: str) -> str:
    return f"{site.kafka.prefix}-{role}"


def partition_of(key: str, partitions: int) -> int:
    """This is part of the stored format: a patient's state lives on this partition."""
    return crc32(key.encode()) % partitions
