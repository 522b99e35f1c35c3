"""Tables as CSV and xlsx, written so that a spreadsheet shows text as text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from functools import cache
from math import isfinite
from pathlib import Path
from typing import NamedTuple

from schemas.errors import UserError

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
NUMBER_LIKE = re.compile(
    rf"[\d\s.,:/%-]+|[\d.]+e[+-]?\d+|\d+ ?[ap]m?|true|false|{_MONTH}[ /-]?\d+|\d+[ /-]?{_MONTH}", re.IGNORECASE
)
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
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
    out, guarded = io.StringIO(), cache(_guarded)
    rows = ([cell and (guarded(cell) if type(cell) is str else _plain(cell)) for cell in row] for row in sheet.rows)
    csv.writer(out).writerows([sheet.headings, *rows])
    return out.getvalue().encode("utf-8-sig")


def _guarded(text: str) -> str:
    """A spreadsheet runs a cell that starts with = + - or @ as a formula, and reads 3E1, 007 or 1-2 as a number."""
    return f"'{text}" if not text[0].isalnum() or NUMBER_LIKE.fullmatch(text) else text


def _plain(cell: Cell) -> Cell:
    return f"{cell:%Y-%m-%d %H:%M}" if isinstance(cell, datetime) else cell


def as_xlsx(sheets: Sequence[Sheet]) -> bytes:
    """Return a workbook in which text stays text, even once it is edited."""
    from xlsxwriter import Workbook

    with Workbook(out := io.BytesIO(), {"in_memory": True, "remove_timezone": True}) as book:
        text, day, time = (book.add_format({"num_format": form}) for form in ("@", "yyyy-mm-dd", "yyyy-mm-dd hh:mm"))
        heading = book.add_format({"num_format": "@", "bold": True})
        for title, headings, rows in sheets:
            sheet = book.add_worksheet(title)
            sheet.freeze_panes(1, 2 if len(headings) > 2 else 0)
            for n, column in enumerate(zip(headings, *rows, strict=True)):
                sheet.set_column(n, n, _width(column))
                for line, value in enumerate(column):
                    if isinstance(value, str):
                        if value:
                            sheet.write_string(line, n, NOT_IN_XML.sub("", value), text if line else heading)
                    elif isinstance(value, date):
                        sheet.write_datetime(line, n, value, time if isinstance(value, datetime) else day)
                    elif value is not None and isfinite(value):
                        sheet.write_number(line, n, value)
    return out.getvalue()


def _width(column: Iterable[Cell]) -> int:
    shown = (len("2026-03-02 08:00" if isinstance(one, datetime) else str(one or "")) for one in set(column))
    return min(max(shown), WIDEST_COLUMN) + 2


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
