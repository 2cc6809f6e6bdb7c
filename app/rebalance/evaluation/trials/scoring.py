"""The path of every score: resample a fold's training rows, fit a model to them, and judge it on its test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rebalance.core.folds import capped_sizes, sample_by_class
from rebalance.core.metrics import all_scores, confusion_matrix, mean_cost
from rebalance.core.points import Floats, Ints, Points
from rebalance.core.strata import Strata, check_result_rows
from rebalance.errors import InvalidInputError, shown
from rebalance.evaluation.priors import share_thresholds
from rebalance.evaluation.trials.bench import Bench
from rebalance.evaluation.trials.classifiers import ModelInput, Prediction
from rebalance.evaluation.trials.estimators import as_model
from rebalance.methods.method import ClassParams, SizeParams, Step
from rebalance.methods.running import run
from rebalance.tables.features.encoding import fit_features
from rebalance.tables.frame import Frame

FARTHEST = 1e30


@dataclass(frozen=True)
class HeldOut:
    """What a model says of a fold's test rows."""

    rows: Ints  # of the bench
    weights: Floats  # how many rows each stands for
    prediction: Prediction
    sampled: bool
    thresholds: Floats  # as the training rows' class shares give them


@dataclass(frozen=True)
class Trial:
    """One candidate on one fold."""

    scores: dict[str, float]
    confusion: Floats
    sampled: bool
    warnings: Sequence[dict[str, str]] = ()
    held: HeldOut | None = None  # where the cut is measured on it


def resampled(bench: Bench, steps: Sequence[Step], train: Frame, shares: Floats, bags: int = 1) -> list[Frame]:
    """The rows of each bag. `steps` are single ones, and `shares` say how much of each class the fold has."""
    own = [for_part(step, bench.strata, train.strata, shares) for step in steps]
    own = [step for step in own if not (isinstance(step.params, ClassParams) and step.params.classes == [])]
    try:
        return [done[-1].result for done in run(own, bags, train, bench.roles)] if own else [train]
    except InvalidInputError as error:
        detail = f"{shown(' + '.join(step.method.name for step in own))} fails on a training fold. {error}"
        raise InvalidInputError(error.code, detail) from None


def class_shares(bench: Bench, part: Frame) -> Floats:
    return part.strata.counts / np.maximum(bench.strata.counts, 1)


def for_part(step: Step, whole: Strata, part: Strata, shares: Floats) -> Step:
    """`counts` and `classes` are meant for the whole table. A part gets its share, for the classes that it has."""
    changes: dict[str, object] = {}
    if isinstance(step.params, SizeParams) and (counts := step.params.counts):
        check_result_rows(max(counts.values()))
        sizes = {whole.find(label, "counts"): size for label, size in counts.items()}
        changes["counts"] = {whole.names[c]: max(1, round(n * shares[c])) for c, n in sizes.items() if part.counts[c]}
    if isinstance(step.params, ClassParams) and (labels := step.params.classes):
        changes["classes"] = [whole.names[c] for c in whole.chosen(labels) if part.counts[c]]
    return replace(step, params=step.params.model_copy(update=changes))


def held_out(bench: Bench, number: int, bags: Sequence[Frame]) -> HeldOut:
    """By the mean of a model of each bag."""
    rng, tested = np.random.default_rng([bench.params.seed, number]), np.flatnonzero(bench.folds[number].test)
    # The test rows are drawn first, so that they are the same for every candidate.
    picked, test_weights = _bounded(bench.frame.labels[tested], bench.fit_rows, rng)
    test, sampled, predictions = bench.frame.take(tested[picked]), len(picked) < len(tested), []
    for bag in bags:
        rows, weights = _bounded(bag.labels, bench.fit_rows, rng)
        train, sampled = bag.take(rows), sampled or len(rows) < len(bag.labels)
        weights *= 1 if train.weights is None else train.weights
        predictions.append(_predicted(bench, train, weights / weights.mean(), test))
    mean = Prediction.likeliest(np.mean([each.probabilities for each in predictions], axis=0))
    test_weights *= bench.class_weights[test.labels]
    real = np.bincount(bench.frame.labels[bench.folds[number].train], minlength=len(bench.frame.names))
    thresholds = share_thresholds(real, bags, bench.params.model)
    return HeldOut(tested[picked], test_weights, predictions[0] if len(bags) == 1 else mean, sampled, thresholds)


def score(bench: Bench, held: HeldOut, decided: Ints) -> Trial:
    true, probabilities = bench.frame.labels[held.rows], held.prediction.probabilities
    confusion = confusion_matrix(true, decided, len(bench.frame.names), held.weights)
    scores = all_scores(true, confusion, probabilities, bench.positive, held.weights, bench.cutoffs)
    if bench.costs is not None:
        scores["cost"] = mean_cost(true, decided, bench.costs[held.rows], held.weights)
    return Trial(scores, confusion, held.sampled)


def _bounded(labels: Ints, most: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """About so many rows at most, and how many each stands for."""
    counts = np.bincount(labels)
    sizes = capped_sizes(counts, most)
    rows = sample_by_class(labels, sizes, rng)
    return rows, counts[labels[rows]] / sizes[labels[rows]]


def _predicted(bench: Bench, train: Frame, weights: Floats, test: Frame) -> Prediction:
    features = fit_features(train, bench.roles, bench.params.scale)
    data = features.training_set(train)
    known, firsts, labels = np.unique(train.labels, return_index=True, return_inverse=True)
    if not features.names:
        shares = np.bincount(train.labels, weights, len(train.names)) / weights.sum()
        return Prediction.likeliest(np.tile(shares, (len(test.labels), 1)))
    points, asked = (_within_reach(part.points()) for part in (data, features.training_set(test)))
    fold = ModelInput(
        points,
        labels,
        weights,
        asked,
        bench.params.seed % 2**32,
        columns=lambda: [part.table.to_arrow(bench.features).replace_schema_metadata() for part in (train, test)],
        features=features,
        class_values=lambda: _class_values(train, firsts),
    )
    found = as_model(bench.params.model).predict(fold)
    probabilities = np.zeros((len(asked), len(train.names)))
    probabilities[:, known] = found.probabilities
    return Prediction(probabilities, known[found.labels])


def _class_values(train: Frame, rows: Ints) -> NDArray[Any]:
    """These rows' labels. A classifier takes no blank or fraction for a class, so then it gets the classes' names."""
    values = train.table.to_arrow([train.target]).column(0).take(rows).to_pylist()
    are_plain = all(isinstance(v, str | int) or (isinstance(v, float) and v.is_integer()) for v in values)
    return np.array(values if are_plain else [train.names[label] for label in train.labels[rows]])


def _within_reach(points: Points) -> Points:
    """A test row had no say in the scaling, so it may lie too far out for a model's arithmetic."""
    return points.clipped(FARTHEST)
