"""The models that judge a method for a numeric target, under the names of the classifiers of their kind."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rebalance.core.boosting import boosted_regressor
from rebalance.core.neighbors import neighbors_among
from rebalance.core.points import Floats
from rebalance.core.runtime import one_thread
from rebalance.evaluation.trials.classifiers import NEIGHBORS, ModelInput, one_hot


def predicted_amounts(model: str, fold: ModelInput, values: Floats) -> Floats:
    """The model sees the target standardised, so that its unit has no say."""
    center, unit = values.mean(), values.std() or 1.0
    amounts: Floats = center + unit * _REGRESSORS[model](fold, (values - center) / unit)
    return amounts


def _boosting(fold: ModelInput, values: Floats) -> Floats:
    train, test = one_hot(fold)
    return boosted_regressor(train, values, fold.weights, fold.seed)(test)


def _fitted(estimator: Any, fold: ModelInput, values: Floats) -> Floats:
    train, test = one_hot(fold)
    with one_thread():
        return np.asarray(estimator.fit(train, values, sample_weight=fold.weights).predict(test))


def _ridge(fold: ModelInput, values: Floats) -> Floats:
    from sklearn.linear_model import Ridge

    return _fitted(Ridge(), fold, values)


def _svm(fold: ModelInput, values: Floats) -> Floats:
    from sklearn.svm import SVR

    return _fitted(SVR(), fold, values)


def _forest(fold: ModelInput, values: Floats) -> Floats:
    from sklearn.ensemble import RandomForestRegressor

    return _fitted(RandomForestRegressor(max_features=1 / 3, random_state=fold.seed), fold, values)


def _knn(fold: ModelInput, values: Floats) -> Floats:
    rows = neighbors_among(fold.test, fold.train, NEIGHBORS, fold.seed).rows
    return np.asarray(np.average(values[rows], axis=1, weights=fold.weights[rows]))


_REGRESSORS: dict[str, Callable[[ModelInput, Floats], Floats]] = {
    "boosting": _boosting,
    "logistic": _ridge,
    "svm": _svm,
    "forest": _forest,
    "knn": _knn,
}
