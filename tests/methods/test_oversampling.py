"""SMOTE's variants agree with imbalanced-learn in distribution, or with their rule written out."""

from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest
from imblearn import over_sampling as peer
from imblearn.metrics.pairwise import ValueDifferenceMetric
from scipy.stats import ks_2samp

from rebalance.core.neighbors import spans
from rebalance.core.neighbors.value_difference import value_difference_neighbors
from rebalance.core.points import Points
from rebalance.tables import table as table_module
from tests.methods.rows import distances, made, made_by, nearest_others, parents_and_neighbors, unscaled
from tests.support import blobs, matrix, resample

MANY = {1: 12_000}


class EvenSplit(np.random.RandomState):
    """SVMSMOTE draws its share of inward rows once, from a beta distribution. This is that share's mean."""

    def beta(self, a, b):
        return 0.5


def assert_alike(ours, theirs, data):
    """In each column, and in the distance to the nearest real row, which tells the variants apart."""
    real = matrix(data)[data["y"] == 1]
    ours, theirs = (np.column_stack([x, distances(x, real).min(axis=1)]) for x in (ours, theirs))
    assert ks_2samp(ours, theirs, method="asymp").statistic.max() < 0.03


@pytest.mark.parametrize("sizes", [(300, 60), (300, 60, 200)])
@pytest.mark.parametrize(
    ("method", "sampler"),
    [
        ("borderline-smote", lambda: peer.BorderlineSMOTE(sampling_strategy=MANY, random_state=0)),
        ("adasyn", lambda: peer.ADASYN(sampling_strategy=MANY, random_state=0)),
        ("svm-smote", lambda: peer.SVMSMOTE(sampling_strategy=MANY, random_state=EvenSplit(0))),
    ],
)
def test_new_rows_fall_where_imbalanced_learns_do(sizes, method, sampler):
    data = blobs(*sizes, apart=1.3)
    assert_alike(made(unscaled(method, data, counts=MANY)), made_by(sampler(), data), data)


def test_rose_has_the_bandwidth_of_the_class_where_imbalanced_learn_has_the_tables():
    data = blobs(300, 60)
    sampler = peer.RandomOverSampler(sampling_strategy=MANY, shrinkage=0.5 * (360 / 60) ** (1 / 7), random_state=0)
    assert_alike(made(unscaled("rose", data, counts=MANY, shrinkage=0.5)), made_by(sampler, data), data)


def test_rose_without_noise_repeats_rows_exactly():
    data = blobs(40, 10)
    result = resample("rose", data, shrinkage=0, provenance=True)
    assert (made(result) == matrix(data)[result.new("_source_row")]).all()


def islands():
    """Two minority clumps of unlike density, a majority clump, and minority noise inside that."""
    rng = np.random.default_rng(0)
    parts = [(30, (0, 30), 1.0), (40, (30, 0), 2.0), (5, (0, 0), 1.0), (200, (0, 0), 1.0)]
    x = np.vstack([rng.normal(center, width, (rows, 2)) for rows, center, width in parts])
    return {"x0": x[:, 0], "x1": x[:, 1], "y": np.repeat([1, 0], [75, 200])}


def test_kmeans_smote_shares_rows_among_clusters_as_imbalanced_learn_does():
    data = islands()
    result = unscaled("kmeans-smote", data, counts=MANY, clusters=3)
    sampler = peer.KMeansSMOTE(sampling_strategy=MANY, kmeans_estimator=3, density_exponent=2, random_state=0)
    assert_alike(made(result), made_by(sampler, data), data)
    assert result.new("_source_row").max() < 70
    assert result.diagnostics["details"] == {"clusters_used": {"1": 2}}
    assert result.diagnostics["params"]["density_exponent"] == 2


def test_borderline_parents_are_the_rows_in_danger():
    data = blobs(300, 60)
    sampler = peer.BorderlineSMOTE(m_neighbors=7)
    sampler.fit_resample(matrix(data), data["y"])
    result = unscaled("borderline-smote", data, m=7)
    assert set(result.new("_source_row")) == set(sampler.in_danger_indices[1])
    assert result.diagnostics["details"]["in_danger"] == {"1": len(sampler.in_danger_indices[1])}


def test_adasyn_gives_each_row_its_share_to_within_one():
    data = blobs(300, 60)
    y = data["y"]
    weights = (y[nearest_others(matrix(data), 5)] == 0).sum(axis=1) * (y == 1)
    children = np.bincount(unscaled("adasyn", data).new("_source_row"), minlength=360)
    assert np.abs(children - 240 * weights / weights.sum()).max() < 1


@pytest.mark.parametrize(
    ("method", "fields"), [("adasyn", {}), ("borderline-smote", {"version": 2}), ("prowsyn", {"k": 1})]
)
def test_searching_span_by_span_changes_no_row(method, fields, monkeypatch):
    data = blobs(300, 60, 50)
    monkeypatch.setattr(table_module, "MOST_BLOCK_ROWS", 64)
    whole = unscaled(method, data, **fields).table
    monkeypatch.setattr(spans, "SPAN_BYTES", 1)
    assert unscaled(method, data, **fields).table.equals(whole)


def test_svm_smote_steps_outward_from_safe_rows():
    data = blobs(100, 40, apart=8)
    result = unscaled("svm-smote", data, out_step=0.25)
    parent, neighbor = (matrix(data)[rows] for rows in parents_and_neighbors(result))
    steps = (made(result) - parent) / (parent - neighbor)
    np.testing.assert_allclose(steps, steps[:, [0, 0, 0]], atol=1e-6)
    assert 0 <= steps.min() < 0.03
    assert 0.22 < steps.max() <= 0.25


