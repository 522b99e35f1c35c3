"""The lines of a note, and where each starts."""

import re
from typing import NamedTuple

_LINE = re.compile(r"[^\r\n]+")


class Line(NamedTuple):
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def lines_of(text: str) -> list[Line]:
    """Return the lines that are not blank."""
    return [Line(line.start(), line[0]) for line in _LINE.finditer(text) if not line[0].isspace()]
