"""One encounter's stay, from its movements in the order that they happened, whatever order they came in."""

from bisect import insort
from datetime import datetime, timedelta
from enum import Enum, auto

from msgspec.structs import replace

from models.patient.movements import NOT_ADMITTED, corrected, encounter_of, outdated_updates, recorded, undo
from models.patient.stays import LEAD_IN, SILENT_VISIT, Stay
from schemas.records.events import (
    END_OF_TIME,
    Admission,
    Cancellation,
    Discharge,
    Leave,
    Movement,
    Place,
    Return,
    StayUpdate,
    Transfer,
)

DETAILS = ("facility", "service", "source")
REGISTERED_WITHIN = timedelta(hours=2)
ROUTINE = (Transfer, StayUpdate, Leave, Return)


class Phase(Enum):
    EXPECTED = auto()
    """Nothing has yet shown that the patient has come in."""
    OUTPATIENT = auto()
    EMERGENCY = auto()
    LEFT_EMERGENCY = auto()
    """The visit is over, and an admission under the same number may still follow."""
    INPATIENT = auto()
    MADE_OUTPATIENT = auto()
    """The stay ended by a change of class, so a change back reopens it."""
    DISCHARGED = auto()


BEGUN = (Phase.INPATIENT, Phase.MADE_OUTPATIENT, Phase.DISCHARGED)
AFTER_DISCHARGE = {Phase.INPATIENT: Phase.DISCHARGED, Phase.EMERGENCY: Phase.LEFT_EMERGENCY}


def stay_from(name: str, movements: list[Movement], wholes: dict[str, str]) -> Stay | None:
    """Return the encounter's stay, or None if it was never an inpatient's or an emergency patient's."""
    parts = [movement for movement in movements if encounter_of(movement) in wholes] if wholes else []
    own = [movement for movement in movements if encounter_of(movement) not in wholes] if parts else movements
    if stay := _fold(name, own):
        stay.aliases = sorted({alias for m in movements for alias in (m.stay, m.alias)} - {"", name})
        if parts:
            _add_parts(stay, parts)
    return stay


def continued(stay: Stay, earlier: list[Movement], movement: Movement) -> Stay | None:
    """Return an inpatient's stay after a routine movement that follows all the others, which need no second look.

    Return None for any other movement, since it may change what the earlier ones mean.
    """
    is_routine = isinstance(movement, ROUTINE) and movement.setting not in NOT_ADMITTED and not movement.discharged_at
    if not is_routine or movement.withdrawn or not stay.is_open or stay.is_emergency:
        return None
    if min(movement.at, recorded(movement)) <= max(earlier[-1].at, *map(recorded, earlier)):
        return None
    aliases = sorted({*stay.aliases, movement.stay, movement.alias} - {"", stay.id})
    after = replace(stay, places=list(stay.places), aliases=aliases)
    _update(after, movement, is_outdated=False)
    _change_status(after, movement)
    return after if after.admitted_at == stay.admitted_at else None


def _add_parts(stay: Stay, parts: list[Movement]) -> None:
    """A part, such as a spell in intensive care, says where the patient was. It never begins or ends the stay."""
    ends = {encounter_of(m): m.at for m in parts if isinstance(m, Discharge) and not m.withdrawn}
    spells = [m for m in parts if isinstance(m, Admission) and not m.withdrawn and m.setting == "inpatient"]
    placed = [(spell, ends.get(encounter_of(spell), END_OF_TIME)) for spell in spells if spell.places]
    places = [*stay.places, *(place for spell, _ in placed for place in spell.places)]
    for _, end in placed:
        around = [place for spell, until in placed if spell.at <= end < until for place in spell.places]
        back = [place for place in around or stay.places if place.at <= end]
        if back and end < (stay.discharged_at or END_OF_TIME):
            places.append(Place(end, back[-1].ward, back[-1].bed))
    stay.places = []
    for place in sorted(places, key=lambda place: place.at):
        if not stay.places or (place.ward, place.bed) != (stay.places[-1].ward, stay.places[-1].bed):
            stay.places.append(place)
    stay.service = stay.service or next((spell.service for spell in reversed(spells) if spell.service), "")
    stay.unread_ward = next((spell.unread_ward for spell, end in placed if end == END_OF_TIME), stay.unread_ward)


def _fold(name: str, movements: list[Movement]) -> Stay | None:
    movements, cancelled = undo(movements)
    if not movements:
        return None
    movements = corrected(movements)
    outdated, phase = outdated_updates(movements), Phase.EXPECTED
    stay, earliest = Stay(name, admitted_at=movements[0].at), None
    for movement in movements:
        if movement.setting in NOT_ADMITTED and phase not in BEGUN:
            phase = _before_admission(stay, movement, phase)
            if phase is Phase.LEFT_EMERGENCY and movement.setting == "outpatient":
                continue
        elif movement.setting == "emergency":
            if _lags_behind(movement, stay):
                continue
        elif movement.setting == "outpatient" and not isinstance(movement, Discharge):
            if phase is Phase.INPATIENT:
                phase, stay.status, stay.discharged_at = Phase.MADE_OUTPATIENT, "discharged", movement.at
            continue
        elif phase not in BEGUN and _admits(movement):
            if stay.is_emergency:
                earliest, stay.emergency_until = movement.at, movement.at
                stay.status, stay.discharged_at, stay.places = "admitted", None, stay.places if movement.ward else []
            elif phase is Phase.OUTPATIENT or (isinstance(movement, Admission) and not movement.admitted_at):
                earliest, stay.places = movement.at, []
            phase, stay.admitted_at = Phase.INPATIENT, movement.at
        elif stay.discharged_at and _reopens(movement, phase, stay.discharged_at):
            phase, stay.status, stay.discharged_at = Phase.INPATIENT, "admitted", None
        _update(stay, movement, movement.id in outdated)
        if phase in BEGUN or stay.is_emergency:
            _change_status(stay, movement)
            if not stay.is_open:
                phase = AFTER_DISCHARGE.get(phase, phase)
        if stay.is_emergency:
            stay.arrived_at = stay.admitted_at
    if phase not in BEGUN and not stay.is_emergency:
        return None
    stay.admitted_at = max(stay.admitted_at, earliest or stay.admitted_at)
    stay.discharged_at = stay.discharged_at and max(stay.discharged_at, stay.admitted_at)
    if cancelled:
        stay.status, stay.discharged_at = "cancelled", None
    return stay


