"""What a form is made of: lines, and items that pair a question with its answer."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from models.notes.sentences import Span

_LINE = re.compile(r"[^\r\n]+")
_FIELD = re.compile(
    r"[\s|│*•-]*(\w(?:(?![a-z]{3}\. )[^:?=|│\t]){0,70}?)(?:\?:?|:(?!\d\d)|(?<!\d):|[=|│\t]| {2,}| [-\u2013] | ?\.{3,}"
    r"| (?=(?:yes|no|\d\d:\d\d)\s*$))(.*)",
    re.I,
)


class Line(NamedTuple):
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True, slots=True)
class Item:
    """A tick box, a cell of a table or a field. A box or a field that was left empty has an empty answer."""

    question: str
    answer: str
    spans: tuple[Span, ...]
    """These cover the text that the item stands for."""
    quote: Span
    """This is the evidence, should the item record a fall."""
    is_choice: bool = False
    """The answer is the wording of a ticked box, and not the writer's own."""


def field_of(line: str) -> tuple[str, str] | None:
    """Split a line into a label and all that follows it."""
    field = _FIELD.fullmatch(line)
    return (field[1].strip(), field[2].strip(" \t|│:")) if field else None


def lines_of(text: str) -> list[Line]:
    """Return the lines that are not blank."""
    return [Line(line.start(), line[0]) for line in _LINE.finditer(text) if not line[0].isspace()]
