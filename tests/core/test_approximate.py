"""The approximate search misses few neighbours, says how few, and repeats."""

import sys

import numpy as np
import pytest

import rebalance
from rebalance.core.neighbors import approximate, neighbors_among, neighbors_within
from rebalance.core.points import Points
from rebalance.core.runtime import Runtime, running
from rebalance.methods import METHODS, costs
from rebalance.methods.over import svm_smote
from rebalance.methods.searching import SearchParams

ROWS = 3000
NEIGHBOR_METHODS = [
    *(
        "smote",
        "smote-nc",
        "smote-n",
        "adasyn",
        "borderline-smote",
        "svm-smote",
        "kmeans-smote",
        "prowsyn",
        "near-miss",
    ),
    *("enn", "repeated-enn", "all-knn", "tomek", "condensed-nn", "one-sided-selection", "neighborhood-cleaning"),
    *("smote-enn", "smote-tomek"),
]


@pytest.fixture(autouse=True)
def small_cells(monkeypatch):
    for name, value in {"FEWEST_POINTS": 256, "FEWEST_QUERIES": 256, "SAMPLED": 128, "CELL_ROWS": 40}.items():
        monkeypatch.setattr(approximate, name, value)


def clustered(columns=12, categories=0, weight=1.0):
    rng = np.random.default_rng(0)
    numbers = 2 * rng.normal(size=(15, columns))[rng.integers(15, size=ROWS)] + rng.normal(size=(ROWS, columns))
    codes = rng.integers(4, size=(ROWS, categories)) + 4 * np.arange(categories)
    return Points(numbers, codes.astype(np.int32), weight)


def with_outlier():
    points = clustered()
    points.numbers[::500] = 1e100
    return points


def table(points):
    y = points.numbers[:, 0] + np.random.default_rng(1).normal(size=ROWS) > 1
    return {f"x{i}": column for i, column in enumerate(points.numbers.T)} | {"y": y}


@pytest.mark.parametrize(
    "points",
    [clustered(), clustered(8, 3, 9.0), clustered(0, 7), with_outlier(), Points.numeric(clustered().numbers + 1e9)],
    ids=["numbers", "mixed", "categories", "wild rows", "far from 0"],
)
@pytest.mark.parametrize("own", [True, False])
def test_the_recall_that_it_reports_is_the_recall_that_it_has(points, own):
    def search():
        return neighbors_within(points, 5) if own else neighbors_among(points[:900], points[900:], 5)

    exact = search()
    with approximate.approximating(0) as searches:
        found = search()
    recall = (found.squared <= exact.squared[:, -1:]).mean()
    assert 0.9 < recall < 1 or (recall == 1 and points.codes.size)
    assert searches.recall == pytest.approx(recall, abs=0.035) and searches.sampled
    offsets = points.numbers[: len(found.rows), None] - points.numbers[found.rows + 900 * (not own)]
    differing = points.codes[: len(found.rows), None] != points.codes[found.rows + 900 * (not own)]
    squared = (offsets**2).sum(axis=2) + points.weight**2 * differing.sum(axis=2)
    np.testing.assert_allclose(found.squared, squared, rtol=1e-8)


def test_it_repeats_on_any_number_of_threads():
    def search(threads):
        with running(Runtime(threads=threads)), approximate.approximating(7) as searches:
            return neighbors_within(clustered(8, 2), 3).rows.tolist(), searches.recall

    assert search(1) == search(3)


def test_enn_gives_nearly_every_row_the_same_verdict():
    exact, rough = (
        rebalance.resample("enn", table(clustered()), target="y", provenance=True, search=search)
        for search in ("exact", "approximate")
    )
    differing = np.setxor1d(exact.table["_source_row"], rough.table["_source_row"])
    assert 0 < len(differing) < 0.02 * ROWS and "search" not in exact.diagnostics.details


@pytest.mark.parametrize("method", NEIGHBOR_METHODS)
def test_every_neighbor_method_searches_so(method):
    fields = {"clusters": 1} if method == "kmeans-smote" else {}
    details = rebalance.resample(
        method, table(clustered()), target="y", search="approximate", **fields
    ).diagnostics.details
    assert issubclass(METHODS[method].params, SearchParams)
    for step in details.get("steps", [details]):
        assert 0.9 < step["search"]["recall"] <= 1 and step["search"]["sampled_rows"]


def test_rows_without_clusters_get_a_warning():
    noise = table(Points.numeric(np.random.default_rng(0).normal(size=(ROWS, 100))))
    diagnostics = rebalance.resample("enn", noise, target="y", search="approximate").diagnostics
    assert "low_recall" in [warning.code for warning in diagnostics.warnings]


@pytest.mark.parametrize("method", ["enn", "svm-smote"])
def test_a_search_past_the_limit_is_refused_unless_it_is_approximate(method, monkeypatch):
    monkeypatch.setattr(costs, "MOST_SEARCHED_PAIRS", 1000)
    monkeypatch.setattr(svm_smote, "MOST_PAIRS", 1000)
    monkeypatch.setattr(svm_smote, "SAMPLED_PAIRS", 500)
    with pytest.raises(rebalance.TooLargeError, match="search=approximate"):
        rebalance.resample(method, table(clustered()), target="y")
    assert len(rebalance.resample(method, table(clustered()), target="y", search="approximate").table) != ROWS


def test_without_faiss_the_refusal_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    with pytest.raises(rebalance.InvalidInputError, match=r"rebalance-service\[approximate\]"):
        rebalance.resample("smote", table(clustered()), target="y", search="approximate")
