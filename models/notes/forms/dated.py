"""Joins a field that names a fall to the field that gives its date, so that the date can decide whose stay it was."""

import re
from collections.abc import Iterator

from models.notes.forms.items import lines_of
from models.notes.forms.wording import FALL
from models.notes.reading import MAX_EVIDENCE_CHARS
from models.notes.sentences import Span

_CAUSE = re.compile(
    r"\W*(?:mechanism|moi|cause|(?:type|nature) of (?:event|incident)|(?:event|incident)(?: type)?)[\w ]{0,12}:"
    r"(?![^.]*\b(?:no|not|near|risk)\b)",
    re.IGNORECASE,
)
_WHEN = re.compile(
    r"\W*(?:(?:date|time)(?:[ /&]+(?:and )?time)? of (?:the )?(?:injury|fall|event|incident)|when|doi"
    r"|(?:injury|fall|event|incident) date(?:/time)?)[:?]\s*(?=\d|[a-z]{3,9} \d)",
    re.IGNORECASE,
)
_LAST_FALL = re.compile(r"\W*(?:date of )?(?:last|latest|most recent)(?: known)? fall(?: date)?: *\w+\W\w", re.I)
_LINES_APART = 3


def dated_causes(prose: str) -> Iterator[Span]:
    lines = lines_of(prose) if "fall" in (lower := prose.lower()) or "fell" in lower else []
    for at, line in enumerate(lines):
        if _LAST_FALL.match(line.text) and len(line.text) <= MAX_EVIDENCE_CHARS:
            yield line.start, line.end
        if not (_CAUSE.match(line.text) and FALL.search(line.text)):
            continue
        for other in lines[max(at - _LINES_APART, 0) : at + _LINES_APART + 1]:
            start, end = min(line.start, other.start), max(line.end, other.end)
            if _WHEN.match(other.text) and end - start <= MAX_EVIDENCE_CHARS:
                yield start, end
                break
