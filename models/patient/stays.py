"""A chart's inpatient stays, from its movements in the order that they happened, whatever order they came in."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec import Struct

from models.patient.chart import Chart, sequence
from schemas.events import (
    Admission,
    Cancellation,
    Discharge,
    Fact,
    Leave,
    Movement,
    Place,
    Renumbering,
    Return,
    Transfer,
)
from schemas.outputs import OPEN, StayStatus

DETAILS = ("facility", "service", "source")
LEAD_IN = timedelta(hours=24)
"""What is charted this long before an admission, as in the emergency department, is part of the stay."""
KINDS: dict[str, type[Movement]] = {"transfer": Transfer, "discharge": Discharge, "leave": Leave, "return": Return}
SAME_TIME_ORDER = {Admission: 0, Discharge: 2}


class Stay(Struct, omit_defaults=True):
    id: str
    admitted_at: datetime
    status: StayStatus = "admitted"
    discharged_at: datetime | None = None
    aliases: list[str] = []
    places: list[Place] = []
    facility: str = ""
    service: str = ""
    source: str = ""
    partial_history: bool = True
    """No admission was seen, as for a patient who was already in a bed when the feed began."""

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    def is_named(self, name: str) -> bool:
        return name == self.id or name in self.aliases

    def ward_at(self, at: datetime) -> str:
        return next(
            (place.ward for place in self.places[:0:-1] if place.at <= at), self.places[0].ward if self.places else ""
        )


def stays_of(chart: Chart, died_at: datetime | None = None) -> list[Stay]:
    """Oldest first."""
    stays = [stay for name, group in group_movements(chart).items() if (stay := _fold(name, group))]
    for stay in stays:
        if died_at and stay.is_open and died_at >= stay.admitted_at - LEAD_IN:
            stay.status, stay.discharged_at = "discharged", max(died_at, stay.admitted_at)
    return sorted(stays, key=lambda stay: (stay.admitted_at, stay.id))


def current_stay(stays: list[Stay]) -> Stay | None:
    """The latest open stay, or failing that the latest that was not cancelled."""
    if len(stays) == 1:
        return stays[0]
    return max(reversed(stays), key=lambda stay: (stay.is_open, stay.status != "cancelled"), default=None)


def stay_of(stays: list[Stay], fact: Fact) -> Stay | None:
    """The stay that the fact names, or else the latest one that its time falls in."""
    real = [stay for stay in reversed(stays) if stay.status != "cancelled"]
    named = next((stay for stay in real if stay.is_named(fact.stay)), None) if fact.stay else None
    return named or next(
        (stay for stay in real if stay.admitted_at - LEAD_IN <= fact.at <= (stay.discharged_at or fact.at)), None
    )


def _order(movement: Movement) -> tuple[object, ...]:
    rank = SAME_TIME_ORDER.get(type(movement), 1)
    return movement.at, _recorded(movement), rank if not movement.message else 1, *sequence(movement), movement.id


def _recorded(movement: Movement) -> datetime:
    return movement.recorded_at or movement.known_at


def group_movements(chart: Chart) -> dict[str, list[Movement]]:
    """Each encounter's movements in order. One with no visit number joins the inpatient stay that began last."""
    movements = sorted(chart.movements.values(), key=_order)
    renamed = _renumberings(movements)
    groups: dict[str, list[Movement]] = {}
    latest = ""
    for movement in movements:
        name = renamed.get(movement.stay, movement.stay)
        if not name:
            if movement.setting == "outpatient" and not movement.amended:  # a clinic's, unless the class has changed
                continue
            begins = isinstance(movement, Admission) or not latest
            name = f"{movement.admitted_at or movement.at:%Y%m%d%H%M}" if begins else latest
        if name not in groups and (movement.setting != "outpatient"):
            latest = name
        groups.setdefault(name, []).append(movement)
    return groups


def _renumberings(movements: Iterable[Movement]) -> dict[str, str]:
    renamed: dict[str, str] = {}
    for movement in movements:
        if isinstance(movement, Renumbering) and not movement.withdrawn:
            old = renamed.get(movement.replaces, movement.replaces)
            new = movement.stay if old == movement.replaces else renamed.get(movement.stay, movement.stay)
            renamed = {name: new if now == old else now for name, now in (renamed | {old: old}).items()}
    return renamed