def _before_admission(stay: Stay, movement: Movement, phase: Phase) -> Phase:
    """Take in the movement of one who is not an inpatient. An update about an old visit does not begin it."""
    if movement.setting == "outpatient":
        if phase is Phase.EMERGENCY:
            stay.status, stay.discharged_at = "discharged", movement.at
        return Phase.LEFT_EMERGENCY if stay.is_emergency else Phase.OUTPATIENT
    since = recorded(movement) - (movement.admitted_at or movement.at)
    if not stay.is_emergency:
        if isinstance(movement, StayUpdate | Cancellation) and not movement.discharged_at and since > SILENT_VISIT:
            return Phase.OUTPATIENT
        stay.admitted_at, stay.emergency_until, stay.places = movement.at, END_OF_TIME, []
        stay.partial_history = since > REGISTERED_WITHIN
        return Phase.EMERGENCY
    if isinstance(movement, Admission | Transfer) and stay.discharged_at and movement.at > stay.discharged_at:
        stay.status, stay.discharged_at = "admitted", None
        return Phase.EMERGENCY
    return phase


def _lags_behind(movement: Movement, stay: Stay) -> bool:
    """The department's system goes on updating and closing its visit after the patient has gone to a ward."""
    if isinstance(movement, Discharge):
        is_elsewhere = stay.setting == "inpatient" and movement.ward != stay.ward_at(END_OF_TIME)
        return is_elsewhere and movement.at < stay.admitted_at + LEAD_IN
    return not (movement.amended or isinstance(movement, Transfer))


def _reopens(movement: Movement, phase: Phase, left_at: datetime) -> bool:
    if isinstance(movement, Admission) and (movement.admitted_at or movement.at) > left_at:
        return _admits(movement)
    return phase is Phase.MADE_OUTPATIENT and not isinstance(movement, Discharge) and _admits(movement)


def _admits(movement: Movement) -> bool:
    """An update makes up for a missed admission only if it shows that the patient has come in."""
    if isinstance(movement, Admission | Transfer):
        return movement.setting == "inpatient" or (movement.setting is None and isinstance(movement, Admission))
    if movement.setting != "inpatient" or (isinstance(movement, Cancellation) and movement.cancels == "admission"):
        return False
    return movement.admitted_at <= recorded(movement) if movement.admitted_at else bool(movement.ward)


def _update(stay: Stay, movement: Movement, is_outdated: bool) -> None:
    if movement.setting or movement.unread_class:
        stay.unread_class = movement.unread_class
    for field in () if is_outdated else DETAILS:
        if (value := getattr(movement, field)) is not None:
            setattr(stay, field, value)
    if (admitted_at := movement.admitted_at) and not (
        "admitted_at" in movement.dates_only and _within_a_day(admitted_at, stay.admitted_at)
    ):
        stay.admitted_at = admitted_at
    places = [Place(movement.at, movement.ward, movement.bed or "", stay.facility)] if movement.ward is not None else []
    if is_outdated:
        return
    if isinstance(movement, Admission):
        stay.partial_history, stay.unread_ward = False, movement.unread_ward
        stay.is_assumed = bool(movement.unread_class) and not movement.message
        stay.awaits_whole = bool(movement.part_of) and not stay.is_emergency
        if movement.emergency_until and not stay.is_emergency:
            stay.arrived_at, stay.emergency_until = stay.admitted_at, movement.emergency_until
        places += movement.places
    for place in places:
        if not stay.places or replace(place, at=stay.places[-1].at) != stay.places[-1]:
            insort(stay.places, place, key=lambda place: place.at)


def _change_status(stay: Stay, movement: Movement) -> None:
    if isinstance(movement, Discharge) or movement.discharged_at:
        left_at, before = movement.discharged_at or movement.at, stay.discharged_at
        if not (before and "discharged_at" in movement.dates_only and _within_a_day(before, left_at)):
            stay.discharged_at = left_at
        stay.status = "discharged"
        stay.died = stay.died if movement.died is None else movement.died
    elif stay.is_open and isinstance(movement, Leave | Return):
        before_status, stay.status = stay.status, "on_leave" if isinstance(movement, Leave) else "admitted"
        if stay.status != before_status:
            stay.leaves = [*stay.leaves, movement.at]


def _within_a_day(first: datetime, second: datetime) -> bool:
    return (second - first).days == 0
