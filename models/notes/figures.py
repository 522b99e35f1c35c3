"""Accuracy figures with 95% intervals."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

_Z = 1.96
_RESAMPLES = 2_000


@dataclass(frozen=True, slots=True)
class Figure:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f}-{self.high:.3f})"


@dataclass(frozen=True, slots=True)
class Accuracy:
    texts: int
    falls: int
    f1: Figure
    sensitivity: Figure
    ppv: Figure
    specificity: Figure


def share(count: int, total: int) -> Figure:
    """A proportion with Wilson's interval. Of nothing it is 0, and could be anything."""
    if not total:
        return Figure(0.0, 0.0, 1.0)
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    reach = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return Figure(count / total, max(0.0, centre - reach), min(1.0, centre + reach))


def accuracy(flags: Sequence[bool], falls: Sequence[bool], groups: Sequence[Hashable] | None = None) -> Accuracy:
    """F1's interval is a bootstrap over `groups` (patients or documents), or over the texts if there are none."""
    flagged, fall = np.array(flags, bool), np.array(falls, bool)
    numbers: dict[Hashable, int] = {}
    group = [numbers.setdefault(name, len(numbers)) for name in groups or range(len(fall))]
    found, either = np.bincount(group, flagged & fall), np.bincount(group, flagged.astype(int) + fall)
    chance = np.random.default_rng(0)
    draws = (chance.integers(len(numbers), size=len(numbers)) for _ in range(_RESAMPLES))
    low, high = np.quantile([2 * found[draw].sum() / max(either[draw].sum(), 1) for draw in draws], [0.025, 0.975])
    return Accuracy(
        texts=len(fall),
        falls=int(fall.sum()),
        f1=Figure(float(2 * found.sum() / max(either.sum(), 1)), float(low), float(high)),
        sensitivity=share(int(found.sum()), int(fall.sum())),
        ppv=share(int(found.sum()), int(flagged.sum())),
        specificity=share(int((~flagged & ~fall).sum()), int((~fall).sum())),
    )
