"""The models that judge a method for a numeric target, under the names of the classifiers of their kind."""

import numpy as np

from rebalance.core.boosting import boosted_regressor
from rebalance.core.neighbors import neighbors_among
from rebalance.core.points import Floats
from rebalance.evaluation.trials.classifiers import NEIGHBORS
from rebalance.evaluation.trials.matrices import ModelInput, one_hot


def predicted_amounts(model: str, fold: ModelInput, values: Floats) -> Floats:
    """The model sees the target standardised, so that its unit has no say."""
    center, unit = values.mean(), values.std() or 1.0
    amounts: Floats = center + unit * _predicted(model, fold, (values - center) / unit)
    return amounts


def _predicted(model: str, fold: ModelInput, values: Floats) -> Floats:
    from sklearn import ensemble, linear_model, svm

    if model == "knn":
        rows = neighbors_among(fold.test, fold.train, NEIGHBORS, fold.seed).rows
        return np.asarray(np.average(values[rows], axis=1, weights=fold.weights[rows]))
    train, test = one_hot(fold)
    if model == "boosting":
        return boosted_regressor(train, values, fold.weights, fold.seed)(test)
    forest = ensemble.RandomForestRegressor(max_features=1 / 3, random_state=fold.seed)
    estimator = {"logistic": linear_model.Ridge(), "svm": svm.SVR(), "forest": forest}[model]
    return np.asarray(estimator.fit(train, values, sample_weight=fold.weights).predict(test))
