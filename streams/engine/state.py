"""What the engine stores for a patient, and the entries of the log that it reads. Both are stored formats."""

from datetime import datetime

import msgspec
from msgspec import Struct

from models.patient.record import Record, new_record
from schemas.errors import UserError
from schemas.events import UNDATED, AnyFact
from schemas.outputs import Alert, Fall

FORMAT = 1
"""The first byte of each stored state and of each record on the events topic."""

Position = tuple[int, int]
"""An entry's place in its partition: the record's offset, and the entry's index in the record."""


class UnknownFormat(UserError):
    pass


class OpenAlert(Struct, omit_defaults=True):
    raised: Alert
    rests_on: list[str] = []
    calm_since: datetime | None = None


class Told(Struct, omit_defaults=True):
    """What has been published about a patient."""

    stays: dict[str, tuple[str, str]] = {}
    """For each stay: the identifier that its last risk record went under, and a digest of that record's inputs."""
    falls: dict[str, Fall] = {}
    alerts: dict[str, OpenAlert] = {}
    notified: dict[str, datetime] = {}
    """When someone was last interrupted about each subject."""


class PatientState(Struct, omit_defaults=True):
    key: str
    record: Record
    told: Told
    position: Position = (-1, 0)
    clock: datetime = UNDATED
    heard_at: datetime = UNDATED
    scored_at: datetime = UNDATED
    due: datetime | None = None
    in_bed: bool = False
    stale: bool = False
    awaits_reports_until: datetime | None = None
    """A fall is overdue, and will be called undocumented once the incident export is complete to this time."""
    absorbed: list[str] = []
    """The other keys whose charts are in this one."""
    home: str = ""
    """Where this key's chart went, if it was absorbed."""


def new_state(key: str) -> PatientState:
    return PatientState(key, new_record(key), Told())


class Facts(Struct, tag=0, array_like=True):
    """What one message says about one patient."""

    key: str
    received_at: datetime
    facts: list[AnyFact]


class Join(Struct, tag=1, array_like=True):
    """Asks that the chart of `key` and that of `other` become one."""

    key: str
    received_at: datetime
    other: str


class Handover(Struct, tag=2, array_like=True):
    key: str
    received_at: datetime
    state: PatientState


class Tick(Struct, tag=3, array_like=True):
    """It is now `at`, and everything received before then is in the log ahead of this."""

    at: datetime
    stale: bool = False
    reports_until: datetime | None = None


Addressed = Facts | Join | Handover
Entry = Addressed | Tick

_encode = msgspec.msgpack.Encoder().encode
_decode_entries = msgspec.msgpack.Decoder(list[Entry]).decode
_decode_state = msgspec.msgpack.Decoder(PatientState).decode
_PREFIX = bytes([FORMAT])


def pack(value: PatientState | list[Entry] | list[Addressed]) -> bytes:
    return _PREFIX + _encode(value)


def unpack_entries(packed: bytes) -> list[Entry]:
    return _decode_entries(_body(packed))


def unpack_state(packed: bytes) -> PatientState:
    return _decode_state(_body(packed))


def _body(packed: bytes) -> memoryview:
    if packed[:1] != _PREFIX:
        raise UnknownFormat(
            f"Stored data is not in format {FORMAT}: run the release of Fallwatch that wrote it, or a later one."
        )
    return memoryview(packed)[1:]
