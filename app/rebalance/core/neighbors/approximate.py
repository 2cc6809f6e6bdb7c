"""Approximate search, by an inverted file (Sivic and Zisserman, 2003).

faiss cuts the points into cells by k-means, and names the cells nearest to each query. The rows of those cells are
the candidates, and the exact search ranks them, so categories count and ties go by lot. A sample of the queries is
searched exactly: one half says how many cells to visit, and the other measures the recall.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from math import ceil

import numpy as np

from rebalance.core.neighbors.cells import Cells, load_faiss
from rebalance.core.neighbors.choice import nearest_sets
from rebalance.core.neighbors.lots import NO_ROW, Tickets
from rebalance.core.neighbors.ranking import Neighbors
from rebalance.core.neighbors.tiles import GROUP, search_bounded, search_tiles
from rebalance.core.points import Ints, Points
from rebalance.core.runtime import map_blocks

# With fewer points or queries, or so few columns that a tree serves, the exact search is the quicker.
FEWEST_POINTS, FEWEST_QUERIES, TREE_COLUMNS = 8192, 4096, 6
CELL_ROWS, MOST_CELLS = 384, 4096
SAMPLED = 256  # queries in each half
WANTED_RECALL = 0.97
# A query visits no more than this share of the cells, or else the exact search would do as well.
MOST_VISITED_SHARE, FEWEST_ALLOWED, MOST_VISITS = 1 / 6, 16, 128
VISITS_AT_ONCE = 8


@dataclass(frozen=True)
class Searches:
    """The searches of one plan: for each, its queries, how many were sampled, and their recall."""

    seed: int
    done: list[tuple[int, int, float]] = field(default_factory=list)

    @property
    def sampled(self) -> int:
        return sum(sampled for _, sampled, _ in self.done)

    @property
    def recall(self) -> float:
        """Summed exactly, since threads finish in any order."""
        queries = sum(count for count, _, _ in self.done)
        return float(sum(count * Fraction(recall) for count, _, recall in self.done) / queries) if queries else 1.0


_searches: ContextVar[Searches | None] = ContextVar("searches", default=None)


@contextmanager
def approximating(seed: int) -> Iterator[Searches]:
    load_faiss()
    token = _searches.set(searches := Searches(seed))
    try:
        yield searches
    finally:
        _searches.reset(token)


def is_approximate() -> bool:
    return _searches.get() is not None


def search_as_asked(points: Points, names: Ints, queries: Points | None, tickets: Tickets, k: int) -> Neighbors:
    """As `nearest_sets`, which it is outside `approximating`."""
    if (searches := _searches.get()) is None:
        return nearest_sets(points, names, queries, tickets, k)
    asking = points if queries is None else queries
    small = len(points) < FEWEST_POINTS or len(asking) < FEWEST_QUERIES or not k
    if small or points.sparse is not None or (points.columns <= TREE_COLUMNS and not points.codes.size):
        searches.done.append((len(asking), 0, 1.0))
        return nearest_sets(points, names, queries, tickets, k)

    rng = np.random.default_rng(searches.seed)
    cells = Cells.of(points, min(len(points) // max(CELL_ROWS, 4 * k), MOST_CELLS), rng)
    sample = rng.choice(len(asking), 2 * SAMPLED, replace=False)
    truth = search_tiles(asking[sample], points, np.arange(len(points)), tickets[sample], k)
    # A point that is its own query always finds itself, which is no credit to the search.
    others = slice(1 if queries is None and k > 1 else 0, None)
    visits = _visits_needed(cells, asking[sample[:SAMPLED]], points, truth.rows[:SAMPLED, others])
    visited = cells.nearest(asking, visits)
    homes = visited[:, 0] if queries is None else cells.nearest(points, 1)[:, 0]
    found = _search_cells(points, names, homes, asking, tickets, visited, k)
    if len(short := np.flatnonzero(found.rows[:, -1] == NO_ROW)):  # Their cells hold fewer than k rows.
        whole = search_tiles(asking[short], points, names, tickets[short], k)
        found.rows[short], found.squared[short] = whole.rows, whole.squared
    # A row as near as the true k-th is a true neighbour, whichever the lot chose.
    hits = found.squared[sample[SAMPLED:], others] <= truth.squared[SAMPLED:, -1:]
    searches.done.append((len(asking), SAMPLED, float(hits.mean())))
    return found


def _visits_needed(cells: Cells, queries: Points, points: Points, neighbors: Ints) -> int:
    """How many of its nearest cells a query must visit, for the wanted share of these true neighbours."""
    most = min(max(ceil(len(cells) * MOST_VISITED_SHARE), FEWEST_ALLOWED), MOST_VISITS, len(cells))
    neighbors = neighbors[:, :: neighbors.shape[1] // 16 + 1]
    homes = cells.nearest(points[neighbors.ravel()], 1).reshape(neighbors.shape)
    recalls = (cells.nearest(queries, most)[:, None, :] == homes[:, :, None]).mean(axis=(0, 1)).cumsum()
    return min(int(recalls.searchsorted(WANTED_RECALL)) + 1, most)


def _search_cells(
    points: Points, names: Ints, homes: Ints, queries: Points, tickets: Tickets, visited: Ints, k: int
) -> Neighbors:
    """Cell by cell, so that all who visit one share its matrix products."""
    found, members = Neighbors.none_yet(np.full(len(queries), np.inf), k), dict(_grouped(homes))

    def visit(bounds: np.ndarray, meeting: tuple[Ints, Ints]) -> tuple[Ints, Neighbors]:
        asking, rows = meeting
        return asking, search_bounded(queries[asking], tickets[asking], bounds[asking], points[rows], names[rows], k)

    # The nearest cell goes first, since what it holds rules out most rows of the others.
    for first in (0, *range(1, visited.shape[1], VISITS_AT_ONCE)):
        cells = visited[:, first : first + VISITS_AT_ONCE if first else 1]
        meetings = [
            (places[start : start + GROUP] // cells.shape[1], members[cell])
            for cell, places in _grouped(cells.ravel())
            if cell in members
            for start in range(0, len(places), GROUP)
        ]
        for asking, near in map_blocks(partial(visit, found.squared[:, -1].copy()), meetings, local=True):
            found.merge(asking, near, tickets)
    return found


def _grouped(cells: Ints) -> Iterator[tuple[int, Ints]]:
    """Each cell that occurs, and where."""
    groups = np.split(np.argsort(cells, kind="stable"), np.cumsum(np.bincount(cells))[:-1])
    return ((cell, places) for cell, places in enumerate(groups) if len(places))
