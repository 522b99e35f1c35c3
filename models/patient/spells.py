"""A stay cut into its spells on each ward, from which patient-days are counted."""

from datetime import datetime

from models.patient.stays import Stay
from schemas.records.events import END_OF_TIME
from schemas.records.outputs import Spell


def spells_of(stay: Stay) -> tuple[Spell, ...]:
    """A stay that began before the feed counts from where the patient was first seen."""
    if stay.status == "on_leave" and not stay.leaves:  # as format 1 stored it, with no time for the leave
        return ()
    began = max(stay.places[0].at, stay.admitted_at) if stay.partial_history and stay.places else stay.admitted_at
    ended = stay.discharged_at or END_OF_TIME
    changes = {*(place.at for place in stay.places), *stay.leaves, stay.emergency_until or began}
    spells: list[Spell] = []
    for at in (began, *sorted(at for at in changes if began < at < ended)):
        ward, facility = stay.ward_at(at), stay.facility_at(at)
        spell = Spell(at, ward, facility, stay.setting_at(at) == "inpatient" and not _is_on_leave(stay, at))
        if not spells or (spells[-1].ward, spells[-1].facility, spells[-1].counted) != (ward, facility, spell.counted):
            spells.append(spell)
    return tuple(spells)


def _is_on_leave(stay: Stay, at: datetime) -> bool:
    return bool(stay.leaves) and sum(edge <= at for edge in stay.leaves) % 2 == 1
