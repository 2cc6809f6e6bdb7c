"""The baseline to beat: the table as it is, with thresholds tuned inside each training fold."""

from functools import partial

import numpy as np

from rebalance.core.metrics import DECISION_SCORES
from rebalance.core.points import Floats, Ints
from rebalance.evaluation.bench import Bench
from rebalance.evaluation.goals import DEFAULT_METRIC
from rebalance.evaluation.scoring import Training, held_out
from rebalance.evaluation.thresholds import Objective, best_of, decide, sweep_two, tune_thresholds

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
    held = [held_out(inner, fold, Training(inner.training_rows(fold))) for fold in range(len(inner.folds))]
    rows, weights = np.concatenate([each.rows for each in held]), np.concatenate([each.weights for each in held])
    seen, labels = np.concatenate([each.prediction.probabilities for each in held]), inner.frame.labels[rows]
    if bench.metric == "cost" and inner.costs is not None:
        weights = weights * inner.costs[rows]
    objective: Objective = partial(_merit, bench)
    if len(shares) == 2:
        sweep = sweep_two(labels == 1, seen[:, 1], weights)
        return (probabilities[:, 1] > sweep.thresholds[sweep.best(objective)]).astype(np.int64)
    thresholds = best_of([shares**power for power in POWERS], seen, labels, weights, objective)
    if len(shares) <= MOST_SEARCHED_CLASSES:
        thresholds = tune_thresholds(thresholds, seen, labels, weights, objective)
    return decide(probabilities, thresholds)


def _merit(bench: Bench, confusions: Floats) -> Floats:
    """With rows weighted by their costs, the cheapest rule is the most accurate. No threshold changes a ranking."""
    name = "accuracy" if bench.metric == "cost" else bench.metric if bench.metric in DECISION_SCORES else DEFAULT_METRIC
    nudge = NUDGE * DECISION_SCORES["balanced_accuracy"](confusions, None)
    return DECISION_SCORES[name](confusions, bench.positive) + nudge
