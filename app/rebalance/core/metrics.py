"""How good a model's decisions and probabilities are. Rows may be weighted, to stand for more rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from rebalance.core.points import Floats, Ints, Mask

DecisionMetric = Literal["g_mean", "balanced_accuracy", "accuracy", "f1", "mcc"]
CutoffMetric = Literal["precision_at_k", "recall_at_k", "recall_at_fpr", "precision_at_recall"]
ClassMetric = Literal[DecisionMetric, "roc_auc", "pr_auc", "brier", CutoffMetric, "cost"]
AmountMetric = Literal["sera", "rare_rmse", "rare_mae", "rmse", "mae"]
LabelMetric = Literal["macro_f1", "micro_f1", "macro_pr_auc", "micro_pr_auc"]
Metric = Literal[ClassMetric, AmountMetric, LabelMetric]
CUTOFF_METRICS: tuple[CutoffMetric, ...] = get_args(CutoffMetric)
IN_OWN_UNITS = ("cost", *get_args(AmountMetric))  # The others are at most 1.
LOWER_IS_BETTER = ("brier", *IN_OWN_UNITS)
ROUNDING = 1e-12


@dataclass(frozen=True)
class Cutoffs:
    """Where a ranking is cut for the metrics that judge one point of it."""

    top_share: float | None = None  # of the rows; by default, as many as are positive
    max_fpr: float = 0.01
    min_recall: float = 0.8

    def top_rows(self, positives: float, rows: float) -> float:
        return positives if self.top_share is None else self.top_share * rows


def merit(metric: Metric, values: Floats) -> Floats:
    """The values, signed so that greater is better."""
    return -values if metric in LOWER_IS_BETTER else values


def confusion_matrix(true: Ints, predicted: Ints, classes: int, weights: Floats | None = None) -> Floats:
    """[true class, predicted class]."""
    cells = true.astype(np.int64) * classes + predicted
    return np.bincount(cells, weights, classes * classes).reshape(classes, classes).astype(float)


def _share(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, 1)


def _hits(confusion: Floats) -> Floats:
    return confusion.diagonal(axis1=-2, axis2=-1)


def recalls(confusion: Floats) -> Floats:
    return _share(_hits(confusion), confusion.sum(axis=-1))


def precisions(confusion: Floats) -> Floats:
    """0 for a class that is never predicted."""
    return _share(_hits(confusion), confusion.sum(axis=-2))


def _g_mean(confusion: Floats, _: int | None) -> Floats:
    present = confusion.sum(axis=-1) > 0
    return (np.where(present, recalls(confusion), 1) ** (1 / present.sum(axis=-1, keepdims=True))).prod(axis=-1)


def _balanced_accuracy(confusion: Floats, _: int | None) -> Floats:
    return _mean_over_classes(recalls(confusion), confusion)


def _accuracy(confusion: Floats, _: int | None) -> Floats:
    return _hits(confusion).sum(axis=-1) / confusion.sum(axis=-1).sum(axis=-1)


def _f1(confusion: Floats, positive: int | None) -> Floats:
    """The positive class's, or without one the mean over the classes."""
    each = _share(2 * _hits(confusion), confusion.sum(axis=-1) + confusion.sum(axis=-2))
    return _mean_over_classes(each, confusion) if positive is None else each[..., positive]


def _mcc(confusion: Floats, _: int | None) -> Floats:
    true, predicted = confusion.sum(axis=-1), confusion.sum(axis=-2)
    covariance = _hits(confusion).sum(axis=-1) * true.sum(axis=-1) - (true * predicted).sum(axis=-1)
    true_spread, predicted_spread = (
        (counts * (counts.sum(axis=-1, keepdims=True) - counts)).sum(axis=-1) for counts in (true, predicted)
    )
    return _share(covariance, np.sqrt(true_spread * predicted_spread))


def _mean_over_classes(values: Floats, confusion: Floats) -> Floats:
    return values.sum(axis=-1) / (confusion.sum(axis=-1) > 0).sum(axis=-1)


# Each is of one confusion matrix, or of a stack of them. A class with no true row is left out of the means.
DECISION_SCORES: dict[str, Callable[[Floats, int | None], Floats]] = {
    "g_mean": _g_mean,
    "balanced_accuracy": _balanced_accuracy,
    "accuracy": _accuracy,
    "f1": _f1,
    "mcc": _mcc,
}


def decision_scores(confusion: Floats, positive: int | None) -> dict[str, float]:
    return {name: float(score(confusion, positive)) for name, score in DECISION_SCORES.items()}


