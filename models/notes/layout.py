"""Finds the form that a passage is part of, in a note that may have much else."""

import re

from models.notes.sentences import Span

_BREAK = re.compile(
    r"\n[ \t\r]*\n\s*(?![^\n:?|.]{0,50}[:?|] *\S(?![^\n]*\. [^\n]*\. )|\s|(?:location|place|where)\b)"
    r"|\n(?=\W{0,4}(?:discharge|dispo|social|living|follow[ -]?up)[\w ]{0,20}:?[ \r]*\n)",
    re.IGNORECASE,
)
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
