"""Where to cut a model's probabilities, judged by what it says of rows that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from rebalance.core.metrics import CUTOFF_METRICS, DECISION_SCORES, Metric
from rebalance.core.points import Floats, Ints
from rebalance.evaluation.goals import DEFAULT_METRIC
from rebalance.evaluation.scores.calibration import by_priors, fit_correction
from rebalance.evaluation.scores.thresholds import MOST_PASSES, Goal, decide, tune_thresholds
from rebalance.evaluation.trials.bench import Bench
from rebalance.evaluation.trials.judges import HeldOut, has_labels

# An overconfident model needs more than dividing by the class shares, and a timid one less.
POWERS = (1, 0, 0.5, 1.5, 2, 3)
MOST_SEARCHED_CLASSES = 30
# Where G-mean is 0 for every threshold in reach, this much of the mean recall still points the way.
NUDGE = 1e-6
# Every class counts alike in these, or no cut changes them.
EVEN_METRICS = ("g_mean", "balanced_accuracy", "roc_auc", "pr_auc", "brier")
LEAST_PROBABILITY, LEAST_SLOPE, FITTING_ROUNDS = 1e-6, 1e-3, 100


@dataclass(frozen=True)
class Pooled:
    """The test rows of several folds."""

    rows: Ints
    labels: Ints
    weights: Floats
    probabilities: Floats

    @classmethod
    def of(cls, bench: Bench, held: Sequence[HeldOut]) -> "Pooled":
        rows, weights = np.concatenate([each.rows for each in held]), np.concatenate([each.weights for each in held])
        probabilities = np.concatenate([each.outputs for each in held])
        return cls(rows, bench.frame.labels[rows], weights, probabilities)


def decided(bench: Bench, probabilities: Floats, thresholds: Floats) -> Ints:
    if (positive := bench.positive) is None:
        return decide(probabilities, np.maximum(thresholds, 1e-100))
    return np.where(probabilities[:, positive] > thresholds[positive], positive, 1 - positive)


def best_thresholds(bench: Bench, seen: Pooled, shares: Floats) -> Floats:
    """Those with the best metric on these rows. The search among many classes starts from the training `shares`."""
    metric = bench.metric if bench.metric in (*DECISION_SCORES, *CUTOFF_METRICS, "cost") else DEFAULT_METRIC
    if (positive := bench.positive) is not None:
        goal = Goal(metric, positive, bench.cutoffs, None if bench.costs is None else bench.costs[seen.rows])
        sweep, _, best = goal.sweep(seen.labels, seen.probabilities[:, positive], seen.weights)
        return np.where(np.arange(2) == positive, sweep.thresholds[best], 1 - sweep.thresholds[best])
    objective = partial(_merit, metric if metric in DECISION_SCORES else DEFAULT_METRIC)
    starts = [np.maximum(shares, 1e-12) ** power for power in POWERS]
    passes = MOST_PASSES if len(shares) <= MOST_SEARCHED_CLASSES else 0
    return tune_thresholds(starts, seen.probabilities, seen.labels, seen.weights, objective, passes)


def _merit(metric: str, confusions: Floats) -> Floats:
    return DECISION_SCORES[metric](confusions, None) + NUDGE * DECISION_SCORES["balanced_accuracy"](confusions, None)


def label_thresholds(bench: Bench, seen: Pooled) -> Floats:
    """For each of several labels, the cut with its best F1. One that no row has stays at a half."""
    thresholds = np.full(seen.probabilities.shape[1], 0.5)
    true = has_labels(bench, bench.frame, seen.rows).astype(np.int64)
    for label in np.flatnonzero(true.any(axis=0)):
        sweep, _, best = Goal("f1", 1).sweep(true[:, label], seen.probabilities[:, label], seen.weights)
        thresholds[label] = sweep.thresholds[best]
    return thresholds


def even_thresholds(seen: Pooled, shares: Floats) -> Floats:
    """Where a class is just as likely as its true share, by a calibration curve. A class that is not seen keeps its
    share. A curve rests on every row, so with a small minority it is steadier than the best of all cuts.
    """
    known, labels = np.unique(seen.labels, return_inverse=True)
    alike = seen.weights / np.bincount(labels, seen.weights)[labels]
    curve = fit_correction(np.log(seen.probabilities[:, known].clip(LEAST_PROBABILITY)), labels, alike / alike.mean())
    if curve.slope < LEAST_SLOPE:  # The model knows nothing.
        return shares
    logits = -curve.intercepts / curve.slope
    found, thresholds = np.exp(logits - logits.max()), shares.copy()
    thresholds[known] = found / found.sum() * shares[known].sum()
    return thresholds


def measured_thresholds(bench: Bench, held: Sequence[HeldOut], metric: Metric) -> Floats:
    """For the mean of bags. `metric` is the bench's, or the default."""
    seen, shares = Pooled.of(bench, held), np.mean([each.thresholds for each in held], axis=0)
    thresholds = even_thresholds(seen, shares) if metric in EVEN_METRICS else best_thresholds(bench, seen, shares)
    return thresholds / thresholds.sum()


def measured_factors(bench: Bench, held: Sequence[HeldOut]) -> Floats:
    """Those by which each class's mean probability becomes its share of these rows."""
    seen, factors = Pooled.of(bench, held), np.ones(len(bench.frame.names))
    true, probabilities = np.bincount(seen.labels, seen.weights, len(factors)), seen.probabilities.clip(1e-12)
    for _ in range(FITTING_ROUNDS):
        factors *= np.where(true > 0, true / (seen.weights @ by_priors(probabilities, factors)), 1)
    return factors
