"""What was sent about a patient's stay and could not be understood. Any of it may hide a risk."""

from models.patient.inputs import Inputs
from schemas.records.events import UnreadKind
from schemas.records.outputs import Unread

LISTED = 8
"""This many of each kind are listed, and the rest are counted."""


def unread_of(inputs: Inputs) -> tuple[Unread, ...]:
    stay = inputs.stay
    found: dict[UnreadKind, list[str]] = {}
    if inputs.unread_drugs:
        nameless_first = sorted(inputs.unread_drugs.items(), key=lambda pair: (pair[1] != "no_name", pair[0]))
        found["drug"] = [name if why != "no_name" else _nameless(name) for name, why in nameless_first]
    if inputs.diagnoses and (diagnoses := [f.sent.codes[0] for f in inputs.diagnoses if f.unread and f.sent]):
        found["diagnosis"] = sorted({f"{code} {label}".strip() for code, label, _ in diagnoses})
    if stay.unread_class:
        found["class"] = [stay.unread_class]
    if stay.unread_ward:
        found["ward"] = [f"{stay.unread_ward} has not arrived"]
    found |= inputs.unread_messages
    if not found:
        return ()
    return tuple([Unread(kind, detail) for kind, details in found.items() for detail in _shortened(details)])


def _nameless(code: str) -> str:
    return f"no name, only {code}" if code else "no name and no code"


def _shortened(details: list[str]) -> list[str]:
    return details if len(details) <= LISTED else [*details[:LISTED], f"and {len(details) - LISTED} more"]
