"""The bytes that are stored in Kafka. The first is the format's version."""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
import zstandard

from schemas.errors import UserError
from schemas.records.events import END_OF_TIME, UNDATED
from streams.engine.erasure import Erase
from streams.engine.state import Entry, Handover, PatientState, Position, ReportsUntil

FORMAT = 2
"""Format 1 compresses states with zlib, and lacks some fields and kinds of entry. `_migrate` mends the rest."""
NEVER = (datetime(2200, 1, 1, tzinfo=UTC) - UNDATED) // timedelta(microseconds=1)
"""What a header holds for a patient who rests for ever."""
RECORD_BYTES = 2**19
STATE_HEADER = struct.Struct(">BqIq")  # format, offset, index, and rests_until in microseconds after UNDATED, or -1
MICROSECOND = timedelta(microseconds=1)

Logged = Entry | ReportsUntil | Erase

_encode = msgspec.msgpack.Encoder().encode
_decode_entries = msgspec.msgpack.Decoder(list[Logged]).decode
_decode_state = msgspec.msgpack.Decoder(PatientState).decode


def pack_entries(entries: Sequence[Logged]) -> Iterator[bytes]:
    """Yield as few records as keep each under RECORD_BYTES, unless a single entry is larger."""
    packed = _encode(entries)
    if len(packed) <= RECORD_BYTES or len(entries) == 1:
        yield bytes([FORMAT]) + packed
        return
    size = max(1, len(entries) * RECORD_BYTES // len(packed) * 3 // 4)
    for start in range(0, len(entries), size):
        yield from pack_entries(entries[start : start + size])


def unpack_entries(packed: bytes) -> list[Logged]:
    _check_format(packed)
    entries = _decode_entries(memoryview(packed)[1:])
    for entry in entries if packed[0] == 1 else ():
        if isinstance(entry, Handover):
            _migrate(entry.state)
    return entries


def pack_state(state: PatientState) -> bytes:
    until = state.rests_until
    rests = -1 if until is None else NEVER if until == END_OF_TIME else (until - UNDATED) // MICROSECOND
    return STATE_HEADER.pack(FORMAT, *state.position, rests) + zstandard.compress(_encode(state), 1)


def unpack_state(packed: bytes) -> PatientState:
    _check_format(packed)
    state = _decode_state(_content(packed))
    return _migrate(state) if packed[0] == 1 else state


def _content(packed: bytes) -> bytes:
    compressed = memoryview(packed)[STATE_HEADER.size :]
    return zlib.decompress(compressed) if packed[0] == 1 else zstandard.decompress(compressed)


def _migrate(state: PatientState) -> PatientState:
    """Format 1 marked what was to be retired with a NUL after its name."""
    published = state.published
    for name in [name for name in published.stays if name.endswith("\0")]:
        published.retired_stays.append((published.stays.pop(name)[0], name.rstrip("\0")))
    for name in [name for name in published.alerts if name.endswith("\0")]:
        published.retired_alerts.append(published.alerts.pop(name).raised)
    return state


def peek_state(packed: bytes) -> tuple[Position, datetime | None]:
    """A state's position and its `rests_until`, without unpacking it."""
    _check_format(packed)
    _, offset, index, rests = STATE_HEADER.unpack_from(packed)
    return (offset, index), None if rests < 0 else END_OF_TIME if rests == NEVER else UNDATED + rests * MICROSECOND


class _Heard(msgspec.Struct):
    heard_at: datetime = UNDATED


def peek_heard_at(packed: bytes) -> datetime:
    """A state's `heard_at`, without building its chart."""
    return msgspec.msgpack.decode(_content(packed), type=_Heard).heard_at


def mentions(packed: bytes, names: list[str]) -> bool:
    """Whether any of the names is in a state, which is quicker to tell than to unpack it."""
    content = _content(packed)
    return any(name.encode() in content for name in names)


def keep_furthest(states: dict[str, bytes], changelog: Iterable[Any]) -> None:
    """The state that is furthest on wins, so that a frozen worker's late write cannot undo its successor's."""
    for record in changelog:
        key = record.key.decode()
        if record.value is None:
            states.pop(key, None)
        elif key not in states or peek_state(record.value)[0] >= peek_state(states[key])[0]:
            states[key] = record.value


def _check_format(packed: bytes) -> None:
    if not 1 <= packed[0] <= FORMAT:
        raise UserError(
            f"An internal topic holds format {packed[0]}, and this release reads up to format {FORMAT}: "
            "run the release of Fallwatch that wrote it, or a later one."
        )
