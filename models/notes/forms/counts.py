"""Reads an answer that has several values: one for each shift or day, a choice of counts, a code or a correction."""

import re
from collections.abc import Iterator

from models.notes.forms.items import Item, lines_of
from models.notes.forms.wording import FALL, Asks, asks
from models.notes.places import THIS_STAY

_VALUE = r"(?:\d|yes|no|y|n|nil)\b"
_PERIOD = r"(?:[delna]|days?|eve\w*|nights?|noc|early|late|am|pm|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6})"
_ANSWERS = (
    rf"\({_PERIOD}(?: ?/ ?{_PERIOD})+\)\W{{1,4}}(?P<values>{_VALUE}(?: ?/ ?{_VALUE})+)",
    rf"[:?-] *(?P<values>(?:{_PERIOD}[ :=]{{1,3}}{_VALUE}[ ,;|/]{{0,4}}){{2,14}})",
    r"[:?] *(?:\d[ /]{1,4})*[(\[](?P<values>\d)\+?[)\]](?:[ /]{1,4}\d\+?)*",
    rf"[:?] *{_VALUE}\W{{0,3}}(?:correction\W{{1,3}})?(?:->|→|(?:corrected|changed|amended) to|should (?:read|be))"
    rf"\W{{0,3}}(?P<values>{_VALUE})[)\].]?",
    r"\((?P<key>\d ?=[^()\n]{2,60})\)\W{1,4}(?P<values>\d)",
)
_FIELDS = [
    re.compile(rf"^(?P<question>[^\n:?(]{{0,60}}\bf[ae]ll[^\n:?(]{{0,60}}){answer}[ \t\r]*$", re.I | re.MULTILINE)
    for answer in _ANSWERS
]
_PART = re.compile(rf"\W*(?P<label>[^:?]{{2,50}})[:?] *(?P<answer>{_VALUE})\s*", re.IGNORECASE)
_HOW_MANY = re.compile(r"number of|how many", re.IGNORECASE)
_A_KIND = re.compile(r"injury|harm|assisted|witnessed", re.IGNORECASE)
_ONLY_THE_TOPIC = re.compile(r"\W*falls? history\W*", re.IGNORECASE)
_MOST_PARTS = 5
_A_FALL = re.compile(r"[1-9]|\by(?:es)?\b", re.IGNORECASE)
_NO_FALL = r"\b{} ?= ?(?:no|none|n/a|unknown)\b"


def counts(text: str) -> Iterator[Item]:
    yield from _broken_down(text)
    for pattern in _FIELDS:
        for field in pattern.finditer(text):
            if asks(field["question"]) is Asks.WHETHER:
                key = field.groupdict().get("key") or ""
                is_coded_no = key and re.search(_NO_FALL.format(field["values"]), key, re.IGNORECASE)
                answer = "yes" if _A_FALL.search(field["values"]) and not is_coded_no else "no"
                yield Item(field["question"], answer, (field.span(),), field.span())


def _broken_down(text: str) -> Iterator[Item]:
    """Lines such as "With injury: 0" or "This shift: 1" answer the line about falls that is above them."""
    lines = lines_of(text)
    for at, top in enumerate(lines):
        if not _PART.fullmatch(lines[min(at + 1, len(lines) - 1)].text) or _PART.fullmatch(top.text):
            continue
        if not (asks(top.text) is Asks.WHETHER or _ONLY_THE_TOPIC.fullmatch(top.text)):
            continue
        for line in lines[at + 1 : at + 1 + _MOST_PARTS]:
            if not (part := _PART.fullmatch(line.text)) or FALL.search(line.text):
                break
            if THIS_STAY.fullmatch(part["label"]) or (_HOW_MANY.search(top.text) and _A_KIND.search(part["label"])):
                spans = (top.start, top.end), (line.start, line.end)
                yield Item("falls this stay", part["answer"], spans, (top.start, line.end))
