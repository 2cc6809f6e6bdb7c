"""Coordinates that are mostly zero, held as compressed rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from rebalance.core.compiled import compiled, inlined
from rebalance.core.hashing import hashed_with
from rebalance.errors import TooLargeError

Floats = NDArray[np.float64]
Arrays = tuple[NDArray[np.int64], NDArray[np.int32], Floats, Floats]
MOST_DENSE_CELLS = 1 << 25
SPARSE_METHODS = (
    *("smote", "smote-nc", "borderline-smote", "adasyn", "prowsyn", "random-over", "random-under", "near-miss"),
    *("kernel-undersample", "enn", "repeated-enn", "all-knn", "tomek", "one-sided-selection"),
    *("neighborhood-cleaning", "smote-enn", "smote-tomek", "thin", "class-weight"),
)


@dataclass(frozen=True)
class SparseRows:
    """Values stay as the table holds them and are scaled as they are read, so making these copies nothing."""

    starts: NDArray[np.int64]  # of each row's entries, from 0, and the end of the last
    indices: NDArray[np.int32]  # rising within a row
    values: Floats  # finite
    factors: Floats  # for each index. Those with a factor above 0 are the axes.
    table_rows: int  # of the table that these are some of

    @classmethod
    def of(cls, matrix: Any, table_rows: int = 0) -> "SparseRows":
        """From a SciPy matrix, or from rows × axes."""
        from scipy.sparse import csr_array

        rows = csr_array(matrix, dtype=np.float64)
        rows.sum_duplicates()
        starts, indices = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False)
        return cls(starts, indices, rows.data, np.ones(rows.shape[1]), max(table_rows, rows.shape[0]))

    @classmethod
    def concatenate(cls, parts: Sequence["SparseRows"]) -> "SparseRows":
        if len(parts) == 1:
            return parts[0]
        starts = _starts(np.concatenate([np.diff(part.starts) for part in parts]))
        indices, values = np.concatenate([p.indices for p in parts]), np.concatenate([p.values for p in parts])
        return replace(parts[0], starts=starts, indices=indices, values=values)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: Any) -> "SparseRows":
        first, sizes = self.starts[:-1][rows], np.diff(self.starts)[rows]
        starts = _starts(sizes)
        entries = np.repeat(first - starts[:-1], sizes) + np.arange(starts[-1])
        return replace(self, starts=starts, indices=self.indices[entries], values=self.values[entries])

    @cached_property
    def shape(self) -> tuple[int, int]:
        return len(self), int(np.count_nonzero(self.factors))

    @property
    def arrays(self) -> Arrays:
        """For compiled loops. Arrow's arrays are read-only, and a loop is compiled again for each mixture."""
        views = tuple(array.view() for array in (self.starts, self.indices, self.values, self.factors))
        for view in views:
            view.flags.writeable = False
        return cast(Arrays, views)

    @cached_property
    def matrix(self) -> Any:
        """rows × axes, scaled, as SciPy's CSR with the 32-bit indices that scikit-learn asks for."""
        from scipy.sparse import csr_matrix

        scaled, axes = self.values * self.factors[self.indices], np.cumsum(self.factors > 0, dtype=np.int32) - 1
        kept = scaled != 0
        return csr_matrix((scaled[kept], axes[self.indices[kept]], _starts(kept)[self.starts]), shape=self.shape)

    @cached_property
    def dense(self) -> Floats:
        """Judged by the whole table, since what is made from a few dense rows may be as long as that."""
        if self.table_rows * self.shape[1] > MOST_DENSE_CELLS:
            raise TooLargeError(
                "too_large_to_make_dense",
                f"This needs dense rows, and the sparse table has {self.table_rows:,} rows × {self.shape[1]:,} columns "
                f"in use, where {MOST_DENSE_CELLS:,} cells is the most that is made dense. Reduce the columns first, "
                f"or use a method that keeps rows sparse: {', '.join(SPARSE_METHODS)}.",
            )
        return np.asarray(self.matrix.toarray())

    def squared_lengths(self) -> Floats:
        rows = np.repeat(np.arange(len(self)), np.diff(self.starts))
        return np.bincount(rows, (self.values * self.factors[self.indices]) ** 2, len(self)).astype(np.float64)

    def products(self, other: "SparseRows") -> Floats:
        return np.asarray((self.matrix @ other.matrix.T).toarray(), order="C")

    def distances(self, other: "SparseRows", power: int) -> Floats:
        """For each pair of rows, the sum of their differences' sizes to the power 1 or 2."""
        return _distances(self.arrays, other.arrays, power == 2)

    def hashes(self) -> NDArray[np.int64]:
        """Equal for equal rows, whether or not they store their zeros."""
        return _hashes(self.arrays)


