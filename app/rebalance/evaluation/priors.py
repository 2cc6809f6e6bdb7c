"""When class priors put the probabilities of a model that was trained on resampled rows right."""

from typing import Any

from rebalance.evaluation.trials.classifiers import MODELS
from rebalance.methods.running import StepResult
from rebalance.tables.frame import Frame

# Five neighbours give too coarse a score to correct, and an SVM gives no probability.
CALIBRATED = ["boosting", "logistic", "forest"]
ROWS_PER_COLUMN = 3


def describe_priors(frame: Frame, done: list[StepResult], model: Any) -> dict[str, Any]:
    """True share ÷ training share, if that is right for `model`, and the kinds of model that it is right for."""
    models, factors = _corrected_models(frame, done), None
    if model in models or models == list(MODELS):
        weights = done[-1].plan.weights
        true, trained = frame.strata.counts, done[-1].result.strata.counts * (1 if weights is None else weights)
        factors = {
            frame.names[c]: float(true[c] / true.sum() / (trained[c] / trained.sum())) for c in frame.strata.present()
        }
    return {"prior_correction": factors, "prior_correction_models": models}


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
