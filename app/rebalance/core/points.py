"""Rows as points: the one mixed-type space that every method measures in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rebalance.core.compiled import compiled, inlined

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
LONG_ROW = 100


@dataclass(frozen=True)
class Points:
    """Distance is Euclidean, and each category that differs counts as a difference of `weight`."""

    numbers: Floats  # rows × numeric columns, scaled and finite
    codes: NDArray[np.int32]  # rows × category columns; no code occurs in two columns
    weight: float = 1.0

    @classmethod
    def numeric(cls, numbers: Floats) -> "Points":
        return cls(np.asarray(numbers, np.float64), np.empty((len(numbers), 0), np.int32))

    @classmethod
    def joined(cls, parts: Iterable["Points"], rows: int) -> "Points":
        """Laid out by row. The parts have so many rows in all, and each is dropped once it is copied."""
        whole, start = None, 0
        for part in parts:
            if len(part) == rows:
                return part.by_row()
            if whole is None:
                numbers, codes = (
                    np.empty((rows, part.numbers.shape[1])),
                    np.empty((rows, part.codes.shape[1]), np.int32),
                )
                whole = cls(numbers, codes, part.weight)
            run, start = slice(start, start + len(part)), start + len(part)
            _copy_rows(part.numbers, whole.numbers[run])
            whole.codes[run] = part.codes
        assert whole
        return whole

    @classmethod
    def concatenate(cls, parts: Sequence["Points"]) -> "Points":
        return cls.joined(parts, sum(map(len, parts)))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Ints | Mask | slice) -> "Points":
        return Points(self.numbers[rows], self.codes[rows], self.weight)

    def at(self, rows: Ints | None) -> "Points":
        """These rows, in the layout that the points have."""
        if rows is None:
            return self
        if self.numbers.flags.c_contiguous and self.codes.flags.c_contiguous:
            return self[rows]
        return Points(self.numbers.T.take(rows, axis=1).T, self.codes.T.take(rows, axis=1).T, self.weight)

    @property
    def columns(self) -> int:
        return self.numbers.shape[1] + self.codes.shape[1]

    def by_row(self) -> "Points":
        """The same points, laid out as the compiled loops expect."""
        numbers = self.numbers
        if not numbers.flags.c_contiguous:
            _copy_rows(self.numbers, numbers := np.empty(numbers.shape))
        return Points(numbers, np.ascontiguousarray(self.codes), self.weight)

    def by_column(self) -> tuple[Floats, NDArray[np.int32]]:
        """The numbers and the codes as columns × rows, for loops that run down a column in vector lanes."""
        return np.ascontiguousarray(self.numbers.T), np.ascontiguousarray(self.codes.T)

    def distinct(self) -> tuple[Ints, Ints]:
        """The first row of each set of identical rows, ascending, and each row's set."""
        points = self.by_row()
        return _group_identical(points.numbers.view(np.uint64), points.codes)


def _copy_rows(source: Floats, out: Floats) -> None:
    if source.flags.f_contiguous and not source.flags.c_contiguous:
        _transpose(source.T, out)
    else:
        out[:] = source


@compiled
def _transpose(columns: Floats, rows: Floats) -> None:
    """Eight rows at a time, which is a cache line of each column. NumPy would fetch that line eight times."""
    for start in range(0, len(rows), 8):
        for column in range(len(columns)):
            for row in range(start, min(start + 8, len(rows))):
                rows[row, column] = columns[column, row]


@inlined
def squared_distance(a: Floats, a_codes: Ints, i: int, b: Floats, b_codes: Ints, j: int, mismatch: float) -> float:
    """The definition of distance, from row i of a to row j of b. `mismatch` is the weight squared."""
    # One running sum waits for each addition in turn, so a long row keeps four.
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


@inlined
def _unsigned_zero(bits: np.uint64) -> np.uint64:
    return bits if bits << np.uint64(1) else np.uint64(0)


@inlined
def _digests(bits: NDArray[np.uint64], codes: Ints) -> NDArray[np.uint32]:
    """Sums of each cell times its column's odd factor, so that no step waits for the one before."""
    golden, half, numeric = np.uint64(0x9E3779B97F4A7C15), np.uint64(32), bits.shape[1]
    factors, digests = np.cumprod(np.full(numeric + codes.shape[1], golden)), np.empty(len(bits), np.uint32)
    for row in range(len(bits)):
        digest = np.uint64(0)
        for column in range(numeric):
            cell = _unsigned_zero(bits[row, column])
            digest += (cell ^ (cell >> half)) * factors[column]
        for column in range(codes.shape[1]):
            digest += np.uint64(codes[row, column]) * factors[numeric + column]
        digests[row] = ((digest ^ (digest >> half)) * golden) >> half
    return digests


@compiled
def _group_identical(bits: NDArray[np.uint64], codes: Ints) -> tuple[Ints, Ints]:
    rows = len(bits)
    size = 2
    while size < 2 * rows:
        size *= 2
    slots = np.full(size, -1, np.int32)
    first, group, groups = np.empty(rows, np.int64), np.empty(rows, np.int64), 0
    for row, digest in enumerate(_digests(bits, codes)):
        slot = np.int64(digest) & (size - 1)
        while slots[slot] >= 0:
            other, same = first[slots[slot]], True
            for column in range(bits.shape[1]):
                same &= _unsigned_zero(bits[row, column]) == _unsigned_zero(bits[other, column])
            for column in range(codes.shape[1]):
                same &= codes[row, column] == codes[other, column]
            if same:
                break
            slot = (slot + 1) & (size - 1)
        if slots[slot] < 0:
            slots[slot], first[groups] = groups, row
            groups += 1
        group[row] = slots[slot]
    return first[:groups], group
