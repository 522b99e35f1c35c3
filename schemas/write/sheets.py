"""Tables as CSV and xlsx, written so that a spreadsheet shows text as text."""

import csv
import io
import re
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

from schemas.errors import UserError

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
NUMBER_LIKE = re.compile(
    rf"[\d\s.,:/%-]+|[\d.]+e[+-]?\d+|\d+ ?[ap]m?|true|false|{_MONTH}[ /-]?\d+|\d+[ /-]?{_MONTH}", re.IGNORECASE
)
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
WIDEST_COLUMN = 50


class Verbatim(str):
    """Fallwatch's own text, such as the month 2026-03, which needs no guarding in a CSV file."""


Cell = str | int | float | date | None
"""None is an empty cell. A time is written as its own clock shows it."""


class Sheet(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def as_csv(sheet: Sheet) -> bytes:
    """Return the sheet with a byte order mark, which is what tells Excel that the file is in UTF-8."""
    out = io.StringIO()
    csv.writer(out).writerows([sheet.headings, *(map(_in_csv, row) for row in sheet.rows)])
    return out.getvalue().encode("utf-8-sig")


def _in_csv(cell: Cell) -> Cell:
    """A spreadsheet runs a cell that starts with = + - or @ as a formula, and reads 3E1, 007 or 1-2 as a number."""
    if isinstance(cell, datetime):
        return f"{cell:%Y-%m-%d %H:%M}"
    if not cell or not isinstance(cell, str) or isinstance(cell, Verbatim):
        return cell
    return f"'{cell}" if not cell[0].isalnum() or NUMBER_LIKE.fullmatch(cell) else cell


def as_xlsx(sheets: Sequence[Sheet]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Font

    book, out = Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, headings, rows in sheets:
        page = book.create_sheet(title)
        page.freeze_panes = "C2"
        for n, column in enumerate(zip(headings, *rows, strict=True), 1):
            for line, value in enumerate(column, 1):
                cell = page.cell(line, n, _in_xlsx(value))
                if isinstance(cell.value, str):
                    cell.data_type, cell.number_format = "s", "@"  # never a formula, even once it is edited
                elif isinstance(value, datetime):
                    cell.number_format = "yyyy-mm-dd hh:mm"
            page.cell(1, n).font = Font(bold=True)
            width = min(max(len(str(_in_csv(value) or "")) for value in column), WIDEST_COLUMN)
            page.column_dimensions[page.cell(1, n).column_letter].width = width + 2
    book.save(out)
    return out.getvalue()


def _in_xlsx(cell: Cell) -> Cell:
    if isinstance(cell, datetime):
        return cell.replace(tzinfo=None)
    return NOT_IN_XML.sub("", cell) or None if isinstance(cell, str) else cell


def check_name(file: Path, option: str) -> None:
    """Refuse a file that cannot be saved, before any long work is done for it."""
    if file.suffix.lower() not in (".csv", ".xlsx"):
        raise UserError(f"{option} must name a file that ends in .csv or .xlsx.")
    if not file.parent.is_dir():
        raise UserError(f"{file} cannot be written: its folder does not exist.")


def save(sheets: Sequence[Sheet], file: Path) -> None:
    """Write a file that only this user can read. A CSV file holds the first sheet alone."""
    content = as_xlsx(sheets) if file.suffix.lower() == ".xlsx" else as_csv(sheets[0])
    try:
        file.touch(0o600)
        file.chmod(0o600)
        file.write_bytes(content)
    except OSError as error:
        raise UserError(f"{file} cannot be written: {error.strerror}.") from None
