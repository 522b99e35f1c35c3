"""Weighs a passage against what its note denies. An account of a fall stands, and a weaker line waits for review."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from models.notes.aftermath import has_someone_going_down
from models.notes.layout import form_around, is_a_field, line_around
from models.notes.places import IN_HOSPITAL, THIS_STAY
from models.notes.sentences import Span
from models.notes.timing import names_a_clock_time

_SINCE_ARRIVAL = r"since (?:the )?(?:admi|arriv|entry)"
_WHOLE_STAY = re.compile(
    r"^(?![^:?]*\b(?:previous|prior|other|earlier|further|before|last)\b)[^:?]*\bfalls?\b"
    r".*\b(?:(?:this|current) (?:admission|stay)|in hospital|on (?:the )?(?:ward|unit))\b"
    rf"|^(?![^:?]*\b(?:previous|other|earlier)\b)[^:?]*\b(?:falls?|fallen|recurrence|further)\b.*\b{_SINCE_ARRIVAL}",
    re.IGNORECASE,
)
_NONE_SINCE = re.compile(
    rf"\b(?:none|nil|no (?:further |more )?(?:falls?|recurrence))(?: \w+)? {_SINCE_ARRIVAL}", re.IGNORECASE
)
_NO_FALL = re.compile(
    r"\b(?:(?:did not|didn't|has not|had not|den(?:y|ies|ied)) (?:\w+ ){0,3}fall(?:en|ing)?|(?:no|nil) fall)\b"
    r"(?![ -](?:risk|precaution|mat|alarm))",
    re.IGNORECASE,
)
_ON_THE_GROUND = re.compile(
    r"\b(?:f[ae]ll(?! asleep)|floor|ground|mat|knees|found|discovered|landed|slid (?:off|out))\b"
)
_A_ROUTINE = re.compile(r"\W*(?:up|(?:sat |got )?out of bed|oob)\b[\w ]*:", re.IGNORECASE)
_DENIAL_CHARS = 250
_ROUTINE_WORDS = 10


def is_gainsaid(text: str, span: Span, answered_no: Sequence[Span], *, is_answer: bool) -> bool:
    """`answered_no` are the form's questions about a fall that have a No, in order."""
    own, line = text[slice(*span)], line_around(text, *span)
    first, last = form_around(text, *span)
    inside = answered_no[bisect_left(answered_no, (first, 0)) : bisect_left(answered_no, (last, 0))]
    denials = [text[start:end] for start, end in inside]
    if is_answer or is_a_field(line):
        is_settled = any(map(_WHOLE_STAY.search, denials)) or _NONE_SINCE.search(text, first, last)
        is_timed = not is_answer and names_a_clock_time(line)
        if is_settled and not (is_timed or THIS_STAY.search(line) or IN_HOSPITAL.search(line)):
            return True
    if is_answer or _ON_THE_GROUND.search(line.lower() if is_a_field(line) else own.lower()):
        return False
    if is_a_field(line) and len(line.split()) <= _ROUTINE_WORDS and (denials or _A_ROUTINE.match(line)):
        return True
    return not has_someone_going_down(own) and bool(_NO_FALL.search(text, span[1], min(span[1] + _DENIAL_CHARS, last)))
