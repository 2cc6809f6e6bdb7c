"""The rule that turns a file's scores into decisions, and how well it does on the labelled rows."""

from typing import Any

import numpy as np

from rebalance.core.metrics import (
    confusion_matrix,
    decision_scores,
    mean_cost,
    precisions,
    ranking_scores,
    recalls,
)
from rebalance.core.points import Floats, Ints
from rebalance.core.strata import Strata
from rebalance.errors import InvalidInputError, TooLargeError, shown
from rebalance.evaluation.goals import GoalFields
from rebalance.evaluation.scores.reading import POSITIVE, Scores, warn_of_labels
from rebalance.evaluation.scores.thresholds import (
    MOST_PASSES,
    Goal,
    Sweep,
    cost_threshold,
    decide,
    middle_best,
    sweep_class,
    tune_thresholds,
)
from rebalance.tables.table import Table

CURVE_POINTS, MOST_TUNED_CLASSES = 200, 100


def find_rule(table: Table, scores: Scores, fields: GoalFields, named: str | None) -> dict[str, Any]:
    """The fields of a `ThresholdReport`. `named` is the positive class, if the request gives it."""
    positive = _positive(scores, named)
    goal = _goal(table, scores, fields, positive)
    rule, predicted = _for_two(scores, fields, goal) if len(scores.names) == 2 else _for_many(scores, goal, positive)
    rule["positive"] = scores.names[positive]
    rule["predicted_counts"] = scores.by_name(np.bincount(predicted, minlength=len(scores.names)))
    if scores.labels is None:
        return rule | dict.fromkeys(["scores", "default_scores", "confusion"])
    judged = _judged(scores, goal, positive, predicted)
    warn_of_labels(scores, "the threshold", are_reversed=judged["scores"]["roc_auc"] < 0.5)
    return rule | judged


def _positive(scores: Scores, named: str | None) -> int:
    """The one that is named, or else the rarest."""
    if len(scores.columns) == 1:
        return POSITIVE
    if named is not None:
        return Strata(scores.names, np.ones(len(scores.names), np.int64)).find(named, "positive")
    labelled = None if scores.labels is None else np.bincount(scores.truth()[1])
    sizes = next(each for each in (scores.true_shares, labelled, scores.train_shares) if each is not None)
    return len(sizes) - 1 - int(sizes[::-1].argmin())


def _goal(table: Table, scores: Scores, fields: GoalFields, positive: int) -> Goal:
    focus = positive if len(scores.names) == 2 else None
    if scores.labels is None:
        return Goal(fields.goal, focus)
    known, labels, _ = scores.truth()
    judged = np.flatnonzero(scores.complete)[known]
    is_positive = np.zeros(len(table), bool)
    is_positive[judged] = labels == positive
    costs = fields.mistake_costs(table, is_positive)
    return Goal(fields.goal, focus, fields.cutoffs(len(labels)), None if costs is None else costs[judged])


def _per_class(scores: Scores) -> Floats:
    """A single column may hold any score that ranks the rows, such as an SVM's margin."""
    return np.hstack([-scores.values, scores.values]) if len(scores.columns) == 1 else scores.probabilities()


def _for_two(scores: Scores, fields: GoalFields, goal: Goal) -> tuple[dict[str, Any], Ints]:
    assert goal.positive is not None
    positive, curve = goal.positive, []
    if scores.labels is None:
        assert scores.train_shares is not None
        values, threshold = scores.probabilities()[:, positive], float(scores.train_shares[positive])
        if fields.cost_fp and fields.cost_fn:
            true = threshold if scores.true_shares is None else float(scores.true_shares[positive])
            if max(threshold, true) == 1:
                raise InvalidInputError("invalid_counts", "The counts leave the negative class no share to speak of.")
            threshold = cost_threshold(fields.cost_fp, fields.cost_fn, threshold, true)
    else:
        values, (known, labels, weights) = _per_class(scores)[:, positive], scores.truth()
        sweep, reached, best = goal.sweep(labels, values[known], weights)
        threshold, curve = float(sweep.thresholds[best]), _curve(sweep, reached, best, positive)
    name, other = shown(scores.names[positive]), shown(scores.names[1 - positive])
    score = "its score" if len(scores.columns) == 1 else "its share of the two scores"
    # Short, unless rounding would move it past a score.
    short = f"{threshold:.6g}" if ((values > float(f"{threshold:.6g}")) == (values > threshold)).all() else threshold
    rule = f"Predict {name} when {score} is above {short}, and otherwise {other}."
    return {"threshold": threshold, "rule": rule, "curve": curve}, np.where(values > threshold, positive, 1 - positive)