def side_by_side(parts: Sequence[Floats | SparseRows], rows: int) -> Floats | SparseRows:
    """rows × axes, from dense parts of axes × rows and sparse ones. It is sparse if any part is."""
    sparse = [part for part in parts if isinstance(part, SparseRows)]
    if not sparse:
        dense: list[Any] = [part for part in parts if len(part)]
        return (dense[0] if len(dense) == 1 else np.concatenate([np.empty((0, rows)), *dense])).T
    if len(sparse) == 1 and not any(len(part) for part in parts if part is not sparse[0]):
        return sparse[0]
    from scipy.sparse import csr_matrix, hstack

    matrices = [part.matrix if isinstance(part, SparseRows) else csr_matrix(part.T) for part in parts]
    return SparseRows.of(hstack(matrices, "csr"), sparse[0].table_rows)


def _starts(sizes: NDArray[Any]) -> NDArray[np.int64]:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


@inlined
def squared_difference(a: Arrays, i: int, b: Arrays, j: int) -> float:
    """From row i of a to row j of b, entry by entry."""
    (a_starts, a_indices, a_values, factors), (b_starts, b_indices, b_values, _) = a, b
    here, there, total = a_starts[i], b_starts[j], 0.0
    while here < a_starts[i + 1] or there < b_starts[j + 1]:
        mine = a_indices[here] if here < a_starts[i + 1] else len(factors)
        theirs = b_indices[there] if there < b_starts[j + 1] else len(factors)
        difference = (a_values[here] if mine <= theirs else 0.0) - (b_values[there] if theirs <= mine else 0.0)
        total += (difference * factors[min(mine, theirs)]) ** 2
        here, there = here + (mine <= theirs), there + (theirs <= mine)
    return total


@compiled
def _distances(a: Arrays, b: Arrays, squares: bool) -> Floats:
    """Each row of a is laid out densely in turn, and each row of b replaces the terms of its own columns."""
    (a_starts, a_indices, a_values, factors), (b_starts, b_indices, b_values, _) = a, b
    pairs, laid_out = np.empty((len(a_starts) - 1, len(b_starts) - 1)), np.zeros(len(factors))
    scaled = b_values * factors[b_indices]
    for i in range(len(pairs)):
        own = a_indices[a_starts[i] : a_starts[i + 1]]
        values = a_values[a_starts[i] : a_starts[i + 1]] * factors[own]
        laid_out[own], alone = values, 0.0
        for value in values:
            alone += value * value if squares else abs(value)
        for j in range(pairs.shape[1]):
            met = differences = 0.0
            for entry in range(b_starts[j], b_starts[j + 1]):
                value = laid_out[b_indices[entry]]
                met += value * value if squares else abs(value)
                differences += (value - scaled[entry]) ** 2 if squares else abs(value - scaled[entry])
            pairs[i, j] = max(alone - met, 0.0) + differences
        laid_out[own] = 0
    return pairs


@compiled
def _hashes(rows: Arrays) -> NDArray[np.int64]:
    starts, indices, values, factors = rows
    hashes, bits = np.zeros(len(starts) - 1, np.uint64), values.view(np.uint64)
    for row in range(len(hashes)):
        for entry in range(starts[row], starts[row + 1]):
            if values[entry] != 0 and factors[indices[entry]] > 0:
                hashes[row] = hashed_with(hashed_with(hashes[row], np.uint64(indices[entry])), bits[entry])
    return hashes.view(np.int64)
