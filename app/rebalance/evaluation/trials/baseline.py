"""The baseline to beat: the table as it is, with thresholds tuned inside each training fold."""

from functools import partial

import numpy as np

from rebalance.core.metrics import CUTOFF_METRICS, DECISION_SCORES
from rebalance.core.points import Floats, Ints
from rebalance.evaluation.goals import DEFAULT_METRIC
from rebalance.evaluation.scores.thresholds import Goal, best_of, decide, tune_thresholds
from rebalance.evaluation.trials.bench import Bench
from rebalance.evaluation.trials.scoring import held_out

# An overconfident model needs more than dividing by the class shares, and a timid one less.
POWERS = (1, 0, 0.5, 1.5, 2, 3)
MOST_SEARCHED_CLASSES = 30
# Where G-mean is 0 for every threshold in reach, this much of the mean recall still points the way.
NUDGE = 1e-6


def tuned_decisions(bench: Bench, number: int, probabilities: Floats) -> Ints:
    """For a fold's test rows, by thresholds that were tuned without them. With too few rows, by the class shares."""
    counts = np.bincount(bench.frame.labels[bench.folds[number].train], minlength=len(bench.frame.names))
    shares = np.maximum(counts, 1) / counts.sum()
    inner = bench.inner(number)
    if inner is None:
        return decide(probabilities, shares)
    held = [held_out(inner, fold, [inner.training_rows(fold)]) for fold in range(len(inner.folds))]
    rows, weights = np.concatenate([each.rows for each in held]), np.concatenate([each.weights for each in held])
    seen, labels = np.concatenate([each.prediction.probabilities for each in held]), inner.frame.labels[rows]
    metric = bench.metric if bench.metric in (*DECISION_SCORES, *CUTOFF_METRICS, "cost") else DEFAULT_METRIC
    goal = Goal(metric, bench.positive, bench.cutoffs, None if inner.costs is None else inner.costs[rows])
    if (positive := bench.positive) is not None:
        sweep, _, best = goal.sweep(labels, seen[:, positive], weights)
        return np.where(probabilities[:, positive] > sweep.thresholds[best], positive, 1 - positive)
    objective = partial(_merit, metric if metric in DECISION_SCORES else DEFAULT_METRIC)
    thresholds = best_of([shares**power for power in POWERS], seen, labels, weights, objective)
    if len(shares) <= MOST_SEARCHED_CLASSES:
        thresholds = tune_thresholds(thresholds, seen, labels, weights, objective)
    return decide(probabilities, thresholds)


def _merit(metric: str, confusions: Floats) -> Floats:
    return DECISION_SCORES[metric](confusions, None) + NUDGE * DECISION_SCORES["balanced_accuracy"](confusions, None)
