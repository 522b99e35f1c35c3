"""A stay cut into its spells on each ward, from which patient-days are counted."""

from bisect import bisect_right
from datetime import datetime

from msgspec.structs import replace

from models.patient.stays import Stay, setting_on
from schemas.records.events import END_OF_TIME, UNDATED, Place
from schemas.records.outputs import Spell, digest


class LatestSpells:
    """Keeps the spells of the stay that it was last given, so that one more move costs only its own spell."""

    def __init__(self) -> None:
        self._stay = Stay("", UNDATED)
        self.spells: tuple[Spell, ...] = ()
        self.digest = ""

    def update(self, stay: Stay) -> None:
        if stay is self._stay:
            return
        last, self._stay = self._stay, stay
        if self.spells and _has_only_moved(last, stay):
            spells = _extended(self.spells, stay, stay.places[len(last.places)].at)
        else:
            spells = spells_of(stay)
        self.spells, self.digest = spells, digest(spells)


def spells_of(stay: Stay) -> tuple[Spell, ...]:
    """A stay that began before the feed counts from where the patient was first seen."""
    if stay.status == "on_leave" and not stay.leaves:  # as format 1 stored it, with no time for the leave
        return ()
    began = max(stay.places[0].at, stay.admitted_at) if stay.partial_history and stay.places else stay.admitted_at
    return _extended((), stay, began)


def _has_only_moved(last: Stay, stay: Stay) -> bool:
    known = len(last.places)
    if not 0 < known < len(stay.places) or not stay.is_open or replace(stay, places=stay.places[:known]) != last:
        return False
    return stay.places[known].at > max(last.places[-1].at, last.admitted_at, *last.leaves[-1:], _counted_from(last))


def _extended(earlier: tuple[Spell, ...], stay: Stay, since: datetime) -> tuple[Spell, ...]:
    """Add the spells from that time on."""
    places, ended = stay.places_in(since, END_OF_TIME), stay.discharged_at or END_OF_TIME
    entered = {place.at: place for place in places}
    changes = sorted([at for at in (*entered, *stay.leaves, _counted_from(stay)) if since < at < ended])
    spells, place = list(earlier), stay.place_at(since) or Place(since, "", "")
    for at in (since, *changes):
        place = entered.get(at, place)
        is_away = at < _counted_from(stay) or bisect_right(stay.leaves, at) % 2
        where = place.ward, place.facility or stay.facility, not is_away and setting_on(place.ward) == "inpatient"
        if not spells or where != (spells[-1].ward, spells[-1].facility, spells[-1].counted):
            spells.append(Spell(at, *where))
    return tuple(spells)


def _counted_from(stay: Stay) -> datetime:
    return stay.emergency_until or UNDATED
