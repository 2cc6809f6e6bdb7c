"""The baseline to beat: the table as it is, with thresholds tuned inside each training fold."""

import numpy as np

from rebalance.core.points import Floats
from rebalance.evaluation.trials.bench import Bench
from rebalance.evaluation.trials.classifiers import Decisions
from rebalance.evaluation.trials.cuts import Pooled, best_thresholds, decided, label_thresholds
from rebalance.evaluation.trials.scoring import held_out


def tuned_decisions(bench: Bench, number: int, probabilities: Floats) -> Decisions:
    """For a fold's test rows, by thresholds that were tuned without them. With too few rows, by the class shares."""
    counts, inner = bench.training_counts(number), bench.inner(number)
    shares, has_several = np.maximum(counts, 1) / counts.sum(), bench.frame.task == "multilabel"
    if inner is None:
        return probabilities > 0.5 if has_several else decided(bench, probabilities, shares)
    seen = Pooled.of(inner, [held_out(inner, fold, [inner.training_rows(fold)]) for fold in range(len(inner.folds))])
    if has_several:
        return probabilities > label_thresholds(inner, seen)
    return decided(bench, probabilities, best_thresholds(inner, seen, shares))
