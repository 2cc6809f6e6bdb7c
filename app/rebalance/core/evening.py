"""How often to repeat or drop each label set, so that the labels' counts come as near each other as they can.

A rare label may share its rows with a common one, so no set can be judged by itself. This is a descent on the variance
of the labels' log counts, and each step is shared among all the sets that help, by how much they do. A linear programme
would pile every copy on a few rows, which a model then learns by heart.
"""

from typing import Any

import numpy as np

from rebalance.core.label_sets import LabelSets
from rebalance.core.plan import rounded_by_lot
from rebalance.core.points import Floats, Ints, Mask

STEPS = 100
# Rows are worth adding or dropping while as many as the table has would take this share off the variance.
LEAST_GAIN = 0.05


def evening_repeats(sets: LabelSets, budget: float, ratio: float) -> Floats:
    """Each row's mean number of copies. They sum to `budget` × the rows, or less if every label reaches `ratio`."""
    return _descent(sets, budget, ratio, 1, np.ones(len(sets), bool))


def evening_drops(sets: LabelSets, budget: float, ratio: float) -> Floats:
    """Each row's chance of being dropped. It is 0 for one with a label that is rarer than MeanIR."""
    return _descent(sets, budget, ratio, -1, sets.members @ (sets.imbalance > sets.mean_ir) == 0)


def drawn_by_set(sets: LabelSets, means: Floats, rng: np.random.Generator) -> Ints:
    """A whole number for each row, such that it and its label set are within one of their means."""
    order, drawn = np.lexsort((rng.random(len(sets)), sets.distinct[1])), np.zeros(len(sets), np.int64)
    if total := int(means.sum() + 1e-6):
        drawn[order] = rounded_by_lot(means[order], total, rng)
    return drawn


def _descent(sets: LabelSets, budget: float, ratio: float, sign: int, free: Mask) -> Floats:
    first, set_of_row = sets.distinct
    members: Any = sets.members[first][:, np.flatnonzero(sets.counts)].astype(np.float64)
    sizes, counts = np.bincount(set_of_row), sets.counts[sets.counts > 0].astype(np.float64)
    # A set keeps one row, so that no label and no combination is lost.
    room = np.where(free[first], np.inf if sign > 0 else sizes - 1, 0)
    moved, left = np.zeros(len(first)), budget * len(sets)
    stride = min(budget, 1) * len(sets) / STEPS
    for _ in range(4 * STEPS if len(counts) else 0):
        logs = np.log(counts)
        shares = sizes * (moved < room) * np.maximum(sign * (members @ ((logs.mean() - logs) / counts)), 0)
        if left <= 0 or counts.min() >= ratio * counts.max() or not shares.any():
            break
        step = np.minimum(shares / shares.sum() * min(stride * (1 + moved.sum() / len(sets)), left), room - moved)
        after = counts + sign * (step @ members)
        if np.log(after).var() < logs.var() * (1 - LEAST_GAIN * step.sum() / len(sets)):
            moved, counts, left = moved + step, after, left - step.sum()
        elif (stride := stride / 2) < 0.01:
            break
    own: Floats = (moved / sizes)[set_of_row]
    return own
