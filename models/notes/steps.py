"""Reading that can be set aside between calls to the encoder, so that a long note need not hold up a short one."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeAlias, TypeVar

from models.notes.recent import Key, Recent, Value

Item = TypeVar("Item")
Result = TypeVar("Result")

Steps: TypeAlias = Generator[float, None, Result]
"""It yields the work that each step took, where 1 is a full step: about a third of a second."""

CPU_STEP_CHARS = 2_000
_GPU_STEP_CHARS = 1_000_000
_ITEMS_A_STEP = 500


def step_chars(device_type: str) -> int:
    """Return how much text the whole encoder reads in a step."""
    return _GPU_STEP_CHARS if device_type == "cuda" else CPU_STEP_CHARS


def finish(steps: Steps[Result]) -> Result:
    while True:
        try:
            next(steps)
        except StopIteration as end:
            result: Result = end.value
            return result


def each(apply: Callable[[Item], Result], items: Sequence[Item]) -> Steps[list[Result]]:
    """Apply rules to each item. A note that is dense with falls has thousands, which take seconds together."""
    results = []
    for count, item in enumerate(items, 1):
        results.append(apply(item))
        if count % _ITEMS_A_STEP == 0:
            yield 1
    return results


def look_up(cache: Recent[Key, Value], keys: Sequence[Key], work: Callable[[Key], float]) -> Steps[list[Value]]:
    """Return the keys' values, computing those that the cache lacks a step at a time, with like lengths together."""
    missing = sorted(cache.lacks(keys), key=work)
    held = list(set(keys).difference(missing))
    values = dict(zip(held, cache(held), strict=True))
    batch: list[Key] = []
    total = 0.0
    for count, key in enumerate(missing, 1):
        batch.append(key)
        total += work(key)
        if total >= 1 or count == len(missing):
            values.update(zip(batch, cache(batch), strict=True))
            yield total
            batch, total = [], 0.0
    return [values[key] for key in keys]
