"""Reads back the board's export of a line for each fall, so that training can count the falls that reviewers found."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from schemas.codes.falls import HARM_LEVELS
from schemas.errors import UserError
from schemas.read.grids import TableError
from schemas.read.tables import read_table
from schemas.records.events import Harm

HEADER = b"fall,record_number,stay,"
COLUMNS = {
    name: [name]
    for name in "fall record_number stay date time time_zone time_from earliest latest counted_as harm".split()  # noqa: SIM905
}
REPORTED, FOUND = "reported", "found by Fallwatch"


class FallLine(NamedTuple):
    fall: str
    record_number: str
    stay: str
    span: tuple[datetime, datetime] | None
    """A fall that only coding tells of has none."""
    harm: Harm | None
    is_found: bool
    """A reviewer confirmed it, and it has no report."""


def is_fall_list(file: Path) -> bool:
    """Say whether a file is that export, by its headings. A spreadsheet may have saved it with other separators."""
    try:
        if file.suffix.lower() == ".xlsx":
            return bool(read_table(file, COLUMNS, COLUMNS, sheet="Falls").headings)
        if file.suffix.lower() == ".csv":
            with file.open("rb") as stream:
                return HEADER in stream.read(100).replace(b";", b",").replace(b'"', b"")
    except (OSError, TableError):
        pass
    return False


def fall_lines(file: Path) -> Iterator[FallLine]:
    """Yield the falls that count. A reported one whose time a reviewer has changed is left to its report."""
    sheet = "Falls" if file.suffix.lower() == ".xlsx" else None
    for row in read_table(file, COLUMNS, COLUMNS, sheet=sheet).rows:
        cells = {name: text.removeprefix("'") for name, text in row.cells.items()}
        is_found = cells["counted_as"] == FOUND
        if is_found or (cells["counted_as"] == REPORTED and cells["time_from"] != "reviewer"):
            try:
                span = _span(cells)
            except (ValueError, ZoneInfoNotFoundError):
                raise UserError(
                    f"{file}, row {row.number}: a date, a time or its zone is not as Fallwatch wrote it. Export the "
                    "falls again, and do not save the CSV file from a spreadsheet."
                ) from None
            harm = HARM_LEVELS.get(cells["harm"])
            yield FallLine(cells["fall"], cells["record_number"], cells["stay"], span, harm, is_found)


def _span(cells: dict[str, str]) -> tuple[datetime, datetime] | None:
    """A fall with only a date is put at the start of its day, as its report would be."""

    def moment(text: str) -> datetime:
        return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(cells["time_zone"])).astimezone(UTC)

    if cells["time_from"].startswith("unknown"):
        return None
    if cells["time"]:
        return (at := moment(f"{cells['date'][:10]} {cells['time']}")), at
    earliest = moment(cells["earliest"] or cells["latest"])
    return earliest, earliest if "only a date" in cells["time_from"] else moment(cells["latest"])
