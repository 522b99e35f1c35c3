"""Rates by unit type. They are sums of the Quality page's cells, so the two always agree."""

from collections import defaultdict
from typing import NamedTuple

from schemas.write.sheets import Cell, Sheet, Verbatim
from streams.services.board.quality import Quality, Tally, is_injurious, total
from streams.services.board.returns.lines import FOUND, Line
from streams.services.board.returns.scope import Scope, UnitTypes

ALL_UNITS, ALL_MONTHS = "all units", "all"
COUNTS = {
    "reported": "reported",
    "found_by_fallwatch": "notes_only",
    "not_yet_reviewed": "unreviewed",
    "injurious_reported": "injurious",
    "injurious_found": "injurious_found",
    "harm_unknown": "harm_unknown",
    "assisted": "assisted",
    "assisted_unknown": "assisted_unknown",
}
"""Each column is listed with its name in a tally."""
RATES = {
    "rate_reported": ("reported",),
    "rate_with_found": ("reported", "notes_only"),
    "rate_if_all_are_confirmed": ("reported", "notes_only", "unreviewed"),
    "injurious_rate_reported": ("injurious",),
    "injurious_rate_with_found": ("injurious", "injurious_found"),
}
HEADINGS = ("unit_type", "month", "whole_month", "units", "patient_days", *COUNTS, *RATES)


class Rates(NamedTuple):
    unit_type: str
    month: str
    is_whole: bool
    wards: list[str]
    tally: Tally

    def rate(self, name: str) -> float | None:
        """Return falls per 1,000 patient-days, or None where there are no days."""
        falls = sum(self.tally.counts[count] for count in RATES[name])
        return round(1000 * falls / self.tally.days, 2) if self.tally.days else None


def rates_of(quality: Quality, lines: list[Line], scope: Scope, types: UnitTypes) -> list[Rates]:
    """Return each unit type and then all of them: over all the months together, and then month by month."""
    cells = {key: total([tally]) for key, tally in quality.cells.items() if scope.has(*key)}
    for fall, _, ward, month, counted_as in lines:
        if fall.status in ("reported", "confirmed") and not counted_as.startswith("left out"):
            counts = cells[ward, month].counts
            counts["injurious_found"] += counted_as == FOUND and is_injurious(fall)
            counts["harm_unknown"] += not (fall.harm or fall.harm_score)
            counts["assisted_unknown"] += fall.assisted is None
    groups: dict[tuple[bool, str, bool, str], list[tuple[str, str]]] = defaultdict(list)
    for ward, month in cells:
        for period in ((False, ALL_MONTHS), (True, month)):
            for kind in ((False, types.of(ward)), (True, ALL_UNITS)):
                groups[*period, *kind].append((ward, month))
    return [
        Rates(
            unit_type=kind,
            month=month,
            is_whole=quality.partial.isdisjoint(month for _, month in keys),
            wards=sorted({ward for ward, _ in keys}),
            tally=total(cells[key] for key in keys),
        )
        for (_, month, _, kind), keys in sorted(groups.items())
    ]


def rates_sheet(rates: list[Rates]) -> Sheet:
    rows: list[list[Cell]] = [
        [
            *(one.unit_type, Verbatim(one.month), "yes" if one.is_whole else "no", "; ".join(one.wards)),
            round(one.tally.days, 2),
            *(one.tally.counts[name] for name in COUNTS.values()),
            *map(one.rate, RATES),
        ]
        for one in rates
    ]
    return Sheet("Rates", HEADINGS, rows)
