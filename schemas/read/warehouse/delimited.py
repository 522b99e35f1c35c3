"""Works out how a CSV file was saved, so that DuckDB need guess nothing about it."""

import codecs
import csv
import gzip
import io
import re
import shutil
import zlib
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from schemas.read.grids import SEPARATORS
from schemas.read.warehouse.columns import WarehouseError

SAMPLE_BYTES = 2**18
TITLE_ROWS = 50


class Layout(NamedTuple):
    file: Path
    """This is the file itself, or a copy of it in UTF-8."""
    separator: str
    skipped: int
    """So many lines come before the header."""
    headings: list[str]


def layout_of(file: Path, names: set[str], encoding: str, copy: Path) -> Layout | None:
    """Return nothing for a file with nothing in it. `names` are the words of the site file's queries.

    The header is the first row with the most cells that the queries name, so no patient's row is ever taken for it.
    """
    try:
        with _opened(file) as stream:
            start = stream.read(SAMPLE_BYTES)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = "utf-16"
        elif start.startswith(codecs.BOM_UTF8) or codecs.lookup(encoding).name == "utf-8":
            encoding = "utf-8-sig"
        sample = start.decode(encoding, "replace")
        if not sample.strip():
            return None
        is_plain = encoding == "utf-8-sig" and len(set(re.findall(r"\r*\n|\r", sample.rstrip("\r")))) < 2
        if not is_plain:
            with io.TextIOWrapper(_opened(file), encoding, "replace") as text, copy.open("w", encoding="utf-8") as out:
                shutil.copyfileobj(text, out)
    except (OSError, EOFError, zlib.error) as error:
        raise WarehouseError(f"{file} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    lines = list(islice(io.StringIO(sample, newline=None), TITLE_ROWS))
    rows = [(n, mark, _cells(line, mark)) for n, line in enumerate(lines) for mark in SEPARATORS]
    skipped, separator, cells = max(rows, key=lambda row: len({cell.lower() for cell in row[2]} & names))
    if len({cell.lower() for cell in cells} & names) < min(len(cells), 2) or not cells:
        raise WarehouseError(
            f"{file} has no header in its first {TITLE_ROWS} lines with two columns that the queries in [tables] name: "
            "export it with its headings, or correct the queries."
        )
    return Layout(file if is_plain else copy, separator, skipped, _distinct(cells))


def _opened(file: Path) -> IO[bytes]:
    return gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb")  # type: ignore[return-value]


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [" ".join(cell.split()) for cell in next(csv.reader([line], delimiter=separator), [])]
    except csv.Error:
        return []


def _distinct(cells: list[str]) -> list[str]:
    """A column with no heading, or with one that an earlier column has, is named by its place."""
    seen = [cell.lower() for cell in cells]
    return [cell if cell and seen.index(cell.lower()) == n else f"{cell}_{n + 1}" for n, cell in enumerate(cells)]
