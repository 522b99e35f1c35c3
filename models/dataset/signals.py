"""Works out the features of signals for a history's rows, from values that never pass through the engine."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, Protocol

import numpy as np
from joblib import Parallel, cpu_count, delayed
from numpy.typing import NDArray
from scipy import sparse

from models.dataset.rows import Rows
from models.patient.windows import Series, Values, windows
from models.stats.arrays import Ints
from schemas.records.signals import Signal

MOST_THREADS = 4  # each holds a batch of values

Owner = Literal["patient", "stay"]
Block = tuple[Ints, sparse.csr_array]
"""These are the places of some rows in a matrix, and their features."""


class Source(Protocol):
    """A history's signals, which may be far more than fits in memory."""

    owner: Owner
    """The values' owners are found in this column of the rows."""
    batches: int

    def found(self) -> Iterator[tuple[Signal, int]]:
        """Yield each signal with a number of patients who have it. One may come several times, and those add up."""

    def values(self, series: Series) -> Iterator[Values]:
        """Yield the values of these signals in batches, each of which has all the values of its owners."""


def signal_blocks(
    sources: Sequence[Source],
    series: Series,
    features: Sequence[str],
    moments: NDArray[np.void],
    advance: Callable[[int, int], None],
) -> list[Block]:
    """Return the named features at each moment's time `at`. The first source that has any for a moment gives them."""
    place = {name: column for column, name in enumerate(features)}
    columns = np.array([place.get(name, -1) for name in series.features], np.int32)
    blocks: list[Block] = []
    is_done = np.zeros(len(moments), bool)
    done, total = 0, sum(source.batches for source in sources)

    def block_of(values: Values, order: Ints, owners: Ints, times: Ints) -> Block:
        moment, feature, value = windows(values, series, owners, times)
        kept = columns[feature] >= 0
        places, row = np.unique(order[moment[kept]], return_inverse=True)
        where = row.astype(np.int32), columns[feature[kept]]
        return places, sparse.csr_array((value[kept], where), shape=(len(places), len(features)))

    for source in sources if features and len(moments) else ():
        order = np.lexsort((moments["at"], moments[source.owner]))
        if not len(order := order[~is_done[order]]):
            break
        owners, times = moments[source.owner][order], moments["at"][order]
        jobs = (delayed(block_of)(values, order, owners, times) for values in source.values(series))
        threads = Parallel(min(cpu_count(), MOST_THREADS), "threading", return_as="generator", batch_size=1)
        for places, block in threads(jobs):
            blocks.append((places, block))
            is_done[places] = True
            advance(done := done + 1, total)
    return blocks


def widened(base: sparse.csr_array, blocks: list[Block], width: int) -> sparse.csr_array:
    """Return the matrix with the blocks' columns added. The list is emptied on the way, to spare memory."""
    own = np.diff(base.indptr)
    counts = own.astype(np.int64)
    for places, block in blocks:
        counts[places] += np.diff(block.indptr)
    stored = int(counts.sum())
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int64 if stored >= 2**31 else np.int32)
    values, columns = np.empty(stored, np.float32), np.empty(stored, starts.dtype)

    def put(part: sparse.csr_array, firsts: NDArray[Any], shift: int) -> None:
        at = np.arange(part.nnz) + np.repeat(firsts - part.indptr[:-1], np.diff(part.indptr))
        values[at], columns[at] = part.data, part.indices + shift

    for first in range(0, base.shape[0], step := 100_000):
        put(base[first : first + step], starts[:-1][first : first + step], 0)
    while blocks:
        places, block = blocks.pop()
        put(block, starts[places] + own[places], base.shape[1])
    return sparse.csr_array((values, columns, starts), shape=(base.shape[0], base.shape[1] + width))


def with_features(
    rows: Rows, sources: Sequence[Source], series: Series, features: list[str], advance: Callable[[int, int], None]
) -> Rows:
    if not features:
        return rows
    blocks = signal_blocks(sources, series, features, rows.table, advance)
    return Rows(rows.table, widened(rows.features, blocks, len(features)), [*rows.names, *features])
