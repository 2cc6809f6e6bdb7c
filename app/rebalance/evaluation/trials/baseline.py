"""The baseline to beat: the table as it is, with thresholds tuned inside each training fold."""

import numpy as np

from rebalance.core.points import Floats, Ints
from rebalance.evaluation.trials.bench import Bench
from rebalance.evaluation.trials.cuts import Pooled, best_thresholds, decided
from rebalance.evaluation.trials.scoring import held_out


def tuned_decisions(bench: Bench, number: int, probabilities: Floats) -> Ints:
    """For a fold's test rows, by thresholds that were tuned without them. With too few rows, by the class shares."""
    counts = np.bincount(bench.frame.labels[bench.folds[number].train], minlength=len(bench.frame.names))
    thresholds = np.maximum(counts, 1) / counts.sum()
    if inner := bench.inner(number):
        held = [held_out(inner, fold, [inner.training_rows(fold)]) for fold in range(len(inner.folds))]
        thresholds = best_thresholds(inner, Pooled.of(inner, held), thresholds)
    return decided(bench, probabilities, thresholds)
