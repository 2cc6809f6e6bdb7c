"""The models that judge a method. Each stands for its kind, with usual settings and no tuning."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rebalance.core.boosting import boosted_classifier
from rebalance.core.neighbors import neighbors_among
from rebalance.core.points import Floats, Ints, Points
from rebalance.core.runtime import one_thread

ModelName = Literal["boosting", "logistic", "svm", "forest", "knn"]
MOST_LEVELS = 64  # of a category column; the rarer ones count as one
MOST_CELLS, FEWEST_ROWS = 500_000, 2_000
NEIGHBORS = 5


@dataclass(frozen=True)
class ModelInput:
    train: Points
    labels: Ints  # 0, 1, ..., each of them present
    weights: Floats
    test: Points
    seed: int
    # For the caller's own estimator: the training and test columns, and each label's value, as the table has them.
    columns: Callable[[], list[pa.Table]]
    class_values: Callable[[], NDArray[Any]]


@dataclass(frozen=True)
class Prediction:
    probabilities: Floats
    labels: Ints

    @classmethod
    def likeliest(cls, probabilities: Floats) -> "Prediction":
        return cls(probabilities, probabilities.argmax(axis=1))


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
    import sklearn.linear_model
    import sklearn.svm  # noqa: F401


def _levels(fold: ModelInput) -> tuple[Ints, Ints]:
    """The training and the test categories, each column's levels numbered from its commonest."""
    train, test = np.empty_like(fold.train.codes), np.empty_like(fold.test.codes)
    for i, (seen, asked) in enumerate(zip(fold.train.codes.T, fold.test.codes.T, strict=True)):
        counts = np.bincount(seen, minlength=asked.max() + 1)
        lots = np.random.default_rng(fold.seed).random(len(counts))  # Codes follow the rows' order.
        ranks = np.minimum(np.argsort(np.lexsort((lots, -counts))), MOST_LEVELS)
        train[:, i], test[:, i] = ranks[seen], ranks[asked]
    return train, test


def one_hot(fold: ModelInput) -> tuple[Floats, Floats]:
    seen, asked = _levels(fold)
    widths = seen.max(axis=0) + 1

    def encoded(points: Points, levels: Ints) -> Floats:
        return np.hstack([points.numbers, *(levels[:, [i]] == np.arange(width) for i, width in enumerate(widths))])

    return encoded(fold.train, seen), encoded(fold.test, asked)


def _fitted(estimator: Any, fold: ModelInput, train: NDArray[Any], test: NDArray[Any]) -> Prediction:
    with one_thread():
        estimator.fit(train, fold.labels, sample_weight=fold.weights)
        return Prediction.likeliest(estimator.predict_proba(test))


def _boosting(fold: ModelInput) -> Prediction:
    numbers = fold.train.numbers, fold.test.numbers
    train, test = (np.hstack(parts) for parts in zip(numbers, _levels(fold), strict=True))
    model = boosted_classifier(train, fold.train.codes.shape[1], fold.labels, fold.weights, fold.seed)
    return Prediction.likeliest(model(test))


def _logistic(fold: ModelInput) -> Prediction:
    from sklearn.linear_model import LogisticRegression

    return _fitted(LogisticRegression(max_iter=1000), fold, *one_hot(fold))


def _forest(fold: ModelInput) -> Prediction:
    from sklearn.ensemble import RandomForestClassifier

    return _fitted(RandomForestClassifier(random_state=fold.seed), fold, *one_hot(fold))


def _svm(fold: ModelInput) -> Prediction:
    from sklearn.svm import SVC

    train, test = one_hot(fold)
    with one_thread():
        svm = SVC().fit(train, fold.labels, sample_weight=fold.weights)
        return from_margins(fold, svm.decision_function(train), svm.decision_function(test))


def from_margins(fold: ModelInput, train: Floats, test: Floats) -> Prediction:
    """A model with no probabilities of its own gets a logistic curve fitted to its margins."""
    from sklearn.linear_model import LogisticRegression

    curve = _fitted(LogisticRegression(max_iter=1000), fold, train.reshape(len(train), -1), test.reshape(len(test), -1))
    return Prediction(curve.probabilities, (test > 0).astype(np.int64) if test.ndim == 1 else test.argmax(axis=1))


def _knn(fold: ModelInput) -> Prediction:
    votes = np.zeros((len(fold.test), int(fold.labels.max()) + 1))
    for rows in neighbors_among(fold.test, fold.train, NEIGHBORS, fold.seed).rows.T:
        votes[np.arange(len(votes)), fold.labels[rows]] += fold.weights[rows]
    return Prediction.likeliest(votes / votes.sum(axis=1, keepdims=True))


MODELS: dict[str, Model] = {
    "boosting": Model(_boosting, 20_000),
    "logistic": Model(_logistic, 20_000),
    "svm": Model(_svm, 4_000),
    "forest": Model(_forest, 5_000),
    "knn": Model(_knn, 20_000),
}
