"""Which indices a sparse column uses, and what values each of them takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rebalance.calls.sparse import entries_of
from rebalance.core.compiled import compiled
from rebalance.core.points import Floats, Ints, Mask
from rebalance.core.sparse import Arrays, SparseRows
from rebalance.errors import InvalidInputError, shown
from rebalance.tables.parts import column_of
from rebalance.tables.table import Table

# Arrays with a place for every index may be this long, or as long as the entries are many.
SHORT = 1 << 16
COUNT, ORIGIN, SUM, SQUARES, LOW, HIGH, FRACTIONS = range(7)
UNIT_TOLERANCE, UNIT_SHARE = 2e-3, 0.01


def _entries(table: Table, name: str) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int32], NDArray[Any]]]:
    return (entries_of(column_of(block.load(), name)) for block in table.blocks)


@dataclass(frozen=True)
class Numbering:
    """A place for each index. All that the fit never saw share one more, which is no axis."""

    count: int
    known: NDArray[np.int32] | None  # where indices are too far apart to be their own places, as hashed ones are

    @classmethod
    def of(cls, table: Table, name: str) -> "Numbering":
        found = [(int(indices.max(initial=-1)) + 1, len(indices)) for _, indices, _ in _entries(table, name)]
        width, entries = max(width for width, _ in found), sum(entries for _, entries in found)
        if width <= max(SHORT, entries):
            return cls(width, None)
        known = np.unique(np.concatenate([indices for _, indices, _ in _entries(table, name)]))
        return cls(len(known), known)

    def places(self, indices: NDArray[np.int32]) -> NDArray[np.int32]:
        if self.known is not None:
            places = self.known.searchsorted(indices)
            return np.where(self.known.take(places, mode="clip") == indices, places, self.count).astype(np.int32)
        unsigned = indices.view(np.uint32)
        return indices if unsigned.max(initial=0) < self.count else np.minimum(unsigned, self.count).view(np.int32)

    def indices(self, places: Ints) -> Ints:
        return places if self.known is None else self.known[places]


@dataclass(frozen=True)
class Survey:
    """Arrays are by place, and count the zeros that are not stored."""

    rows: int
    entries: int
    missing: int
    has_unit_length: bool
    deviation: Floats
    low: Floats
    high: Floats
    whole: Mask

    @classmethod
    def of(cls, table: Table, name: str, numbering: Numbering) -> "Survey":
        lengths, entries, rows = np.empty(len(table)), 0, len(table)
        tallies = np.zeros((numbering.count + 1, FRACTIONS + 1))
        for start, (starts, indices, values) in zip(table.starts, _entries(table, name), strict=False):
            own = SparseRows(starts, numbering.places(indices), values.astype(np.float64, copy=False), lengths[:0], 0)
            disorder = _tally(own.arrays, tallies, lengths[start:])
            if disorder >= 0 or indices.min(initial=0) < 0:
                row = disorder if disorder >= 0 else starts.searchsorted(indices.argmin(), "right") - 1
                raise InvalidInputError(
                    "invalid_sparse_row",
                    f"In column {shown(name)}, the indices of labelled row {start + row + 1:,} do not rise from 0 or "
                    "more. Sort them, and give each once.",
                )
            entries += len(indices)
        count, origin, total, squares, low, high, fractions = tallies.T
        zeros, stored = rows - count, np.maximum(count, 1)
        with np.errstate(all="ignore"):
            between = (origin + total / stored) ** 2 * count * zeros / rows
            deviation = np.sqrt(np.maximum(squares - total**2 / stored + between, 0) / rows)
        low, high = np.where(zeros, np.minimum(low, 0), low), np.where(zeros, np.maximum(high, 0), high)
        deviation = np.where(np.isfinite(deviation), deviation, high / 2 - low / 2) * (low < high)
        # Blends of such rows are shorter, and a chain's later steps must measure as its first did.
        unit = lengths.max() < 1 + UNIT_TOLERANCE and (lengths > 1 - UNIT_TOLERANCE).mean() >= UNIT_SHARE
        whole = (count > 0) & (fractions == 0) & (not unit or not fractions.any())
        return cls(rows, entries, entries - int(count.sum()), bool(unit), deviation, low, high, whole)


@compiled
def _tally(rows: Arrays, tallies: Floats, lengths: Floats) -> int:
    """Adds to each place's tallies, and gives each row's squared length. Returns a row that is out of order, or -1."""
    starts, places, values, _ = rows
    for row in range(len(starts) - 1):
        length, before = 0.0, -1
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            if places[entry] <= before:
                return row
            before, value = places[entry], values[entry]
            if not np.isfinite(value):
                continue
            place = np.uint32(before)
            if not tallies[place, COUNT]:  # Sums are taken from the first value, so that they do not cancel.
                tallies[place, ORIGIN] = tallies[place, LOW] = tallies[place, HIGH] = value
            offset = value - tallies[place, ORIGIN]
            tallies[place, COUNT] += 1
            tallies[place, SUM] += offset
            tallies[place, SQUARES] += offset * offset
            tallies[place, LOW] = min(tallies[place, LOW], value)
            tallies[place, HIGH] = max(tallies[place, HIGH], value)
            tallies[place, FRACTIONS] += value != np.rint(value)
            length += value * value
        lengths[row] = length
    return -1
