"""Which of staff's entries about one subject still stand. Nothing is lost to an entry whose author had not seen it."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from schemas.records.events import CareEntry, HuddleAnswer, PlanNote
from schemas.records.outputs import Written

E = TypeVar("E", bound=CareEntry)


def unreplaced(entries: list[E], saying: Callable[[E], Hashable]) -> list[E]:
    """Return those that no other replaces, oldest first. Of several that say the same, only the last counts."""
    replaced = {name for entry in entries for name in entry.replaces}
    replaced_at = {saying(entry): entry.at for entry in entries if entry.id in replaced}
    last = {
        saying(entry): entry
        for entry in entries
        if entry.id not in replaced and entry.at >= replaced_at.get(saying(entry), entry.at)
    }
    return sorted(last.values(), key=lambda entry: (entry.at, entry.id))


def texts_of(entries: Iterable[PlanNote | HuddleAnswer]) -> tuple[Written, ...]:
    standing = unreplaced(list(entries), lambda entry: entry.text)
    return tuple(Written(entry.id, entry.text, entry.by, entry.at) for entry in standing if entry.text)
