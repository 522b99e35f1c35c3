"""A feed repeats the same few labels and instructions without end, so what each means is worked out once."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

LONGEST_KEPT = 600
"""Longer texts are read every time, since keeping them could take all of the memory."""


def remembered(read: F) -> F:
    """Keep the latest results of a pure function whose arguments are all strings."""
    cached = lru_cache(4096)(read)

    @wraps(read)
    def recall(*texts: str) -> Any:
        return cached(*texts) if len("".join(texts)) <= LONGEST_KEPT else read(*texts)

    return cast(F, recall)