def test_smote_nc_takes_the_commonest_category_of_the_parents_neighbors():
    data = blobs(900, 30)
    kind = np.random.default_rng(1).integers(3, size=930)
    rows, x = np.flatnonzero(data["y"] == 1), matrix(data)
    result = unscaled("smote-nc", data | {"kind": np.array(list("abc"))[kind]})
    hot = np.eye(3)[kind] * np.median(x.std(axis=0)) / np.sqrt(2)
    ties = 0
    for row, near in zip(rows, rows[nearest_others(np.hstack([x, hot])[rows], 5)], strict=True):
        votes = np.bincount(kind[near])
        commonest = {"abc"[level] for level in np.flatnonzero(votes == votes.max())}
        assert set(result.new("kind")[result.new("_source_row") == row]) == commonest
        ties += len(commonest) > 1
    assert ties


def nominal(classes):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat(np.arange(classes), [600, 40, 300][:classes]))
    return (rng.integers(6, size=(len(y), 5)) + y[:, None] * rng.integers(2, size=(len(y), 5))).astype(np.int32), y


@pytest.mark.parametrize("classes", [2, 3])
def test_value_difference_neighbors_are_the_nearest_by_imbalanced_learns_metric(classes):
    codes, y = nominal(classes)
    rows = np.flatnonzero(y == 0)
    between = ValueDifferenceMetric().fit(codes, y).pairwise(codes[rows])
    np.fill_diagonal(between, np.inf)
    found = value_difference_neighbors(Points(np.empty((len(y), 0)), codes), y, rows, 5)
    np.testing.assert_allclose(np.take_along_axis(between, found, axis=1), np.sort(between)[:, :5], atol=1e-12)


@pytest.mark.parametrize("classes", [2, 3])
def test_smote_n_cells_win_the_vote_of_a_row_and_its_neighbors(classes):
    codes, y = nominal(classes)
    rows, names = np.flatnonzero(y == 1), [f"x{i}" for i in range(5)]
    data = dict(zip(names, codes.T, strict=True)) | {"y": y}
    result = unscaled("smote-n", data, categorical=names, classes=[1])
    voters = np.argsort(ValueDifferenceMetric().fit(codes, y).pairwise(codes[rows]), axis=1, kind="stable")[:, :6]
    ballots = codes[rows[voters[np.searchsorted(rows, result.new("_source_row"))]]]
    support = (ballots == made(result)[:, None]).sum(axis=1)
    most = np.max([(ballots == level).sum(axis=1) for level in range(8)], axis=0)
    assert (support == most).all()
    assert not result.warnings


def test_smote_n_says_that_it_copies_numbers():
    data = blobs(40, 10)
    result = unscaled("smote-n", data | {"kind": ["a", "b"] * 25})
    assert (made(result) == matrix(data)[result.new("_source_row")]).all()
    assert "categorical" in result.warnings["numbers_copied"]


def test_prowsyn_weighs_rows_by_level_and_pairs_them_within_it():
    data = blobs(200, 80, apart=2)
    x, level = matrix(data), np.full(280, -1)
    left = np.flatnonzero(data["y"] == 1)
    for number in range(3):
        level[left[np.argsort(distances(x[data["y"] == 0], x[left]))[:, :2]]] = number
        left = left[level[left] < 0]
    level[left] = 3
    weights = np.exp(-0.5 * level) * (level >= 0)

    result = unscaled("prowsyn", data, k=2, levels=4, theta=0.5, counts={1: 5080})
    parent, neighbor = parents_and_neighbors(result)
    assert result.diagnostics["details"]["level_sizes"]["1"] == np.bincount(level[level >= 0]).tolist()
    assert np.abs(np.bincount(parent, minlength=280) - 5000 * weights / weights.sum()).max() < 1
    assert (level[parent] == level[neighbor]).all()
    assert (parent != neighbor).all()
    assert set(neighbor) == set(np.flatnonzero(level >= 0))


CORNERS = np.array([[0.0, 48], [36, 24], [0, 0], [12, 0]])  # by their distance from the outermost


def figure(added, **fields):
    x = np.vstack([CORNERS[[2, 0, 3, 1]], np.arange(100.0, 120).reshape(10, 2)])
    data = {"x0": x[:, 0], "x1": x[:, 1], "y": [1] * 4 + [0] * 10}
    return made(unscaled("polynom-fit-smote", data, counts={1: 4 + added}, precision="full", **fields))


@pytest.mark.parametrize(
    ("topology", "lines"),
    [
        ("star", [(corner, CORNERS.mean(axis=0)) for corner in CORNERS]),
        ("bus", list(pairwise(CORNERS))),
        ("mesh", list(combinations(CORNERS, 2))),
    ],
)
@pytest.mark.parametrize("each", [1, 2])
def test_polynom_fit_cuts_each_line_into_equal_parts(topology, lines, each):
    expected = np.array([a + (b - a) * i / (each + 1) for a, b in lines for i in range(1, each + 1)])
    found = figure(len(expected), topology=topology)
    assert Counter(map(tuple, found.round(6))) == Counter(map(tuple, expected.round(6)))


def test_polynom_fit_follows_the_least_squares_curve():
    places = np.linspace(0, 3, 9)[1:-1]
    expected = [np.polyval(np.polyfit(range(4), column, 2), places) for column in CORNERS.T]
    np.testing.assert_allclose(figure(7, topology="polynomial"), np.transpose(expected).clip(min=0), atol=1e-9)
