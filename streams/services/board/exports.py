"""The quality figures as files for a spreadsheet."""

from schemas.write import sheets, xlsx
from schemas.write.sheets import Cell, Sheet, Verbatim
from streams.services.board.quality import COUNTS, RATED, Quality

HEADINGS = ["ward", "month", "whole_month", "patient_days", *COUNTS, *(f"{name}_per_1000_days" for name in RATED)]


def as_csv(quality: Quality, ward: str | None) -> bytes:
    return sheets.as_csv(_sheet(quality, ward))


def as_xlsx(quality: Quality, ward: str | None) -> bytes:
    return xlsx.as_xlsx([_sheet(quality, ward)])


def _sheet(quality: Quality, ward: str | None) -> Sheet:
    rows: list[list[Cell]] = []
    for (name, month), tally in quality.cells.items():
        if ward in (None, name):
            rates = [None if (rate := tally.rate(count)) is None else round(rate, 2) for count in RATED]
            whole = "no" if month in quality.partial else "yes"
            counts = [tally.counts[count] for count in COUNTS]
            rows.append([name, Verbatim(month), whole, round(tally.days, 2), *counts, *rates])
    return Sheet("Falls", HEADINGS, rows)
