"""The front of the search: folds identical rows together and picks the cheaper way to look."""

from functools import partial

import numpy as np

from rebalance.core.neighbors.ranking import Neighbors, with_copies
from rebalance.core.neighbors.tiles import search_tiles
from rebalance.core.neighbors.tree import Tree
from rebalance.core.points import LONG_ROW, Ints, Points
from rebalance.core.runtime import map_blocks

# With fewer queries or points than this, building a tree costs more than it can save.
WORTH_A_TREE = 1500
# Longer rows are summed in another order than the tree's bounds, and defeat a tree anyway.
MOST_TREE_COLUMNS = LONG_ROW
WORTH_FOLDING = 512
PROBES = 24
TREE_QUERIES = 2048
CACHED_BYTES = 4 << 20


def neighbors_within(points: Points, k: int, rows: Ints | None = None) -> Neighbors:
    """The k nearest other rows of each of `rows` (default: all). An identical twin is another row.

    k shrinks to the number of other rows.
    """
    # Searching for every row measures each pair once for both ends, at the cost of half of them.
    if rows is None or 2 * len(rows) > len(points):
        found = _nearest(None, points, k + 1)
        found = found if rows is None else found[rows]
    else:
        found = _nearest(points[rows], points, k + 1)
    return without_self(found, np.arange(len(points)) if rows is None else rows)


def without_self(found: Neighbors, rows: Ints) -> Neighbors:
    """Drop each query's own row, or its farthest where twins have crowded it out."""
    others = found.rows != rows[:, None]
    others[others.all(axis=1), -1] = False
    shape = len(rows), found.rows.shape[1] - 1
    return Neighbors(found.rows[others].reshape(shape), found.squared[others].reshape(shape))


def neighbors_among(queries: Points, points: Points, k: int) -> Neighbors:
    """The k nearest of `points` to each query. k shrinks to the number of points."""
    return _nearest(queries, points, k)


def _nearest(queries: Points | None, points: Points, k: int) -> Neighbors:
    k, asked = min(k, len(points)), len(points if queries is None else queries)
    if not (k and asked):
        return Neighbors.none_yet(np.zeros(asked), k)
    points, queries = points.by_row(), queries and queries.by_row()
    if min(asked, len(points)) < WORTH_FOLDING:
        return _search(queries, points, k)

    distinct, group = _fold(points)
    distinct_queries, query_group = (None, group) if queries is None else _fold(queries)
    found = _search(distinct_queries, distinct, min(k, len(distinct)))
    if len(distinct) < len(points):
        found = with_copies(found, group, k)
    return found[query_group] if len(found.rows) < asked else found


def _fold(points: Points) -> tuple[Points, Ints]:
    first, group = points.distinct()
    return points[first] if len(first) < len(points) else points, group


def _search(queries: Points | None, points: Points, k: int) -> Neighbors:
    asking = points if queries is None else queries
    if min(len(asking), len(points)) < WORTH_A_TREE or not 0 < points.numbers.shape[1] <= MOST_TREE_COLUMNS:
        return search_tiles(queries, points, np.arange(len(points)), k)

    tree = Tree.of(points)
    # The rows that were asked about, in the order of what is found.
    order = tree.rows if queries is None else None
    if _tree_is_cheaper(tree, asking, k, mutual=queries is None):
        if queries is None:
            asking = tree.points
        elif points.numbers.nbytes > CACHED_BYTES:  # Queries that are near each other visit the same leaves.
            asking, order = (near := Tree.of(queries)).points, near.rows
        runs = [asking[start : start + TREE_QUERIES] for start in range(0, len(asking), TREE_QUERIES)]
        parts = [part for part, _ in map_blocks(partial(tree.search, k=k), runs, local=True)]
        found = Neighbors(np.concatenate([p.rows for p in parts]), np.concatenate([p.squared for p in parts]))
    else:
        # Leaf order helps the tiles too: it keeps far-apart clusters in separate groups.
        found = search_tiles(queries, tree.points, tree.rows, k)
    if order is None:
        return found
    place = np.empty_like(order)
    place[order] = np.arange(len(place))
    return found[place]


def _tree_is_cheaper(tree: Tree, queries: Points, k: int, mutual: bool) -> bool:
    """Try a few queries. Both ways find the same rows, so this decides only the time."""
    numeric, categories = tree.points.numbers.shape[1], tree.points.codes.shape[1]
    # Rough nanoseconds: for a pair in a tile, and for a distance in the tree.
    per_pair = (0.08 + 0.016 * numeric + 0.03 * categories) / (2 if mutual else 1)
    per_distance = 1.5 + 0.3 * (numeric + categories)
    budget = PROBES * (len(tree.rows) * per_pair + 300 * k) / per_distance
    probes = queries[np.linspace(0, len(queries) - 1, PROBES).astype(np.int64)]
    for start in range(0, PROBES, 4):
        budget -= tree.search(probes[start : start + 4], k)[1]
        if budget < 0:
            return False
    return True
