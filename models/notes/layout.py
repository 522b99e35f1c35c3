"""Finds the line and the form that a passage is part of, in a note that may have much else."""

import re

from models.notes.sentences import Span

_BREAK = re.compile(
    r"\n[ \t\r]*\n\s*(?![^\n:?|.]{0,50}[:?|] *\S(?![^\n]*\. [^\n]*\. )|\s|(?:location|place|where)\b)"
    r"|\n(?=\W{0,4}(?:discharge|dispo|social|living|follow[ -]?up)[\w ]{0,20}:?[ \r]*\n)",
    re.IGNORECASE,
)
_FIELD = re.compile(r"[^\w\n]{0,6}\w[^\n:?|=\t.]{0,50}(?:[?|=\t]|:(?!\d\d))|\W{0,4}(?:[\[(][xX✓]|[☑☒])")
_TITLE_ENDS = re.compile(r"[^.\n] *\r?\n")
_FORM_CHARS = 700


def form_around(text: str, start: int, end: int) -> Span:
    """A form runs on over a blank line to its next field, and ends where a heading or a paragraph starts."""
    first, last = max(start - _FORM_CHARS, 0), min(end + _FORM_CHARS, len(text))
    for gap in _BREAK.finditer(text, first, last):
        if gap.end() <= start:
            first = gap.end()
        elif gap.start() >= end:
            return first, gap.start()
    return first, last


def line_around(text: str, start: int, end: int) -> str:
    first = max(start - _FORM_CHARS, 0)
    return text[first:start].rpartition("\n")[2] + text[start:end] + text[end : end + _FORM_CHARS].partition("\n")[0]


def is_a_field(line: str) -> bool:
    return _FIELD.match(line) is not None


def is_part_of_a_form(text: str, start: int, end: int) -> bool:
    """Say whether a passage is in a field, or is the title above one."""
    below = _TITLE_ENDS.match(text, end - 1)
    return is_a_field(line_around(text, start, end)) or bool(below and _FIELD.match(text, below.end()))