def _for_many(scores: Scores, goal: Goal, positive: int) -> tuple[dict[str, Any], Ints]:
    probabilities, thresholds, curve = scores.probabilities(), scores.train_shares, []
    if scores.labels is not None:
        if len(scores.names) > MOST_TUNED_CLASSES:
            raise TooLargeError(
                "too_many_classes",
                f"Thresholds are searched for at most {MOST_TUNED_CLASSES} classes, and there are "
                f"{len(scores.names):,}. Leave target out, to get them from train_counts.",
            )
        known, labels, weights = scores.truth()
        # The search is local, so it starts from the best of the plain rules.
        starts = [np.full(len(scores.names), 1 / len(scores.names)), np.bincount(labels) / len(labels)]
        starts += [] if thresholds is None else [thresholds]
        thresholds = tune_thresholds(starts, probabilities[known], labels, weights, goal.value, MOST_PASSES)
        sweep = sweep_class(positive, thresholds, probabilities[known], labels, weights)
        reached = goal.value(sweep.confusions)
        curve = _curve(sweep, reached, middle_best(reached), positive)
    assert thresholds is not None
    rule = "Predict the class with the greatest score ÷ threshold."
    return {"threshold": scores.by_name(thresholds), "rule": rule, "curve": curve}, decide(probabilities, thresholds)


def _judged(scores: Scores, goal: Goal, positive: int, predicted: Ints) -> dict[str, Any]:
    known, labels, weights = scores.truth()
    classes = len(scores.names)

    def scored(decided: Ints) -> dict[str, float]:
        confusion = confusion_matrix(labels, decided[known], classes, weights)
        found = decision_scores(confusion, goal.positive)
        found |= {"recall": recalls(confusion)[positive], "precision": precisions(confusion)[positive]}
        return found if goal.costs is None else found | {"cost": mean_cost(labels, decided[known], goal.costs, weights)}

    rows = confusion_matrix(labels, predicted[known], classes).astype(np.int64)
    return {
        "scores": scored(predicted)
        | ranking_scores(labels, _per_class(scores)[known], goal.positive, weights, goal.cutoffs),
        "default_scores": scored(scores.probabilities().argmax(axis=1)) if scores.are_probabilities else None,
        "confusion": {name: scores.by_name(row) for name, row in zip(scores.names, rows, strict=True)},
    }


def _curve(sweep: Sweep, values: Floats, best: int, positive: int) -> list[dict[str, float]]:
    """Evenly spaced in rows and in recall, so that a rare class's stretch is not passed over, and with the best."""
    steps, recall = np.linspace(0, 1, CURVE_POINTS // 2), recalls(sweep.confusions)[:, positive]
    last = len(recall) - 1
    by_recall = np.searchsorted(-recall, -steps[1:]).clip(max=last)
    points = np.unique(np.concatenate([(steps * last).astype(np.int64), by_recall, [best]]))
    confusions = sweep.confusions[points]
    others = np.delete(confusions, positive, axis=1)
    columns = {
        "threshold": sweep.thresholds[points],
        "value": values[points],
        "recall": recall[points],
        "precision": precisions(confusions)[:, positive],
        "false_positive_rate": others[:, :, positive].sum(axis=1) / others.sum(axis=(1, 2)),
    }
    return [dict(zip(columns, point, strict=True)) for point in np.column_stack(list(columns.values())).tolist()]
