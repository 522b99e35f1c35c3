"""Reads the parts of a note that are a form, by rule. The encoder then reads only what is left, which is prose."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from models.notes.forms.answers import verdict_on
from models.notes.forms.blanks import examples, unfilled
from models.notes.forms.boxes import boxes
from models.notes.forms.codes import codes
from models.notes.forms.counts import counts
from models.notes.forms.dated import dated_causes
from models.notes.forms.fields import fields
from models.notes.forms.items import Item
from models.notes.forms.keys import keys
from models.notes.forms.logs import logs
from models.notes.forms.onset import onsets
from models.notes.forms.reports import reports
from models.notes.forms.tables import tables
from models.notes.forms.wording import FALL, Asks, Says, Verdict, asks, is_history, says
from models.notes.places import THIS_STAY
from models.notes.reading import MAX_EVIDENCE_CHARS
from models.notes.sentences import Span

_FOLLOW_ON = re.compile(
    r"(?:[^\n]{0,20}\n\W*(?:details?|what happened|how|where|when|describe|if yes|circumstances|cause|location|injur)"
    r"[^\n:?]{0,40}[:?][^\n]*){1,6}",
    re.IGNORECASE,
)
_RECURRENCE = re.compile(r"\W*(?:any )?(?:recurrence|further (?:event|episode)s?) since", re.IGNORECASE)


class Form(NamedTuple):
    prose: str
    """This is the note with line breaks in place of all that the rules have settled, so that offsets are unchanged."""
    falls: list[Span]
    """These are the answers and the ticks that record a fall."""
    if_dated: list[Span]
    """These record a fall that is in this stay only if its date is."""
    unread: list[Span]
    """These may record one, and the rules cannot tell."""
    answered_no: list[Span]
    """These ask whether the patient fell, and have a No."""


def read_form(text: str) -> Form:
    quotes: dict[Verdict, list[Span]] = {verdict: [] for verdict in Verdict}
    lower = text.lower()
    names_a_fall = any(word in lower for word in ("fall", "fell", "floor", "ground"))  # A pattern would be slower.
    if names_a_fall:
        text = _without(text, examples(text))
    prose = text
    answered_no: list[Span] = []
    earlier: list[Span] = []
    for read in (keys, codes, onsets, counts, logs, tables, boxes, fields) if names_a_fall else (tables, boxes, fields):
        settled: list[Span] = []
        for item in read(prose):
            verdict = verdict_on(item, text)
            if verdict is Verdict.NO_FALL:
                settled += item.spans
                earlier += _about_an_earlier_fall(item, text)
                if says(item.answer) is Says.NO and _rules_out_a_fall(item.question):
                    answered_no.append(item.quote)
            else:
                quotes[verdict].append(item.quote)
        prose = _without(prose, [*settled, *earlier])
    idle = list(unfilled(prose))
    quotes[Verdict.FALL] = _left_in(_without(text, earlier), quotes[Verdict.FALL])
    is_answered = bool(answered_no or quotes[Verdict.FALL])
    for span, verdict in reports(text, prose) if names_a_fall or "witness" in lower or "got up" in lower else ():
        if verdict is Verdict.NO_FALL:
            idle.append(span)
        elif not is_answered:
            quotes[verdict].append(span)
    prose = _without(prose, idle)
    unread = [] if quotes[Verdict.FALL] else _left_in(prose, quotes[Verdict.UNREAD])
    found = quotes[Verdict.FALL], dated_causes(prose), unread, answered_no
    return Form(prose, *(_trimmed(text, spans) for spans in found))


def _left_in(text: str, spans: list[Span]) -> list[Span]:
    return [(start, end) for start, end in spans if text[start:end].strip()]


def _rules_out_a_fall(question: str) -> bool:
    is_asked = asks(question) is Asks.WHETHER or _RECURRENCE.match(question) is not None
    return is_asked and not re.search(r"(?i)witnessed|assisted|injury", question)


def _about_an_earlier_fall(item: Item, text: str) -> list[Span]:
    """Return the fields that follow from a question about earlier falls, such as "What happened?"."""
    if not (FALL.search(item.question) and is_history(item.question) and says(item.answer) is Says.YES):
        return []
    more = _FOLLOW_ON.match(text, item.spans[-1][1])
    return [more.span()] if more and not THIS_STAY.search(more[0]) else []


def _trimmed(text: str, spans: Iterable[Span]) -> list[Span]:
    """Return the spans in order, once each, without the space around them, and no longer than evidence may be."""
    trimmed = set()
    for start, end in spans:
        quoted = text[start:end]
        first = end - len(quoted.lstrip())
        trimmed.add((first, first + min(len(quoted.strip()), MAX_EVIDENCE_CHARS)))
    return sorted(trimmed)


def _without(text: str, spans: Iterable[Span]) -> str:
    parts, done = [], 0
    for start, end in sorted(spans):
        if end > (start := max(start, done)):
            parts += [text[done:start], "\n" * (end - start)]
            done = end
    return "".join([*parts, text[done:]])