def ranked_counts(is_positive: Mask, scores: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Each distinct score, highest first, and the positives and the negatives that score at least that."""
    order = np.argsort(-scores)
    ranked = scores[order]
    ends = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]), len(ranked) - 1)
    positives, negatives = (np.cumsum((weights * side)[order])[ends] for side in (is_positive, ~is_positive))
    return ranked[ends], positives, negatives


def _average_precision(positives: Floats, negatives: Floats) -> float:
    return float(np.diff(positives, prepend=0) @ (positives / (positives + negatives)) / positives[-1])


def _curve_scores(positives: Floats, negatives: Floats, cutoffs: Cutoffs) -> dict[str, float]:
    flagged, recall = positives + negatives, positives / positives[-1]
    top = cutoffs.top_rows(positives[-1], flagged[-1])
    # Rows that tie at the edge of the top k count in proportion, so that their order has no say.
    found = np.interp(top, np.append(0, flagged), np.append(0, positives))
    return {
        "roc_auc": np.trapezoid(np.append(0, positives), np.append(0, negatives)) / (positives[-1] * negatives[-1]),
        "pr_auc": _average_precision(positives, negatives),
        "precision_at_k": found / top,
        "recall_at_k": found / positives[-1],
        "recall_at_fpr": recall[negatives / negatives[-1] <= cutoffs.max_fpr + ROUNDING].max(initial=0),
        "precision_at_recall": (positives / flagged)[recall >= cutoffs.min_recall - ROUNDING].max(),
    }


def ranking_scores(
    true: Ints, scores: Floats, positive: int | None, weights: Floats, cutoffs: Cutoffs
) -> dict[str, float]:
    """Of the positive class, or without one the mean of each class against the rest. Needs two true classes."""
    judged = np.unique(true).tolist() if positive is None else [positive]
    each = [_curve_scores(*ranked_counts(true == c, scores[:, c], weights)[1:], cutoffs) for c in judged]
    return {name: float(np.mean([own[name] for own in each])) for name in each[0]}


def mean_cost(true: Ints, decided: Ints, costs: Floats, weights: Floats) -> float:
    """`costs` are what each row costs if it is decided wrongly."""
    return float(np.average(costs * (true != decided), weights=weights))


def brier_score(true: Ints, probabilities: Floats, weights: Floats | None = None) -> float:
    """The squared error summed over the classes. With two it is halved, which is that of either one."""
    errors = probabilities.copy()
    errors[np.arange(len(true)), true] -= 1
    summed = float(np.average((errors**2).sum(axis=1), weights=weights))
    return summed / 2 if probabilities.shape[1] == 2 else summed


def all_scores(
    true: Ints, confusion: Floats, probabilities: Floats, positive: int | None, weights: Floats, cutoffs: Cutoffs
) -> dict[str, float]:
    ranking = ranking_scores(true, probabilities, positive, weights, cutoffs)
    return decision_scores(confusion, positive) | ranking | {"brier": brier_score(true, probabilities, weights)}


def amount_scores(errors: Floats, relevance: Floats, is_rare: Mask, weights: Floats) -> dict[str, float]:
    """SERA (Ribeiro and Moniz, 2020) is per row here, so that tables and folds of any size compare."""
    rare = weights * (is_rare if is_rare.any() else relevance == relevance.max())
    return {
        "sera": float(np.average(relevance * errors**2, weights=weights)),
        "rare_rmse": float(np.average(errors**2, weights=rare) ** 0.5),
        "rare_mae": float(np.average(np.abs(errors), weights=rare)),
        "rmse": float(np.average(errors**2, weights=weights) ** 0.5),
        "mae": float(np.average(np.abs(errors), weights=weights)),
    }


def label_confusions(true: Mask, decided: Mask, weights: Floats) -> Floats:
    """For each column of rows × labels, [has the label, is given it]."""
    return np.stack([confusion_matrix(*pair, 2, weights) for pair in zip(true.T, decided.T, strict=True)])


def label_scores(true: Mask, confusions: Floats, probabilities: Floats, weights: Floats) -> dict[str, float]:
    """A label that no row has is left out of the macro means."""
    present = np.flatnonzero(true.any(axis=0))
    if not len(present):
        return dict.fromkeys(get_args(LabelMetric), 0.0)
    each = [_average_precision(*ranked_counts(true[:, c], probabilities[:, c], weights)[1:]) for c in present]
    pooled = ranked_counts(true.ravel(), probabilities.ravel(), weights.repeat(true.shape[1]))
    return {
        "macro_f1": float(_f1(confusions[present], 1).mean()),
        "micro_f1": float(_f1(confusions.sum(axis=0), 1)),
        "macro_pr_auc": float(np.mean(each)),
        "micro_pr_auc": _average_precision(*pooled[1:]),
    }
