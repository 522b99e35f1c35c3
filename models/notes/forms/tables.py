"""Reads tables whose meaning is in the top row: a column about falls or events, or columns headed Yes and No."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from models.notes.forms.boxes import BOX
from models.notes.forms.items import Item, Line, lines_of
from models.notes.forms.logs import is_an_entry
from models.notes.forms.wording import FALL, Asks, Says, asks, says
from models.notes.reading import MAX_EVIDENCE_CHARS

_WORDS = re.compile(r"\[ \]|\( \)|\S+(?: \S+)*")
_RULE = re.compile(r"[-=+|:_─━┼├┤ \t]+")
_YES_AND_NO = re.compile(r"\b(?:y(?:es)?[\s|│]+no?|no?[\s|│]+y(?:es)?)\b", re.IGNORECASE)
_EVENTS = re.compile(
    r"(?:^|[|│\t,]|  ) ?(?:\w+ ){0,2}(?:event|incident|variance|complication|position|location|type|kind|category)s?"
    r" ?(?:$|[|│\t,]|  )",
    re.IGNORECASE,
)
_TYPE = re.compile(r"(?:event |incident )?(?:type|kind|category)", re.IGNORECASE)
# A list of alerts or of care plans has a column of types too, and none of these.
_OF_AN_EVENT = re.compile(
    r"\b(?:event|incident|time|harm|injury|grade|outcome|location|place|witness\w*)\b", re.IGNORECASE
)
_CLOCK = re.compile(r"[0-2]\d:?[0-5]\d")
_FURNITURE = re.compile(r"\b(?:bed|chair|toilet)\b", re.IGNORECASE)
_FLOOR = re.compile(r"(?:\w+ )?(?:on (?:the )?)floor|floor", re.IGNORECASE)
_ONLY_ANSWERS = re.compile(r"(?:\s*\b(?:yes|no|y|n/a|n|nil)\b)+\s*", re.IGNORECASE)
_ROWS_RETRIED = 24
_LONGEST_ROW = 400
_LONGEST_HEADING = 60


class Cell(NamedTuple):
    text: str
    column: int
    end: int


def tables(text: str) -> Iterator[Item]:
    lines, after, scanned = lines_of(text), 0, 0
    for at, top in enumerate(lines):
        if at < after or len(top.text) > _LONGEST_ROW:
            continue
        if not (FALL.search(top.text) or _YES_AND_NO.search(top.text) or _EVENTS.search(top.text)):
            continue
        divider = next((mark for mark in "|│\t" if mark in top.text), "," if top.text.count(",") > 1 else "")
        headings = _cells(top, divider)
        if not divider and _ONLY_ANSWERS.fullmatch(top.text):
            headings = [Cell(word[0], *word.span()) for word in re.finditer(r"\S+", top.text)]
        words = [cell.text.lower() for cell in headings if cell.text]
        if len(words) < 2 or max(map(len, words)) > _LONGEST_HEADING:
            continue
        # Each row of a long table could be a top row too, and reading on to the end from each would take minutes.
        rows = list(islice(_rows(lines, at, divider, len(headings)), _ROWS_RETRIED if at < scanned else None))
        scanned = max(scanned, at + len(rows))
        if {"yes", "no"} <= set(words) or {"y", "n"} <= set(words):
            is_a_row = FALL.search(top.text) or any(_is_answered_twice(cells) for _, cells in rows)
            found = [] if is_a_row else list(_marked(headings, rows, divider))
        elif all(map(_CLOCK.fullmatch, words[1:])) and any(FALL.search(line.text) for line, _ in rows):
            yield Item(top.text, "", ((top.start, top.end),), (top.start, top.end))  # It only names a group of rows.
            continue
        elif any(says(word) in (Says.YES, Says.NO) or BOX.search(word) or ": " in word for word in words):
            found = []
        else:
            found = list(_columns(top, headings, rows, divider))
        if found:
            after = at + len(rows)
            yield from found


def _is_answered_twice(cells: list[Cell]) -> bool:
    """Above such a row of a flowsheet, "Asleep | Y | N" is another row, and does not head two columns."""
    return sum(bool(_ONLY_ANSWERS.fullmatch(cell.text)) for cell in cells) > 1


def _cells(line: Line, divider: str) -> list[Cell]:
    if not divider:
        return [Cell(cell[0], *cell.span()) for cell in _WORDS.finditer(line.text)]
    cells, column = [], 0
    for part in line.text.split(divider):
        cells.append(Cell(part.strip(), column, column + len(part)))
        column += len(part) + 1
    return cells


def _rows(lines: Sequence[Line], top: int, divider: str, width: int) -> Iterator[tuple[Line, list[Cell]]]:
    for at in range(top + 1, len(lines)):
        line = lines[at]
        if _RULE.fullmatch(line.text):
            continue
        cells = _cells(line, divider)
        if (
            (len(cells) < 2 and not BOX.search(line.text))
            or len(line.text) > _LONGEST_ROW
            or (divider == "," and len(cells) != width)
        ):
            return
        yield line, cells


def _under(headings: list[Cell], at: int, cells: list[Cell], divider: str) -> Cell | None:
    """Columns that are set out with spaces are matched by position, unless the row has a cell for each."""
    if divider or (len(cells) == len(headings) and says(headings[0].text) is Says.TEXT):
        return cells[at] if at < len(cells) else None
    heading = headings[at]
    return next((cell for cell in cells if cell.column <= heading.end and heading.column <= cell.end), None)


def _answer(cell: Cell | None) -> str:
    if cell and (box := BOX.fullmatch(cell.text)):
        return "yes" if box["ticked"] else ""
    return cell.text if cell else ""


def _marked(headings: list[Cell], rows: list[tuple[Line, list[Cell]]], divider: str) -> Iterator[Item]:
    """Each row is a question, answered by the column that has the mark."""
    answers = [at for at, heading in enumerate(headings) if heading.text and says(heading.text) is not Says.TEXT]
    for line, cells in rows:
        question = next((text for cell in cells if len(text := BOX.sub("", cell.text).strip()) > 3), "")
        if len(row := list(BOX.finditer(line.text))) == len(answers):
            marks = ["x" if box["ticked"] else "" for box in row]
        else:
            marks = [_answer(_under(headings, at, cells, divider)) for at in answers]
        marked = [headings[at].text for at, mark in zip(answers, marks, strict=True) if 0 < len(mark) <= 3]
        whole = line.start, line.end
        yield Item(question, marked[0] if marked else "", (whole,), whole)


def _columns(top: Line, headings: list[Cell], rows: list[tuple[Line, list[Cell]]], divider: str) -> Iterator[Item]:
    """Each row answers the question at the head of the column."""
    for at, heading in enumerate(headings):
        cells = [_under(headings, at, cells, divider) for _, cells in rows]
        if not FALL.search(heading.text):
            named = [(line, cell.text) for (line, _), cell in zip(rows, cells, strict=True) if cell]
            if _TYPE.fullmatch(heading.text):
                dated = [(line, cell) for line, cell in named if _is_dated(line, divider)]
                yield from _named_in_rows("event", dated) if _OF_AN_EVENT.search(top.text) else ()
            elif at:
                yield from _named_in_rows(heading.text, named)
            continue
        if all(says(_answer(cell)) is Says.TEXT for cell in cells):
            continue
        yield Item(heading.text, "", ((top.start, top.end),), (top.start, top.end))
        for number, ((line, _), cell) in enumerate(zip(rows, cells, strict=True)):
            if cell and cell.text:
                # The rows in between would lend a later row their times.
                start = top.start if number == 0 and line.end - top.start <= MAX_EVIDENCE_CHARS else line.start
                own = line.start + cell.column, line.start + cell.end
                yield Item(heading.text, _answer(cell), (own,), (start, line.end))


def _is_dated(row: Line, divider: str) -> bool:
    return any(is_an_entry(cell.text) for cell in _cells(row, divider))


def _named_in_rows(heading: str, cells: list[tuple[Line, str]]) -> Iterator[Item]:
    """A column of events may name a fall. In a column that has the bed or the chair, "Floor" is not the ward."""
    is_a_position = any(_FURNITURE.search(cell) for _, cell in cells)
    for line, cell in cells:
        if is_a_position and _FLOOR.fullmatch(cell):
            yield Item("on the floor", "yes", (), (line.start, line.end))
        elif asks(heading) is Asks.WHICH and FALL.search(cell):
            yield Item(heading, cell, (), (line.start, line.end))
