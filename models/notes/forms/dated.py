"""Joins a field that names a fall to the field that gives its date, so that the date can decide whose stay it was."""

import re

from models.notes.dates import names_a_day
from models.notes.forms.cues import FALL
from models.notes.layout import form_around
from models.notes.places import THIS_STAY
from models.notes.reading import MAX_EVIDENCE_CHARS
from models.notes.sentences import Span

_CAUSE = re.compile(
    r"\W*(?:mechanism|moi|cause|(?:type|nature) of (?:event|incident)|(?:event|incident)(?: type)?)[\w ]{0,12}:"
    r"(?![^.]*\b(?:no|not|near|risk)\b)",
    re.IGNORECASE,
)
_WHEN = re.compile(
    r"^[^\w\n]*(?:(?:date|time)(?:[ /&]+(?:and )?time)? of (?:the )?(?:injury|fall|event|incident)|when|doi"
    r"|(?:injury|fall|event|incident) date(?:/time)?|(?P<bare>date(?:/time)?))[:?] *(?=\w).*",
    re.IGNORECASE | re.MULTILINE,
)
_LAST_FALL = re.compile(r"\W*(?:date of )?(?:last|latest|most recent)(?: known)? fall(?: date)?: *\w+\W\w", re.I)
_OF_AN_INJURY = re.compile(r"[^:?]*\b(?:injury|doi)\b", re.IGNORECASE)
_A_FALLS_FORM = re.compile(r"[^\n.:]{0,40}\bfall (?:details|report|event|incident)", re.IGNORECASE)


def turns_on_its_date(field: str, quote: str) -> bool:
    """Say whether a field gives the last fall or an injury's cause, and a day. `quote` is the field with its date."""
    return bool(_LAST_FALL.match(field) or (_CAUSE.match(field) and FALL.search(field) and names_a_day(quote)))


def with_its_date(text: str, span: Span) -> Span:
    """Stretch a part of a form to take in the form's date for the fall.

    A bare "Date" is mostly that of the writing, and an injury's date is that of its cause and of no other fall.
    """
    own = text[slice(*span)]
    if names_a_day(own) or THIS_STAY.search(own):
        return span
    first, last = form_around(text, *span)
    dates = [
        field
        for field in _WHEN.finditer(text, first, last)
        if names_a_day(f"fall {field[0]}")
        and (not field["bare"] or _A_FALLS_FORM.match(text, first))
        and (not _OF_AN_INJURY.match(field[0]) or _CAUSE.match(own))
    ]
    if len(dates) != 1:
        return span
    start, end = min(span[0], dates[0].start()), max(span[1], dates[0].end())
    return (start, end) if end - start <= MAX_EVIDENCE_CHARS else span
