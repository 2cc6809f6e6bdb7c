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
    means: Floats  # sides × numeric columns. Of sparse rows, also those that are no axes, at 0.
    shares: Floats  # sides × category codes
    weight: float

    @cached_property
    def _squared_lengths(self) -> tuple[Floats, Floats]:
        return (self.means**2).sum(axis=1), (self.shares**2).sum(axis=1)

    def squared_distances(self, points: Points, sides: Ints) -> Floats:
        """From each point to the centre of the given side."""
        of_means, of_shares = self._squared_lengths
        center = self.means, self.shares, of_shares
        squared = _squared_offsets(*_dense_columns(points), sides, center, self.weight**2 / 2)
        if points.sparse is not None:
            squared += _sparse_offsets(points.sparse.arrays, sides, self.means, of_means)
        return squared


@dataclass(frozen=True)
class _Side:
    rows: int
    means: Floats
    shares: Floats  # scaled as one-hot columns are
    radius: float
    squared_radius: float


def centers(data: TrainingSet, minority: int) -> Centers:
    inside = int(data.strata.counts[minority])
    rows, sums, levels = np.array([len(data) - inside, inside]), np.zeros(()), np.zeros((2, 0))
    for own_sums, own_levels, weight in data.map(partial(_totals, minority)):  # noqa: B007
        shorter, levels = sorted((levels, own_levels), key=np.size)
        levels[:, : shorter.shape[1]] += shorter
        sums = sums + own_sums
    divisors = np.maximum(rows, 1)[:, None]
    return Centers(rows, sums / divisors, levels / divisors, weight)


def linear_separability(data: TrainingSet, minority: int) -> Separability:
    return _apart(*_sides(data, minority))


def before_and_after(before: TrainingSet, after: TrainingSet, minority: int) -> tuple[Separability, Separability]:
    """Where only the minority has grown, the majority is not measured again, which is a third of the work."""
    majority, old = _sides(before, minority)
    all_stay = [block.load for block in after.blocks[: len(before.blocks)]] == [block.load for block in before.blocks]
    if all_stay and len(after) - after.strata.counts[minority] == majority.rows:
        return _apart(majority, old), _apart(majority, _sides(after.where(after.labels == minority), minority)[1])
    return _apart(majority, old), linear_separability(after, minority)


def _sides(data: TrainingSet, minority: int) -> list[_Side]:
    found = centers(data, minority)
    radii = sum(data.map(partial(_radii, found, minority)), np.zeros((2, 2))) / np.maximum(found.rows, 1)
    return list(map(_Side, found.rows.tolist(), found.means, found.shares * (found.weight / sqrt(2)), *radii.tolist()))


def _apart(majority: _Side, minority: _Side) -> Separability:
    shorter, longer = sorted((majority.shares, minority.shares), key=len)
    categories = ((longer[: len(shorter)] - shorter) ** 2).sum() + (longer[len(shorter) :] ** 2).sum()
    distance = sqrt(((majority.means - minority.means) ** 2).sum() + categories)
    sizes = (majority.rows, majority.squared_radius), (minority.rows, minority.squared_radius)
    return Separability(LINEAR, distance, majority.radius, minority.radius, total_variance(*sizes, distance))


def _totals(minority: int, block: PointBlock) -> tuple[Floats, Floats, float]:
    points = block.load(None)
    sides = (block.labels == minority).view(np.uint8)
    numbers, codes = _dense_columns(points)
    sums, levels = _sums(numbers, codes, sides, int(codes.max(initial=-1)) + 1)
    if points.sparse is not None:
        sums = _sparse_sums(points.sparse.arrays, sides) * points.sparse.factors
    return sums, levels, points.weight


def _dense_columns(points: Points) -> tuple[Floats, Ints]:
    return (points if points.sparse is None else replace(points, axes=np.empty((len(points), 0)))).by_column()


def _radii(found: Centers, minority: int, block: PointBlock) -> Floats:
    """Each side's sum of distances to its centre, and of their squares."""
    sides = (block.labels == minority).view(np.uint8)
    squared = found.squared_distances(block.load(None), sides)
    return _sums(np.array([np.sqrt(squared), squared]), np.empty((0, 0), np.int32), sides, 0)[0].T


@compiled_sums
def _sums(columns: Floats, codes: Ints, sides: Ints, code_count: int) -> tuple[Floats, Floats]:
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
    levels = np.zeros((2, code_count))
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
def _sparse_offsets(rows: Arrays, sides: Ints, means: Floats, lengths: Floats) -> Floats:
    """The centre's squared length, with the terms of a row's own columns replaced."""
    starts, indices, values, factors = rows
    squared = np.empty(len(sides))
    for row, side in enumerate(sides):
        total, own = 0.0, means[side]
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            index = np.uint32(indices[entry])
            value = values[entry] * factors[index]
            total += value * (value - 2 * own[index])
        squared[row] = max(lengths[side] + total, 0.0)
    return squared
