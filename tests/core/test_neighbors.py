import numpy as np
import pytest
from scipy.stats import chisquare

from rebalance.core.neighbors import choice, neighbors_among, neighbors_within, spans, tiles
from rebalance.core.points import Points
from rebalance.core.runtime import Runtime, running
from rebalance.core.training_set import PointBlock, TrainingSet
from tests import oracles


def mixed(rng, rows, numeric, categories, levels):
    codes = rng.integers(levels, size=(rows, categories)) + levels * np.arange(categories)
    return Points(rng.normal(size=(rows, numeric)).round(1), codes.astype(np.int32), 0.7)


def with_outlier(rng, rows):
    numbers = rng.normal(size=(rows, 9))
    numbers[3] = 1e30
    return Points.numeric(numbers)


SHAPES = {
    "gaussian": lambda rng, n: Points.numeric(rng.normal(size=(n, 30))),
    "one column": lambda rng, n: Points.numeric(rng.normal(size=(n, 1))),
    "integer grid": lambda rng, n: Points.numeric(rng.integers(6, size=(n, 4))),
    "mostly duplicates": lambda rng, n: Points.numeric(rng.normal(size=(7, 5))[rng.integers(7, size=n)]),
    "all identical": lambda rng, n: Points.numeric(np.ones((n, 3))),
    "far clusters": lambda rng, n: Points.numeric(rng.normal(size=(n, 12)) + 1e9 * rng.integers(3, size=(n, 1))),
    "huge": lambda rng, n: Points.numeric(rng.normal(size=(n, 10)) * 1e140),
    "tiny": lambda rng, n: Points.numeric(rng.normal(size=(n, 10)) * 1e-150),
    "many magnitudes": lambda rng, n: Points.numeric(rng.normal(size=(n, 3)) * 10.0 ** rng.integers(-30, 30, (n, 1))),
    "long rows": lambda rng, n: Points.numeric(rng.integers(4, size=(n, 103))),
    "one wild row": with_outlier,
    "mixed": lambda rng, n: mixed(rng, n, 3, 4, 5),
    "many levels": lambda rng, n: mixed(rng, n, 1, 3, 600),
    "categories only": lambda rng, n: mixed(rng, n, 0, 6, 4),
}


@pytest.fixture(params=["tree", "tiles", "tiles in leaf order"])
def each_search(request, monkeypatch):
    monkeypatch.setattr(choice, "WORTH_A_TREE", 10**9 if request.param == "tiles" else 1)
    monkeypatch.setattr(choice, "_tree_is_cheaper", lambda *_, **__: request.param == "tree")
    monkeypatch.setattr(choice, "TREE_QUERIES", 300)
    monkeypatch.setattr(choice, "CACHED_BYTES", 10_000)
    monkeypatch.setattr(tiles, "GROUP", 2 * tiles.TILE)
    with running(Runtime(threads=3)):
        yield


def assert_nearest(found, queries, points, own_rows=None):
    """Different rows, none the query's own, that are as near as those of brute force."""
    between = oracles.squared_distances(queries, points)
    if own_rows is not None:
        between[np.arange(len(queries)), own_rows] = np.inf
    least = np.sort(between)[:, : found.rows.shape[1]]
    np.testing.assert_allclose(np.take_along_axis(between, found.rows, axis=1), least, rtol=1e-9)
    np.testing.assert_allclose(found.squared, least, rtol=1e-9)
    assert np.diff(np.sort(found.rows)).all()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rows", [9, 1100])
def test_neighbors_are_those_of_brute_force(each_search, shape, rows):
    points = SHAPES[shape](np.random.default_rng(rows), rows)
    everyone, some = np.arange(rows), np.arange(0, rows, 2)[1:]
    assert_nearest(neighbors_within(points, 5), points, points, everyone)
    assert_nearest(neighbors_within(points, 3, some), points[some], points, some)
    assert_nearest(neighbors_among(points[1::2], points[::2], 4), points[1::2], points[::2])


@pytest.mark.parametrize("columns", [2, 40])
def test_the_search_that_is_picked_unaided_is_exact(columns):
    points = Points.numeric(np.random.default_rng(0).normal(size=(5000, columns)))
    some = np.arange(0, 5000, 25)
    assert_nearest(neighbors_within(points, 5)[some], points[some], points, some)


@pytest.mark.parametrize("shape", ["integer grid", "mostly duplicates", "mixed", "categories only"])
def test_a_rows_lot_is_the_same_however_it_is_searched_for(each_search, shape, monkeypatch):
    points, some = SHAPES[shape](np.random.default_rng(0), 1100), np.arange(3, 1100, 7)
    found = neighbors_within(points, 4, seed=5).rows
    assert (neighbors_within(points, 4, seed=6).rows != found).any()
    np.testing.assert_array_equal(neighbors_within(points, 4, some, seed=5).rows, found[some])
    np.testing.assert_array_equal(neighbors_within(points, 2, seed=5).rows, found[:, :2])

    monkeypatch.setattr(choice, "WORTH_A_TREE", 10**9)
    monkeypatch.setattr(spans, "SPAN_BYTES", 300 * 8 * points.columns)
    labels = np.zeros(1100, int)
    blocks = [PointBlock(start, labels[:100], points[start : start + 100].at) for start in range(0, 1100, 100)]
    cut_up = spans.Spans(TrainingSet(labels, None, blocks, points.columns), seed=5)
    for rows in (some, some[:9]):
        np.testing.assert_array_equal(cut_up.neighbors(rows, 4), found[rows])


@pytest.mark.parametrize("copies", [[40], [1] * 12, [1, 2, 30, 1, 6], [3, 1, 1, 9, 1, 2, 1, 1, 5, 1]])
def test_identical_queries_each_draw_evenly_from_all_the_equally_near_rows(each_search, copies):
    around = np.repeat(np.eye(len(copies)), copies, axis=0)
    points = Points.numeric(np.vstack([around, 2 * around]))
    rows = neighbors_among(Points.numeric(np.zeros((20_000, len(copies)))), points, 3).rows
    assert rows.max() < len(around)
    for one, other in [(0, 1), (1, 2)]:
        pairs = np.zeros((len(around), len(around)))
        np.add.at(pairs, (rows[:, one], rows[:, other]), 1)
        assert chisquare(pairs[~np.eye(len(around), dtype=bool)]).pvalue > 1e-4


def test_rows_that_only_the_rounding_of_their_scale_parts_are_equally_near():
    steps = (np.arange(3000.0)[:, None] - 1234.567) / 866.025
    went_up = neighbors_within(Points.numeric(steps), 1).rows[:, 0] > np.arange(3000)
    went_up_again = neighbors_within(Points.numeric(steps), 1, seed=1).rows[:, 0] > np.arange(3000)
    assert (went_up == went_up_again).mean() == pytest.approx(0.5, abs=0.04)


def test_many_identical_rows_draw_their_neighbors_from_all_of_them():
    rows = neighbors_within(Points.numeric(np.ones((200_000, 2))), 3).rows
    assert len(np.unique(rows)) / 200_000 == pytest.approx(1 - np.exp(-3), abs=0.005)


def test_k_shrinks_to_the_other_rows():
    points = Points.numeric(np.array([[0.0], [3.0], [1.0]]))
    assert neighbors_within(points, 5).rows.tolist() == [[2, 1], [2, 0], [0, 1]]
    assert neighbors_within(points[:1], 5).rows.shape == (1, 0)
