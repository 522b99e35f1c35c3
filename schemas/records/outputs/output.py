"""What every output record has, and how it gets its id."""

from hashlib import blake2b
from typing import Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

to_json = msgspec.json.Encoder().encode

StaySetting = Literal["inpatient", "emergency", "boarder"]
"""A boarder has been admitted, and is still in the emergency department."""


class Output(Struct, kw_only=True, tag_field="type", gc=False):
    schema: int = 1
    id: str = ""


class PatientOutput(Output, kw_only=True):
    sequence: int | UnsetType = UNSET

    @property
    def order(self) -> int:
        """A later record has a greater one. Records from a file, or from the first release, have no `sequence`."""
        return 0 if self.sequence is UNSET else self.sequence


class DeadLetter(Output, kw_only=True, tag="dead_letter"):
    """`original` is base64 in JSON. Of a message past the size limit it holds only the start."""

    code: str
    reason: str
    source: str
    original: bytes
    truncated: bool = False
    patient: str | UnsetType = UNSET


def digest(content: object) -> str:
    return blake2b(to_json(content), digest_size=10).hexdigest()


def stamp(record: Output) -> None:
    """Give a finished record the id that its content implies, so that a repeat can be recognised."""
    is_numbered = isinstance(record, PatientOutput) and record.sequence is not UNSET
    record.id = digest(replace(record, sequence=UNSET) if is_numbered else record)
