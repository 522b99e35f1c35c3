"""Reads a question with its answer beside it or on the next line, and a flowsheet's row of answers."""

import re
from collections.abc import Iterator

from models.notes.forms.items import Item, Line, field_of, lines_of
from models.notes.forms.wording import FALL, NO, NOT_GIVEN, YES, Asks, Says, asks, is_history, is_plain, says
from models.notes.places import THIS_STAY
from models.notes.timing import names_a_clock_time

_STAMP = r"(?:\d{1,4}[/-]\d\d?(?:[/-]\d{2,4})?|\d\d?:\d\d(?: ?[ap]m)?|\d{4})(?![\w/])"
_VALUE = rf"(?:{NOT_GIVEN}|{NO}|{YES}|met|achieved)(?![\w/'\u2019]|[.:-]\d)"
_CIRCLED = re.compile(
    r"[(\[*]{1,2}(?P<first>yes|no|y|n)[)\]*]+ */? *(?:yes|no|y|n)\b|(?:yes|no|y|n) */? *[(\[*]+(?P<second>yes|no|y"
    r"|n)[)\]*]+",
    re.IGNORECASE,
)
_GAP = r"[ \t|│]{1,40}"
_ANSWER = re.compile(
    r"(?P<divider>(?<![ \t|│.:])(?: ?[:?|│\t…→]|(?<!\d) ?=| ?\.{3}| [-\u2013\u2014>]|[\u2013\u2014]|  |,(?=(?:yes|no"
    r"|y|n|nil|\d)\s*$))"
    r"[-:?=>|│\t….*\" ]{0,60}?(?:(?:a|ans|answer|response): *)?"
    # After a mere space, most answers could be a word of a sentence.
    rf"| (?=(?:{_STAMP} )?(?:yes|no|y|n|0|nil|none|_+)\b|[1-9]\s*$|\([-+]\)))"
    rf"(?P<run>{_CIRCLED.pattern}|(?:{_STAMP}:?{_GAP})?{_VALUE}(?:,?{_GAP}(?:{_STAMP}:?{_GAP})?{_VALUE}){{0,48}})"
    rf"(?=[*\"]*(?:\s*$|\s*[.,;=|│(\[\t]|\s[-\u2013\u2014/@]|\s\s| (?:at )?{_STAMP}| (?-i:[A-Z])[\w ]{{0,30}}:"
    rf"|(?<=\([-+]\)) | (?!loc)(?-i:[A-Z]{{2,3}})\d*\s*$))",
    re.IGNORECASE,
)
_ONE_VALUE = re.compile(rf"{_STAMP}|(?P<value>{_VALUE})", re.IGNORECASE)
_OWN_LINE = re.compile(
    r"[\s>*•-]*(?:(?:a|ans|answer|response|value|selected|code(?: entered)?)\d*[:.] *)?"
    r"(?!\d\. (?!yes\b|no(?:ne)?\b)[a-z])"  # This starts a numbered list.
    r"(?!no\. *(?:of\b|[|│\t]|  ))"  # This heads a column of numbers.
    rf"({_VALUE})(?=\s*$|[.,;]|\s[-\u2013\u2014(])",
    re.IGNORECASE,
)
_OUTCOME = re.compile(
    r"\W*(?:outcome|status|evaluation|result|(?:goal )?(?:met|achieved))\W{1,4}(not met|unmet|met|achieved|yes|no|y"
    r"|n)\b",
    re.IGNORECASE,
)
_ANSWER_FIRST = re.compile(r"\W*(yes|no|y|n|nil)(?:\s*[-:|\t]\s*|\s{2,})(\w[^.]*)", re.IGNORECASE)
_BEFORE_QUESTION = re.compile(r".*(?:(?<!\bno)(?<!e\.g)[.;!] |[|│\t]|\S  |\([-+]\) |(?<!\d):(?!\d))", re.IGNORECASE)
_CLAUSES = re.compile(r".*(?:,(?![^(]*\))| [-\u2013] )")
_REMARK = re.compile(r" ?[-\u2013\u2014,(][^.;:|\t]*(?:[.;|\t]|$)")
_IN_THIS_STAY = re.compile(
    r"\W+(?:yes\W+)?(?:fell |during |in )*(?:this|(?:the )?current) (?:admission|stay|hospital\w+)\W*", re.I
)
_FILLED_CELL = re.compile(r" ?[\t|│] ?[A-Za-z]{4}[^:]*$")
_GUIDANCE = re.compile(r"\s*(?:\(.*\)|(?:Key|Codes?): *\d ?=.*)\s*")
_IS_FIELD = re.compile(r"[:?=|│\t…→\u2013\u2014]|\.\.\.| [->]|  ")
_EMPTY = re.compile(r"[:?|│][\s|│]*$")
_ABOUT_A_FALL = (Asks.WHETHER, Asks.DETAIL, Asks.FREE)
_LONGEST_QUESTION = 160
_LONGEST_QUOTE = 120
"""A line this short is quoted whole, since the rest of it may give the fall's time."""


