"""What the ward board is told of who a patient is."""

from schemas.records.keys import PROVISIONAL
from schemas.records.outputs.names import Names
from streams.engine.state import PatientState


def names_of(state: PatientState) -> Names:
    """A key with no authority is the address of a FHIR resource, which no one looks a patient up by."""
    record = state.record
    others = {key.removeprefix(PROVISIONAL) for key in (state.key, *state.absorbed) if "|" in key} - {record.patient}
    return Names(record.patient, record.person.name, record.person.birth_date, tuple(sorted(others)))
