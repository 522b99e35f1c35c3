"""Reads a log of falls: a title over a table or a list. Each dated row records a fall, and the title records none."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import takewhile

from models.notes.forms.items import Item, Line, lines_of
from models.notes.forms.wording import FALL, Asks, Says, asks, says
from models.notes.places import ELSEWHERE
from models.notes.timing import names_a_clock_time

_TITLE = re.compile(r"[^.:?|\t]{0,50}\bfalls?\b[^.:?|\t]{0,60}:?\W*", re.IGNORECASE)
_A_LOG = re.compile(
    r"falls? (?:\w+ )?(?:log|diary|register|record)|(?:log|diary|register|record) of (?:\w+ )?falls", re.I
)
_TAG = re.compile(r"</?\w+>")
_DIVIDER = re.compile(r"[|│║\t,;]| {2,}| / ")
_DETAIL = re.compile(r"\b(?:ward|place|where|location|site|injur\w+|harm|outcome|witness\w*|details?|what)\b", re.I)
_COLUMN = re.compile(rf"\b(?:date|time|when|type)\b|{_DETAIL.pattern}", re.IGNORECASE)
_ROW_NUMBER = re.compile(r"^\W*\d\d?[.)]?(?=[\s|│,;]|$)(?! [A-Za-z])")
_DATED = re.compile(
    r"[\s|│*•-]*(?:#?\d[\s.|│)]+)?(?:\d{1,4}[/.-]\d\d?\b"
    r"|\d\d?(?:st|nd|rd|th)? (?![Ff]all)[A-Za-z]{3}|[A-Za-z]{3,9} \d\d?\b)"
)
_GUIDANCE = re.compile(r"\s*\((?!no\b|nil\b)[^\d()]*\)\s*", re.IGNORECASE)
_NO_ENTRIES = re.compile(r"\W*(?:no|nil) (?:entries|data|records?|rows|results)\b.*", re.IGNORECASE)
_AT_HOME_OR_NONE = re.compile(r"\bhome\b|\b(?:no|nil) falls?\b|\bnear[ -]", re.IGNORECASE)
_LINES_ABOVE_ROWS = 3
_COLUMN_WORDS = 4
_MOST_ROWS = 40


def logs(text: str) -> Iterator[Item]:
    lines = [Line(line.start, _TAG.sub(lambda tag: "|".ljust(len(tag[0])), line.text)) for line in lines_of(text)]
    lines = [line for line in lines if any(map(str.isalnum, line.text))]
    is_blank = cache(_is_blank)
    for at, title in enumerate(lines):
        name = title.text.strip("| ")
        if "fall" not in name.lower() or not _TITLE.fullmatch(name):
            continue
        if names_a_clock_time(name) or says(name.split()[-1]) is not Says.TEXT:
            continue
        below = [line for line in lines[at + 1 : at + _MOST_ROWS] if not is_blank(line.text)]
        is_a_log = bool(_A_LOG.search(name))
        near = below[: _LINES_ABOVE_ROWS if is_a_log else 1]
        first = next((number for number, line in enumerate(near, 1) if _is_a_top_row(line.text)), 0)
        top = below[first - 1] if first else None
        rows = list(takewhile(lambda line: is_an_entry(line.text), below[first:]))
        whole = title.start, title.end
        if rows and (is_a_log or (top and _lists_falls(name, top.text))):
            yield Item(name, "", (whole,), whole)
            yield from _entries(name, rows)
        elif top and not rows and not any(_is_a_row(line.text, top.text) for line in below[first : first + 1]):
            yield Item(name, "", (whole, (top.start, top.end)), whole)
        elif below and _NO_ENTRIES.match(below[0].text):
            yield Item(name, "", (whole,), whole)


def is_an_entry(line: str) -> bool:
    return bool(_DATED.match(line)) or names_a_clock_time(line.lstrip("|│ \t")[:8])


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in _DIVIDER.split(line) if cell.strip()]


def _is_a_row(line: str, top: str) -> bool:
    return any(divider[:2] in line.strip() for divider in _DIVIDER.findall(top))


def _is_blank(row: str) -> bool:
    """A row that nobody filled in may have its number, dashes or "n/a". Guidance in brackets is no row either."""
    cells = [] if _GUIDANCE.fullmatch(row) else _cells(_ROW_NUMBER.sub("", row.replace("Y / N", "")))
    return all(says(cell) is Says.NOTHING or cell.lower() in ("none", "nil") for cell in cells)


def _is_a_top_row(line: str) -> bool:
    cells = _cells(line)
    if re.search(r"\d|: | - |\. *$", line) or any(len(cell.split()) > _COLUMN_WORDS for cell in cells):
        return False
    return sum(_COLUMN.match(cell) is not None for cell in cells) > 1


def _lists_falls(title: str, top: str) -> bool:
    """Under "Falls", a table may be of risk scores or of checks, or ask about a fall in a column of its own."""
    return (
        asks(title) is Asks.WHETHER and bool(_DETAIL.search(top)) and asks(top) is Asks.OTHER and not FALL.search(top)
    )


def _entries(title: str, rows: list[Line]) -> Iterator[Item]:
    for row in rows:
        whole, (_, *cells) = (row.start, row.end), _cells(row.text)
        is_unused = cells and all(says(cell) in (Says.NO, Says.NOTHING) for cell in cells)
        if is_unused or _AT_HOME_OR_NONE.search(f"{title} {row.text}") or ELSEWHERE.search(f"{title} {row.text}"):
            yield Item("fall", "no", (whole,), whole)
        elif len(row.text.split()) > 2 and not any(asks(cell) is Asks.ASIDE for cell in [title, *cells[:2]]):
            yield Item("fall", "yes", (), whole)
