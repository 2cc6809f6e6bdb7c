"""When class priors put the probabilities of a model that was trained on resampled rows right."""

from typing import Any

import numpy as np

from rebalance.core.points import Floats
from rebalance.evaluation.trials.classifiers import MODELS
from rebalance.methods.running import StepResult
from rebalance.tables.frame import Frame

# Five neighbours give too coarse a score to correct, and an SVM gives no probability.
CALIBRATED = ["boosting", "logistic", "forest"]
ROWS_PER_COLUMN = 3


def describe_priors(frame: Frame, done: list[StepResult], bags: list[Frame], model: Any) -> dict[str, Any]:
    """True share ÷ training share, if that is right for `model`, and the kinds of model that it is right for."""
    models, factors = _corrected_models(frame, done), None
    if model in models or models == list(MODELS):
        true, trained = frame.strata.counts / frame.strata.counts.sum(), training_shares(bags)
        factors = {frame.names[c]: float(true[c] / trained[c]) for c in frame.strata.present()}
    return {"prior_correction": factors, "prior_correction_models": models}


def training_shares(bags: list[Frame]) -> Floats:
    sizes = sum(np.bincount(bag.labels + 1, bag.weights, len(bag.names) + 1)[1:] for bag in bags)
    return sizes / np.sum(sizes)


def bag_threshold(frame: Frame, bags: list[Frame]) -> float | dict[str, float]:
    """A probability is above a class's true share, once corrected, just when it is above its share of the bags."""
    shares, present = training_shares(bags), frame.strata.present()
    if len(present) == 2:
        return float(shares[frame.strata.smallest(warn_of_strays=False)])
    return {frame.names[c]: float(shares[c]) for c in present}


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
