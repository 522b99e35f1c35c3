"""Compares how often two groups have a value beyond a cut, at many cuts at once."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from models.stats.arrays import Floats

QUANTILES = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 1])


class Tails(NamedTuple):
    """Of a group's `size` rows, `counts` are at or below each cut, and then at or above each."""

    counts: Floats
    size: float

    @property
    def shares(self) -> Floats:
        return self.counts / max(self.size, 1)

    def worth(self, size: float) -> "Tails":
        """Return the same shares, as sure as they would be in so many rows."""
        return Tails(self.shares * size, size)


class Group:
    """Some rows, by column. A row with no value is in neither tail, so the outermost cuts compare who has one."""

    def __init__(self, rows: sparse.csr_array) -> None:
        self._columns, self.size = rows.tocsc(), rows.shape[0]

    def _values(self, column: int) -> Floats:
        return np.sort(self._columns.data[slice(*self._columns.indptr[column : column + 2])])

    def cuts(self, column: int) -> Floats:
        values = self._values(column)
        inner = values[np.round(QUANTILES * (len(values) - 1)).astype(int)] if len(values) else []
        return np.array([*inner, np.inf])

    def tails(self, column: int, cuts: Floats) -> Tails:
        values = self._values(column)
        below, above = np.searchsorted(values, cuts, "right"), len(values) - np.searchsorted(values, cuts)
        return Tails(np.concatenate([below, above], dtype=float), self.size)


def evidence(one: Tails, other: Tails) -> Floats:
    """Return the G statistic at each cut. With no difference, it is chi-squared with one degree of freedom."""

    def fit(counts: Floats, size: float) -> Floats:
        share = np.minimum(counts / max(size, 1), 1)
        return xlogy(counts, share) + xlogy(size * (1 - share), 1 - share)  # type: ignore[no-any-return]

    return 2 * (fit(*one) + fit(*other) - fit(one.counts + other.counts, one.size + other.size))
