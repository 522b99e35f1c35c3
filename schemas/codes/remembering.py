"""A feed repeats the same few codes, labels and instructions without end, so what each means is worked out once."""

from collections.abc import Callable
from functools import cache, wraps
from time import monotonic
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

F = TypeVar("F", bound=Callable[..., Any])

CHARACTERS_KEPT = 2**23
"""The arguments of all that is remembered may be this long together, which takes some tens of megabytes."""
ENTRY_CHARACTERS = 100
"""Each result counts for this much more than its arguments."""
LONGEST_KEPT = 20_000
"""Longer arguments are forgotten as soon as anything else is worked out."""
SECONDS_KEPT = 600
"""Some arguments are patients' identifiers, which must not stay for long after an erasure."""


class _Memory:
    """Everything is forgotten at once, so that recalling a result needs no bookkeeping."""

    def __init__(self) -> None:
        self.caches: WeakValueDictionary[int, Any] = WeakValueDictionary()
        self._room = 0
        self._until = 0.0

    def make_room(self, characters: int) -> None:
        if self._room <= 0 or monotonic() > self._until:
            self._room, self._until = CHARACTERS_KEPT, monotonic() + SECONDS_KEPT
            for reference in self.caches.valuerefs():  # a copy, since another thread may add to them
                if recall := reference():
                    recall.cache_clear()
        self._room = 0 if characters > LONGEST_KEPT else self._room - characters - ENTRY_CHARACTERS


_memory = _Memory()


def remembered(work: F) -> F:
    """Keep the results of a pure function. Its callers share them, and so must not change them."""

    @wraps(work)
    def work_out(*arguments: object) -> Any:
        result = work(*arguments)
        _memory.make_room(len(repr(arguments)))
        return result

    recall = cache(work_out)
    _memory.caches[id(recall)] = recall
    return cast(F, recall)
