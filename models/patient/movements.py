"""Sorts a chart's movements into encounters, and takes out those that were cancelled or cannot be right."""

from collections.abc import Iterable
from datetime import datetime
from itertools import takewhile

from msgspec.structs import replace

from models.patient.ordering import in_sent_order
from models.patient.stays import AT_ONCE, CROWD
from schemas.read.times import DAY, DRIFT
from schemas.records.events import (
    END_OF_TIME,
    Admission,
    Cancellation,
    Discharge,
    Leave,
    Movement,
    Renumbering,
    Return,
    StayUpdate,
    Transfer,
)

KINDS: dict[str, type[Movement]] = {"transfer": Transfer, "discharge": Discharge, "leave": Leave, "return": Return}
SAME_TIME_ORDER = {Admission: 0, Discharge: 2}
DEEPEST_PART = 8
NOT_ADMITTED = ("outpatient", "emergency")


def recorded(movement: Movement) -> datetime:
    return movement.recorded_at or movement.known_at


def encounter_of(movement: Movement) -> str:
    """What the other parts of a stay call the encounter that a movement is about."""
    return movement.alias or movement.stay


def in_time_order(movements: Iterable[Movement]) -> list[Movement]:
    def when(movement: Movement) -> tuple[datetime, datetime, int]:
        return movement.at, recorded(movement), 1 if movement.message else SAME_TIME_ORDER.get(type(movement), 1)

    return in_sent_order(movements, when)


def in_entered_order(movements: Iterable[Movement]) -> list[Movement]:
    return in_sent_order(movements, lambda m: (recorded(m), isinstance(m, Cancellation) and not m.message))


def grouped(movements: list[Movement], renamed: dict[str, str], wholes: dict[str, str]) -> dict[str, list[Movement]]:
    """Each encounter's movements in order. One with no visit number joins the inpatient stay that began last."""
    groups: dict[str, list[Movement]] = {}
    latest = visit = ""
    for movement in movements:
        name = wholes.get(encounter_of(movement), movement.stay) if wholes else movement.stay
        name = renamed.get(name, name)
        if not name and movement.setting == "emergency" and not movement.amended:
            name = visit or f"{movement.admitted_at or movement.at:%Y%m%d%H%M}"
            visit = "" if isinstance(movement, Discharge) else name
        elif name == visit or isinstance(movement, Admission):
            visit = ""
        if not name:
            if movement.setting == "outpatient" and not movement.amended:  # a clinic's, unless the class has changed
                continue
            begins = isinstance(movement, Admission) or not latest
            name = f"{movement.admitted_at or movement.at:%Y%m%d%H%M}" if begins else latest
        if movement.setting not in NOT_ADMITTED and (name not in groups or type(movement) is Admission):
            latest = name
        groups.setdefault(name, []).append(movement)
    return groups


def wholes_of(movements: Iterable[Movement]) -> dict[str, str]:
    """Map each encounter that is part of an inpatient's stay to the number of the outermost such stay."""
    admissions = [movement for movement in movements if isinstance(movement, Admission)]
    parts = [admission for admission in admissions if admission.part_of and admission.setting != "emergency"]
    if not parts:
        return {}
    named = {one.stay: one for one in admissions if not one.part_of} | {encounter_of(one): one for one in admissions}
    wholes = {}
    for part in parts:
        outer, passed = part, [part]
        while (found := named.get(outer.part_of)) and found not in passed and len(passed) < DEEPEST_PART:
            outer = found
            passed.append(found)
        circular = found in passed
        if not circular and (inpatient := [one for one in passed[1:] if one.setting not in NOT_ADMITTED]):
            wholes[encounter_of(part)] = inpatient[-1].stay
    return wholes


def crowded_since(movements: list[Movement]) -> datetime | None:
    """Return when an encounter's last CROWD admissions began, if they are too close together to be one person's.

    An admission that is only sent again has the same time in PV1-44, or else follows no discharge.
    """
    begun: dict[datetime, datetime] = {}
    has_left = True
    for movement in movements:
        if type(movement) is Discharge:
            has_left = not movement.withdrawn
        elif type(movement) is Admission and movement.setting != "outpatient" and not movement.part_of:
            if (movement.admitted_at or has_left) and not movement.withdrawn:
                begun.setdefault(movement.admitted_at or movement.at, movement.at)
            has_left = False
    times = list(begun.values())[-CROWD:]
    return times[0] if len(times) == CROWD and times[-1] - times[0] < AT_ONCE else None


def renumberings(movements: Iterable[Movement]) -> dict[str, str]:
    """The number that each renumbered visit has now."""
    renamed: dict[str, str] = {}
    for movement in movements:
        if isinstance(movement, Renumbering) and not movement.withdrawn:
            old = renamed.get(movement.replaces, movement.replaces)
            new = movement.stay if old == movement.replaces else renamed.get(movement.stay, movement.stay)
            renamed = {name: new if now == old else now for name, now in (renamed | {old: old}).items()}
    return renamed


