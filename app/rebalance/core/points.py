"""Rows as points: the one mixed-type space that every method measures in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rebalance.core.compiled import inlined
from rebalance.core.hashing import equal_sets, row_hashes
from rebalance.core.sparse import SparseRows

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
LONG_ROW = 100


@dataclass(frozen=True)
class Points:
    """Distance is Euclidean, and each category that differs counts as a difference of `weight`."""

    axes: Floats | SparseRows  # rows × numeric columns, scaled and finite
    codes: NDArray[np.int32]  # rows × category columns; no code occurs in two columns
    weight: float = 1.0

    @property
    def numbers(self) -> Floats:
        """The axes as an array. So code that knows no sparse rows gets a small table dense, and refuses a large one."""
        return self.axes.dense if isinstance(self.axes, SparseRows) else self.axes

    @property
    def matrix(self) -> Any:
        """The axes as scikit-learn takes them: an array, or SciPy's CSR."""
        return self.axes.matrix if isinstance(self.axes, SparseRows) else self.axes

    @property
    def sparse(self) -> SparseRows | None:
        return self.axes if isinstance(self.axes, SparseRows) else None

    @classmethod
    def numeric(cls, numbers: Floats) -> "Points":
        return cls(np.asarray(numbers, np.float64), np.empty((len(numbers), 0), np.int32))

    @classmethod
    def joined(cls, parts: Iterable["Points"], rows: int) -> "Points":
        """Laid out by row. The parts have so many rows in all, and each is dropped once it is copied."""
        whole, start, parts = None, 0, iter(parts)
        for part in parts:
            if len(part) == rows:
                return part.by_row()
            if part.sparse is not None:
                every = [part, *parts]
                axes = SparseRows.concatenate([each.axes for each in every if isinstance(each.axes, SparseRows)])
                return cls(axes, np.concatenate([each.codes for each in every]), part.weight).by_row()
            if whole is None:
                codes = np.empty((rows, part.codes.shape[1]), np.int32)
                whole = cls(np.empty((rows, part.numbers.shape[1])), codes, part.weight)
            run, start = slice(start, start + len(part)), start + len(part)
            whole.numbers[run], whole.codes[run] = part.numbers, part.codes
        assert whole
        return whole

    @classmethod
    def concatenate(cls, parts: Sequence["Points"]) -> "Points":
        return cls.joined(parts, sum(map(len, parts)))

    def __len__(self) -> int:
        return len(self.axes)

    def __getitem__(self, rows: Ints | Mask | slice) -> "Points":
        return Points(_rows_of(self.axes, rows), _rows_of(self.codes, rows), self.weight)

    def at(self, rows: Ints | None) -> "Points":
        """These rows, in the layout that the points have: changing it adds a quarter to SMOTE on 2,000 columns."""
        if rows is None:
            return self
        if self.sparse is not None or (self.numbers.flags.c_contiguous and self.codes.flags.c_contiguous):
            return self[rows]
        return Points(self.numbers.T.take(rows, axis=1).T, self.codes.T.take(rows, axis=1).T, self.weight)

    @property
    def columns(self) -> int:
        return self.axes.shape[1] + self.codes.shape[1]

    def by_row(self) -> "Points":
        """The same points, laid out as the compiled loops expect."""
        axes = self.axes if isinstance(self.axes, SparseRows) else np.ascontiguousarray(self.axes)
        return Points(axes, np.ascontiguousarray(self.codes), self.weight)

    def clipped(self, limit: float) -> "Points":
        if not isinstance(self.axes, SparseRows):
            return replace(self, axes=self.axes.clip(-limit, limit))
        with np.errstate(divide="ignore"):
            limits = limit / self.axes.factors[self.axes.indices]
        return replace(self, axes=replace(self.axes, values=self.axes.values.clip(-limits, limits)))

    def by_column(self) -> tuple[Floats, NDArray[np.int32]]:
        """The numbers and the codes as columns × rows, for loops that run down a column in vector lanes."""
        return np.ascontiguousarray(self.numbers.T), np.ascontiguousarray(self.codes.T)

    def hashes(self) -> NDArray[np.int64]:
        hashes = self.axes.hashes() if isinstance(self.axes, SparseRows) else row_hashes(self.axes.T)
        return hashes + 3 * row_hashes(self.codes.T) if self.codes.size else hashes

    def distinct(self) -> tuple[Ints, Ints]:
        """The first row of each set of identical rows, ascending, and each row's set."""
        return equal_sets(self.hashes())


def _rows_of(array: Any, rows: Ints | Mask | slice) -> Any:
    """On short rows that lie in one piece, `take` is several times as quick as indexing."""
    if isinstance(rows, slice) or not (isinstance(array, np.ndarray) and array.flags.c_contiguous):
        return array[rows]
    return array.compress(rows, axis=0) if np.asarray(rows).dtype == bool else array.take(rows, axis=0)


@inlined
def squared_distance(a: Floats, a_codes: Ints, i: int, b: Floats, b_codes: Ints, j: int, mismatch: float) -> float:
    """The definition of distance, from row i of a to row j of b. `mismatch` is the weight squared."""
    # One running sum waits for each addition, so a long row keeps four: a quarter off a search of 2,000 columns.
    in_fours = a.shape[1] // 4 * 4 if a.shape[1] > LONG_ROW else 0
    first = second = third = fourth = 0.0
    for four in range(in_fours // 4):
        first += (a[i, 4 * four] - b[j, 4 * four]) ** 2
        second += (a[i, 4 * four + 1] - b[j, 4 * four + 1]) ** 2
        third += (a[i, 4 * four + 2] - b[j, 4 * four + 2]) ** 2
        fourth += (a[i, 4 * four + 3] - b[j, 4 * four + 3]) ** 2
    total = (first + second) + (third + fourth)
    for column in range(in_fours, a.shape[1]):
        difference = a[i, column] - b[j, column]
        total += difference * difference
    different = 0
    for column in range(a_codes.shape[1]):
        different += a_codes[i, column] != b_codes[j, column]
    return total + mismatch * different
