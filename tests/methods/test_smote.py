from collections import Counter

import numpy as np
import pytest
from scipy import stats

from rebalance.core.points import Points
from rebalance.errors import InvalidInputError, TooLargeError
from tests import oracles
from tests.support import blobs, matrix, resample


def families(data, **fields):
    result = resample("smote", data, provenance=True, precision="full", **fields)
    return result, result.new("_source_row"), result.new("_neighbor_row").astype(int)


def test_a_new_row_lies_one_uniform_gap_towards_one_of_k_nearest():
    data = blobs(200, 40)
    result, parents, neighbors = families(data, n=50, k=3)
    x, members = matrix(data), np.flatnonzero(data["y"])
    scaled = Points.numeric(((x - x.mean(axis=0)) / x.std(axis=0))[members])
    nearest = members[oracles.nearest(scaled, scaled, 3, np.arange(40))[0]]
    assert set(zip(parents, neighbors, strict=True)) == {(members[i], j) for i in range(40) for j in nearest[i]}
    assert set(Counter(parents).values()) == {50}

    gaps = (matrix(result.table)[240:] - x[parents]) / (x[neighbors] - x[parents])
    assert np.ptp(gaps, axis=1).max() < 1e-9
    assert stats.kstest(gaps[:, 0], "uniform").pvalue > 0.001


def test_categories_count_in_the_distance_as_the_median_deviation():
    rng = np.random.default_rng(0)
    data = blobs(60, 30) | {"kind": rng.choice(["a", "b", "c"], 90)}
    result, parents, neighbors = families(data, n=1, k=1, scale="range")
    x, members = matrix(data), np.flatnonzero(data["y"])
    x = 2 * (x - x.min(axis=0)) / np.ptp(x, axis=0) - 1
    weight = np.median(x.std(axis=0))
    points = Points(x, np.unique(data["kind"], return_inverse=True)[1][:, None], weight)[members]
    assert result.diagnostics["category_weight"] == pytest.approx(weight)
    assert parents.tolist() == members.tolist()
    assert neighbors.tolist() == members[oracles.nearest(points, points, 1, np.arange(30))[0][:, 0]].tolist()


@pytest.mark.parametrize("factor", [1e-300, 1e300])
@pytest.mark.parametrize("scale", ["standard", "range", "none"])
def test_extreme_magnitudes_give_the_same_neighbors(factor, scale):
    data = blobs(60, 30)
    extreme = {name: values if name == "y" else values * factor for name, values in data.items()}
    plain, stretched = families(data, scale=scale), families(extreme, scale=scale)
    assert stretched[2].tolist() == plain[2].tolist()
    assert stretched[0].diagnostics["mu"] == pytest.approx(plain[0].diagnostics["mu"])


def test_with_n_below_one_a_part_of_the_class_stands_for_it():
    _, parents, neighbors = families(blobs(200, 50), n=0.29)
    assert len(parents) == len(set(parents)) == 15
    assert set(neighbors) <= set(parents)


def test_a_small_ratio_does_not_restrict_the_neighbors():
    _, parents, neighbors = families(blobs(100, 50), ratio=0.58)
    assert len(set(parents)) == 8
    assert not set(neighbors) <= set(parents)


@pytest.mark.parametrize(("fields", "children"), [({"n": 2.5}, {2, 3}), ({"counts": {"1": 40}}, {1})])
def test_parents_differ_by_at_most_one_child(fields, children):
    parents = families(blobs(100, 20), **fields)[1]
    assert len(set(parents)) == 20
    assert set(Counter(parents).values()) == children


@pytest.mark.parametrize(
    ("sizes", "fields", "after"),
    [
        ((50, 10), {"ratio": 0.29}, [50, 15]),
        ((40, 12, 8), {"n": 1}, [40, 24, 16]),
        ((40, 12, 8), {"n": 1, "classes": ["0"]}, [80, 12, 8]),
        ((40, 12, 8), {"counts": {"2.0": 9}}, [40, 12, 9]),
        ((40, 12, 1), {}, [40, 40, 1]),
        ((40, 12, 1), {"classes": ["2"]}, [40, 12, 40]),
    ],
)
def test_class_counts(sizes, fields, after):
    assert list(resample("smote", blobs(*sizes), **fields).counts.values()) == after


def test_n_given_as_a_percentage_is_warned_of():
    assert "exceeds_largest" in resample("smote", blobs(50, 10), N=200).warnings
    assert not resample("smote", blobs(50, 10), N=2).warnings


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"n": 1, "ratio": 0.5}, "invalid_field"),
        ({"counts": {"1": 5}}, "invalid_counts"),
        ({"counts": {"7": 50}}, "unknown_class"),
        ({"ignore": ["x0", "x1", "x2"]}, "no_features"),
        ({"kk": 3}, "unknown_field"),
    ],
)
def test_what_cannot_be_done_is_refused(fields, code):
    with pytest.raises(InvalidInputError) as refusal:
        resample("smote", blobs(50, 10), **fields)
    assert refusal.value.code == code


@pytest.mark.parametrize("fields", [{"n": 1e9}, {"counts": {"1": 10**40}}])
def test_a_result_past_the_limit_is_refused_before_it_is_made(fields):
    with pytest.raises(TooLargeError, match="200,000,000"):
        resample("smote", blobs(50, 10), **fields)


def test_mu_is_the_linear_kernels_before_and_after():
    data = blobs(90, 40, 15)
    result = resample("smote", data)
    x = matrix(data)
    for key, rows in (("mu", data), ("mu_after", result.table)):
        gram = oracles.gram((matrix(rows) - x.mean(axis=0)) / x.std(axis=0), "linear")
        assert result.diagnostics[key] == pytest.approx(oracles.mu(gram, np.asarray(rows["y"]) == 2))


def test_prior_correction_is_the_true_share_over_the_trained_one():
    found = resample("smote", blobs(90, 10), model="logistic").diagnostics
    assert found["prior_correction"] == pytest.approx({"0": 1.8, "1": 0.2})


def test_class_weights_leave_the_table_alone_unless_a_column_is_named():
    data = blobs(90, 10)
    result = resample("class-weight", data)
    assert result.table.to_pydict() == {name: values.tolist() for name, values in data.items()}
    assert result.diagnostics["details"]["class_weights"] == pytest.approx({"0": 100 / 180, "1": 5})
    weighted = resample("class-weight", data, weight_column="w")
    assert weighted.column("w") == pytest.approx(np.where(data["y"], 5, 100 / 180))
