"""Reads a form that is kept only after a fall. Filled in, it records one. Left empty, its title is idle."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import zip_longest

from models.notes.aftermath import ANOTHER_INCIDENT, signs
from models.notes.forms.blanks import BLANK
from models.notes.forms.boxes import BOX
from models.notes.forms.items import Line, field_of, lines_of
from models.notes.forms.logs import is_an_entry
from models.notes.forms.wording import Asks, Says, Verdict, asks, says
from models.notes.layout import form_around
from models.notes.places import ARRIVAL, ELSEWHERE
from models.notes.sentences import Span
from models.notes.timing import names_a_clock_time

_PAPERWORK = (
    r"note|report|form|assessment|evaluation|huddle|review|section|template|documentation|checklist|event|details|"
    r"record|log|chart|obs\w*|checks?|proforma|swarm|debrief|incidents?|data|diary|register|investigation|flowsheet"
)
_TITLE = re.compile(
    rf"\W*(?:(?:section|part) \w+\W+)?(?:[\w/-]+ ){{0,4}}(?:(?:(?:post|after)[ -]?|(?:after"
    rf"|following) (?:\w+ ){{0,2}})falls?\b|falls?\b(?=.*\b(?:{_PAPERWORK})\b))"
    r"(?:[^.:?|\t(]|\(.*\)){0,50}:?\W*",
    re.IGNORECASE,
)
_ONLY_AFTER_A_FALL = re.compile(
    r"(?:post|after)[ -]?fall|(?:after|following) (?:an? )?fall|(?:patient|witnessed|apparent) fall"
    r"|falls? (?:event|swarm|huddle|debrief|incident|report|data|details|investigation|log|diary|register|record)",
    re.IGNORECASE,
)
_ADVICE = re.compile(
    r"(?:after|following) (?:an?|any) |protocol|pathway|guid|procedure|instruction|plan|card", re.IGNORECASE
)
_DETAIL = re.compile(
    r"\b(?:time|when|where|how|what|location|place|type|found|discovered|position|assisted|loc|gcs|pupils|rom|"
    r"notified|informed|activity|from|cause)\b",
    re.IGNORECASE,
)
_PRESUMES_A_FALL = re.compile(
    r"\W*(?:(?:was (?:the|this) )?fall witnessed[:?]\s*(?:yes|no|y|n)\b"
    r"|(?:where|when|how) did (?:the )?(?:patient|pt|resident) fall\?\s*(?!n/?a\b|no\b|not\b|did not)\w)",
    re.IGNORECASE,
)
_OF_THE_PATIENT = re.compile(
    r"\W*(?:patient|pt|resident|position|where|how|what|location|from|found|discovered|landed|lift\w*|was)\b", re.I
)
_DOWN = re.compile(
    r"\b(?:floor|ground|tiles|lino|mat|how [\w ]*got(?:ten)? up|got up how|hover ?jack"
    r"|raizer)\b(?<!\d\w\w floor)(?! \d)"
    r"|^\W*(?:found|discovered) by:",
    re.IGNORECASE,
)
_NOT_A_PATIENTS_FALL = re.compile(
    r"\b(?:visitor|employee|staff member|relative|near miss|(?:daily|weekly|safety) (?:falls? )?huddle)\b",
    re.IGNORECASE,
)
_CELLS = re.compile(r"[|│\t]| {2,}")
_NO_ENTRIES = re.compile(r"\W*(?:(?:no|nil) (?:entries|data|records?|rows)\b.*|none|nil|n/a|not applicable)?\W*", re.I)
_A_VALUE = re.compile(r":|\d\b(?! ?(?:min|h))")
_NOT_A_VALUE = re.compile(r"\W*|/ ?\d+|.*[:?]|(?:[\w ]+ / )+[\w ]+")
_LABEL = re.compile(r"[^.:?]*[:?]\s*")
_CLOCK = re.compile(r"\s*[0-2]\d:?[0-5]\d\s*")
_LONGEST_LABEL = 80
_LINES_A_FORM = 30
_LONGEST_LINE = 200


class _State(Enum):
    EMPTY = auto()
    FILLED = auto()
    """It is a detail of a fall, or a row of a table, and someone has filled it in."""
    OTHER = auto()


def reports(text: str, prose: str) -> Iterator[tuple[Span, Verdict]]:
    """`prose` is the text without what the other rules have settled."""
    lines, after = list(_with_answers(lines_of(text))), 0
    states = {line: _state(line.text) for line in lines}
    for at, title in enumerate(lines):
        if at >= after and _is_a_title(title.text) and prose[title.start : title.end].strip():
            section = _section(lines[at + 1 : at + 1 + _LINES_A_FORM])
            found = list(_titled(title, section, [states[line] for line in section]))
            after = at + 1 + len(section) if found else after
            yield from found
    given = [] if after else [line for line in lines if states[line] is _State.FILLED and field_of(line.text)]
    while given:
        first, last = form_around(text, given[0].start, given[0].end)
        yield from _untitled(text[first:last], [line for line in given if line.start < last])
        given = [line for line in given if line.start >= last]


def _with_answers(lines: list[Line]) -> Iterator[Line]:
    """Join each label to an answer on the line below it."""
    is_joined = False
    for line, below in zip_longest(lines, lines[1:]):
        if is_joined:
            is_joined = False
        elif is_joined := bool(below and _answers(below.text, line.text)):
            yield Line(line.start, line.text.ljust(below.start - line.start - 1) + "\t" + below.text)
        else:
            yield line


def _answers(below: str, line: str) -> bool:
    if len(line) > _LONGEST_LABEL or field_of(below) or BOX.search(below) or _is_a_title(line):
        return False
    if field := field_of(line):
        return not field[1]
    return says(below) is not Says.TEXT or bool(_CLOCK.fullmatch(below))


def _is_a_title(line: str) -> bool:
    if len(line) > _LONGEST_LINE or not _TITLE.fullmatch(line) or BOX.search(line):
        return False
    return asks(re.sub(r"\(.*\)", "", line)) not in (Asks.ASIDE, Asks.FREE)


def _section(lines: list[Line]) -> list[Line]:
    """A form ends at a heading that follows its fields, unless that heads more details of the fall."""
    for at, line in enumerate(lines):
        is_heading = line.text.replace(" ", "").isalpha() and len(line.text.split()) <= 3 and not field_of(line.text)
        if at and is_heading and line.text.isupper() and not (_DETAIL.search(line.text) or signs(line.text)):
            return lines[:at]
    return lines


def _titled(title: Line, section: list[Line], states: list[_State]) -> Iterator[tuple[Span, Verdict]]:
    own = title.start, title.end
    filled = [line for line, state in zip(section, states, strict=True) if state is _State.FILLED]
    whole = "\n".join(line.text for line in [title, *section] if len(line.text) <= _LONGEST_LABEL)
    empty = states.count(_State.EMPTY)
    if not filled:
        if (empty > 2 or states[:1] == [_State.EMPTY]) and not names_a_clock_time(title.text):
            yield own, Verdict.NO_FALL
            labels = (line for line, state in zip(section, states, strict=True) if state is _State.EMPTY)
            yield from (((line.start, line.end), Verdict.NO_FALL) for line in labels if _LABEL.fullmatch(line.text))
    elif not _ONLY_AFTER_A_FALL.search(title.text) or _NOT_A_PATIENTS_FALL.search(whole):
        return
    elif not (ELSEWHERE.search(title.text) or ARRIVAL.search(title.text)):
        is_timed = any(_has_a_time(line.text) for line in filled)
        if is_timed or not _ADVICE.search(title.text):
            yield own, Verdict.FALL if len(filled) > 1 or (is_timed and empty < 3) else Verdict.UNREAD


def _has_a_time(line: str) -> bool:
    return names_a_clock_time(line) or bool(_CLOCK.fullmatch(line.partition(":")[2]))


def _state(line: str) -> _State:
    if len(line) > _LONGEST_LINE:
        return _State.OTHER
    boxes = list(BOX.finditer(line))
    if boxes and not any(box["ticked"] or box["typed"] for box in boxes):
        return _State.EMPTY
    cells = [cell.strip() for cell in _CELLS.split(line) if cell.strip()]
    label, value = field_of(line) or ("", "")
    if is_an_entry(line) and (len(cells) > 1 or not _CELLS.search(line)) and len(line.split()) > 2:
        return _State.FILLED if any(map(_is_given, cells[1:] or cells)) else _State.EMPTY
    is_top_row = len(cells) > 2 and not _A_VALUE.search(line) and all(says(cell) is Says.TEXT for cell in cells)
    if is_top_row or _NO_ENTRIES.fullmatch(line) or BLANK.search(line) or (label and not _is_given(value)):
        return _State.EMPTY
    return _State.FILLED if label and (_DETAIL.search(label) or signs(label)) else _State.OTHER


def _is_given(value: str) -> bool:
    """A unit, a scale, a choice or the next label is all that an empty field has."""
    return says(value) is not Says.NOTHING and not _NOT_A_VALUE.fullmatch(value.strip())


def _untitled(form: str, given: list[Line]) -> Iterator[tuple[Span, Verdict]]:
    """Under any title, fields that only follow a fall record one: more surely if one has the patient on the floor."""
    signed = [line for line in given if signs(line.text)]
    if any(words.search(form) for words in (ELSEWHERE, ARRIVAL, ANOTHER_INCIDENT)):
        return
    if asked := next((line for line in given if _PRESUMES_A_FALL.match(line.text)), None):
        yield (asked.start, asked.end), Verdict.FALL
    elif len(signed) > 1 and (down := next(filter(_has_the_patient_down, given), None)):
        yield (down.start, down.end), Verdict.FALL
    elif (witnessed := next((line for line in signed if "witnessed" in line.text.lower()), None)) and len(signed) > 2:
        is_sure = signs("\n".join(line.text for line in signed)) > 3
        yield (witnessed.start, witnessed.end), Verdict.FALL if is_sure else Verdict.UNREAD


def _has_the_patient_down(line: Line) -> bool:
    _, answer = field_of(line.text) or ("", "")
    if says(answer) is Says.NO or asks(line.text) is Asks.ASIDE:
        return False
    return bool(_OF_THE_PATIENT.match(line.text) and _DOWN.search(line.text))
