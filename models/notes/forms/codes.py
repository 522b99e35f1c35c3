"""Rewrites a chart's code for a fall, or for Yes and No, as what its key says that it means, and leaves the key out."""

import re
from collections.abc import Iterator, Sequence

from models.notes.forms.cues import FALL
from models.notes.forms.lines import Line
from models.notes.forms.spelling import ANSWER

_KEY = re.compile(
    r"(?:^[^\n:]{0,30}|\()\b(?:key|codes?|legend)\b[ \w]{0,12}[:\n](?! \w\w? \()\s*"
    r"|(?:(?<=code: \w )|(?<=code: \w\w ))\(",
    re.IGNORECASE | re.MULTILINE,
)
_UNNAMED_KEY = re.compile(r"(?<![^\s(])(?=(?:[A-Z]{1,4}|\d) ?= ?[A-Za-z][^=\n]{0,40}[ ,;](?:[A-Z]{1,4}|\d) ?=)")
_ENTRY = re.compile(
    r"[ \t(]*(?P<code>[A-Z]{1,4}\d?|\d\d?|[*#!])(?: ?[=:)\u2013-] ?| )"
    r"(?P<meaning>[A-Za-z](?:(?! [A-Z\d]{1,4} ?=| / |  )[A-Za-z/' -]|\([a-z ]+\)){1,50})[ \t,;|/.)]*\n?"
)
_MOST_CODES = 40


def decoded(text: str, lines: Sequence[Line]) -> Iterator[tuple[Line, str]]:
    """Yield the lines that have the key or one of its codes, each with its words."""
    has_a_name = any(map(text.lower().__contains__, ("key", "code", "legend")))  # A pattern would be slower.
    opening = (has_a_name and _KEY.search(text)) or ("=" in text and _UNNAMED_KEY.search(text))
    if not opening:
        return
    meanings, end = dict[str, str](), opening.end()
    while len(meanings) < _MOST_CODES and (entry := _ENTRY.match(text, end)) and entry["code"] not in meanings:
        meanings[entry["code"]], end = entry["meaning"].strip(), entry.end()
    is_yes_or_no = sum(bool(ANSWER.fullmatch(meaning)) for meaning in meanings.values()) > 1
    if len(meanings) < 2 or not (is_yes_or_no or any(map(FALL.search, meanings.values()))):
        return
    cell = _as_a_cell(list(meanings))
    for line in lines:
        before, after = text[line.start : min(opening.start(), line.end)], text[max(end, line.start) : line.end]
        words = cell.sub(lambda code: code["lead"] + meanings[code["code"]], before.rstrip("(") + after)
        if words != line.text:
            yield line, words


def _as_a_cell(codes: list[str]) -> re.Pattern[str]:
    """The F of "84 F" or "98.6 F" is no code. A number is one only after a time, a divider or the word "code"."""
    lead = r"(?<![\d.])\d\d:?\d\d[ \t|:=-]{1,12}|(?i:code)\W{1,3}|[|\t] *|(?<!Sex)(?<!Gender)[:?] +"
    if not any(map(str.isdigit, codes)):
        lead += r"|(?<![\d.])  |^|(?<=[A-Z])[ ,/] ?"
    return re.compile(rf"(?P<lead>{lead})(?P<code>{'|'.join(map(re.escape, codes))})(?![\w/=]|[.:]\d| ?=| [a-z])")
