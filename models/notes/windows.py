"""Chooses what the encoder reads with a sentence or a field: its neighbours, and in a form what else could place it."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from models.notes.forms import Part, words_of
from models.notes.forms.cues import FALL
from models.notes.places import ARRIVAL, ELSEWHERE, THIS_STAY
from models.notes.sentences import Span

# What places a fall at home mostly comes before it in prose, and on either side in a form.
CHARS_BEFORE = 260
CHARS_AFTER = 140
_FORM_CHARS_AFTER = 260
_MAX_WINDOW_CHARS = 1_000
_RELATED_CHARS = 600
_MOST_RELATED = 3
_LONGEST_HEADING = 110

_RELATED = re.compile(rf"{FALL.pattern}|{ELSEWHERE.pattern}|{ARRIVAL.pattern}|\b(?:where|location|place)\b", re.I)
_ABOUT_HOME = re.compile(r"(?:discharge|dispo|social|living|follow[ -]?up)[\w ]{0,20}:?", re.IGNORECASE)
"""Under such a heading, "Setting: home" is not where the fall above it happened."""
_LISTED = re.compile(r"[-*•·] ")


@dataclass(frozen=True, slots=True)
class Window:
    """Parts of one text, in order, and the positions among them of those to be scored."""

    text: int
    spans: list[Span]
    sentences: tuple[str, ...]
    candidates: list[int]
    others: list[int]
    """These are the fields near a candidate that name no fall, and yet may be the answer: "Since admission: 1"."""


def windows_around(number: int, text: str, parts: Sequence[Part], candidates: Sequence[int]) -> Iterator[Window]:
    """Candidates whose contexts overlap share a window, so that no part is read twice without need."""
    groups: list[tuple[int, int, list[int]]] = []
    for at in candidates:
        first, last = _context(parts, at)
        if groups and first <= groups[-1][1] and parts[last].end - parts[groups[-1][0]].start <= _MAX_WINDOW_CHARS:
            first, before, shared = groups.pop()
            groups.append((first, max(last, before), [*shared, at]))
        else:
            groups.append((first, last, [at]))
    headings = [at for at, part in enumerate(parts) if _is_a_heading(text, part)]
    for first, last, shared in groups:
        chosen = set(range(first, last + 1))
        if any(parts[at].field is not None for at in chosen):
            chosen = _with_headings(parts, chosen.union(_related(parts, first, last)), headings, shared[0])
        near = chosen.intersection(range(first, last + 1)).difference(shared)
        has_a_field = any(parts[at].field is not None for at in shared)
        others = [at for at in sorted(near) if has_a_field and (field := parts[at].field) and not FALL.search(field)]
        place = {at: index for index, at in enumerate(sorted(chosen))}
        yield Window(
            number,
            [(parts[at].start, parts[at].end) for at in place],
            tuple(one_line(words_of(text, parts[at])) for at in place),
            [place[at] for at in shared],
            [place[at] for at in others],
        )


def one_line(sentence: str) -> str:
    """Copied text is often wrapped afresh, and should still be found in the cache."""
    return " ".join(sentence.split())


def _context(parts: Sequence[Part], at: int) -> tuple[int, int]:
    """Return the first and last part within reach. Both neighbours are, however long they are."""
    first, last = max(at - 1, 0), min(at + 1, len(parts) - 1)
    after = CHARS_AFTER if parts[at].field is None else _FORM_CHARS_AFTER
    while first > 0 and parts[at].start - parts[first - 1].start <= CHARS_BEFORE:
        first -= 1
    while last + 1 < len(parts) and parts[last + 1].end - parts[at].end <= after:
        last += 1
    return first, next((one - 1 for one in range(at + 1, last + 1) if _turns_to_home(parts[one])), last)


def _turns_to_home(part: Part) -> bool:
    return _ABOUT_HOME.fullmatch(part.field or "") is not None


def _with_headings(parts: Sequence[Part], chosen: set[int], headings: list[int], at: int) -> set[int]:
    """Add the note's title and the heading above a part. Above a heading such as "Overnight", nothing places a fall."""
    above = bisect_left(headings, at)
    if not above:
        return chosen
    heading, title = headings[above - 1], {0} if headings[0] == 0 else set()
    if THIS_STAY.search(parts[heading].field or ""):
        chosen = {one for one in chosen if one > heading}
        title = set() if ELSEWHERE.search(parts[0].field or "") else title
    return chosen | title | {heading}


def _related(parts: Sequence[Part], first: int, last: int) -> list[int]:
    """Return the nearest fields beyond the context that speak of a fall, a place or an arrival."""
    found = []
    for edge, beyond in ((first, range(first - 1, -1, -1)), (last, range(last + 1, len(parts)))):
        for at in beyond:
            if (distance := abs(parts[at].start - parts[edge].start)) > _RELATED_CHARS or _turns_to_home(parts[at]):
                break
            if _RELATED.search(parts[at].field or ""):
                found.append((distance, at))
    return [at for _, at in sorted(found)[:_MOST_RELATED]]


def _is_a_heading(text: str, part: Part) -> bool:
    if not part.field or len(part.field) > _LONGEST_HEADING or _LISTED.match(text, part.start):
        return False
    if part.start == 0 or part.field.endswith(":"):
        return True
    follows_a_gap = text.count("\n", max(part.start - 4, 0), part.start) > 1
    return ": " not in part.field and (follows_a_gap or part.field.isupper() or part.field.istitle())
