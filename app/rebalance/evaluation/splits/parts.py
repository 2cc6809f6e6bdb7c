"""Random parts of a frame that are alike in their target, whatever its kind."""

from collections.abc import Sequence

import numpy as np

from rebalance.core.folds import stratified_parts
from rebalance.core.iterative import iterative_parts
from rebalance.core.points import Ints
from rebalance.tables.frame import Frame
from rebalance.tables.targets.views import quantile_bins

MOST_BINS = 20
# A smaller piece of a stratum cannot be shared out, and rounding would always favour the larger part.
FEWEST_IN_PIECE = 20


def even_parts(frame: Frame, units: Ints, shares: Sequence[float], rng: np.random.Generator) -> Ints:
    """Each row's part. A stratum is shared out by subgroup, and a range by quantile, as far as its rows allow."""
    if frame.task == "multilabel":
        return iterative_parts(frame.label_sets, units, shares, rng)
    labels = frame.labels
    if frame.subgroups:
        labels = _cut(labels, frame.subgroups.of_row)
    if frame.task == "regression":
        labels = _cut(labels, quantile_bins(frame.amounts.values, min(MOST_BINS, len(labels) // (2 * FEWEST_IN_PIECE))))
    return stratified_parts(labels, units, shares, rng)


def _cut(labels: Ints, pieces: Ints) -> Ints:
    """A stratum's small pieces stay together."""
    labels, width = labels.astype(np.int64), int(pieces.max()) + 2
    _, cells, sizes = np.unique(labels * width + pieces, return_inverse=True, return_counts=True)
    return np.unique(labels * width + np.where(sizes[cells] < FEWEST_IN_PIECE, -1, pieces), return_inverse=True)[1]
