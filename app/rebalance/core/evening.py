"""How often to repeat or drop each label set, so that the labels' counts come as near each other as they can.

A rare label may share its rows with a common one, so no set can be judged by itself. Rows are moved in small steps,
each shared among all the sets that help, by how much they do. A linear programme would pile every copy on a few rows,
which a model then learns by heart.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rebalance.core.label_sets import LabelSets
from rebalance.core.plan import rounded_by_lot
from rebalance.core.points import Floats, Ints, Mask

STEPS = 100


def usual_budget(sets: LabelSets) -> float:
    """Copies make a model surer of the rows that it has, so a nearly even table gets fewer."""
    return min(round(sets.mean_ir / 4, 2), 1.0)


def evening_repeats(sets: LabelSets, budget: float, ratio: float) -> Floats:
    """Each row's mean number of copies. They sum to `budget` × the rows, or less if every label reaches `ratio`."""
    return _descent(sets, budget, ratio, 1, _gain_of_copy, np.ones(len(sets), bool))


def evening_drops(sets: LabelSets, budget: float, ratio: float) -> Floats:
    """Each row's chance of being dropped. It is 0 for one with a label that is rarer than MeanIR."""
    return _descent(sets, budget, ratio, -1, _gain_of_drop, sets.members @ (sets.imbalance > sets.mean_ir) == 0)


def drawn_by_set(sets: LabelSets, means: Floats, rng: np.random.Generator) -> Ints:
    """A whole number for each row, such that it and its label set are within one of their means."""
    order, drawn = np.lexsort((rng.random(len(sets)), sets.distinct[1])), np.zeros(len(sets), np.int64)
    if total := int(means.sum() + 1e-6):
        drawn[order] = rounded_by_lot(means[order], total, rng)
    return drawn


def _gain_of_copy(members: Any, counts: Floats, rows: float) -> Floats:
    """The slope of Σ log share − 2 × share, which draws each label that under half the rows have towards a half.

    Evening the counts alone would lower the middling labels' shares, and their recall with them.
    """
    shares = counts / rows
    wants = np.maximum(1 / shares - 2, 0)
    gains: Floats = members @ wants - shares @ wants
    return gains


def _gain_of_drop(members: Any, counts: Floats, _rows: float) -> Floats:
    """The slope of the variance of the log counts."""
    gains: Floats = members @ ((np.log(counts) - np.log(counts).mean()) / counts)
    return gains


def _descent(
    sets: LabelSets, budget: float, ratio: float, sign: int, gain: Callable[[Any, Floats, float], Floats], free: Mask
) -> Floats:
    """Until the budget is spent, every label reaches `ratio`, or MeanIR falls no further."""
    first, set_of_row = sets.distinct
    members = sets.members[first][:, np.flatnonzero(sets.counts)].astype(np.float64)
    sizes, counts = np.bincount(set_of_row), sets.counts[sets.counts > 0].astype(np.float64)
    # A set keeps one row, so that no label and no combination is lost.
    room = np.where(free[first], np.inf if sign > 0 else sizes - 1, 0)
    moved, left, stride = np.zeros(len(first)), budget * len(sets), min(budget, 1) / STEPS
    for _ in range(8 * STEPS if len(counts) else 0):
        rows = len(sets) + sign * moved.sum()
        shares = sizes * (moved < room) * np.maximum(gain(members, counts, rows), 0)
        if left < 1e-9 or counts.min() >= ratio * counts.max() or not shares.any():
            break
        step = np.minimum(shares / shares.sum() * min(stride * rows, left), room - moved)
        after = counts + sign * (step @ members)
        if np.mean(after.max() / after) < np.mean(counts.max() / counts):
            moved, counts, left = moved + step, after, left - step.sum()
        elif (stride := stride / 2) * rows < 0.1:
            break
    own: Floats = (moved / sizes)[set_of_row]
    return own
