import numpy as np
import pytest

from rebalance.core.neighbors import neighbors_among, neighbors_within, search, tiles
from rebalance.core.points import Points
from rebalance.core.runtime import Runtime, running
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
    "categories only": lambda rng, n: mixed(rng, n, 0, 6, 4),
}


@pytest.fixture(params=["tree", "tiles", "tiles in leaf order"])
def each_search(request, monkeypatch):
    monkeypatch.setattr(search, "WORTH_A_TREE", 10**9 if request.param == "tiles" else 1)
    monkeypatch.setattr(search, "_tree_is_cheaper", lambda *_, **__: request.param == "tree")
    monkeypatch.setattr(search, "TREE_QUERIES", 300)
    monkeypatch.setattr(search, "CACHED_BYTES", 10_000)
    monkeypatch.setattr(tiles, "GROUP", 2 * tiles.TILE)
    with running(Runtime(threads=3)):
        yield


def assert_same(found, expected):
    np.testing.assert_array_equal(found.rows, expected[0])
    np.testing.assert_array_equal(found.squared, expected[1])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rows", [9, 1100])
def test_neighbors_are_those_of_brute_force(each_search, shape, rows):
    points = SHAPES[shape](np.random.default_rng(rows), rows)
    everyone, some = np.arange(rows), np.arange(0, rows, 2)[1:]
    assert_same(neighbors_within(points, 5), oracles.nearest(points, points, 5, everyone))
    assert_same(neighbors_within(points, 3, some), oracles.nearest(points[some], points, 3, some))
    assert_same(neighbors_among(points[1::2], points[::2], 4), oracles.nearest(points[1::2], points[::2], 4))


@pytest.mark.parametrize("columns", [2, 40])
def test_the_search_that_is_picked_unaided_is_exact(columns):
    points = Points.numeric(np.random.default_rng(0).normal(size=(5000, columns)))
    some = np.arange(0, 5000, 25)
    assert_same(neighbors_within(points, 5)[some], oracles.nearest(points[some], points, 5, some))


def test_k_shrinks_to_the_other_rows():
    points = Points.numeric(np.array([[0.0], [3.0], [1.0]]))
    assert neighbors_within(points, 5).rows.tolist() == [[2, 1], [2, 0], [0, 1]]
    assert neighbors_within(points[:1], 5).rows.shape == (1, 0)
