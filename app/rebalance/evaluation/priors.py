"""What class shares tell of a model that was trained on resampled rows: how to correct it, and where to cut it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rebalance.core.points import Floats, Ints
from rebalance.evaluation.trials.classifiers import MODELS
from rebalance.methods.method import Step
from rebalance.methods.running import StepResult
from rebalance.tables.frame import Frame

# Five neighbours give too coarse a score to correct, and an SVM gives no probability.
CALIBRATED = ["boosting", "logistic", "forest"]
ROWS_PER_COLUMN = 3


@dataclass(frozen=True)
class Measured:
    """For the mean of bags, by class, from held-out predictions."""

    thresholds: Floats
    factors: Floats


def describe_priors(
    frame: Frame, done: list[StepResult], bags: list[Frame], model: Any, measured: Measured | None
) -> dict[str, Any]:
    """True share ÷ training share, if that is right for `model`, and the kinds of model that it is right for."""
    models, factors = _corrected_models(frame, done), None
    if model in models or models == list(MODELS):
        true, trained = _shares(class_sizes(frame)), _shares(sum(map(class_sizes, bags), np.zeros(len(frame.names))))
        factors = true / np.where(trained > 0, trained, 1)
    elif measured:
        factors, models = measured.factors, [*models, model] if isinstance(model, str) else models
    return {"prior_correction": None if factors is None else _named(frame, factors), "prior_correction_models": models}


def class_sizes(frame: Frame) -> Floats:
    """As a model sees them, with the rows' weights."""
    if frame.weights is None:
        return frame.strata.counts.astype(float)
    return np.bincount(frame.labels + 1, frame.weights, len(frame.names) + 1)[1:].astype(float)


def share_thresholds(real: Ints, bags: Sequence[Frame], model: Any) -> Floats:
    """A probability is above a class's true share, once corrected, just when it is above its share of the bags.

    Boosted trees learn new rows by heart and score others much as they would without them, so only real rows count.
    `real` is how many each class had.
    """
    sizes = np.array([class_sizes(bag) for bag in bags])
    if model == "boosting":
        sizes *= np.minimum(1, real / np.maximum([bag.strata.counts for bag in bags], 1))
    return _shares(sizes.sum(axis=0))


def shares_mislead(steps: Sequence[Step], model: Any) -> bool:
    """Whether the cut for bags of these single steps must be measured."""
    if any(step.method.family == "over" for step in steps) and model not in ("boosting", "logistic"):
        return True
    # Weights undo a draw by where the rows lie.
    unweighted = [step.method for step in steps if not getattr(step.params, "weight_column", None)]
    return any(method.family == "under" and not method.keeps_distributions for method in unweighted)


def bag_threshold(frame: Frame, bags: list[Frame], model: Any, measured: Measured | None) -> float | dict[str, float]:
    thresholds = measured.thresholds if measured else share_thresholds(frame.strata.counts, bags, model)
    if len(frame.strata.present()) == 2:
        return float(thresholds[frame.strata.smallest(warn_of_strays=False)])
    return _named(frame, thresholds)


def _shares(sizes: Floats) -> Floats:
    return sizes / sizes.sum()


def _named(frame: Frame, values: Floats) -> dict[str, float]:
    return {frame.names[c]: float(values[c]) for c in frame.strata.present()}


def _corrected_models(frame: Frame, done: list[StepResult]) -> list[str]:
    changed = [each for each in done if each.plan.new or (each.plan.keep is not None and not each.plan.keep.all())]
    if not all(each.step.method.keeps_distributions for each in changed):
        return []  # Rows were chosen by where they lie.
    if not any(each.plan.new or each.plan.weights is not None for each in done):
        return CALIBRATED if changed else list(MODELS)
    # Trees learn repeated, blended or weighted rows by heart, so their scores move far less than the shares do.
    # A linear model can too, with only a few rows of a class for each column.
    fewest = frame.strata.counts[frame.strata.smallest(warn_of_strays=False)]
    return ["logistic"] if fewest >= ROWS_PER_COLUMN * done[0].data.columns else []
