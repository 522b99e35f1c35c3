"""Rewrites each row of a table so that it can be read alone, with each cell after the heading of its column."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from models.notes.forms.boxes import BOX
from models.notes.forms.lines import Line
from models.notes.forms.spelling import ANSWER, BLANK, YES_OR_NO
from models.notes.reading import MAX_EVIDENCE_CHARS

_SPACED = re.compile(r"\[ *\]|\( *\)|\S+(?: \S+)*")
_RULE = re.compile(r"[\s+|:┼├┤]*[-=─━]{3}[-=+|:─━┼├┤\s]*")
_YES_AND_NO = re.compile(rf"(?:\s*\b(?:{YES_OR_NO}|n/a)\b){{2,3}}\s*", re.IGNORECASE)
_CSV = re.compile(r"[^\"{]*?\w,[\w,]")
_NO_HEADING = re.compile(
    r"^\d|\w:(?: |$)|\w{3}\.$|\b(?:found|sitting|lying) on|^(?:on )?floor$|_{2}|\.{3}|\byes\b", re.IGNORECASE
)
_ASKS = re.compile(r"^(?:any )?falls?\b|admission|poa|acquired", re.IGNORECASE)
_NOTHING = re.compile(r"[-\u2013\u2014_./: ]*")
_LONGEST_HEADING = 40


class _Cell(NamedTuple):
    text: str
    start: int
    end: int


def rows(lines: Sequence[Line]) -> Iterator[tuple[Line, str]]:
    """Yield the lines that are part of a table, each with its words. A line of headings or of dashes has none."""
    yield from ((line, "") for line in lines if _RULE.fullmatch(line.text))
    lines = [line for line in lines if not _RULE.fullmatch(line.text)]
    above: Line | None = None
    for divider, run in groupby(lines, _divider):
        table = list(run)
        if above and _YES_AND_NO.fullmatch(above.text) and BOX.search(table[0].text):
            table, divider = [above, *table], divider or " "
        if divider and (len(table) > 1 or divider != ","):
            yield from _table(table, divider)
        above = table[-1]


def _divider(line: Line) -> str:
    if len(line.text) > MAX_EVIDENCE_CHARS:
        return ""
    if divider := next((mark for mark in "|│\t" if mark in line.text), ""):
        return divider
    if "," in line.text and _CSV.match(line.text):
        return ","
    return " " if "  " in line.text.strip() or len(BOX.findall(line.text)) > 1 else ""


def _table(lines: list[Line], divider: str) -> Iterator[tuple[Line, str]]:
    top, *body = cells = [_cells(line.text, divider) for line in lines]
    if body and _are_yes_and_no(top, body):
        yield lines[0], ""
        yield from ((line, _marked(top, line, row, divider)) for line, row in zip(lines[1:], body, strict=True))
    elif body and _are_headings(top, body):
        written = [_under_headings(top, row, divider) for row in body]
        yield lines[0], "" if any(words != BLANK for words in written) else _labelled(top)
        yield from zip(lines[1:], written, strict=True)
    else:
        for line, row in zip(lines, cells, strict=True):
            has_answers = len(row) > 2 and all(ANSWER.fullmatch(cell.text) for cell in row[1:])
            if has_answers or (divider != " " and len(BOX.findall(line.text)) <= sum(map(_is_a_box, row))):
                yield line, _labelled(row)


def _is_a_box(cell: _Cell) -> bool:
    return BOX.fullmatch(cell.text) is not None


def _cells(line: str, divider: str) -> list[_Cell]:
    if divider == " ":
        words = re.finditer(r"\S+", line) if _YES_AND_NO.fullmatch(line) else _SPACED.finditer(line)
        return [_Cell(cell[0], *cell.span()) for cell in words]
    return [_Cell(part.strip(), at, at) for at, part in enumerate(line.split(divider))]


def _are_yes_and_no(top: list[_Cell], body: list[list[_Cell]]) -> bool:
    """Above a row with two answers, "Asleep | Y | N" is another row of a flowsheet."""
    words = [cell.text.lower() for cell in top]
    has_both = any(words.count(yes) == words.count(no) == 1 for yes, no in [("yes", "no"), ("y", "n")])
    is_answered = any(sum(bool(ANSWER.fullmatch(cell.text)) for cell in row[1:]) > 1 for row in body)
    return has_both and not is_answered and not any("fall" in word or "fell" in word for word in words)


def _are_headings(top: list[_Cell], body: list[list[_Cell]]) -> bool:
    """Two columns are mostly questions and their answers, unless the first has times or dates."""
    words = [cell.text for cell in top if cell.text]
    if any(ANSWER.fullmatch(word) or BOX.search(word) or _NO_HEADING.search(word) for word in words):
        return False
    if len(words) < 2 or len(set(words)) < len(words) or max(map(len, words)) > _LONGEST_HEADING:
        return False
    firsts = (next((cell.text for cell in row if cell.text), "0") for row in body)
    is_wide = len(top) > (4 if top[0].text == top[-1].text == "" else 2)
    return is_wide or bool(_ASKS.search(words[1])) or all(first[0].isdigit() for first in firsts)


def _under(top: list[_Cell], row: list[_Cell], divider: str) -> list[str]:
    """Return the cell under each heading. With spaces, that is by position, unless the row has one for each."""
    if divider != " " or (len(row) == len(top) and not ANSWER.fullmatch(top[0].text) and top[0].start <= row[0].end):
        return [cell.text for cell in row[: len(top)]] + [""] * (len(top) - len(row))
    under = [""] * len(top)
    for cell in row:
        nearest = min(range(len(top)), key=lambda at: max(top[at].start - cell.end, cell.start - top[at].end))
        under[nearest] = f"{under[nearest]} {cell.text}".strip()
    return under


def _value(cell: str) -> str:
    if box := BOX.fullmatch(cell):
        return "Yes" if box["ticked"] else ""
    return "Yes" if cell in ("x", "X") else "" if _NOTHING.fullmatch(cell) else cell


def _under_headings(top: list[_Cell], row: list[_Cell], divider: str) -> str:
    label = [row.pop(0).text] if divider == " " and row[0].end < top[0].start else []
    values = [*map(_value, _under(top, row, divider))]
    pairs = [f"{heading.text}: {value}" for heading, value in zip(top, values, strict=True) if value]
    beyond = [cell.text for cell in row[len(top) :]] if divider != " " else []
    is_only_numbered = len(pairs) == 1 and "".join(values).rstrip(".").isdigit() and not any(values[2:])
    return BLANK if is_only_numbered or not pairs else "; ".join(label + pairs + beyond)


def _marked(top: list[_Cell], line: Line, row: list[_Cell], divider: str) -> str:
    """The row is a question, and its answer is the heading of the column that has the mark."""
    answers = [at for at, heading in enumerate(top) if ANSWER.fullmatch(heading.text)]
    boxes = list(BOX.finditer(line.text))
    texts = [text for cell in row if len(text := BOX.sub("", cell.text).strip()) > 3]
    if len(boxes) == len(answers):
        marks = [bool(box["ticked"]) for box in boxes]
    else:
        cells = _under(top, [cell for cell in row if divider != " " or len(cell.text) <= 3], divider)
        marks = [bool(_value(cells[at])) or cells[at] in ("✗", "✘") for at in answers]
    chosen = next((top[at].text for at, is_marked in zip(answers, marks, strict=True) if is_marked), BLANK)
    return "; ".join([f"{texts[0]}: {chosen}", *texts[1:]]) if texts else BLANK


def _labelled(row: list[_Cell]) -> str:
    """The row's first cell says what the others are."""
    label, *cells = [cell.text for cell in row if cell.text] or [BLANK]
    values = [value for cell in cells if (value := _value(cell))]
    if ": " in label:
        return "; ".join([label, *values])
    return (
        f"{label}: {', '.join(values) or BLANK}"
        if len(row) > 1 and (values or len(label) < _LONGEST_HEADING)
        else label
    )
