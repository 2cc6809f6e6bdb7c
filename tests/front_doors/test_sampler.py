"""What imbalanced-learn's users hand to a sampler, beyond arrays and frames."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.ensemble import BalancedBaggingClassifier
from scipy import sparse

from rebalance import Client, Sampler, resample

RNG = np.random.default_rng(0)
Y = np.repeat([0, 1, 2], [90, 30, 15])
X = RNG.normal(size=(135, 3)) + 2 * Y[:, None]
COUNTS = RNG.integers(1, 9, (135, 200)) * (RNG.random((135, 200)) < 0.04)
TEXTS = [f"ticket {row} is about {['billing', 'a crash', 'fraud'][label]}" for row, label in enumerate(Y)]


@pytest.mark.parametrize(
    ("container", "dtype"),
    [
        (sparse.csr_matrix, np.float32),
        (sparse.csr_array, np.int64),
        (sparse.csc_matrix, np.uint8),
        (sparse.coo_array, bool),
        (sparse.lil_matrix, np.float64),
    ],
)
def test_a_sparse_matrix_comes_back_as_it_came(container, dtype):
    given = container(COUNTS.astype(dtype))
    x, y = Sampler().fit_resample(given, Y)
    assert type(x) is container and x.dtype == dtype and x.shape == (270, 200) and list(np.bincount(y)) == [90] * 3
    assert (x.toarray()[:135] == given.toarray()).all() and x.nnz == np.count_nonzero(x.toarray())


def test_a_sparse_result_can_be_changed_and_shares_nothing():
    given = sparse.csr_array(COUNTS)
    x, _ = Sampler("random-under", ratio=0.01).fit_resample(given, Y)
    x.data[:], x.indices[:] = 0, 0
    assert (given.toarray() == COUNTS).all()


@pytest.mark.parametrize("container", [np.asarray, lambda y: pd.DataFrame(y, columns=list("abc")), sparse.csr_matrix])
def test_a_one_hot_y_comes_back_one_hot(container):
    given = container(np.eye(3, dtype=bool)[Y])
    (x, y), (plain_x, plain_y) = Sampler().fit_resample(X, given), Sampler().fit_resample(X, Y)
    assert type(y) is type(given) and (x == plain_x).all()
    assert (np.asarray(y.toarray() if sparse.issparse(y) else y) == np.eye(3, dtype=bool)[plain_y]).all()


def test_a_y_with_two_labels_in_a_row_is_a_set_of_labels():
    sets = np.column_stack([Y < 2, Y > 0, Y == 2]).astype(int)
    x, y = Sampler("mlsmote").fit_resample(X, sets)
    assert len(x) == len(y) > 135 and (y[:135] == sets).all() and y[135:, 2].all()


def test_a_lone_column_stands_for_a_list_of_one():
    table = {"id": X[:, 0], "x": X[:, 1], "y": Y}
    assert resample("smote", table, target="y", ignore="id").diagnostics.columns["id"].role == "ignored"


@pytest.mark.parametrize("container", [pd.Series, pl.Series, np.array, list])
def test_texts_come_back_as_texts(container):
    given = container(TEXTS)
    x, y = Sampler().fit_resample(given, Y)
    assert type(x) is (np.ndarray if container is list else type(given)) and x.shape == (270,)
    assert set(zip(x, y, strict=True)) == set(zip(TEXTS, Y, strict=True))


@pytest.mark.parametrize(
    ("method", "strategy", "counts"),
    [
        ("smote", "minority", [90, 30, 90]),
        ("smote", "not majority", [90, 90, 90]),
        ("smote", {1: 50}, [90, 50, 15]),
        ("smote", lambda y: {2: int((y == 1).sum())}, [90, 30, 30]),
        ("random-under", 0.5, [30, 30, 15]),
        ("random-under", "majority", [15, 30, 15]),
    ],
)
def test_sampling_strategy_means_what_it_does_in_imbalanced_learn(method, strategy, counts):
    assert list(np.bincount(Sampler(method, sampling_strategy=strategy).fit_resample(X, Y)[1])) == counts


@pytest.mark.parametrize(
    ("sampler", "strategy", "rows"),
    [(Sampler("random-under"), "auto", 45), (Sampler(seed=3), {"b": 40}, 145), (Sampler("smote-nc"), "auto", 270)],
)
def test_each_member_of_balanced_bagging_gets_a_draw_of_its_own(sampler, strategy, rows):
    def fitted():
        fields = {"n_estimators": 3, "bootstrap": False, "random_state": 0, "sampling_strategy": strategy}
        return BalancedBaggingClassifier(sampler=sampler, **fields).fit(X, np.array(list("abc"))[Y])

    diagnostics = [member["sampler"].diagnostics_ for member in fitted().estimators_]
    assert len({each.params["seed"] for each in diagnostics}) == 3 and {each.rows.output for each in diagnostics} == {
        rows
    }
    assert (fitted().predict_proba(X) == fitted().predict_proba(X)).all()


def test_the_client_takes_a_sparse_column_and_a_lone_name_as_the_library_does(shared_server):
    table = {"features": sparse.csr_array(COUNTS), "id": X[:, 0], "y": Y}
    with Client(shared_server.url) as client:
        there, here = (call("smote", table, target="y", ignore="id") for call in (client.resample, resample))
    assert there.matrix().shape == (270, 200) and (there.matrix() != here.matrix()).nnz == 0
