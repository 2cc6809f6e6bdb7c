"""The classes of each row's k nearest neighbours, found with as little searching as it takes."""

from dataclasses import dataclass, replace

import numpy as np

from rebalance.core.neighbors import Neighbors, neighbors_within
from rebalance.core.neighbors.approximate import is_approximate
from rebalance.core.neighbors.search import any_nearest, without_self
from rebalance.core.neighbors.spans import Spans
from rebalance.core.points import Floats, Ints, Mask, Points
from rebalance.core.training_set import TrainingSet

# Proving rows safe pays where many are asked about and the other classes are a small share:
# ENN on 60,000 rows of creditcard_fraud takes seven times as long without it.
WORTH_PROVING = 20_000
SMALL_SHARE = 0.1
TREE_COLUMNS = 4  # Up to here a tree answers outright in less time than a proof takes.
SAMPLE_SIZES = (256, 2048, 16_384, 65_536)
# An approximate search costs so little that only a proof against so few rows can save any of it.
CHEAP_PROOF = 1024


def rival_shares(spans: Spans, labels: Ints, rows: Ints, k: int) -> Floats:
    """The share of each row's k neighbours that are of another class. For a minority's rows."""
    return (labels[spans.neighbors(rows, k)] != labels[rows, None]).mean(axis=1)


@dataclass(frozen=True)
class Neighborhoods:
    """For each of `rows`, k rows whose classes are those of its k nearest neighbours, nearest first.

    They are the true neighbours wherever one is of another class. Otherwise they may be any k of
    the row's own class that are nearer than all other classes, which stays so as rows are removed.
    """

    points: Points
    labels: Ints
    rows: Ints
    neighbors: Ints
    seed: int

    @classmethod
    def of(cls, data: TrainingSet, rows: Ints, k: int, seed: int) -> "Neighborhoods":
        points = data.points()
        return cls(points, data.labels, rows, _neighbors_near_borders(points, data.labels, rows, k, seed), seed)

    def classes(self) -> Ints:
        return self.labels[self.neighbors]

    def among(self, keep: Mask) -> "Neighborhoods":
        """Once only these rows are left. Only rows that lost a neighbour are searched for again."""
        left = np.flatnonzero(keep)
        k = min(self.neighbors.shape[1], len(left) - 1)
        rows, neighbors = self.rows[keep[self.rows]], self.neighbors[keep[self.rows], :k]
        stale = ~keep[neighbors].all(axis=1)
        if stale.any():
            asking = np.searchsorted(left, rows[stale])
            neighbors[stale] = left[_neighbors_near_borders(self.points[left], self.labels[left], asking, k, self.seed)]
        return replace(self, rows=rows, neighbors=neighbors)


def _neighbors_near_borders(points: Points, labels: Ints, rows: Ints, k: int, seed: int) -> Ints:
    found = np.empty((len(rows), min(k, len(points) - 1)), np.int64)
    unsettled = np.ones(len(rows), bool)
    in_largest = labels == np.bincount(labels).argmax()
    members, asking = np.flatnonzero(in_largest), np.flatnonzero(in_largest[rows])
    most = CHEAP_PROOF if is_approximate() else len(points)
    if (
        points.columns > TREE_COLUMNS
        and len(points) - len(members) <= most
        and len(asking) >= WORTH_PROVING
        and len(members) >= (1 - SMALL_SHARE) * len(points)
    ):
        queries = points[rows[asking]]
        to_rival = any_nearest(queries, points[~in_largest], 1).squared[:, 0]
        for size in (size for size in SAMPLE_SIZES if k < size <= min(len(members) // 4, most)):
            sample = members[np.arange(size) * len(members) // size]
            near = any_nearest(queries, points[sample], k + 1)
            near = without_self(Neighbors(sample[near.rows], near.squared), rows[asking])
            safe = near.squared[:, -1] < to_rival
            found[asking[safe]], unsettled[asking[safe]] = near.rows[safe], False
            asking, queries, to_rival = asking[~safe], queries[~safe], to_rival[~safe]
    found[unsettled] = neighbors_within(points, k, rows[unsettled], seed).rows
    return found
