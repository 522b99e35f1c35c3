"""A patient's stays, and which of them a fact belongs to."""

from bisect import bisect_left, bisect_right
from datetime import datetime, timedelta
from functools import lru_cache
from operator import attrgetter

from msgspec import Struct

from schemas.codes.stays import EMERGENCY_WARD
from schemas.records.events import END_OF_TIME, Fact, Place
from schemas.records.outputs import OPEN, StaySetting, StayStatus

LEAD_IN = timedelta(hours=24)
"""What is charted this long before an admission, as in the emergency department, is part of the stay."""
SILENT_VISIT = timedelta(hours=72)
"""An emergency visit with nothing charted for this long is over."""
AT_ONCE = timedelta(days=7)
"""Stays that begin within this time, with no discharge between them, may be those of people who share a number."""
CROWD = 10
"""So many such stays, or so many admissions in that time under one visit number, are not one person's."""
DEATH_RECORDED_WITHIN = timedelta(hours=24)
_AT = attrgetter("at")


class Stay(Struct, omit_defaults=True):
    id: str
    admitted_at: datetime
    status: StayStatus = "admitted"
    discharged_at: datetime | None = None
    aliases: list[str] = []
    places: list[Place] = []
    leaves: list[datetime] = []
    """When the patient went on leave and came back, in turn."""
    facility: str = ""
    service: str = ""
    source: str = ""
    partial_history: bool = True
    """No admission was seen, as for a patient who was already in a bed when the feed began."""
    unread_class: str = ""
    unread_ward: str = ""
    is_assumed: bool = False
    """It is an Encounter of a class that is not known, and is watched in case the patient is in a bed."""
    awaits_whole: bool = False
    """It is part of an Encounter that has not arrived."""
    arrived_at: datetime | None = None
    """When the patient came to the emergency department, if the stay began there."""
    emergency_until: datetime | None = None
    """When they stopped being its patient, which for a visit with no admission is the end of time."""
    died: bool | None = None
    """Whether its discharge says that the patient died, if it says how the stay ended."""
    is_overtaken: bool = False
    """No discharge was sent, and it is taken to have ended because another stay began."""

    @property
    def began_at(self) -> datetime:
        return min(self.arrived_at, self.admitted_at) if self.arrived_at else self.admitted_at

    @property
    def is_emergency(self) -> bool:
        return self.emergency_until == END_OF_TIME

    @property
    def setting(self) -> StaySetting:
        return "emergency" if self.is_emergency else setting_on(self.places[-1].ward if self.places else "")

    def setting_at(self, at: datetime) -> StaySetting:
        if self.emergency_until and at < self.emergency_until:
            return "emergency"
        return setting_on(self.ward_at(at))

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    def ended_in_death(self, died_at: datetime | None) -> bool:
        """A death that is sent with no time is dated when it was recorded, which may be hours after the discharge."""
        if self.status != "discharged" or not self.discharged_at:
            return False
        delay = timedelta() if self.died is False else DEATH_RECORDED_WITHIN
        return bool(self.died or (died_at and self.admitted_at - LEAD_IN <= died_at <= self.discharged_at + delay))

    def is_named(self, name: str) -> bool:
        return name == self.id or name in self.aliases

    def place_at(self, at: datetime) -> Place | None:
        begun = bisect_right(self.places, at, key=_AT)
        return self.places[max(begun - 1, 0)] if self.places else None

    def places_in(self, since: datetime, until: datetime) -> list[Place]:
        """Return where the patient was just before the first time, and each place after it up to the second."""
        first = max(bisect_left(self.places, since, key=_AT) - 1, 0)
        return self.places[first : max(bisect_right(self.places, until, key=_AT), first + 1)]

    def ward_at(self, at: datetime) -> str:
        return place.ward if (place := self.place_at(at)) else ""

    def facility_at(self, at: datetime) -> str:
        return (place.facility if (place := self.place_at(at)) else "") or self.facility


@lru_cache(1024)
def setting_on(ward: str) -> StaySetting:
    return "boarder" if EMERGENCY_WARD.fullmatch(ward) else "inpatient"


def current_stay(stays: list[Stay]) -> Stay | None:
    """The latest open stay, or failing that the latest that was not cancelled."""
    for stay in reversed(stays):
        if stay.status in OPEN:
            return stay
    return next((stay for stay in reversed(stays) if stay.status != "cancelled"), stays[-1] if stays else None)


def stay_of(stays: list[Stay], fact: Fact) -> Stay | None:
    """The stay that the fact names, or else the latest one that its time falls in."""
    for stay in reversed(stays) if fact.stay else ():
        if stay.is_named(fact.stay) and stay.status != "cancelled":
            return stay
    for stay in reversed(stays):
        if stay.began_at - LEAD_IN <= fact.at <= (stay.discharged_at or fact.at) and stay.status != "cancelled":
            return stay
    return None
