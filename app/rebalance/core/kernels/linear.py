"""The linear kernel needs no pairs: its centres are plain means, found in a pass over the blocks."""

from dataclasses import dataclass
from functools import cached_property, partial
from math import sqrt

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.kernels.kernel import Kernel
from rebalance.core.kernels.separability import Separability, total_variance
from rebalance.core.points import Floats, Ints, Mask, Points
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
        return _squared_offsets(*points.by_column(), sides, center, self.weight**2 / 2)

    @cached_property
    def distance(self) -> float:
        categories = ((self.shares[0] - self.shares[1]) ** 2).sum() * self.weight**2 / 2
        return sqrt(((self.means[0] - self.means[1]) ** 2).sum() + categories)


def centers(data: TrainingSet, minority: int) -> Centers:
    inside = int(data.strata.counts[minority])
    rows, sums, levels = np.array([len(data) - inside, inside]), 0, np.zeros((2, 0))
    for own_sums, own_levels, weight in data.map(partial(_totals, minority)):  # noqa: B007
        shorter, levels = sorted((levels, own_levels), key=np.size)
        levels[:, : shorter.shape[1]] += shorter
        sums += own_sums
    return Centers(rows, sums / rows[:, None], levels / rows[:, None], weight)


def linear_separability(data: TrainingSet, minority: int) -> Separability:
    found = centers(data, minority)
    radii, squared = (sum(data.map(partial(_radii, found, minority))) / found.rows).tolist()
    majority_rows, minority_rows = found.rows.tolist()
    variance = total_variance((majority_rows, squared[0]), (minority_rows, squared[1]), found.distance)
    return Separability(LINEAR, found.distance, radii[0], radii[1], variance)


def _totals(minority: int, block: PointBlock) -> tuple[Floats, Floats, float]:
    """For each side, the sum of each numeric column and the count of each category code; and the points' weight."""
    points, sides = block.load(None), block.labels == minority
    size = int(points.codes.max(initial=-1)) + 1
    levels = np.bincount((points.codes.T + size * sides).ravel(), minlength=2 * size).reshape(2, size)
    return _by_side(points.numbers.T, sides).T, levels.astype(np.float64), points.weight


def _radii(found: Centers, minority: int, block: PointBlock) -> Floats:
    """Each side's sum of distances to its centre, and of their squares."""
    sides = block.labels == minority
    squared = found.squared_distances(block.load(None), sides.view(np.uint8))
    return _by_side(np.array([np.sqrt(squared), squared]), sides)


def _by_side(columns: Floats, sides: Mask) -> Floats:
    return columns @ np.array([~sides, sides], np.float64).T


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
