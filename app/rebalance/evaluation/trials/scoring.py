"""The path of every score: resample a fold's training rows, fit a model to them, and judge it on its test rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rebalance.core.folds import capped_sizes, sample_by_class
from rebalance.core.points import Floats, Ints
from rebalance.core.runtime import one_thread, warn
from rebalance.core.strata import Strata, check_result_rows
from rebalance.errors import InvalidInputError, shown
from rebalance.evaluation.priors import share_thresholds
from rebalance.evaluation.trials.bench import Bench
from rebalance.evaluation.trials.classifiers import Prediction
from rebalance.evaluation.trials.judges import JUDGES, HeldOut, Scored
from rebalance.evaluation.trials.matrices import ModelInput
from rebalance.methods.method import ClassParams, SizeParams, Step
from rebalance.methods.running import run
from rebalance.tables.features.encoding import fit_features
from rebalance.tables.frame import Frame

# A test row had no say in the scaling, so it may lie too far out for a model's arithmetic.
FARTHEST = 1e30


def resampled(bench: Bench, steps: Sequence[Step], train: Frame, shares: Floats, bags: int = 1) -> list[Frame]:
    """The rows of each bag. `steps` are single ones, and `shares` say how much of each class the fold has."""
    own = [for_part(step, bench.strata, train.strata, shares) for step in steps]
    own = [step for step in own if not (isinstance(step.params, ClassParams) and step.params.classes == [])]
    try:
        return [done[-1].result for done in run(own, bags, train, bench.roles)] if own else [train]
    except InvalidInputError as error:
        detail = f"{shown(' + '.join(step.method.name for step in own))} fails on a training fold. {error}"
        raise InvalidInputError(error.code, detail) from None


def class_shares(bench: Bench, counts: Ints) -> Floats:
    return counts / np.maximum(bench.strata.counts, 1)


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
    test, picked, test_weights = _bounded(bench.frame, tested, bench.fit_rows, rng)
    predictions = []
    for bag in bags:
        weighty = np.arange(len(bag.labels)) if bag.weights is None else np.flatnonzero(bag.weights)
        train, _, weights = _bounded(bag, weighty, bench.fit_rows, rng)
        predictions.append(_predicted(bench, train, weights / weights.mean(), test))
    outputs = np.mean([own for own, _ in predictions], axis=0)
    decisions = predictions[0][1] if len(bags) == 1 else JUDGES[test.task].decide(outputs)
    thresholds = share_thresholds(bench.training_counts(number), bags, bench.params.model)
    return HeldOut(picked, test_weights * bench.class_weights[test.labels], outputs, decisions, thresholds)


def score(bench: Bench, held: HeldOut) -> Scored:
    return JUDGES[bench.frame.task].score(bench, held)


def _bounded(frame: Frame, rows: Ints, most: int, rng: np.random.Generator) -> tuple[Frame, Ints, Floats]:
    """About so many of these rows at most, which they are, and how much each stands for."""
    counts = np.bincount(frame.labels[rows])
    sizes = capped_sizes(counts, most)
    if sizes.sum() < len(rows):
        warn(
            "fits_sampled",
            f"Each method ran on its whole training fold, but a model was fitted and tested on at most {most:,} "
            "random rows, weighted to keep the class shares.",
        )
    rows = rows[sample_by_class(frame.labels[rows], sizes, rng)]
    part = frame.take(rows)
    return part, rows, counts[part.labels] / sizes[part.labels] * (1 if part.weights is None else part.weights)


def _predicted(bench: Bench, train: Frame, weights: Floats, test: Frame) -> Prediction:
    features, judge = fit_features(train, bench.roles, bench.params.scale), JUDGES[train.task]
    if not features.names:
        mean = np.average(judge.truth(bench, train), axis=0, weights=weights, keepdims=True)
        outputs = mean.repeat(len(test.labels), axis=0)
        return outputs, judge.decide(outputs)
    _, firsts, labels = np.unique(train.labels, return_index=True, return_inverse=True)
    points, asked = (features.training_set(part).points().clipped(FARTHEST) for part in (train, test))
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
    with one_thread():
        return judge.predict(bench, train, fold)


def _class_values(train: Frame, rows: Ints) -> NDArray[Any]:
    """These rows' labels. A classifier takes no blank or fraction for a class, so then it gets the classes' names."""
    values = train.table.to_arrow([train.target]).column(0).take(rows).to_pylist()
    are_plain = all(isinstance(v, str | int) or (isinstance(v, float) and v.is_integer()) for v in values)
    return np.array(values if are_plain else [train.names[label] for label in train.labels[rows]])
