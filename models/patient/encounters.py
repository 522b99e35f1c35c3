"""A chart's movements by encounter, with the stay that each makes, so that a movement costs only its own encounter."""

from bisect import insort
from datetime import datetime

from msgspec.structs import replace

from models.patient.chart import Chart
from models.patient.emergency import Admissions
from models.patient.movements import (
    crowded_since,
    encounter_of,
    grouped,
    in_time_order,
    recorded,
    renumberings,
    wholes_of,
)
from models.patient.retention import spare_movements
from models.patient.stay_life import continued, stay_from
from models.patient.stays import AT_ONCE, CROWD, LEAD_IN, SILENT_VISIT, Stay
from schemas.records.events import END_OF_TIME, Admission, Movement, Renumbering, Return, Transfer
from schemas.records.outputs import OPEN

STAYS_KEPT = 200
CLINIC_VISITS_KEPT = 20


class Encounters:
    """It is an index over the chart, and is never stored."""

    def __init__(self, chart: Chart) -> None:
        self._chart = chart
        self._groups: dict[str, list[Movement]] = {}
        self._wholes: dict[str, str] = {}
        self._folded: dict[str, Stay] = {}
        self._ordered: list[Stay] = []
        self._clinic: set[str] = set()
        self._closed: dict[str, tuple[Stay, Stay, Stay]] = {}
        self._admissions = Admissions()
        self._regroup()

    def add(self, movement: Movement, before: Movement | None) -> None:
        """Take in a movement that has just been added to the chart, in place of the version `before`."""
        if self._may_regroup(movement) or (before and (before.stay != movement.stay or self._may_regroup(before))):
            self._regroup()
        else:
            name = self._wholes.get(encounter_of(movement), movement.stay)
            name = self._renamed.get(name, name)
            group, stay = self._groups.get(name, []), self._folded.get(name)
            others = [other for other in group if other.id != movement.id] if before else group
            after = continued(stay, group, movement) if stay and not before and not self._has_parts else None
            self._set(name, [*others, movement] if after else in_time_order([*others, movement]), after)
        while len(self._ordered) > STAYS_KEPT:
            self._drop(self._ordered[0].id)
        while len(self._clinic) > CLINIC_VISITS_KEPT:
            self._drop(min(self._clinic, key=lambda name: (self._groups[name][0].at, name)))

    def is_crowded(self, stay: Stay) -> bool:
        """Whether the stay's visit number has had too many admissions to be one person's."""
        return crowded_since(self._groups.get(stay.id, [])) is not None

    def overlap(self) -> bool:
        """Whether the last CROWD stays began close together, and had not been discharged when the last began."""
        stays = self._ordered[-CROWD:]
        last_at = stays[-1].admitted_at
        return last_at - stays[0].admitted_at < AT_ONCE and all(
            stay.status != "cancelled" and not stay.is_assumed and (stay.discharged_at or END_OF_TIME) > last_at
            for stay in stays
        )

    def drop_clinic_visits(self) -> None:
        for name in list(self._clinic):
            self._drop(name)

    def stays(self, died_at: datetime | None) -> list[Stay]:
        """Return the stays, oldest first, as each ends once the others and a death are taken into account."""
        stays = list(self._ordered)
        doubtful = [n for n, stay in enumerate(stays) if stay.status in OPEN or stay.is_assumed]
        for n in doubtful:
            stay = stays[n]
            if died_at and stay.is_open and died_at >= stay.admitted_at - LEAD_IN:
                stays[n] = replace(stay, status="discharged", discharged_at=max(died_at, stay.admitted_at))
            if stay.is_open and n + 1 < len(stays) and (closed := self._overtaken(n)):
                stays[n] = min(closed, stays[n], key=lambda one: one.discharged_at or END_OF_TIME)
        for n in reversed(doubtful):
            if stays[n].is_assumed and _joins_a_stay(stays[n], stays):
                del stays[n]
        self._admissions.join(stays)
        return stays

    def _may_regroup(self, movement: Movement) -> bool:
        """Whether the movement can change which encounter others belong to."""
        if isinstance(movement, Admission) and (movement.part_of or self._has_parts):
            return True
        return self._has_unnumbered or not movement.stay or isinstance(movement, Renumbering)

    def _regroup(self) -> None:
        movements, wholes = in_time_order(self._chart.movements.values()), self._wholes
        self._renamed, self._wholes = renumberings(movements), wholes_of(movements)
        self._has_unnumbered = any(not movement.stay for movement in movements)
        self._has_parts = any(isinstance(movement, Admission) and movement.part_of for movement in movements)
        self._names = {encounter_of(movement) for movement in movements} if self._has_parts else set()
        groups = grouped(movements, self._renamed, self._wholes)
        for name in self._groups.keys() - groups.keys():
            self._set(name, [])
        for name, group in groups.items():
            parts = _parts(group) if self._has_parts else []
            if group != self._groups.get(name) or not all(part in wholes and part in self._wholes for part in parts):
                self._set(name, group)

    def _set(self, name: str, group: list[Movement], stay: Stay | None = None) -> None:
        """Give `stay` if it is already known what the group makes."""
        stay = stay or stay_from(name, group, self._wholes)
        if spare := spare_movements(group, stay):
            for movement in spare:
                self._chart.remove(movement)
            group = [movement for movement in group if movement.id in self._chart.movements]
            stay = stay_from(name, group, self._wholes)
        if before := self._folded.pop(name, None):
            del self._ordered[next(n for n in range(len(self._ordered) - 1, -1, -1) if self._ordered[n] is before)]
        self._groups[name] = group
        self._closed.pop(name, None)
        self._clinic.discard(name)
        if not group:
            del self._groups[name]
        elif stay:
            if stay.awaits_whole:
                stay.awaits_whole = not any(isinstance(m, Admission) and m.part_of in self._names for m in group)
            self._folded[name] = stay
            insort(self._ordered, stay, key=lambda one: (one.admitted_at, one.id))
        else:
            self._clinic.add(name)

    def _drop(self, name: str) -> None:
        for movement in self._groups[name]:
            self._chart.remove(movement)
        self._set(name, [])

    def _overtaken(self, n: int) -> Stay | None:
        """A stay whose discharge was never sent ends when the next begins, unless it has been heard of since.

        An emergency visit ends sooner if its movements stopped days before, so it does not lead to that stay.
        """
        stay, following = self._ordered[n : n + 2]
        if (known := self._closed.get(stay.id)) and known[0] is stay and known[1] is following:
            return known[2]
        moves = [m for m in self._groups[stay.id] if isinstance(m, Admission | Transfer | Return) and not m.withdrawn]
        in_bed_at = max([stay.admitted_at, *(move.at for move in moves), *(place.at for place in stay.places[:1])])
        entered_at = max((recorded(m) for m in moves if isinstance(m, Admission) and m.message), default=in_bed_at)
        silent_at = max(m.at for m in self._groups[stay.id]) + SILENT_VISIT if stay.is_emergency else END_OF_TIME
        for later in self._ordered[n + 1 :]:
            group = self._groups[later.id]
            begins = [time for m in group for time in (m.admitted_at, type(m) is Admission and m.at) if time]
            is_real = later.status != "cancelled" and not later.is_assumed and not later.awaits_whole
            is_real &= stay.is_emergency or not later.is_emergency
            # An admission that was entered after the other stay had ended has the wrong date, and is the later one.
            is_real &= bool(begins) and min(begins) > in_bed_at and entered_at <= (later.discharged_at or entered_at)
            if is_real or (silent_at < later.admitted_at and later.status != "cancelled"):
                closed = replace(stay, status="discharged", discharged_at=min(later.admitted_at, silent_at))
                closed.is_overtaken = later.admitted_at <= silent_at
                if later is following:
                    self._closed[stay.id] = stay, following, closed
                return closed
        return None


def _parts(group: list[Movement]) -> list[str]:
    return [encounter_of(movement) for movement in group if isinstance(movement, Admission) and movement.part_of]


def _joins_a_stay(assumed: Stay, stays: list[Stay]) -> bool:
    """An Encounter of unknown class that begins during a stay is a part of it, and the stay says so."""
    for n, stay in enumerate(stays):
        is_real = not stay.is_assumed and stay.status != "cancelled"
        if is_real and stay.admitted_at <= assumed.admitted_at < (stay.discharged_at or END_OF_TIME):
            aliases = sorted({*stay.aliases, assumed.id, *assumed.aliases})
            stays[n] = replace(stay, unread_class=assumed.unread_class, aliases=aliases)
            return True
    return False
