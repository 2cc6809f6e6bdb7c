"""Choosing the kernel for a whole training set, and ranking rows by their distance to the minority."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rebalance.core.kernels.grid import measure_grid
from rebalance.core.kernels.kernel import Kernel
from rebalance.core.kernels.linear import LINEAR, centers, linear_separability
from rebalance.core.kernels.separability import Separability, most_separating
from rebalance.core.points import Floats, Points
from rebalance.core.runtime import map_blocks
from rebalance.core.training_set import PointBlock, TrainingSet
from rebalance.errors import InvalidInputError

EXACT_ROWS = 10_000
SAMPLED_PER_CLASS = 4_000
ROWS, OTHERS = 128, 512
MANY_BLOCKS = 16


@dataclass(frozen=True)
class Selection:
    minority: int
    best: Separability
    candidates: Sequence[Separability]
    sampled: bool = False

    @classmethod
    def only(cls, minority: int, measured: Separability) -> "Selection":
        return cls(minority, measured, [measured])


def select_kernel(data: TrainingSet, minority: int, kernels: Sequence[Kernel], seed: int) -> Selection:
    """The kernel that best sets the minority apart from all other rows."""
    if list(kernels) == [LINEAR]:
        return Selection.only(minority, linear_separability(data, minority))
    sides = [np.flatnonzero(data.labels != minority), data.rows_of(minority)]
    sizes, sampled = (len(sides[0]), len(sides[1])), len(data) > EXACT_ROWS
    if sampled:
        rng = np.random.default_rng(seed)
        sides = [np.sort(rng.choice(rows, min(len(rows), SAMPLED_PER_CLASS), replace=False)) for rows in sides]
    candidates = measure_grid(data.points(sides[0]), data.points(sides[1]), kernels, sizes)
    best = most_separating(candidates)
    if sampled and best.kernel == LINEAR:
        best = replace(linear_separability(data, minority), standard_error=best.standard_error)
    return Selection(minority, best, candidates, sampled)


def distances_to_minority(data: TrainingSet, minority: int, kernel: Kernel) -> Floats:
    """d(x, M) for every row, exactly. Identical rows of a block get identical values."""
    data.require_features()
    if kernel == LINEAR:
        found = centers(data, minority)
        parts = data.map(lambda block: found.squared_distances(block.load(None), np.ones(len(block.labels), np.uint8)))
        return np.sqrt(np.concatenate(list(parts)))

    members = data.points(data.rows_of(minority))
    first, group = members.distinct()
    mean_with = partial(_weighted_mean, kernel, members[first], np.bincount(group) / len(members))
    squared = np.empty(len(data))
    # A few blocks are shared out in runs. Many go whole, which on a cluster sends paths and not points.
    each = map_blocks if len(data.blocks) >= MANY_BLOCKS else map
    with np.errstate(all="ignore"):
        for block, values in zip(data.blocks, each(partial(_own_terms, kernel, mean_with), data.blocks), strict=True):
            squared[block.start : block.start + len(values)] = values
        # Over the minority those values average to mean K(x, x) - 2 mean K(M, M).
        squared += (kernel.diagonal(members).mean() - squared[data.labels == minority].mean()) / 2
    if not np.isfinite(squared).all():
        raise InvalidInputError(
            "kernel_overflow",
            f"The kernel {kernel.described()} overflows on this table. Use scale=range or another kernel_grid.",
        )
    return np.sqrt(np.maximum(squared, 0))


def _own_terms(kernel: Kernel, mean_with: Callable[[Points], Floats], block: PointBlock) -> Floats:
    """K(x, x) - 2 mean K(x, M) for each row."""
    points = block.load(None).by_row()
    first, group = points.distinct()
    runs = [points[first[start : start + 16 * ROWS]] for start in range(0, len(first), 16 * ROWS)]
    with np.errstate(all="ignore"):
        return kernel.diagonal(points) - 2 * np.concatenate([np.empty(0), *map_blocks(mean_with, runs)])[group]


def _weighted_mean(kernel: Kernel, members: Points, weights: Floats, points: Points) -> Floats:
    means = np.zeros(len(points))
    with np.errstate(all="ignore"):
        for start in range(0, len(points), ROWS):
            rows = points[start : start + ROWS]
            for other in range(0, len(members), OTHERS):
                run = slice(other, other + OTHERS)
                means[start : start + ROWS] += kernel.matrix(rows, members[run]) @ weights[run]
    return means
