"""All that a trial does differently for each kind of target: what its model predicts, and how that is scored."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rebalance.core.boosting import boosted_labeller
from rebalance.core.metrics import (
    Metric,
    all_scores,
    amount_scores,
    confusion_matrix,
    label_confusions,
    label_scores,
    mean_cost,
    precisions,
    recalls,
)
from rebalance.core.points import Floats, Ints, Mask
from rebalance.evaluation.trials.bench import Bench
from rebalance.evaluation.trials.classifiers import Decisions, Prediction
from rebalance.evaluation.trials.estimators import as_model, own_amounts
from rebalance.evaluation.trials.matrices import ModelInput, one_hot
from rebalance.evaluation.trials.regressors import predicted_amounts
from rebalance.tables.frame import Frame
from rebalance.tables.options import Task


@dataclass(frozen=True)
class HeldOut:
    """What a model says of a fold's test rows."""

    rows: Ints  # of the bench
    weights: Floats  # how many rows each stands for
    outputs: Floats  # rows × the classes' or the labels' probabilities, or each row's amount
    decisions: Decisions
    thresholds: Floats  # of the classes, as their shares of the training rows give them


@dataclass(frozen=True)
class Scored:
    scores: dict[str, float]
    per_class: dict[str, tuple[float, float]]  # the recall and precision of each class or label that was tested


@dataclass(frozen=True)
class Judge:
    truth: Callable[[Bench, Frame], Floats]  # the outputs of a model that is always right
    predict: Callable[[Bench, Frame, ModelInput], Prediction]
    decide: Callable[[Floats], Decisions]  # from outputs alone, such as the mean of several models'
    score: Callable[[Bench, HeldOut], Scored]
    figures: tuple[Metric, ...]  # that an effect gives


def _predict_classes(bench: Bench, train: Frame, fold: ModelInput) -> Prediction:
    (found, decided), known = as_model(bench.params.model).predict(fold), np.unique(train.labels)
    probabilities = np.zeros((len(fold.test), len(train.names)))
    probabilities[:, known] = found
    return probabilities, known[decided]


def _score_classes(bench: Bench, held: HeldOut) -> Scored:
    true, names = bench.frame.labels[held.rows], bench.frame.names
    confusion = confusion_matrix(true, held.decisions, len(names), held.weights)
    scores = all_scores(true, confusion, held.outputs, bench.positive, held.weights, bench.cutoffs)
    if bench.costs is not None:
        scores["cost"] = mean_cost(true, held.decisions, bench.costs[held.rows], held.weights)
    recall, precision = recalls(confusion), precisions(confusion)
    return Scored(scores, {names[c]: (recall[c], precision[c]) for c in np.unique(true)})


def _predict_amounts(bench: Bench, train: Frame, fold: ModelInput) -> Prediction:
    predict = predicted_amounts if isinstance(bench.params.model, str) else own_amounts
    amounts = predict(bench.params.model, fold, train.amounts.values)
    return amounts, amounts


def _score_amounts(bench: Bench, held: HeldOut) -> Scored:
    true = bench.frame.amounts.at(held.rows)
    is_rare = np.array(true.rare)[bench.frame.labels[held.rows]]
    return Scored(amount_scores(held.outputs - true.values, true.relevance, is_rare, held.weights), {})


def has_labels(bench: Bench, frame: Frame, rows: Ints | None = None) -> Mask:
    """rows × the labels that are judged."""
    sets = frame.label_sets if rows is None else frame.label_sets.at(rows)
    return np.asarray(sets.members[:, bench.judged_labels].toarray(), bool)


def _predict_labels(bench: Bench, train: Frame, fold: ModelInput) -> Prediction:
    """By a model of each label."""
    true = has_labels(bench, train)
    probabilities = np.tile(true[0].astype(float), (len(fold.test), 1))
    decisions, varied = probabilities > 0.5, np.flatnonzero((true != true[0]).any(axis=0))
    if bench.params.model == "boosting" and len(varied):
        seen, asked = one_hot(fold)
        probabilities[:, varied] = boosted_labeller(seen, true[:, varied], fold.weights, fold.seed)(asked)
        return probabilities, probabilities > 0.5
    for label in varied:
        own = replace(fold, labels=true[:, label].astype(np.int64), class_values=lambda: np.arange(2))
        found, decisions[:, label] = as_model(bench.params.model).predict(own)
        probabilities[:, label] = found[:, 1]
    return probabilities, decisions


def _score_labels(bench: Bench, held: HeldOut) -> Scored:
    true = has_labels(bench, bench.frame, held.rows)
    confusions, names = label_confusions(true, held.decisions, held.weights), bench.frame.label_sets.names
    recall, precision = recalls(confusions)[:, 1], precisions(confusions)[:, 1]
    per_label = {names[bench.judged_labels[c]]: (recall[c], precision[c]) for c in np.flatnonzero(true.any(axis=0))}
    return Scored(label_scores(true, confusions, held.outputs, held.weights), per_label)


JUDGES: dict[Task, Judge] = {
    "classification": Judge(
        lambda _, frame: np.eye(len(frame.names))[frame.labels],
        _predict_classes,
        lambda probabilities: probabilities.argmax(axis=1),
        _score_classes,
        ("g_mean", "pr_auc", "roc_auc", "brier"),
    ),
    "regression": Judge(
        lambda _, frame: frame.amounts.values,
        _predict_amounts,
        lambda amounts: amounts,
        _score_amounts,
        ("sera", "rare_rmse", "rmse", "mae"),
    ),
    "multilabel": Judge(
        lambda bench, frame: has_labels(bench, frame).astype(float),
        _predict_labels,
        lambda probabilities: probabilities > 0.5,
        _score_labels,
        ("macro_f1", "micro_f1", "macro_pr_auc", "micro_pr_auc"),
    ),
}
