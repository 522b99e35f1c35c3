"""Falls and alerts by ward and month, against patient-days."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, get_args

from schemas.records.events import Harm
from schemas.records.outputs import Fall
from schemas.settings.site import Site
from streams.services.board.bed_days import month_of_fall
from streams.services.board.coverage import months_held, partial_months
from streams.services.board.database import NO_WARD
from streams.services.board.history import History
from streams.services.board.review import UNDECIDED
from streams.services.board.rights import Wards

HARMFUL_SCORE = 6
"""Harm begins here on the AHRQ scale, for a report that gives a score and no level."""
LEVELS = [f"injury_{level}" for level in (*get_args(Harm), "unstated")]
RATED = ("reported", "injurious", "notes_only")
COUNTS = (*RATED, "unreviewed", "assisted", "repeat", *LEVELS, "alerts", "notifying_alerts")


@dataclass
class Tally:
    days: float = 0.0
    counts: Counter[str] = field(default_factory=Counter)

    def rate(self, name: str) -> float | None:
        """Return the count for each 1,000 patient-days."""
        return 1000 * self.counts[name] / self.days if self.days else None


class Quality(NamedTuple):
    cells: dict[tuple[str, str], Tally]
    """There is one cell for each ward and month."""
    partial: set[str]
    """The board has not seen these months from start to end."""
    left_out: Counter[tuple[str, str]]
    """These count, by ward and month, the falls that are in no rate, since they were in no inpatient's stay."""

    def within(self, wards: Wards) -> "Quality":
        cells = {key: tally for key, tally in self.cells.items() if key[0] in wards}
        left_out = Counter({key: count for key, count in self.left_out.items() if key[0] in wards})
        return self._replace(cells=cells, left_out=left_out)

    def by_month(self, ward: str | None) -> dict[str, Tally]:
        months = sorted({month for _, month in self.cells})
        wards = {ward} if ward else {name for name, _ in self.cells}
        return {month: total(self.cells.get((name, month), Tally()) for name in wards) for month in months}

    def falls_left_out(self, ward: str | None, month: str | None = None) -> int:
        return sum(n for (name, when), n in self.left_out.items() if ward in (None, name) and month in (None, when))

    def by_ward(self, month: str | None = None) -> dict[str, Tally]:
        wards = defaultdict(list)
        for (ward, when), tally in self.cells.items():
            if month in (None, when):
                wards[ward].append(tally)
        return {ward: total(wards[ward]) for ward in sorted(wards)}


class ControlPoint(NamedTuple):
    month: str
    rate: float
    lower: float
    upper: float

    @property
    def is_signal(self) -> bool:
        return not self.lower <= self.rate <= self.upper


def total(tallies: Iterable[Tally]) -> Tally:
    whole = Tally()
    for tally in tallies:
        whole.days += tally.days
        whole.counts.update(tally.counts)
    return whole


def quality_of(
    history: History, now: datetime, site: Site, register: list[tuple[str | None, Fall]] | None = None
) -> Quality:
    """A caller that has already read the history's register passes it in."""
    cells: dict[tuple[str, str], Tally] = defaultdict(Tally)
    oldest, current = months_held(now.timestamp(), site)
    for ward, month, days, raised, notified in history.totals():
        cells[ward, month] = Tally(days, Counter(alerts=raised, notifying_alerts=notified))
    for ward, month, days in history.days_so_far(now, site):
        cells[ward, month].days += days
    fallen, left_out = set(), Counter[tuple[str, str]]()
    for token, fall in register or history.register():
        key = fall.ward or NO_WARD, month_of_fall(fall, site)
        if why_left_out(token, fall):
            left_out[key] += 1
            continue
        counts = cells[key].counts
        for name in _kinds(fall, is_repeat=token in fallen):
            counts[name] += 1
        if fall.status not in UNDECIDED:
            fallen.add(token)
    kept = {key: cells[key] for key in sorted(cells) if oldest < key[1] <= current and _is_a_ward(cells[key])}
    partial = partial_months({month for _, month in kept}, history.presence(), now.timestamp(), site)
    return Quality(kept, partial, left_out)


def why_left_out(token: str | None, fall: Fall) -> str:
    """Say why a fall is in no rate, or return "" if it counts."""
    return "In no stay" if token is None else "" if fall.setting == "inpatient" else "Emergency department"


def is_injurious(fall: Fall) -> bool:
    return fall.harm != "none" if fall.harm else (fall.harm_score or 0) >= HARMFUL_SCORE


def _is_a_ward(tally: Tally) -> bool:
    """The emergency department has alerts, but no inpatients' days or falls."""
    return bool(tally.days or tally.counts.keys() - {"alerts", "notifying_alerts"})


def _kinds(fall: Fall, is_repeat: bool) -> list[str]:
    if fall.status in UNDECIDED:
        return ["unreviewed"]
    if fall.status == "confirmed":
        return ["notes_only", "repeat"] if is_repeat else ["notes_only"]
    applies = {"injurious": is_injurious(fall), "assisted": fall.assisted, "repeat": is_repeat}
    return ["reported", f"injury_{fall.harm or 'unstated'}", *(name for name, holds in applies.items() if holds)]


def u_chart(months: dict[str, Tally], name: str) -> tuple[float, list[ControlPoint]]:
    """Return the pooled rate, and each month's with limits three Poisson standard errors from it."""
    centre, points = total(months.values()).rate(name) or 0.0, []
    for month, tally in months.items():
        if (rate := tally.rate(name)) is not None:
            spread = 3 * math.sqrt(centre * 1000 / tally.days)
            points.append(ControlPoint(month, rate, max(centre - spread, 0.0), centre + spread))
    return centre, points
