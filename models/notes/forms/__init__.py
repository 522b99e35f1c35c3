"""Cuts a note into sentences and fields, and rewrites each field as plain words. The encoder judges what they mean."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from models.notes import sentences
from models.notes.forms.boxes import BOX, HOLLOW, ticked
from models.notes.forms.codes import decoded
from models.notes.forms.lines import Line, lines_of
from models.notes.forms.spelling import ANSWER, BLANK, GAP, circled, spelled
from models.notes.forms.tables import rows
from models.notes.reading import MAX_EVIDENCE_CHARS
from models.notes.sentences import Span

_LABEL = r"(?:\?|:(?!\d\d)|[=|│\t…^]|\.{3})"
_STARTS_A_FIELD = re.compile(
    rf"\W{{0,8}}(?:[A-Z\d][^:?=|\t.]{{0,90}}|\w[\w.]*(?: \w+){{0,2}}\W?){_LABEL}"
    r"|\s*(?:[-*•·<]|\(?\w\w?[.)] |\d\d:?\d\d )"
)
_HAS_A_LABEL = re.compile(rf"[^:?=|\t]{{1,70}}{_LABEL}|\W*<\w")
_HAS_AN_ANSWER = re.compile(
    r"[:?=] *(?i:yes|no|y|n|none|nil|\d)\b(?! [a-z])|[a-z\u2013\u2014-] +(?:Yes|No|YES|NO|Y|N|nil$|\d$)\b(?! [a-z])"
    r"|\([-+]\)"
)
_ENDS_IN_AN_ANSWER = re.compile(r"(?:(?:^|[:?=\t-]|  ) ?(?:yes|no)|\bNo|\bNO|(?:  |[:?] )-+)\s*$")
_IS_ENDED = re.compile(r"(?<!\.)[.!][\"')\u201d]?,?$")
_RUNS_ON = re.compile(r"(?:\?|\.\.|^\W*\w?\d\d?\.|^\W*[a-z]\.|\b[Nn]o\.)$")
_SAYS_ANSWER = re.compile(r"^(?:a|ans|answer|response|value|code entered)\d*[:.] ", re.IGNORECASE)
_GUIDANCE = re.compile(r"\((?:count|include|tick|check|circle|select|ask|record|answer|if)\b[^()]*\)", re.IGNORECASE)
_FRAGMENT_CHARS = 160
_LABELLED_SENTENCE_CHARS = 60
_CHARS_A_GAP = 70
"""A longer sentence with one gap was written by someone, and a date or a name taken out later."""


class Part(NamedTuple):
    """A part of a note is a sentence of prose, or a field, a row, a box or a title of a form."""

    start: int
    end: int
    field: str | None
    """These are the plain words of a part of a form. Prose has none, and is read as it was written."""


def parts_of(text: str) -> list[Part]:
    lines = lines_of(text)
    coded = {line: words for line, words in decoded(text, lines) if len(line.text) <= MAX_EVIDENCE_CHARS}
    tabled = {line.start: words for line, words in rows([Line(one.start, coded.get(one, one.text)) for one in lines])}
    rewritten = {line.start: words for line, words in coded.items()} | tabled
    solid_is_a_tick = HOLLOW.search(text) is not None

    def plain(field: str) -> str:
        return spelled(ticked(circled(field), solid_is_a_tick=solid_is_a_tick))

    parts = []
    for start, end in _blocks(lines, rewritten):
        block = text[start:end]
        if start in rewritten:
            parts.append(Part(end - len(block.lstrip()), start + len(block.rstrip()), plain(rewritten[start])))
            continue
        for first, last in _pieces(block):
            piece = block[first:last]
            field = plain(piece) if _is_a_field(piece, among_lines=len(lines) > 1) else None
            parts.append(Part(start + first, start + last, field))
    parts = [part for part in parts if part.field is None or any(map(str.isalnum, part.field))]
    return _with_answers(text, _without_empty_boxes(text, parts))


def words_of(text: str, part: Part) -> str:
    return text[part.start : part.end] if part.field is None else part.field


def _blocks(lines: list[Line], rewritten: dict[int, str]) -> Iterator[Span]:
    """Yield the runs of lines that no field starts or ends within. Only inside one can a sentence have been wrapped."""
    start = lines[0].start if lines else 0
    for line, following in pairwise(lines):
        if line.start in rewritten or following.start in rewritten or _are_apart(line.text, following.text):
            yield start, line.end
            start = following.start
    if lines:
        yield start, lines[-1].end


def _are_apart(line: str, following: str) -> bool:
    ending = line[-_FRAGMENT_CHARS:]
    ends_a_field = _ENDS_IN_AN_ANSWER.search(ending) or BOX.search(ending)
    return bool(ends_a_field or _STARTS_A_FIELD.match(following) or BOX.search(following, 0, _FRAGMENT_CHARS))


def _pieces(block: str) -> list[Span]:
    """Return the sentences, with a question's answer and an item's number kept on their line."""
    pieces: list[Span] = []
    for start, end in sentences.split(block):
        if pieces and end - pieces[-1][0] <= MAX_EVIDENCE_CHARS and block[pieces[-1][1] - 1] in "?.":
            first, last = pieces[-1]
            if _RUNS_ON.search(block[max(first, last - 8) : last]) and not block[last:start].strip(" \t"):
                start = pieces.pop()[0]
        pieces.append((start, end))
    return pieces


def _is_a_field(piece: str, *, among_lines: bool) -> bool:
    if _IS_ENDED.search(piece, len(piece) - 3):
        if len(piece) <= _LABELLED_SENTENCE_CHARS and among_lines and _HAS_A_LABEL.match(piece):
            return True
    elif (among_lines and len(piece) <= _FRAGMENT_CHARS) or _HAS_A_LABEL.match(piece):
        return True
    is_unfilled = len(piece) <= _CHARS_A_GAP * len(GAP.findall(piece))
    return bool(is_unfilled or BOX.search(piece) or _HAS_AN_ANSWER.search(piece))


def _without_empty_boxes(text: str, parts: list[Part]) -> Iterator[Part]:
    """Of a list of boxes, keep what was ticked. If nothing was, the list is one blank."""
    for has_boxes, run in groupby(parts, lambda part: bool(part.field and BOX.search(text[part.start : part.end]))):
        own = list(run)
        yield from ([part for part in own if part.field != BLANK] or own[:1]) if has_boxes else own


def _with_answers(text: str, parts: Iterable[Part]) -> list[Part]:
    """Join a question to an answer that is on a line below it, and leave out any guidance between them."""
    joined: list[Part] = []
    for part in parts:
        start, _, question = joined[-1] if joined else (0, 0, None)
        if question and question.endswith("?") and _GUIDANCE.fullmatch(text, part.start, part.end):
            continue
        both = question and part.field and _answered(question, _SAYS_ANSWER.sub("", part.field))
        if both and part.end - start <= MAX_EVIDENCE_CHARS:
            joined[-1] = Part(start, part.end, both)
        else:
            joined.append(part)
    return joined


def _answered(question: str, answer: str) -> str | None:
    """Return the two as one field, if the second is a bare answer. A blank answers only what is plainly asked."""
    if not ANSWER.fullmatch(answer):
        return None
    if question.endswith((":", "?")):
        return f"{question} {answer}"
    return None if answer == BLANK else f"{question}{',' if ANSWER.fullmatch(question.split()[-1]) else ':'} {answer}"
