"""The records on the public topics."""

from schemas.records.outputs.alerts import Alert, AlertKind, Priority, Seen
from schemas.records.outputs.falls import Answer, Before, Check, Corrected, Fall, FallStatus, Happening, Review
from schemas.records.outputs.output import DeadLetter, Output, StaySetting, digest, stamp, to_json
from schemas.records.outputs.plans import Plan, Ticked, Written
from schemas.records.outputs.risks import (
    OPEN,
    Band,
    BoostedScore,
    CoxScore,
    Factor,
    Risk,
    SeverityScore,
    Spell,
    StayStatus,
    Unread,
)

__all__ = [
    "OPEN",
    "Alert",
    "AlertKind",
    "Answer",
    "AnyOutput",
    "Band",
    "Before",
    "BoostedScore",
    "Check",
    "Corrected",
    "CoxScore",
    "DeadLetter",
    "Factor",
    "Fall",
    "FallStatus",
    "Happening",
    "Output",
    "Plan",
    "Priority",
    "Review",
    "Risk",
    "Seen",
    "SeverityScore",
    "Spell",
    "StaySetting",
    "StayStatus",
    "Ticked",
    "Unread",
    "Written",
    "digest",
    "stamp",
    "to_json",
]


AnyOutput = Risk | Fall | Alert | DeadLetter
