"""Rewrites tick boxes, before or after their wording, as what was ticked. An empty box's wording is left out."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from models.notes.forms.spelling import ANSWER, BLANK, YES_OR_NO

_AFTER_AN_ANSWER = r"(?i:(?<=\b[yn])|(?<=\bno)|(?<=\byes))"
_TICK = r"[xX✓✔✗✘√*•●■+/]"
BOX = re.compile(
    rf"(?=[^a-wyzA-WYZ\d,.])(?:(?P<ticked>\[ {{0,2}}(?:{_TICK}|[yY]|(?i:yes|checked)) {{0,2}}\]"
    r"|[({<] ?[xX✓✔√*•●] ?[)}>]"
    rf"|(?:(?<!\w)|{_AFTER_AN_ANSWER})_{{1,9}} ?[xX✓✔] ?_+|^[ \t]*(?:XX?|x)(?= +(?!Ray|RAY)[A-Z])"
    r"|[☑☒⊠✅🗹🗷◉⦿🔘✓✔√]\ufe0f?|(?P<bullet>[■●◼⬛▣]))"
    r"|\[(?:[ _\u00a0]{0,4}|[-nN]|(?i:no|n/a|unchecked))\]|\([ _]{1,3}\)|\(\)|\{ {0,2}\}|< >"
    r"|[☐□▢◻⬜❏❐❑❒○◯⚪✗✘✖❌]\ufe0f?"
    rf"|{_AFTER_AN_ANSWER}_{{2,9}}(?!\w)|^[ \t]*_{{1,4}}(?= +[A-Z])"
    r"|(?<![\w/])_{2,4}(?= ?(?:Yes|No|YES|NO|Fall|Found|Patient|Pt)\b))",
    re.MULTILINE,
)
HOLLOW = re.compile(r"[☐□▢◻⬜○◯⚪]")
"""Without one of these in the note, a solid square or circle is a bullet."""

_QUESTION_ENDS = re.compile(rf".*(?:[:?](?!\d)|\d\d:?\d\d,|\w(?=\s+{YES_OR_NO}\W*$))", re.IGNORECASE | re.DOTALL)
_NEXT_QUESTION = re.compile(
    r"(?:\s{2,}|[|;\t]\s*)(?=\w[^:?]*[:?])|\s(?=[A-Z][a-z ]*[:?])"
    r"|(?i:(?<=\bno)|(?<=\byes))(?:\s{2,}(?=\w)| (?=[A-Z][^:?]*[:?]))"
)
_COUNT = re.compile(r" *[>≥]?\d\+? *")
_AROUND_WORDS = " \t|│/,;:-*"


class _Option(NamedTuple):
    question: str
    """This is empty unless a new question starts with the option."""
    wording: str
    is_ticked: bool


def ticked(field: str, *, solid_is_a_tick: bool) -> str:
    """Turn "Fell: [x] Yes [ ] No" into "Fell: Yes", "[x] Fell" into "Fell: Yes", and "[ ] Fell" into "blank"."""
    marks = [mark for mark in BOX.finditer(field) if solid_is_a_tick or not mark["bullet"]]
    if not marks:
        return field
    edges = [0, *(edge for mark in marks for edge in mark.span()), len(field)]
    gaps = [field[start:end] for start, end in pairwise(edges)][::2]
    ticks = [bool(mark["ticked"]) for mark in marks]
    *options, rest = _boxes_after(gaps, ticks) if _wording_comes_first(gaps) else _boxes_before(gaps, ticks)
    groups: list[list[_Option]] = []
    for option in options:
        if _has_words(option.question) or not groups:
            groups.append([])
        groups[-1].append(option)
    return "; ".join([*map(_answered, groups), rest.question])


def _has_words(gap: str) -> bool:
    return any(map(str.isalpha, gap))


def _wording_comes_first(gaps: list[str]) -> bool:
    ends_in_a_box = not (_has_words(gaps[-1]) or _COUNT.fullmatch(gaps[-1]))
    return _has_words(gaps[0]) and (ends_in_a_box or gaps[0].split()[-1].lower() in ("yes", "y"))


def _boxes_after(gaps: list[str], ticks: list[bool]) -> Iterator[_Option]:
    """Yield the options, and then whatever follows the last as a question."""
    for gap, is_ticked in zip(gaps[:-1], ticks, strict=True):
        cut = question.end() if (question := _QUESTION_ENDS.match(gap)) else 0
        yield _Option(gap[:cut], gap[cut:], is_ticked)
    yield _Option(gaps[-1], "", False)


def _boxes_before(gaps: list[str], ticks: list[bool]) -> Iterator[_Option]:
    question = gaps[0]
    for gap, is_ticked in zip(map(str.strip, gaps[1:]), ticks, strict=True):
        cut = following.start() if (following := _NEXT_QUESTION.search(gap, 1)) else len(gap)
        yield _Option(question, gap[:cut], is_ticked)
        question = gap[cut:]
    yield _Option(question, "", False)


def _answered(options: list[_Option]) -> str:
    wordings = [option.wording.strip(_AROUND_WORDS) or "Yes" for option in options]
    chosen = [words for words, option in zip(wordings, options, strict=True) if option.is_ticked]
    question = options[0].question.rstrip()
    if not _has_words(question):
        return "; ".join(one if ANSWER.fullmatch(one) else f"{one.rstrip('.')}: Yes" for one in chosen) or BLANK
    # "Found on floor at 0300" may have boxes after it, and is no question that they leave unanswered.
    is_answered = chosen or question.endswith((":", "?")) or ANSWER.fullmatch(wordings[0])
    return f"{question.strip(_AROUND_WORDS)}{':' if is_answered else ';'} {', '.join(chosen) or BLANK}"
