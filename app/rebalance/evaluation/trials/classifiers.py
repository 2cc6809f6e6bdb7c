"""The models that judge a method. Each stands for its kind, with usual settings and no tuning."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rebalance.core.boosting import boosted_classifier
from rebalance.core.neighbors import neighbors_among
from rebalance.core.points import Floats
from rebalance.evaluation.trials.matrices import ModelInput, commonest_columns, one_hot, with_codes
from rebalance.tables.kinds.kind import Matrix

ModelName = Literal["boosting", "logistic", "svm", "forest", "knn"]
Decisions = NDArray[Any]  # for each row: its class, whether it has each label, or its amount
Prediction = tuple[Floats, Decisions]  # the probabilities or amounts, and what the model makes of them
MOST_CELLS, FEWEST_ROWS = 500_000, 2_000
NEIGHBORS = 5


@dataclass(frozen=True)
class Model:
    predict: Callable[[ModelInput], Prediction]
    most_rows: int

    def rows_for(self, columns: int) -> int:
        """How many rows one fit may see."""
        return min(self.most_rows, max(FEWEST_ROWS, MOST_CELLS // max(columns, 1)))


def load_libraries() -> None:
    """Before any thread needs them: scikit-learn's modules cannot be imported from two threads at once."""
    import sklearn.ensemble
    import sklearn.feature_selection
    import sklearn.linear_model
    import sklearn.svm  # noqa: F401


def likeliest(probabilities: Floats) -> Prediction:
    return probabilities, probabilities.argmax(axis=1)


def _fitted(estimator: Any, fold: ModelInput, train: Matrix, test: Matrix) -> Prediction:
    return likeliest(estimator.fit(train, fold.labels, sample_weight=fold.weights).predict_proba(test))


def _boosting(fold: ModelInput) -> Prediction:
    train, test = with_codes(fold)
    model = boosted_classifier(train, fold.train.codes.shape[1], fold.labels, fold.weights, fold.seed)
    return likeliest(model(test))


def _logistic(fold: ModelInput) -> Prediction:
    from sklearn.linear_model import LogisticRegression

    return _fitted(LogisticRegression(max_iter=1000), fold, *one_hot(fold, commonest_columns))


def _forest(fold: ModelInput) -> Prediction:
    from sklearn.ensemble import RandomForestClassifier

    return _fitted(RandomForestClassifier(random_state=fold.seed), fold, *one_hot(fold))


def _svm(fold: ModelInput) -> Prediction:
    from sklearn.svm import SVC

    train, test = one_hot(fold, commonest_columns)
    svm = SVC().fit(train, fold.labels, sample_weight=fold.weights)
    return from_margins(fold, svm.decision_function(train), svm.decision_function(test))


def from_margins(fold: ModelInput, train: Floats, test: Floats) -> Prediction:
    """A model with no probabilities of its own gets a logistic curve fitted to its margins."""
    from sklearn.linear_model import LogisticRegression

    curve = _fitted(LogisticRegression(max_iter=1000), fold, train.reshape(len(train), -1), test.reshape(len(test), -1))
    return curve[0], (test > 0).astype(np.int64) if test.ndim == 1 else test.argmax(axis=1)


def _knn(fold: ModelInput) -> Prediction:
    votes = np.zeros((len(fold.test), int(fold.labels.max()) + 1))
    for rows in neighbors_among(fold.test, fold.train, NEIGHBORS, fold.seed).rows.T:
        votes[np.arange(len(votes)), fold.labels[rows]] += fold.weights[rows]
    return likeliest(votes / votes.sum(axis=1, keepdims=True))


MODELS: dict[str, Model] = {
    "boosting": Model(_boosting, 20_000),
    "logistic": Model(_logistic, 20_000),
    "svm": Model(_svm, 4_000),
    "forest": Model(_forest, 5_000),
    "knn": Model(_knn, 20_000),
}
