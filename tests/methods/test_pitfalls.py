"""Small inputs that resamplers commonly get wrong, tried on every method that could."""

import tracemalloc
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import kstest

from rebalance.errors import InvalidInputError, TooLargeError
from rebalance.methods import METHODS, costs
from rebalance.methods.clean import condensed_nn
from rebalance.methods.over import smote_n, svm_smote
from rebalance.methods.under import cluster_centroids, near_miss
from tests.methods.rows import kept, made, parents_and_neighbors, unscaled
from tests.support import blobs, matrix, resample


def family(*names):
    return [
        name
        for name, method in METHODS.items()
        if method.family in names and name != "chain" and (method.plan or method.steps)
    ]


ONE_DRAW = {"self-paced": {"bags": 1}}
OVER, CLEAN = family("over"), family("clean")
SIZED_UNDER = [name for name in family("under") if name != "kernel-undersample"]
ALL = [*OVER, *SIZED_UNDER, *CLEAN, *family("combined")]
WITH_K = [name for name in OVER if "k" in METHODS[name].params.model_fields and name not in ("prowsyn", "kmeans-smote")]


@pytest.mark.parametrize("method", OVER)
def test_whole_numbers_are_rounded_and_not_cut_down(method):
    data = {"x": [0, 1, *range(5, 15)], "y": [1, 1] + [0] * 10}
    assert (resample(method, data, counts={1: 1002}).new("x") == 0).mean() == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("method", OVER)
def test_new_rows_have_both_booleans_and_the_columns_digits(method):
    rng, data = np.random.default_rng(0), blobs(300, 60)
    data |= {"flag": rng.random(360) < 0.5, "whole": rng.integers(9, size=360) * 1.0, "x0": data["x0"].round(1)}
    result = resample(method, data)
    assert 0.1 < result.new("flag").mean() < 0.9
    assert (result.new("whole") % 1 == 0).all()
    assert (result.new("x0") == result.new("x0").round(1)).all()


@pytest.mark.parametrize("method", OVER)
def test_new_rows_have_missing_cells_as_their_class_does(method):
    data = blobs(4000, 1500, apart=0.7)
    rng = np.random.default_rng(1)
    result = resample(method, data | {"gappy": pa.array(rng.normal(size=5500), mask=rng.random(5500) < 0.045)})
    assert 0.025 < np.isnan(result.new("gappy")).mean() < 0.11


@pytest.mark.parametrize("method", ALL)
def test_memory_does_not_grow_with_the_number_of_levels(method):
    def peak(levels):
        data = blobs(1500, 300) | {"kind": [f"level {i % levels}" for i in range(1800)]}
        fields = {"instance-hardness": {"trees": 10}, "self-paced": {"bags": 2}}.get(method, {})
        tracemalloc.start()
        try:
            resample(method, data, categorical=["kind"], threads=1, **fields)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(3)  # Imports and compiles.
    assert peak(600) < 2 * peak(3)  # A column for each level would take ten times as much.


@pytest.mark.parametrize("method", ALL)
def test_a_table_of_only_text_or_only_dates_works(method):
    rng, y = np.random.default_rng(0), [0] * 60 + [1] * 15
    days = [date(2024, 1, 1) + timedelta(int(day)) for day in rng.integers(400, size=75)]
    for table in ({"a": rng.choice(list("abcde"), 75), "b": rng.choice(list("xyz"), 75)}, {"day": days}):
        result = resample(method, table | {"y": y}, **ONE_DRAW.get(method, {}))
        assert result.table.select([*table, "y"]).schema.equals(pa.table(table | {"y": y}).schema)
        assert result.counts.keys() == {"0", "1"}


@pytest.mark.parametrize("method", [name for name in ALL if not name.startswith("random")])
def test_a_table_with_nothing_to_measure_is_refused(method):
    with pytest.raises(InvalidInputError, match="No column is left"):
        resample(method, {"x": [1] * 30, "y": [0] * 22 + [1] * 8})


@pytest.mark.parametrize("method", WITH_K)
def test_k_shrinks_for_a_class_of_three_and_the_warning_names_it(method):
    result = resample(method, blobs(20, 10, 3))
    assert result.counts == {"0": 20, "1": 20, "2": 20}
    assert "Class '2' has 3 rows to work from, so k is 2" in result.warnings["k_reduced"]


@pytest.mark.parametrize("method", OVER)
@pytest.mark.parametrize(
    ("sizes", "fields", "after"),
    [
        ((40, 12, 8), {"ratio": 0.5}, [40, 20, 20]),
        ((20, 10), {"ratio": 0.5}, [20, 10]),
        ((100, 10), {"ratio": 0.29}, [100, 29]),
        ((21, 20), {}, [21, 21]),
        ((50, 20), {}, [50, 50]),
        ((20, 1), {"classes": [1]}, [20, 20]),
    ],
)
def test_counts_are_exact(method, sizes, fields, after):
    assert list(resample(method, blobs(*sizes), **fields).counts.values()) == after