def undo(movements: list[Movement]) -> tuple[list[Movement], bool]:
    """What is left after cancellations, which act on what was recorded before them, and whether the stay is off."""
    left = [movement for movement in movements if not movement.withdrawn or isinstance(movement, Admission)]
    cancelled, reopened_at, misplaced = False, None, set[str]()
    entered = in_entered_order(left) if any(isinstance(movement, Cancellation) for movement in left) else []
    for n, cancellation in enumerate(entered):
        if not isinstance(cancellation, Cancellation):
            continue
        before = [movement for movement in entered[:n] if movement in left]
        if cancellation.cancels == "admission" and {"emergency", "inpatient"} <= {m.setting for m in before}:
            undone = [*(m for m in before if m.setting == "inpatient"), cancellation]  # the visit goes on
        elif cancellation.cancels == "admission":
            cancelled = not any(isinstance(m, Admission) and m not in before for m in left)
            undone = [] if cancelled else [*before, cancellation]
        elif cancellation.cancels == "discharge":
            undone = [m for m in before if isinstance(m, Discharge)]
            reopened_at = recorded(cancellation)
        else:
            alike = [m for m in entered[:n] if isinstance(m, KINDS[cancellation.cancels])]
            named = [m for m in alike if m.at == cancellation.cancels_at]
            undone = [m for m in named or alike if m in before][-1:]
            if cancellation.cancels == "transfer":
                misplaced.update(_repeating(undone[0], before) if undone else ())
                if named and any(m.at > named[0].at and m in before for m in alike):
                    misplaced.add(cancellation.id)  # its bed is the one before that transfer, and was left since
        left = [movement for movement in left if movement not in undone]
    if misplaced:
        left = [replace(m, ward=None, bed=None) if m.id in misplaced else m for m in left]
    if reopened_at:
        left = _without_old_end(left, reopened_at)
    admissions = [movement.withdrawn for movement in left if isinstance(movement, Admission)]
    return left, cancelled or (bool(admissions) and all(admissions))


def _repeating(transfer: Movement, entered: list[Movement]) -> list[str]:
    """Return the ids of the movements that only went on giving the bed that a transfer gave."""
    following = takewhile(lambda m: not isinstance(m, Admission | Transfer), entered[entered.index(transfer) + 1 :])
    return [m.id for m in following if (m.ward, m.bed) == (transfer.ward, transfer.bed)]


def _without_old_end(movements: list[Movement], reopened_at: datetime) -> list[Movement]:
    """An update may still carry the time of a discharge that was cancelled. The rest of the update counts."""
    left_again = min((recorded(m) for m in movements if isinstance(m, Discharge)), default=END_OF_TIME)

    def is_old(update: Movement) -> bool:
        latest = reopened_at + DAY if "discharged_at" in update.dates_only else reopened_at
        return bool(update.discharged_at and update.discharged_at <= latest and recorded(update) < left_again)

    return [replace(m, discharged_at=None) if is_old(m) and not isinstance(m, Discharge) else m for m in movements]


def corrected(movements: list[Movement]) -> list[Movement]:
    """What was recorded after the admission cannot have happened before it, so it is put at the time it was recorded.

    A discharge time from before the admission, or an admission time after its own message, is left out.
    """
    admission = next((m for m in movements if isinstance(m, Admission) and m.setting not in NOT_ADMITTED), None)
    if admission is None:
        return movements
    begun_at, mended, moved = min(admission.at, admission.admitted_at or admission.at), [], False
    for movement in movements:
        if recorded(movement) > recorded(admission) and not isinstance(movement, Admission):
            if movement.at < admission.at and movement.setting not in NOT_ADMITTED:
                is_early = isinstance(movement, Discharge) and movement.at >= begun_at
                movement, moved = replace(movement, at=admission.at if is_early else recorded(movement)), True
            if movement.discharged_at and movement.discharged_at < begun_at:
                movement = replace(movement, discharged_at=None)
            if movement.admitted_at and movement.admitted_at > recorded(movement) + DRIFT:
                movement = replace(movement, admitted_at=None)
        mended.append(movement)
    return in_time_order(mended) if moved else mended


def outdated_updates(movements: list[Movement]) -> set[str]:
    """The ids of routine updates that repeat a bed which a transfer, entered later, shows the patient had left."""
    transfers = [movement for movement in movements if isinstance(movement, Transfer)]
    outdated = {  # an update that is dated back still gives the bed that the patient had when it was entered
        update.id
        for update in (movements if transfers else ())
        if isinstance(update, StayUpdate)
        and update.at < recorded(update)
        and any(update.at < move.at <= recorded(move) <= recorded(update) for move in transfers)
    }
    if not any(isinstance(movement, Transfer) and movement.at < recorded(movement) for movement in movements):
        return outdated
    repeats: list[Movement] = []
    place = None
    for movement in in_entered_order(movements):
        if isinstance(movement, Transfer) and movement.at < recorded(movement):
            outdated.update(update.id for update in repeats if update.at >= movement.at)
        if movement.ward is not None:
            if (movement.ward, movement.bed) == place and not isinstance(movement, Admission | Transfer):
                repeats.append(movement)
            place = movement.ward, movement.bed
    return outdated
