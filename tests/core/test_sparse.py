"""A sparse matrix is measured as its columns would be, and is never made dense unasked."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize

import rebalance
from rebalance.calls.sparse import from_matrix
from rebalance.core import sparse as core
from rebalance.core.neighbors import neighbors_among, neighbors_within
from rebalance.core.points import Points
from rebalance.methods import METHODS, costs
from rebalance.tables import table
from tests.core.test_neighbors import assert_nearest

RNG = np.random.default_rng(0)
Y = (np.arange(400) % 5 == 0).astype(int)
X = sparse.random_array((400, 300), density=0.05, format="csr", rng=RNG) @ sparse.diags_array(RNG.uniform(1, 9, 300))
X = sparse.hstack([X, (Y * RNG.uniform(1, 2, 400) * (RNG.random(400) < 0.9))[:, None]], "csr")
CATEGORY = RNG.choice(list("abc"), 400)


@pytest.fixture
def never_dense(monkeypatch):
    monkeypatch.setattr(core, "MOST_DENSE_CELLS", 0)
    monkeypatch.setattr(table, "MOST_BLOCK_ROWS", 150)


def resampled(method, x=X, **fields):
    return rebalance.resample(method, {"features": x, "y": Y}, target="y", **fields)


def as_columns(x=X):
    return {f"x{i}": column for i, column in enumerate(x.toarray().T)} | {"y": Y}


@pytest.mark.parametrize("shape", ["plain", "far from 0", "twins and empty rows"])
def test_sparse_neighbors_are_those_of_brute_force(shape):
    numbers = X.toarray()
    if shape == "far from 0":
        numbers[:, 0] += 1e7
    elif shape != "plain":
        numbers[:50], numbers[50:90] = 0, numbers[90:130]
    codes = (np.arange(400) % 3).astype(np.int32)[:, None]
    dense, points = Points(numbers, codes, 2.0), Points(core.SparseRows.of(numbers), codes, 2.0)
    assert_nearest(neighbors_within(points, 4), dense, dense, np.arange(400))
    assert_nearest(neighbors_among(points[:99], points[70:], 4), dense[:99], dense[70:])


@pytest.mark.parametrize("scale", ["standard", "range", "none"])
def test_it_is_cleaned_and_described_as_its_columns_are(never_dense, scale):
    others = {"c": CATEGORY, "n": np.sin(np.arange(400)), "y": Y}
    ours, theirs = (
        rebalance.resample("enn", data | others, target="y", scale=scale, provenance=True)
        for data in ({"features": X}, as_columns())
    )
    assert ours.table["_source_row"] == theirs.table["_source_row"] and ours.diagnostics.rows.removed
    for figure in ("mu", "mu_after", "category_weight"):
        assert getattr(ours.diagnostics, figure) == pytest.approx(getattr(theirs.diagnostics, figure))


def test_kernels_measure_it_as_they_do_its_columns(never_dense):
    grid = [{"name": "rbf", "gamma": 0.01}, {"name": "laplacian", "gamma": 0.01}, {"name": "linear"}]
    ours, theirs = (
        rebalance.diagnose(data, target="y", kernel_grid=grid).separability.candidates
        for data in ({"features": X, "y": Y}, as_columns())
    )
    assert [each.mu for each in ours] == pytest.approx([each.mu for each in theirs])


def test_rows_of_unit_length_are_not_scaled_again(never_dense):
    usual, unscaled = (resampled("smote-enn", normalize(X), **fields) for fields in ({}, {"scale": "none"}))
    assert usual.table == unscaled.table


def test_a_new_row_lies_between_its_parents(never_dense):
    result = resampled("smote", provenance=True)
    rows, real = result.matrix().toarray(), X.toarray()
    parents, neighbors = (real[result.table[name][400:].to_numpy()] for name in ("_source_row", "_neighbor_row"))
    steps, spans = rows[400:] - parents, neighbors - parents
    gaps = (steps * spans).sum(axis=1, keepdims=True) / (spans**2).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(steps, gaps * spans, atol=1e-12)
    assert (rows[:400] == real).all() and 0 < gaps.min() < 0.1 and 0.9 < gaps.max() < 1
    assert result.diagnostics.rules.copy_share == 0


def test_a_missing_value_spreads_to_no_other_column(never_dense):
    x = X.copy()
    x.data[::40] = np.nan
    result = resampled("smote", x)
    gaps = np.isnan(result.matrix().toarray()).any(axis=0)
    assert (gaps == np.isnan(x.toarray()).any(axis=0)).all() and np.isfinite(result.diagnostics.mu_after)


@pytest.mark.parametrize("method", core.SPARSE_METHODS)
def test_the_methods_that_a_refusal_names_keep_rows_sparse(never_dense, method):
    wide = sparse.csr_array((X.data, X.indices * 7_000_000, X.indptr), shape=(400, 2**31 - 1))
    fields = {"epsilon": 0.5} if method == "kernel-undersample" else {}
    result, narrow = resampled(method, wide, **fields).matrix(), resampled(method, **fields).matrix()
    assert result.shape[1] == 2**31 - 1 and np.array_equal(result.indices, narrow.indices * 7_000_000)


@pytest.mark.parametrize("method", ["rose", "svm-smote", "cluster-centroids", "condensed-nn", "kmeans-smote"])
def test_other_methods_make_a_small_table_dense_and_refuse_a_large_one(method, monkeypatch):
    result = resampled(method).matrix()
    assert result.shape[0] != 400 and result.min() == 0 and result.max() <= X.max()
    monkeypatch.setattr(core, "MOST_DENSE_CELLS", 400 * 300)
    with pytest.raises(rebalance.TooLargeError, match=r"400 rows × 301 columns.*smote, "):
        resampled(method)
    assert set(core.SPARSE_METHODS) < set(METHODS)


@pytest.mark.parametrize("search", ["exact", "approximate"])
@pytest.mark.parametrize("method", ["enn", "thin"])
def test_its_search_is_exact_and_so_keeps_the_limit_on_pairs(never_dense, method, search, monkeypatch):
    monkeypatch.setattr(costs, "MOST_SEARCHED_PAIRS", 1000)
    with pytest.raises(rebalance.TooLargeError, match=r"its limit is 1,000\. Use random-under"):
        resampled(method, search=search)


def test_it_is_scored(never_dense):
    found = rebalance.compare({"features": X, "y": Y}, target="y", methods=["smote"], model="logistic", folds=2)
    assert all(each["scores"]["roc_auc"]["mean"] > 0.85 for each in found.as_json()["results"])


def test_it_keeps_its_width_through_parquet(tmp_path):
    wide = sparse.hstack([X, sparse.csr_array((400, 9))], "csr")
    pq.write_table(pa.table({"features": from_matrix(wide), "y": Y}), tmp_path / "t.parquet")
    assert (rebalance.resample("smote", tmp_path / "t.parquet", target="y").matrix()[:400] != wide).nnz == 0


@pytest.mark.parametrize("indices", [[4, 2], [2, 2], [-1, 2], [None, 2]])
def test_indices_out_of_order_are_refused_by_their_row(indices):
    cells = [[{"index": row, "value": 1.0}] for row in range(9)] + [[{"index": i, "value": 1.0} for i in indices]]
    column = pa.array(cells, from_matrix(X).type)
    with pytest.raises(rebalance.InvalidInputError, match="row 10 "):
        rebalance.resample("smote", {"features": column, "y": [0] * 7 + [1] * 3}, target="y")