SEPARABLE = {"x": [*range(20), *range(100, 112)], "y": [0] * 20 + [1] * 12}
SWAMPED = {"x": [*range(0, 400, 2), *range(21, 400, 50)], "y": [0] * 200 + [1] * 8}


@pytest.mark.parametrize(
    ("method", "data"),
    [("adasyn", SEPARABLE), ("borderline-smote", SEPARABLE), ("svm-smote", SWAMPED), ("kmeans-smote", SWAMPED)],
)
def test_a_variant_with_nothing_to_go_on_falls_back_to_smote_and_says_so(method, data):
    result = resample(method, data, k=2)
    assert result.table.equals(resample("smote", data, k=2).table)
    assert "Class '1'" in result.warnings["fell_back"]


@pytest.mark.parametrize("method", OVER)
def test_separable_classes_and_identical_minority_rows_reach_their_target(method):
    assert resample(method, SEPARABLE).counts == {"0": 20, "1": 20}
    same = resample(method, {"x": [*range(20), *[50] * 5], "y": [0] * 20 + [1] * 5})
    assert same.new("x").tolist() == [50] * 15


def test_borderline_2_steps_uniformly_up_to_halfway_towards_another_class():
    data = blobs(300, 60)
    result = unscaled("borderline-smote", data, version=2, counts={1: 6000})
    parent, neighbor = parents_and_neighbors(result)
    gaps = (made(result)[:, 0] - data["x0"][parent]) / (data["x0"][neighbor] - data["x0"][parent])
    rival = data["y"][neighbor] == 0
    assert kstest(gaps[rival], "uniform", (0, 0.5)).pvalue > 0.001
    assert kstest(gaps[~rival], "uniform").pvalue > 0.001


def test_identical_rows_of_two_classes_are_a_tomek_link():
    assert kept("tomek", {"x": [5, 5, 20, 21, 22], "y": [0, 1, 0, 0, 0]}) == [1, 2, 3, 4]


@pytest.mark.parametrize("method", ["condensed-nn", "one-sided-selection"])
def test_many_seeds_repeat_no_row(method):
    rows = kept(method, blobs(22, 8, apart=9), start_rows=20)
    assert len(set(rows)) == len(rows) == 28


@pytest.mark.parametrize("method", ["enn", "repeated-enn", "all-knn", "neighborhood-cleaning"])
def test_a_class_that_would_vanish_is_spared(method):
    x = [*range(0, 450, 10), *range(11, 400, 50), *range(1000, 1007)]
    result = resample(method, {"x": x, "y": [0] * 45 + [1] * 8 + [2] * 7})
    assert result.counts["1"] == 8
    assert "'1'" in result.warnings["class_spared"]


def test_a_flipped_imbalance_is_warned_of():
    result = resample("smote-enn", blobs(85, 15, columns=20, apart=0))
    assert result.counts["0"] < result.counts["1"] / 2
    assert "left '0' with far fewer rows than '1'" in result.warnings["imbalance_flipped"]
    assert not resample("smote-enn", blobs(85, 15, apart=3)).warnings


@pytest.mark.parametrize("method", ["smote-nc", "smote-n", "polynom-fit-smote", "borderline-smote", "adasyn"])
def test_distant_pairs_have_equally_many_children(method):
    x = np.r_[np.arange(10).repeat(2) * 100 + np.tile([0.0, 1], 10), np.arange(40) + 5000]
    result = resample(
        method,
        {"x": x, "y": [1] * 20 + [0] * 40},
        provenance=True,
        **({"m": 3} if method == "borderline-smote" else {}),
    )
    assert np.bincount(result.new("_source_row") // 2).tolist() == [2] * 10


@pytest.mark.parametrize("method", SIZED_UNDER)
def test_stray_classes_are_not_the_measure_of_the_rest(method):
    result = resample(method, blobs(60, 20, 3, 1), **ONE_DRAW.get(method, {}))
    assert list(result.counts.values()) == [20, 20, 3, 1]
    assert "stray_classes" in result.warnings


@pytest.mark.parametrize("method", [name for name in ALL if "Quadratic" in METHODS[name].summary])
def test_quadratic_work_past_its_limit_is_refused(method, monkeypatch):
    data = blobs(60, 20, 20, columns=9)
    assert len(matrix(resample(method, data).table))
    monkeypatch.setattr(costs, "MOST_SEARCHED_PAIRS", 1000)
    for module in (cluster_centroids, condensed_nn, near_miss, svm_smote, smote_n):
        monkeypatch.setattr(module, "MOST_PAIRS", 1000)
    with pytest.raises(TooLargeError, match=r"its limit is 1,000\. (Send search=approximate, use|Use) random-under"):
        resample(method, data)


def test_a_flip_is_warned_of_also_before_class_weights():
    steps = [{"method": "smote-enn"}, {"method": "class-weight"}]
    assert "imbalance_flipped" in resample("chain", blobs(85, 15, columns=20, apart=0), steps=steps).warnings
