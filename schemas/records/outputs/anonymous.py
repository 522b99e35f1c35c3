"""What is left of a record once its patient has been erased: enough for a ward's rates, and nothing of the person."""

from datetime import datetime
from typing import TypeVar

from msgspec import Struct

from schemas.records.events import Time
from schemas.records.outputs.alerts import Alert
from schemas.records.outputs.falls import Fall
from schemas.records.outputs.output import digest, stamp
from schemas.records.outputs.risks import OPEN, Risk

ERASED = "erased"
"""This stands in for the identifier of a patient who has been erased."""
KEPT: dict[type, tuple[str, ...]] = {
    Risk: ("status", "admitted_at", "discharged_at", "setting", "spells", "partial_history", "simulated"),
    Fall: ("fall", "setting", "at", "between", "status", "harm", "harm_score", "assisted"),
    Alert: ("alert", "kind", "priority", "raised_at"),
}

Record = TypeVar("Record", bound=Risk | Fall | Alert)


class BandChange(Struct, tag="band_change", tag_field="type"):
    """The census says that a stay's band was high from this time, or was not."""

    stay: str
    at: Time
    high: bool


def nameless(patient: str, stay: str | None) -> str:
    """What an anonymous record calls a stay."""
    return digest([ERASED, patient, stay])


def anonymous(record: Record, ended_at: datetime | None = None) -> Record:
    """Only the listed fields are copied, so one that is added later is left out. An open stay ends at `ended_at`."""
    if record.patient == ERASED:
        return record
    fields = {name: getattr(record, name) for name in (*KEPT[type(record)], "ward", "facility", "as_of", "sequence")}
    fields |= {"patient": ERASED, "stay": record.stay and nameless(record.patient, record.stay)}
    if isinstance(record, Alert):
        fields |= {"state": "cleared", "reason": "The patient was erased"}
    elif isinstance(record, Risk) and record.status in OPEN:
        fields |= {"status": "discharged", "discharged_at": ended_at or record.as_of}
    elif isinstance(record, Risk) and record.merged_into:
        fields |= {
            "merged_into": ERASED,
            "merged_stay": nameless(record.merged_into, record.merged_stay or record.stay),
        }
    left = type(record)(**fields)
    stamp(left)
    return left
