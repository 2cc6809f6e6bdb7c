"""The linear kernel needs no pairs: its centres are plain means, found in a pass over the blocks."""

from dataclasses import dataclass
from functools import cached_property, partial, reduce
from math import sqrt
from typing import NamedTuple

import numpy as np

from rebalance.core.compiled import compiled, compiled_sums
from rebalance.core.kernels.kernel import Kernel
from rebalance.core.kernels.separability import Separability, total_variance
from rebalance.core.points import Floats, Ints, Points
from rebalance.core.runtime import map_blocks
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


class _Totals(NamedTuple):
    """Of some blocks, for each side."""

    rows: Ints
    sums: Floats
    levels: Floats
    weight: float

    def plus(self, other: "_Totals") -> "_Totals":
        shorter, longer = sorted((self.levels, other.levels), key=np.size)
        levels = longer.copy()
        levels[:, : shorter.shape[1]] += shorter
        return _Totals(self.rows + other.rows, self.sums + other.sums, levels, self.weight)

    def centers(self) -> Centers:
        return Centers(self.rows, self.sums / self.rows[:, None], self.levels / self.rows[:, None], self.weight)


def centers(data: TrainingSet, minority: int) -> Centers:
    return reduce(_Totals.plus, data.map(partial(_totals, minority))).centers()


def linear_separability(data: TrainingSet, minority: int) -> Separability:
    return before_and_after(data, data, minority)[0]


def before_and_after(before: TrainingSet, after: TrainingSet, minority: int) -> tuple[Separability, Separability]:
    """A block that both have is loaded once for the two."""
    both = (before,) if after is before else (before, after)
    blocks = list({block.load: block for data in both for block in data.blocks}.values())
    passing = partial(map_blocks, cells=sum(len(block.labels) for block in blocks) * before.columns)
    held = [{block.load for block in data.blocks} for data in both]
    asked = [(block, [place for place, loads in enumerate(held) if block.load in loads]) for block in blocks]
    totals: dict[int, _Totals] = {}
    for (_, places), part in zip(asked, passing(partial(_totals, minority), blocks), strict=True):
        totals |= {place: totals[place].plus(part) if place in totals else part for place in places}
    found = [totals[place].centers() for place in range(len(both))]
    radii = sum(passing(partial(_radii, found, minority), asked), np.zeros((len(both), 2, 2)))
    return _separability(found[0], radii[0]), _separability(found[-1], radii[-1])


def _separability(found: Centers, radii: Floats) -> Separability:
    (radius, minority_radius), (squared, minority_squared) = (radii / found.rows).tolist()
    rows, minority_rows = found.rows.tolist()
    variance = total_variance((rows, squared), (minority_rows, minority_squared), found.distance)
    return Separability(LINEAR, found.distance, radius, minority_radius, variance)


def _sides(block: PointBlock, minority: int) -> Ints:
    return (block.labels == minority).view(np.uint8)


def _totals(minority: int, block: PointBlock) -> _Totals:
    points, sides = block.load(None), _sides(block, minority)
    sums, levels = _sums(*points.by_column(), sides)
    inside = np.count_nonzero(sides)
    return _Totals(np.array([len(sides) - inside, inside]), sums, levels, points.weight)


def _radii(found: list[Centers], minority: int, asked: tuple[PointBlock, list[int]]) -> Floats:
    """For each dataset that has the block, each side's sum of distances to its centre, and of their squares."""
    block, places = asked
    points, sides, radii = block.load(None), _sides(block, minority), np.zeros((len(found), 2, 2))
    for place in places:
        squared = found[place].squared_distances(points, sides)
        radii[place] = _sums(np.array([np.sqrt(squared), squared]), np.empty((0, 0), np.int32), sides)[0].T
    return radii


@compiled_sums
def _sums(columns: Floats, codes: Ints, sides: Ints) -> tuple[Floats, Floats]:
    """For each side, the sum of each numeric column and the count of each category code."""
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
    """`unit` is the squared length of a one-hot category."""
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
