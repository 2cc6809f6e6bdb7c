"""k-means on mixed rows: a centre has its rows' mean numbers and their commonest categories.

scikit-learn's has no categories, and with its seeding alone cluster-centroids takes two to four times as long.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rebalance.core.compiled import compiled, compiled_sums
from rebalance.core.neighbors.ranking import rounded
from rebalance.core.neighbors.search import any_nearest
from rebalance.core.points import Floats, Ints, Points
from rebalance.core.runtime import current

MOST_ROUNDS = 100
# Rounds end once one improves the sum of squares by less than this share.
TOLERANCE = 1e-3
SEEDING_ROWS = 32_768
SEEDING_ROWS_PER_CENTER = 32
SEEDING_TRIALS = 3
SEEDS_BETWEEN_CHECKS = 256
AnyFloats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Clusters:
    centers: Points
    central_rows: Ints  # each cluster's row that is nearest its centre


def kmeans(points: Points, k: int, rng: np.random.Generator) -> Clusters:
    """k clusters, none of them empty; fewer only where there are fewer distinct rows."""
    # Shuffled, since the earliest wins wherever rows or categories tie within a cluster.
    order = rng.permutation(len(points))
    first, group = points[order].distinct()
    first = order[first]
    points, weights = points[first].by_row(), np.bincount(group).astype(np.float64)
    if len(points) <= k:
        return Clusters(points, first)

    centers, previous = points[_seeds(points, weights, k, rng)], np.inf
    for _ in range(MOST_ROUNDS):
        nearest = any_nearest(points, centers, 1)
        cluster, squared = nearest.rows[:, 0], nearest.squared[:, 0]
        _fill_empty(cluster, squared, k)
        means = _means(points.numbers, weights, cluster, k)
        centers = Points(means, _modes(points.codes, weights, cluster, k), points.weight)
        total = float((weights * squared).sum())
        if total >= previous * (1 - TOLERANCE):
            break
        previous = total
        current().check_in()

    offsets = points.numbers - centers.numbers[cluster]
    mismatches = (points.codes != centers.codes[cluster]).sum(axis=1)
    squared = np.einsum("ij,ij->i", offsets, offsets) + points.weight**2 * mismatches
    return Clusters(centers, first[_least_of_each(cluster, rounded(squared))])


def _least_of_each(cluster: Ints, values: Floats | Ints) -> Ints:
    """The place of the least value in each cluster that has any."""
    order = np.lexsort((values, cluster))
    return order[np.flatnonzero(np.diff(cluster[order], prepend=-1))]


def _fill_empty(cluster: Ints, squared: Floats, k: int) -> None:
    """Give each empty cluster one of the worst-placed rows, leaving every other cluster its best."""
    empty = np.flatnonzero(np.bincount(cluster, minlength=k) == 0)
    if len(empty):
        misfit = squared.copy()
        misfit[_least_of_each(cluster, squared)] = -1
        cluster[np.argsort(-misfit, kind="stable")[: len(empty)]] = empty


@compiled
def _means(numbers: Floats, weights: Floats, cluster: Ints, k: int) -> Floats:
    sums, sizes = np.zeros((k, numbers.shape[1])), np.zeros((k, 1))
    for row in range(len(numbers)):
        sizes[cluster[row], 0] += weights[row]
        for column in range(numbers.shape[1]):
            sums[cluster[row], column] += weights[row] * numbers[row, column]
    return sums / sizes


def _modes(codes: Ints, weights: Floats, cluster: Ints, k: int) -> NDArray[np.int32]:
    modes = np.empty((k, codes.shape[1]), np.int32)
    for column, levels in enumerate(codes.T):
        pairs = cluster * (int(levels.max()) + 1) + levels
        _, rows, pair = np.unique(pairs, return_index=True, return_inverse=True)
        order = np.argsort(rows)
        rows, votes = rows[order], np.bincount(pair, weights)[order]
        modes[:, column] = levels[rows[_least_of_each(cluster[rows], -votes)]]
    return modes


def _seeds(points: Points, weights: Floats, k: int, rng: np.random.Generator) -> Ints:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007), on a sample where there are many rows."""
    size = max(SEEDING_ROWS, SEEDING_ROWS_PER_CENTER * k)
    rows = np.arange(len(points)) if len(points) <= size else rng.choice(len(points), size, replace=False)
    sample = points[rows]
    # Before the first seed every row is equally far, and farther than any two rows are apart.
    widest = (np.ptp(sample.numbers, axis=0) ** 2).sum() + points.weight**2 * points.codes.shape[1] or 1.0
    numbers = (sample.numbers - np.median(sample.numbers[:64], axis=0)) / np.sqrt(widest)
    # In that unit float32 is enough to draw by, unless some rows are very near beside the widest.
    # It takes a quarter off cluster-centroids on 20,000 rows.
    few = numbers[:: len(numbers) // 24 + 1]
    apart = ((few[:, None] - few) ** 2).sum(axis=2)
    kind: Any = np.float32 if apart[apart > 0].min(initial=1) > 1e-8 else np.float64
    columns = (
        np.ascontiguousarray(numbers.T, kind),
        np.ascontiguousarray(sample.codes.T),
        kind(points.weight**2 / widest),
    )
    nearest, draws, seeds = np.ones(len(rows), kind), rng.random((k, SEEDING_TRIALS)), []
    for start in range(0, k, SEEDS_BETWEEN_CHECKS):
        lots = draws[start : start + SEEDS_BETWEEN_CHECKS]
        seeds.append(_next_seeds(*columns, weights[rows].astype(kind), nearest, lots))
        current().check_in()
    return rows[np.concatenate(seeds)]


@compiled_sums
def _next_seeds(
    numbers: AnyFloats, codes: Ints, mismatch: Any, weights: AnyFloats, nearest: AnyFloats, lots: Floats
) -> Ints:
    """Each seed is the best of a few rows drawn by squared distance to the seeds so far, `nearest`.

    `numbers` and `codes` are columns × rows, so that the loops over rows run in vector lanes.
    """
    count, trials = len(weights), lots.shape[1]
    seeds, drawn, ends = np.zeros(len(lots), np.int64), np.empty(trials, np.int64), np.empty(count)
    tried = np.empty((trials, count), numbers.dtype)
    for place in range(len(lots)):
        total, least, best = 0.0, np.inf, 0
        for row in range(count):
            total += weights[row] * nearest[row]
            ends[row] = total
        for trial in range(trials):
            drawn[trial] = min(int(np.searchsorted(ends, lots[place, trial] * total, side="right")), count - 1)
        tried[:] = 0
        for column in range(len(numbers)):  # Each column serves all the trials while it is in the cache.
            for trial in range(trials):
                value = numbers[column, drawn[trial]]
                for row in range(count):
                    offset = numbers[column, row] - value
                    tried[trial, row] += offset * offset
        for trial in range(trials):
            for column in range(len(codes)):
                code = codes[column, drawn[trial]]
                for row in range(count):
                    tried[trial, row] += mismatch * (codes[column, row] != code)
            left = 0.0
            for row in range(count):
                tried[trial, row] = min(tried[trial, row], nearest[row])
                left += weights[row] * tried[trial, row]
            if left < least:
                least, best = left, trial
        seeds[place] = drawn[best]
        for row in range(count):
            nearest[row] = tried[best, row]
    return seeds
