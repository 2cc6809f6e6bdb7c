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
from rebalance.tables.features.encoding import Features
from rebalance.tables.kinds import KINDS
from rebalance.tables.kinds.kind import Matrix

ModelName = Literal["boosting", "logistic", "svm", "forest", "knn"]
Pair = tuple[Matrix, Matrix]  # to train on, and to test on
Decisions = NDArray[Any]  # for each row: its class, whether it has each label, or its amount
Prediction = tuple[Floats, Decisions]  # the probabilities or amounts, and what the model makes of them
MOST_LEVELS = 64  # of a category column; the rarer ones count as one
MOST_CELLS, FEWEST_ROWS = 500_000, 2_000
NEIGHBORS = 5
# Of sparse columns, a model gets the commonest: so many weights over all classes, since its time grows with them.
MOST_WEIGHTS, FEWEST_SPARSE = 100_000, 5_000
# Trees learn little from a rare column, so they get the most telling ones, and the main directions of all.
TELLING, DIRECTIONS = 256, 32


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
    features: Features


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


def _levels(fold: ModelInput) -> tuple[Ints, Ints]:
    """The training and the test categories, each column's levels numbered from its commonest."""
    train, test = np.empty_like(fold.train.codes), np.empty_like(fold.test.codes)
    for i, (seen, asked) in enumerate(zip(fold.train.codes.T, fold.test.codes.T, strict=True)):
        counts = np.bincount(seen, minlength=asked.max() + 1)
        lots = np.random.default_rng(fold.seed).random(len(counts))  # Codes follow the rows' order.
        ranks = np.minimum(np.argsort(np.lexsort((lots, -counts))), MOST_LEVELS)
        train[:, i], test[:, i] = ranks[seen], ranks[asked]
    return train, test


def _numbers(fold: ModelInput, of_sparse: Callable[[ModelInput, Matrix, Matrix], Pair]) -> list[Pair]:
    """The training and the test numbers, in runs of columns."""
    train, test = [fold.train.matrix], [fold.test.matrix]
    if not all(KINDS[kind].is_scalar for kind in fold.features.encoders):
        train, test = map(fold.features.for_models, train + test, fold.columns())
    pairs = zip(train, test, strict=True)
    return [pair if isinstance(pair[0], np.ndarray) else of_sparse(fold, *pair) for pair in pairs]


def _commonest(fold: ModelInput, train: Matrix, test: Matrix) -> Pair:
    counts = np.bincount(train.indices, minlength=1)
    seen, most = np.flatnonzero(counts), max(MOST_WEIGHTS // int(fold.labels.max() or 1), FEWEST_SPARSE)
    kept = np.sort(seen[np.argsort(-counts[seen], kind="stable")[:most]]) if len(seen) else [0]
    return train[:, kept], test[:, kept]


def _condensed(fold: ModelInput, train: Matrix, test: Matrix) -> Pair:
    from sklearn.feature_selection import chi2
    from sklearn.utils.extmath import randomized_svd

    train, test = _commonest(fold, train, test)
    telling = np.argsort(-chi2(abs(train), fold.labels)[0], kind="stable")[:TELLING]
    directions = randomized_svd(train, DIRECTIONS, n_iter=2, random_state=fold.seed)[2].T
    train, test = (np.hstack([part[:, telling].toarray(), part @ directions]) for part in (train, test))
    return train, test


def _side_by_side(pairs: list[Pair]) -> Pair:
    """Sparse if any part is."""
    from scipy import sparse

    if all(isinstance(train, np.ndarray) for train, _ in pairs):
        train, test = map(np.hstack, zip(*pairs, strict=True))
    else:
        train, test = (sparse.hstack(list(map(sparse.csr_matrix, each)), "csr") for each in zip(*pairs, strict=True))
    return train, test


def one_hot(fold: ModelInput, of_sparse: Callable[[ModelInput, Matrix, Matrix], Pair] = _condensed) -> Pair:
    """Dense, unless `of_sparse` leaves sparse columns so."""
    seen, asked = _levels(fold)
    levels = [np.arange(width) for width in seen.max(axis=0) + 1]
    marks = [(seen[:, [i]] == own, asked[:, [i]] == own) for i, own in enumerate(levels)]
    return _side_by_side([*_numbers(fold, of_sparse), *marks])


def likeliest(probabilities: Floats) -> Prediction:
    return probabilities, probabilities.argmax(axis=1)


def _fitted(estimator: Any, fold: ModelInput, train: Matrix, test: Matrix) -> Prediction:
    return likeliest(estimator.fit(train, fold.labels, sample_weight=fold.weights).predict_proba(test))


def _boosting(fold: ModelInput) -> Prediction:
    train, test = _side_by_side([*_numbers(fold, _condensed), _levels(fold)])
    model = boosted_classifier(train, fold.train.codes.shape[1], fold.labels, fold.weights, fold.seed)
    return likeliest(model(test))


def _logistic(fold: ModelInput) -> Prediction:
    from sklearn.linear_model import LogisticRegression

    return _fitted(LogisticRegression(max_iter=1000), fold, *one_hot(fold, _commonest))


def _forest(fold: ModelInput) -> Prediction:
    from sklearn.ensemble import RandomForestClassifier

    return _fitted(RandomForestClassifier(random_state=fold.seed), fold, *one_hot(fold))


def _svm(fold: ModelInput) -> Prediction:
    from sklearn.svm import SVC

    train, test = one_hot(fold, _commonest)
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
