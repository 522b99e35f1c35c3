"""The stretches of time that patients spent in a bed, each with what was known at its start and what came next."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from models.stats.arrays import Floats, Ints, Mask

HORIZON_HOURS = 24
BETWEEN, NOON, MIDNIGHT = 0, 1, 2
BANDS = ("low", "unknown", "moderate", "high")
"""The column `rules` is an index into these."""
COLUMNS = np.dtype(
    [
        ("patient", "i8"),  # a hash of the identifier, and the same for charts that were ever merged
        ("stay", "i8"),
        ("hospital", "i4"),  # an index into `Rows.names`, as are race and ward
        ("race", "i4"),
        ("ward", "i4"),
        ("at", "i8"),  # seconds since 1970
        ("clock", "i1"),  # BETWEEN, NOON or MIDNIGHT, in the site's zone
        ("start", "f4"),  # hours since admission, as is stop
        ("stop", "f4"),
        ("ends_in_fall", "?"),
        ("hours_to_fall", "f4"),  # to the stay's next fall, or infinite
        ("followed", "?"),  # the history covers the next 24 hours
        ("always_high", "?"),  # a factor holds the band high whatever a model says
        ("rules", "f4"),  # from here on, scores that are not features: NaN except at midnight
        ("esfp", "f4"),
        ("wgfp", "f4"),
        ("stratify_estimate", "f4"),
        ("truth", "f4"),
    ]
)


def hashed(name: str) -> int:
    """Return what the columns `patient` and `stay` hold in place of a name."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), signed=True)


class TooLittleData(Exception):
    """A model cannot be fitted. The message says what the history has and what the model needs."""


@dataclass
class Rows:
    """The rows are in order of time within each stay.

    A feature that a row does not store is missing, and a stored 0 is a 0.
    """

    table: NDArray[np.void]
    features: sparse.csr_array
    names: list[str]
    _levels: dict[str, tuple[Floats, Ints]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.table[column]

    def take(self, which: Mask | Ints) -> "Rows":
        return Rows(self.table[which], self.features[which], self.names)

    @property
    def fell(self) -> Mask:
        """Say for each row whether the patient fell in the next 24 hours."""
        return self["hours_to_fall"] <= HORIZON_HOURS

    @property
    def at_landmark(self) -> Mask:
        """Pick out the rows that begin in a bed at midnight.

        Models are judged on these rows alone, where each fall counts once.
        """
        return (self["clock"] == MIDNIGHT) & self["followed"]  # type: ignore[no-any-return]

    def levels(self, name: str) -> tuple[Floats, Ints]:
        """Return a feature's distinct values, with NaN first, and each row's index into them."""
        if name not in self._levels:
            found = np.flatnonzero(self.features.indices == (self.names.index(name) if name in self.names else -1))
            values, inverse = np.unique(self.features.data[found], return_inverse=True)
            codes = np.zeros(len(self), np.min_scalar_type(len(values)))
            codes[np.searchsorted(self.features.indptr, found, side="right") - 1] = inverse + 1
            self._levels[name] = np.concatenate([[np.nan], values]), codes
        return self._levels[name]

    def feature(self, name: str) -> Floats:
        values, codes = self.levels(name)
        return values[codes]

    def hospital_name(self, index: int) -> str:
        """Return the name for a value of the column `hospital`."""
        return self.names[index].partition("=")[2] or "No hospital named"

    def matrix(self, names: Sequence[str]) -> sparse.csr_array:
        """Return the named features in that order, with an empty column for any that this history lacks."""
        wanted = {name: column for column, name in enumerate(names)}
        columns = np.array([wanted.get(name, -1) for name in self.names], np.int32)[self.features.indices]
        kept = columns >= 0
        starts = np.concatenate([[0], np.cumsum(kept)])[self.features.indptr]
        matrix = sparse.csr_array((self.features.data[kept], columns[kept], starts), shape=(len(self), len(names)))
        matrix.sort_indices()
        return matrix

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Join the parts, emptying `parts` on the way, so that the rows are never in memory twice."""
        names = sorted({name for part in parts for name in part.names})
        index = {name: column for column, name in enumerate(names)}
        rows, stored = sum(map(len, parts)), sum(part.features.nnz for part in parts)
        table, starts = np.empty(rows, COLUMNS), np.zeros(rows + 1, np.int64 if stored >= 2**31 else np.int32)
        values, columns = np.empty(stored, np.float32), np.empty(stored, starts.dtype)
        row = 0
        while parts:
            part = parts.pop(0)
            renamed = np.array([index[name] for name in part.names], np.int32)
            here, first = slice(row, row + len(part)), starts[row]
            table[here] = part.table
            for column in ("hospital", "race", "ward"):
                table[column][here] = renamed[part[column]]
            values[first : first + part.features.nnz] = part.features.data
            columns[first : first + part.features.nnz] = renamed[part.features.indices]
            starts[row + 1 : here.stop + 1] = first + part.features.indptr[1:]
            row = here.stop
        return cls(table, sparse.csr_array((values, columns, starts), shape=(rows, len(names))), names)
