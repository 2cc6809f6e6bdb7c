"""A Python caller's own scikit-learn-style estimator, as the model that judges."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from rebalance.core.points import Floats
from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError, shown
from rebalance.evaluation.trials.classifiers import MODELS, Model, Prediction, from_margins, likeliest
from rebalance.evaluation.trials.matrices import ModelInput, one_hot
from rebalance.tables.options import Task

MOST_ROWS = 20_000
Output = TypeVar("Output")


def or_estimator(value: Any, validate_name: Callable[[Any], Any]) -> Any:
    if not hasattr(value, "fit"):
        return validate_name(value)
    if isinstance(value, type) or not (_scores_classes(value) or _is_regressor(value)):
        raise ValueError("give an instance of a regressor, or of a classifier with predict_proba or decision_function")
    return value


def check_model_suits(model: Any, task: Task) -> None:
    if not isinstance(model, str) and _scores_classes(model) == (task == "regression"):
        wanted = "a regressor" if task == "regression" else "a classifier with predict_proba or decision_function"
        raise InvalidInputError("invalid_field", f"model is {model_name(model)}, but this target takes {wanted}.")


def _scores_classes(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")


def _is_regressor(estimator: Any) -> bool:
    from sklearn.base import is_regressor

    return hasattr(estimator, "__sklearn_tags__") and bool(is_regressor(estimator))


def model_name(model: Any) -> str:
    return model if isinstance(model, str) else type(model).__name__


def as_model(model: Any) -> Model:
    return MODELS[model] if isinstance(model, str) else Model(partial(_predict, _fitted, model), MOST_ROWS)


def own_amounts(estimator: Any, fold: ModelInput, values: Floats) -> Floats:
    def fitted(estimator: Any, fold: ModelInput, train: Any, test: Any) -> Floats:
        return np.asarray(_trained(estimator, fold, train, values).predict(test), float).ravel()

    return _predict(fitted, estimator, fold)


def _predict(fitted: Callable[[Any, ModelInput, Any, Any], Output], estimator: Any, fold: ModelInput) -> Output:
    """It gets the columns as the caller's own code would give them, or failing that as numbers."""
    try:
        return fitted(estimator, fold, *(table.to_pandas() for table in fold.columns()))
    except Exception as error:
        refusal = f"{type(error).__name__}: {shown(error, 200)}"
    try:
        prediction = fitted(estimator, fold, *one_hot(fold))
    except Exception as error:
        raise InvalidInputError(
            "model_failed", f"{model_name(estimator)} fails on a fold's feature columns ({refusal}), also as numbers."
        ) from error
    warn(
        "model_given_numbers",
        f"{model_name(estimator)} does not take the columns as they are, so it got them scaled, filled and one-hot.",
    )
    return prediction


def _trained(estimator: Any, fold: ModelInput, train: Any, truth: Any) -> Any:
    """An estimator that takes no weights gets rows drawn by their weight."""
    from sklearn import clone
    from sklearn.utils.validation import has_fit_parameter

    own = seeded(clone(estimator, safe=False), fold.seed)
    rows, weights = np.arange(len(truth)), {}
    step, last = own.steps[-1] if hasattr(own, "steps") else (None, own)
    if np.ptp(fold.weights) and has_fit_parameter(last, "sample_weight"):
        weights = {f"{step}__sample_weight" if step else "sample_weight": fold.weights}
    elif np.ptp(fold.weights):
        drawn = np.random.default_rng(fold.seed).choice(rows, len(rows), p=fold.weights / fold.weights.sum())
        rows = np.append(drawn, np.unique(fold.labels, return_index=True)[1])
    own.fit(train.take(rows, axis=0), truth[rows], **weights)
    return own


def _fitted(estimator: Any, fold: ModelInput, train: Any, test: Any) -> Prediction:
    values = fold.class_values()
    own = _trained(estimator, fold, train, values[fold.labels])
    places = np.argsort(np.argsort(values))  # An estimator lists its classes in sorted order.
    if hasattr(own, "predict_proba"):
        return likeliest(np.asarray(own.predict_proba(test), float)[:, places])
    margins = [np.asarray(own.decision_function(part), float) for part in (train, test)]
    signed = [each[:, places] if each.ndim == 2 else each * (1 if places[1] else -1) for each in margins]
    return from_margins(fold, *signed)


def seeded(estimator: Any, seed: int) -> Any:
    """Sets each random_state of it that the caller has left open."""
    if hasattr(estimator, "get_params") and hasattr(estimator, "set_params"):
        unset = [name for name, own in estimator.get_params().items() if name.endswith("random_state") and own is None]
        estimator.set_params(**dict.fromkeys(unset, seed % 2**31))
    return estimator
