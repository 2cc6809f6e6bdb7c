"""The linear kernel needs no pairs: its centres are plain means, found in a pass over the blocks."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import sqrt

import numpy as np

from rebalance.core.compiled import compiled, compiled_sums
from rebalance.core.kernels.kernel import Kernel
from rebalance.core.kernels.separability import Separability, total_variance
from rebalance.core.points import Floats, Ints, Points
from rebalance.core.sparse import Arrays
from rebalance.core.training_set import PointBlock, TrainingSet

LINEAR = Kernel("linear")


@dataclass(frozen=True)
class Centers:
    """Of the majority (side 0) and the minority (side 1)."""

    rows: Ints
    means: Floats  # sides × numeric columns
    shares: Floats  # sides × category codes
    weight: float

    def squared_distances(self, points: Points, sides: Ints) -> Floats:
        """From each point to the centre of the given side."""
        center = self.means, self.shares, (self.shares**2).sum(axis=1)
        squared = _squared_offsets(*_dense_columns(points), sides, center, self.weight**2 / 2)
        if (sparse := points.sparse) is not None:
            means = np.zeros((2, len(sparse.factors)))
            means[:, sparse.factors > 0] = self.means
            squared += _sparse_offsets(sparse.arrays, sides, means)
        return squared

    @cached_property
    def distance(self) -> float:
        categories = ((self.shares[0] - self.shares[1]) ** 2).sum() * self.weight**2 / 2
        return sqrt(((self.means[0] - self.means[1]) ** 2).sum() + categories)


def centers(data: TrainingSet, minority: int) -> Centers:
    inside = int(data.strata.counts[minority])
    rows, sums, levels = np.array([len(data) - inside, inside]), np.zeros(()), np.zeros((2, 0))
    for own_sums, own_levels, weight in data.map(partial(_totals, minority)):  # noqa: B007
        shorter, levels = sorted((levels, own_levels), key=np.size)
        levels[:, : shorter.shape[1]] += shorter
        sums = sums + own_sums
    return Centers(rows, sums / rows[:, None], levels / rows[:, None], weight)


def linear_separability(data: TrainingSet, minority: int) -> Separability:
    found = centers(data, minority)
    radii, squared = (sum(data.map(partial(_radii, found, minority)), np.zeros((2, 2))) / found.rows).tolist()
    majority_rows, minority_rows = found.rows.tolist()
    variance = total_variance((majority_rows, squared[0]), (minority_rows, squared[1]), found.distance)
    return Separability(LINEAR, found.distance, radii[0], radii[1], variance)


def _totals(minority: int, block: PointBlock) -> tuple[Floats, Floats, float]:
    points = block.load(None)
    sides = (block.labels == minority).view(np.uint8)
    sums, levels = _sums(*_dense_columns(points), sides)
    if (sparse := points.sparse) is not None:
        sums = (_sparse_sums(sparse.arrays, sides) * sparse.factors).compress(sparse.factors > 0, axis=1)
    return sums, levels, points.weight


def _dense_columns(points: Points) -> tuple[Floats, Ints]:
    return (points if points.sparse is None else replace(points, axes=np.empty((len(points), 0)))).by_column()


def _radii(found: Centers, minority: int, block: PointBlock) -> Floats:
    """Each side's sum of distances to its centre, and of their squares."""
    sides = (block.labels == minority).view(np.uint8)
    squared = found.squared_distances(block.load(None), sides)
    return _sums(np.array([np.sqrt(squared), squared]), np.empty((0, 0), np.int32), sides)[0].T


@compiled_sums
def _sums(columns: Floats, codes: Ints, sides: Ints) -> tuple[Floats, Floats]:
    """For each side, each numeric column's sum and each category code's count. NumPy adds up to a tenth to SMOTE."""
    sums, inside = np.empty((2, len(columns))), np.empty(len(sides))
    for row in range(len(sides)):
        inside[row] = sides[row]
    for column in range(len(columns)):
        majority = minority = 0.0
        for row in range(len(sides)):  # Multiplied and not chosen, so that it runs in vector lanes.
            majority += columns[column, row] * (1 - inside[row])
            minority += columns[column, row] * inside[row]
        sums[0, column], sums[1, column] = majority, minority
    levels = np.zeros((2, codes.max() + 1 if codes.size else 0))
    for column in range(len(codes)):
        for row in range(len(sides)):
            levels[sides[row], codes[column, row]] += 1
    return sums, levels


@compiled
def _squared_offsets(
    columns: Floats, codes: Ints, sides: Ints, center: tuple[Floats, Floats, Floats], unit: float
) -> Floats:
    """`unit` is the squared length of a one-hot category. In NumPy, SMOTE on creditcard_fraud takes a fifth longer."""
    means, shares, norms = center
    squared = np.zeros(len(sides))
    if len(codes):
        for column in range(len(codes)):
            for row in range(len(sides)):
                squared[row] += shares[sides[row], codes[column, row]]
        for row in range(len(sides)):
            squared[row] = max(len(codes) - 2 * squared[row] + norms[sides[row]], 0) * unit
    for column in range(len(columns)):
        majority, minority = means[0, column], means[1, column]
        for row in range(len(sides)):
            offset = columns[column, row] - (minority if sides[row] else majority)
            squared[row] += offset * offset
    return squared


@compiled
def _sparse_sums(rows: Arrays, sides: Ints) -> Floats:
    starts, indices, values, factors = rows
    sums = np.zeros((2, len(factors)))
    for row, side in enumerate(sides):
        own = sums[side]
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            own[np.uint32(indices[entry])] += values[entry]
    return sums


@compiled_sums
def _sparse_offsets(rows: Arrays, sides: Ints, means: Floats) -> Floats:
    """The centre's squared length, with the terms of a row's own columns replaced."""
    starts, indices, values, factors = rows
    squared, lengths = np.empty(len(sides)), (means * means).sum(axis=1)
    for row, side in enumerate(sides):
        total, own = 0.0, means[side]
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            index = np.uint32(indices[entry])
            value = values[entry] * factors[index]
            total += value * (value - 2 * own[index])
        squared[row] = max(lengths[side] + total, 0.0)
    return squared
