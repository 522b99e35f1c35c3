"""Writes tables as an xlsx workbook in which text stays text, even once it is edited."""

import io
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from math import isfinite

Value = str | int | float | date | None
Table = tuple[str, Sequence[str], Sequence[Sequence[Value]]]
"""A table has a title, its headings and its rows."""

NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
WIDEST_COLUMN = 50


def as_xlsx(tables: Sequence[Table]) -> bytes:
    """Return a workbook with a sheet for each table."""
    from xlsxwriter import Workbook

    with Workbook(out := io.BytesIO(), {"in_memory": True, "remove_timezone": True}) as book:
        text, day, time = (book.add_format({"num_format": form}) for form in ("@", "yyyy-mm-dd", "yyyy-mm-dd hh:mm"))
        heading = book.add_format({"num_format": "@", "bold": True})
        for title, headings, rows in tables:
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


def _width(column: Iterable[Value]) -> int:
    shown = (len("2026-03-02 08:00" if isinstance(one, datetime) else str(one or "")) for one in set(column))
    return min(max(shown), WIDEST_COLUMN) + 2
