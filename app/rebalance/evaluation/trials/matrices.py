"""A fold's rows as the matrices that a model takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rebalance.core.points import Floats, Ints, Points
from rebalance.tables.features.encoding import Features
from rebalance.tables.kinds import KINDS
from rebalance.tables.kinds.kind import Matrix

Pair = tuple[Matrix, Matrix]  # to train on, and to test on
MOST_LEVELS = 64  # of a category column; the rarer ones count as one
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


def commonest_columns(fold: ModelInput, train: Matrix, test: Matrix) -> Pair:
    counts = np.bincount(train.indices, minlength=1)
    seen, most = np.flatnonzero(counts), max(MOST_WEIGHTS // int(fold.labels.max() or 1), FEWEST_SPARSE)
    kept = np.sort(seen[np.argsort(-counts[seen], kind="stable")[:most]]) if len(seen) else [0]
    return train[:, kept], test[:, kept]


def _condensed(fold: ModelInput, train: Matrix, test: Matrix) -> Pair:
    from sklearn.feature_selection import chi2
    from sklearn.utils.extmath import randomized_svd

    train, test = commonest_columns(fold, train, test)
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


def with_codes(fold: ModelInput) -> Pair:
    """Dense, with the categories as the last columns."""
    return _side_by_side([*_numbers(fold, _condensed), _levels(fold)])
