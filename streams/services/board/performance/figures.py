"""Falls flagged, warning, patients flagged, pages and calibration, for any set of wards and months."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from statistics import median
from typing import NamedTuple

from schemas.records.outputs import Fall
from schemas.settings.site import Site
from streams.services.board.bed_days import DAY, month_of_fall
from streams.services.board.coverage import months_held, partial_months
from streams.services.board.database import NO_WARD, census_token
from streams.services.board.history import History
from streams.services.board.performance.band_days import course_of
from streams.services.board.quality import why_left_out
from streams.services.board.rights import Wards

FOLLOWED_BY_A_FALL = f"""
SELECT model, ward, month, level, count(*) FROM (
    SELECT DISTINCT nights.* FROM falls CROSS JOIN nights USING (stay)
    WHERE status IN ('reported', 'confirmed') AND nights.at >= falls.at - {DAY} AND nights.at < falls.at
) WHERE model LIKE ? GROUP BY 1, 2, 3, 4"""


@dataclass
class Sums:
    days: float = 0
    banded_days: float = 0
    high_days: float = 0
    pages: int = 0
    paged_days: float = 0
    """These leave out the months from before the board began to count pages."""
    falls: int = 0
    """This counts the falls whose band beforehand is known."""
    flagged: int = 0
    first_falls: int = 0
    first_flagged: int = 0
    """A patient who has fallen is always high, so later falls in a stay flatter the band."""
    unknown: int = 0
    too_late: int = 0
    """These falls were flagged by what had happened, but it was charted too late for the board to show it."""
    lead_hours: list[float] = field(default_factory=list)
    nights: int = 0
    expected: float = 0
    seen: int = 0

    @property
    def share_flagged(self) -> float | None:
        return self.high_days / self.banded_days if self.banded_days else None

    @property
    def median_lead_hours(self) -> float | None:
        return median(self.lead_hours) if self.lead_hours else None


class Night(NamedTuple):
    """The midnights of one model, ward, month and level of risk, and the falls in the 24 hours after them."""

    model: str
    ward: str
    month: str
    level: int
    nights: int
    expected: float
    seen: int


class Performance(NamedTuple):
    cells: dict[tuple[str, str], Sums]
    nights: list[Night]
    partial: set[str]

    @property
    def months(self) -> list[str]:
        return sorted({month for _, month in self.cells})

    @property
    def wards(self) -> list[str]:
        return sorted({ward for ward, _ in self.cells})

    def by_month(self, ward: str | None = None) -> dict[str, Sums]:
        return _grouped((month, sums) for (name, month), sums in self.cells.items() if ward in (None, name))

    def by_ward(self, month: str | None = None) -> dict[str, Sums]:
        return _grouped((ward, sums) for (ward, name), sums in self.cells.items() if month in (None, name))

    def by_level(self, ward: str | None = None) -> dict[int, Sums]:
        levels: dict[int, Sums] = defaultdict(Sums)
        for night in self.nights:
            if ward in (None, night.ward):
                _add_night(levels[night.level], night)
        return dict(sorted(levels.items()))


def total(parts: Iterable[Sums]) -> Sums:
    whole = vars(Sums())
    for part in parts:
        for name, value in vars(part).items():
            whole[name] += value
    return Sums(**whole)


def performance_of(history: History, model: str | None, wards: Wards, now: datetime, site: Site) -> Performance:
    """`model` is the kind of trained model whose risks are checked, in whichever version gave them."""
    db, cells = history.db, defaultdict[tuple[str, str], Sums](Sums)
    for ward, month, days, *_ in history.totals():
        cells[ward, month].days = days
    for ward, month, days in history.days_so_far(now, site):
        cells[ward, month].days += days
    for ward, month, days, high in db.execute("SELECT ward, month, round(days, 6), round(high, 6) FROM band_totals"):
        cells[ward, month].banded_days, cells[ward, month].high_days = days, high
    for ward, month, pages in db.execute("SELECT ward, month, pages FROM page_totals"):
        cells[ward, month].pages = pages
    fallen = set()
    for token, fall in history.register():
        if fall.status in ("reported", "confirmed") and not fall.between and not why_left_out(token, fall):
            _add_fall(cells[fall.ward or NO_WARD, month_of_fall(fall, site)], fall, token not in fallen, db)
            fallen.add(token)
    oldest, current = months_held(now.timestamp(), site)
    kept = {
        (ward, month): sums
        for (ward, month), sums in cells.items()
        if ward in wards and oldest < month <= current and (sums.days or sums.falls or sums.unknown)
    }
    for sums in kept.values():
        sums.paged_days = sums.days if sums.banded_days or sums.pages else 0
    nights = [night for night in _nights(db, model) if (night.ward, night.month) in kept] if model else []
    for night in nights:
        _add_night(kept[night.ward, night.month], night)
    partial = partial_months({month for _, month in kept}, history.presence(), now.timestamp(), site)
    return Performance(kept, nights, partial)


def traits_in(history: History, months: Iterable[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for month in months:
        counts.update(dict(history.db.execute("SELECT trait, nights FROM trait_totals WHERE month = ?", (month,))))
    return counts


def _add_fall(sums: Sums, fall: Fall, is_first: bool, db: sqlite3.Connection) -> None:
    """The engine says what was true before the fall. An older record does not, so the published band stands in."""
    course, before = course_of(db, census_token(fall.patient, fall.stay)), fall.before
    at = (before.at if before else fall.at).timestamp()
    shown = was_high = course.was_high(at)
    if before and not before.incomplete:
        answers = {band == "high" for band in (before.band, *before.bands)}
        was_high = answers.pop() if len(answers) == 1 and before.band != "none" else None
    if was_high is None:
        sums.unknown += 1
        return
    sums.falls += 1
    sums.first_falls += is_first
    if was_high:
        sums.flagged += 1
        sums.first_flagged += is_first
        sums.too_late += shown is False
        if shown is not None:
            sums.lead_hours.append(course.high_for(at) / 3600)


def _nights(db: sqlite3.Connection, model: str) -> list[Night]:
    seen = {row[:4]: row[4] for row in db.execute(FOLLOWED_BY_A_FALL, (f"{model}-%",))}
    rows = db.execute("SELECT * FROM night_totals WHERE nights AND model LIKE ?", (f"{model}-%",))
    return [Night._make((*row, seen.get(row[:4], 0))) for row in rows]


def _add_night(sums: Sums, night: Night) -> None:
    sums.nights += night.nights
    sums.expected += night.expected
    sums.seen += night.seen


def _grouped(parts: Iterable[tuple[str, Sums]]) -> dict[str, Sums]:
    groups = defaultdict(list)
    for name, sums in parts:
        groups[name].append(sums)
    return {name: total(groups[name]) for name in sorted(groups)}