def _undo(movements: list[Movement]) -> tuple[list[Movement], bool]:
    """What is left after cancellations, which act on what was recorded before them, and whether the stay is off."""
    left = [movement for movement in movements if not movement.withdrawn or isinstance(movement, Admission)]

    def entered(movement: Movement) -> tuple[object, ...]:
        return _recorded(movement), *sequence(movement), isinstance(movement, Cancellation)

    cancelled = False
    for cancellation in sorted((m for m in left if isinstance(m, Cancellation)), key=entered):
        before = [movement for movement in left if entered(movement) < entered(cancellation)]
        if cancellation.cancels == "admission":
            cancelled = not any(isinstance(m, Admission) and m not in before for m in left)
            undone = [] if cancelled else [*before, cancellation]
        elif cancellation.cancels == "discharge":
            undone = [m for m in before if isinstance(m, Discharge)]
            ends = {m.at for m in undone} | {m.discharged_at for m in before if m.discharged_at}
            undone += [m for m in left if m.discharged_at in ends]
        else:
            undone = sorted((m for m in before if isinstance(m, KINDS[cancellation.cancels])), key=entered)[-1:]
        left = [movement for movement in left if movement not in undone]
    admissions = [movement.withdrawn for movement in left if isinstance(movement, Admission)]
    return left, cancelled or (bool(admissions) and all(admissions))


def _fold(name: str, movements: list[Movement]) -> Stay | None:
    """None for an encounter that was never an inpatient's."""
    aliases = sorted({alias for m in movements for alias in (m.stay, m.alias)} - {"", name})
    movements, cancelled = _undo(movements)
    stay = Stay(name, admitted_at=movements[0].at, aliases=aliases) if movements else None
    if stay is None:
        return None
    begun = was_outpatient = left_as_outpatient = False
    earliest: datetime | None = None
    for movement in movements:
        if movement.setting == "outpatient" and not isinstance(movement, Discharge):
            was_outpatient = True
            if begun and stay.is_open:
                stay.status, stay.discharged_at, left_as_outpatient = "discharged", movement.at, True
            if begun:
                continue
        elif _admits(movement) and not begun:
            begun, stay.admitted_at = True, movement.at
            if was_outpatient or (isinstance(movement, Admission) and not movement.admitted_at):
                earliest, stay.places = movement.at, []
        elif _admits(movement) and stay.discharged_at:
            readmitted = isinstance(movement, Admission) and (movement.admitted_at or movement.at) > stay.discharged_at
            if readmitted or (left_as_outpatient and not isinstance(movement, Discharge)):
                stay.status, stay.discharged_at, left_as_outpatient = "admitted", None, False
        _update(stay, movement)
        if begun:
            _change_status(stay, movement)
    if not begun:
        return None
    stay.admitted_at = max(stay.admitted_at, earliest or stay.admitted_at)
    stay.discharged_at = stay.discharged_at and max(stay.discharged_at, stay.admitted_at)
    if cancelled:
        stay.status, stay.discharged_at = "cancelled", None
    return stay


def _admits(movement: Movement) -> bool:
    """An update makes up for a missed admission only if it shows that the patient has come in."""
    if isinstance(movement, Admission | Transfer):
        return movement.setting != "outpatient" and (movement.setting is not None or isinstance(movement, Admission))
    if movement.setting != "inpatient" or (isinstance(movement, Cancellation) and movement.cancels == "admission"):
        return False
    return movement.admitted_at <= _recorded(movement) if movement.admitted_at else bool(movement.ward)


def _update(stay: Stay, movement: Movement) -> None:
    for field in DETAILS:
        if (value := getattr(movement, field)) is not None:
            setattr(stay, field, value)
    if (admitted_at := movement.admitted_at) and not (
        "admitted_at" in movement.dates_only and _within_a_day(admitted_at, stay.admitted_at)
    ):
        stay.admitted_at = admitted_at
    places = [Place(movement.at, movement.ward, movement.bed or "")] if movement.ward is not None else []
    if isinstance(movement, Admission):
        stay.partial_history = False
        places += movement.places
    for place in places:
        if not stay.places or (place.ward, place.bed) != (stay.places[-1].ward, stay.places[-1].bed):
            stay.places = sorted([*stay.places, place], key=lambda place: place.at)


def _change_status(stay: Stay, movement: Movement) -> None:
    if isinstance(movement, Discharge) or movement.discharged_at:
        left_at, before = movement.discharged_at or movement.at, stay.discharged_at
        if not (before and "discharged_at" in movement.dates_only and _within_a_day(before, left_at)):
            stay.discharged_at = left_at
        stay.status = "discharged"
    elif stay.is_open and isinstance(movement, Leave | Return):
        stay.status = "on_leave" if isinstance(movement, Leave) else "admitted"


def _within_a_day(first: datetime, second: datetime) -> bool:
    return (second - first).days == 0
