"""What the methods that draw rows by a model's errors share: a quick model, and a draw with unequal chances."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from rebalance.core.boosting import boosted_classifier
from rebalance.core.points import Floats, Ints, Points
from rebalance.core.training_set import PointBlock, TrainingSet

PILOT: dict[str, Any] = {"rounds": 25, "num_leaves": 15, "learning_rate": 0.2, "min_data_in_leaf": 10}


def hardness(data: TrainingSet, samples: Sequence[Ints], seed: int) -> Floats:
    """For every row, the probability that it is of another class, by small models fitted to these ascending rows."""
    models, known = [], np.unique(data.labels[samples[0]])
    for rows in samples:
        points, labels = data.points(rows), known.searchsorted(data.labels[rows])
        models.append(boosted_classifier(_side_by_side(points), points.codes.shape[1], labels, None, seed, **PILOT))
    return np.concatenate(list(data.map(partial(_block_hardness, models, known), local=True)))


def _block_hardness(models: list[Callable[[Floats], Floats]], known: Ints, block: PointBlock) -> Floats:
    rows, own = _side_by_side(block.load(None)), (np.arange(len(block.labels)), known.searchsorted(block.labels))
    return 1 - np.mean([model(rows)[own] for model in models], axis=0)


def _side_by_side(points: Points) -> Floats:
    return np.hstack([points.numbers, points.codes])


def chances(weights: Floats, count: int) -> Floats:
    """Each row's chance of being among `count`: in proportion to its positive weight, as far as none passes 1."""
    heaviest = np.sort(weights)[::-1][:count]
    # The factor that is left for the rest, if so many of the heaviest are certain.
    factors = (count - np.arange(count)) / (weights.sum() - np.cumsum(heaviest) + heaviest)
    return np.minimum(weights * factors[np.argmax(factors * heaviest <= 1 + 1e-12)], 1)


def systematic_draw(chances: Floats, count: int, start: float) -> Ints:
    """Exactly `count` places, each with its chance (Madow, 1949). The rows are shuffled, and `start` is in [0, 1)."""
    certain = chances >= 1 - 1e-9
    doubtful, left = np.flatnonzero(~certain), count - int(certain.sum())
    ends = np.cumsum(chances[doubtful])
    marks = (start + np.arange(left)) * (ends[-1] / left) if left else np.empty(0)
    return np.concatenate(
        [np.flatnonzero(certain), doubtful[ends.searchsorted(marks, "right").clip(max=len(ends) - 1)]]
    )
