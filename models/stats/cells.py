"""Small counts could point to a patient, so they are not shown, and nothing that is shown adds up to one."""

from collections.abc import Sequence

SMALLEST_CELL = 10

Cells = Sequence[int]
"""These are the counts that one row of a table shows or implies, such as its falls flagged and its falls missed."""


def is_small(*counts: float) -> bool:
    return any(0 < count < SMALLEST_CELL for count in counts)


def shown(count: float) -> int | None:
    return None if is_small(count) else int(count)


def rate(part: float, whole: float) -> float | None:
    return None if not whole or is_small(part, whole - part) else float(part / whole)


def in_words(count: float) -> str:
    return f"fewer than {SMALLEST_CELL}" if is_small(count) else f"{int(count):,}"


def pooled(rows: Sequence[Cells]) -> list[list[int]]:
    """Join neighbouring rows until no count is small, and return the indices of the rows in each pool.

    A blank in a table could be had by taking the other rows from the total, and a pool leaves no blank. The rows must
    come in an order that says nothing of their counts. If a total is itself small, there are no pools.
    """

    def is_showable(pool: list[int]) -> bool:
        return not is_small(*map(sum, zip(*(rows[n] for n in pool), strict=True)))

    pools: list[list[int]] = []
    for n in range(len(rows)):
        if pools and not is_showable(pools[-1]):
            pools[-1].append(n)
        else:
            pools.append([n])
    while pools and not is_showable(pools[-1]):
        last = pools.pop()
        if pools:
            pools[-1] += last
    return pools


def rounding_for(whole: int) -> int:
    """Return the step to which the counts of a subset are rounded. It goes by the whole, which is shown."""
    return 10 if whole >= 100 else 5


def blurred(part: int, whole: int) -> int | None:
    """Round the count beyond one of several thresholds, so that those between two are no exact count.

    Return None if either side is small, as it is or as it would be shown.
    """
    step = rounding_for(whole)
    rounded = part if part == whole else (part + step // 2) // step * step
    return None if is_small(part, whole - part, rounded, whole - rounded) else rounded


def rounded_part(parts: Sequence[Cells], wholes: Sequence[Cells], step: int) -> list[list[int]] | None:
    """Round the counts of a subset, so that taking them from the whole's exact counts gives no exact remainder.

    Each row splits the same subset in another way. Return None if a rounded count is small, or in the rare case that
    the rows together would still fix the size of the remainder.
    """
    below, above = step // 2, (step - 1) // 2
    rounded = [[(count + below) // step * step for count in part] for part in parts]
    least, most = [], []
    for row, whole in zip(rounded, wholes, strict=True):
        least.append(sum(max(total - count - above, 0) for count, total in zip(row, whole, strict=True)))
        most.append(sum(total - count + below for count, total in zip(row, whole, strict=True)))
    is_hidden = any(count < SMALLEST_CELL for row in rounded for count in row)
    return None if is_hidden or 0 < max(least) == min(most) else rounded