def fields(text: str) -> Iterator[Item]:
    lines = [line for line in lines_of(text) if not _GUIDANCE.fullmatch(line.text)]
    for at, line in enumerate(lines):
        is_short = len(line.text) <= _LONGEST_QUESTION
        about_falls = is_short and FALL.search(line.text)
        first = about_falls and _ANSWER_FIRST.fullmatch(line.text)
        if first and asks(first[2]) is Asks.WHETHER and not (at and _EMPTY.search(lines[at - 1].text)):
            yield Item(first[2], first[1], ((line.start, line.end),), (line.start, line.end))
            continue
        below = lines[at + 1] if at + 1 < len(lines) else Line(line.end, "")
        if about_falls and asks(line.text) is Asks.FREE and (outcome := _OUTCOME.match(below.text)):
            whole = line.start, below.start + outcome.end()
            yield Item("free from falls", outcome[1], (whole,), whole)
            continue
        has_fields = about_falls or ((is_short or FALL.search(line.text)) and _IS_FIELD.search(line.text))
        found = list(_in_line(line)) if has_fields else []
        yield from found
        if found or not is_short:
            continue
        if (answer := _OWN_LINE.match(below.text)) and _may_ask(line.text, below.text):
            whole = line.start, below.start + answer.end()
            yield Item(line.text, answer[1], (whole,), whole)
        elif about_falls and _EMPTY.search(line.text) and _is_left_empty(line.text, below.text):
            yield Item(line.text, "", ((line.start, line.end),), (line.start, line.end))
        elif about_falls and (field := field_of(line.text)) and field[1] and says(field[1]) is Says.TEXT:
            yield Item(*field, ((line.start, line.end),), (line.start, line.end))


def _may_ask(line: str, below: str) -> bool:
    return bool(_EMPTY.search(line)) or not (line.rstrip().endswith(".") or _ANSWER_FIRST.fullmatch(below))


def _in_line(line: Line) -> Iterator[Item]:
    text, done = line.text, 0
    for answer in _ANSWER.finditer(text):
        start = max(done, answer.start() - _LONGEST_QUESTION)
        if before := _BEFORE_QUESTION.match(text, start, answer.start()):
            start = before.end()
        question = text[start : answer.start()]
        # In "Slid off the chair, injury: none", only the last clause is the question.
        if "?" not in answer["divider"] and (clauses := _CLAUSES.match(question)) and not is_plain(question):
            if FALL.search(clauses[0]):
                continue
            start, question = start + clauses.end(), question[clauses.end() :]
        if answer["divider"] == " " and (asks(question) not in _ABOUT_A_FALL or question.endswith(",")):
            continue
        if not _summed_up(answer) and asks(question) is Asks.DETAIL and _FILLED_CELL.match(text, answer.end()):
            done = len(text)
            yield Item(question, "yes", (), (line.start + start, line.end))
            continue
        done = answer.end()
        # What is added to "Fall in the last year: Yes" is about that year too.
        if (more := _REMARK.match(text, done)) and FALL.search(question) and is_history(question):
            if says(_summed_up(answer)) is Says.YES and _IN_THIS_STAY.fullmatch(more[0]):
                yield Item("fall this stay", "yes", (), (line.start + start, line.start + more.end()))
                continue
            done = done if THIS_STAY.search(more[0]) or names_a_clock_time(more[0]) else more.end()
        own = line.start + start, line.start + done
        quote = (line.start, line.end) if len(text) <= _LONGEST_QUOTE else own
        yield Item(question, _summed_up(answer), (own,), quote)


def _summed_up(answer: re.Match[str]) -> str:
    """A row of answers says yes if any does. A bare pair of "Yes" and "No" after a question is still to be chosen."""
    if circled := answer["first"] or answer["second"]:
        return circled
    values = [found["value"] for found in _ONE_VALUE.finditer(answer["run"]) if found["value"]]
    if answer["run"].lower().split() in (["yes", "no"], ["y", "n"]) and re.search("[:?]", answer["divider"]):
        return ""
    return next((value for wanted in (Says.YES, Says.NO) for value in values if says(value) is wanted), "")


def _is_left_empty(line: str, below: str) -> bool:
    """The other reading is that the line heads an account of a fall."""
    if asks(line) not in (Asks.WHETHER, Asks.DETAIL) or re.search(r"[a-z]{3}\. ", line):
        return False
    return bool(
        not below or _EMPTY.search(below) or re.search(r"[?|│]", line) or THIS_STAY.search(line) or " of " in line
    )
