"""A FHIR deletion names a resource and no patient, so every partition gets it, and remembers it for a while."""

from collections.abc import Iterable

from msgspec.structs import replace

from models.patient.ordering import is_deleted
from models.patient.retention import trim
from schemas.records.events import AnyFact, Deletion, origin_of
from streams.engine.state import Addressed, Facts, Handover, PatientState, Position

LASTING = ("Encounter/", "Condition/", "AdverseEvent/", "DocumentReference/")
"""What is still in the chart of a patient who left long ago."""


def remember(everyone: PatientState, entry: Facts, position: Position) -> None:
    """Each is kept with its place in the log as its version, so that redoing earlier entries does not see it."""
    for fact in entry.facts:
        everyone.record.chart.deletions.pop(fact.id, None)
        everyone.record.chart.add(deletion := replace(fact, version=_number(position)))
        trim(everyone.record.chart, deletion)


def withdraw_deleted(everyone: PatientState, entry: Addressed, position: Position) -> None:
    """Facts that were on their way to this partition, or are sent again, are withdrawn before they are taken."""
    facts: Iterable[AnyFact] = entry.facts if isinstance(entry, Facts) else ()
    if isinstance(entry, Handover):
        facts = entry.state.record.chart.versions()
    for fact in facts:
        deletion = everyone.record.chart.deletions.get(origin_of(fact))
        if deletion and deletion.version < _number(position) and is_deleted(fact, deletion):
            fact.withdrawn = True


def concerns(state: PatientState, entry: Facts) -> bool:
    return any(
        isinstance(fact, Deletion) and (state.waiting or state.record.chart.deleted_by(fact)) for fact in entry.facts
    )


def is_lasting(entry: Facts) -> bool:
    return any(kind in fact.id for fact in entry.facts for kind in LASTING)


def _number(position: Position) -> int:
    return position[0] * 2**20 + position[1]
