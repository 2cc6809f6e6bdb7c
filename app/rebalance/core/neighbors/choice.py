"""Picks the cheapest way to look: by tree, by tiles, or for sparse rows by their columns."""

import numpy as np

from rebalance.core.neighbors.lots import Tickets
from rebalance.core.neighbors.postings import search_postings
from rebalance.core.neighbors.ranking import Neighbors
from rebalance.core.neighbors.tiles import search_tiles
from rebalance.core.neighbors.tree import Tree
from rebalance.core.points import Ints, Points
from rebalance.core.runtime import map_blocks

# With fewer queries or points than this, building a tree costs more than it can save.
WORTH_A_TREE = 1500
MOST_TREE_COLUMNS = 100  # More defeat a tree.
PROBES = 24
TREE_QUERIES = 2048
# Past this, putting the queries in leaf order too takes a fifth or more off borderline-smote on creditcard_fraud.
CACHED_BYTES = 4 << 20


def nearest_sets(points: Points, names: Ints, queries: Points | None, tickets: Tickets, k: int) -> Neighbors:
    """The `names` of the k nearest points to each query. Without queries, the points are their own."""
    asking = points if queries is None else queries
    if not (k and len(asking) and len(points)):
        return Neighbors.none_yet(np.full(len(asking), np.inf), k)
    if asking.sparse is not None and points.sparse is not None:
        return search_postings(asking, points, names, tickets, k)
    if min(len(asking), len(points)) < WORTH_A_TREE or not 0 < points.numbers.shape[1] <= MOST_TREE_COLUMNS:
        return search_tiles(queries, points, names, tickets, k)

    tree = Tree.of(points, names)
    # The rows that were asked about, in the order of what is found.
    order = tree.rows if queries is None else None
    if _tree_is_cheaper(tree, asking, k, mutual=queries is None):
        if queries is None:
            asking = tree.points
        elif points.numbers.nbytes > CACHED_BYTES:  # Queries that are near each other visit the same leaves.
            asking, order = (near := Tree.of(queries, np.arange(len(queries)))).points, near.rows
        tickets = tickets if order is None else tickets[order]
        runs = [slice(start, start + TREE_QUERIES) for start in range(0, len(asking), TREE_QUERIES)]
        parts = map_blocks(lambda run: tree.search(asking[run], tickets[run], k)[0], runs, local=True)
        found = Neighbors.concatenate(list(parts))
    else:
        # Leaf order helps the tiles too: it keeps far-apart clusters in separate groups.
        found = search_tiles(queries, tree.points, tree.names, tickets if order is None else tickets[order], k)
    if order is None:
        return found
    place = np.empty_like(order)
    place[order] = np.arange(len(place))
    return found[place]


def _tree_is_cheaper(tree: Tree, queries: Points, k: int, mutual: bool) -> bool:
    """Try a few queries. Both ways find the same rows, so this decides only the time."""
    numeric, categories = tree.points.numbers.shape[1], tree.points.codes.shape[1]
    # Rough nanoseconds: for a pair in a tile, and for a distance in the tree.
    per_pair = (0.15 + 0.02 * numeric + 0.02 * categories) / (2 if mutual else 1)
    per_distance = 1 + 0.4 * (numeric + categories)
    budget = PROBES * (len(tree.rows) * per_pair + 300 * k) / per_distance
    probes = queries[np.linspace(0, len(queries) - 1, PROBES).astype(np.int64)]
    for start in range(0, PROBES, 4):
        budget -= tree.search(probes[start : start + 4], np.zeros(4, np.uint64), k)[1]
        if budget < 0:
            return False
    return True
