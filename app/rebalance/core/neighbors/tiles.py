"""Search of all pairs, which wins in many dimensions. The rows are cut into groups, and threads scan pairs of those."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rebalance.core.neighbors.lots import Tickets
from rebalance.core.neighbors.ranking import Neighbors
from rebalance.core.points import Floats, Ints, Points
from rebalance.core.runtime import current, map_blocks

SMALLEST_GROUP, GROUP = 256, 4096  # whole tiles
SHARED_WORK = 10**8


@dataclass(frozen=True)
class _Group:
    """A run of rows, with the squared distance within which each still wants neighbours."""

    start: int
    points: Points
    rows: Ints
    tickets: Tickets
    bounds: Floats | None

    def arrays(self, k: int) -> tuple[Neighbors, Any]:
        found = Neighbors.none_yet(np.empty(0) if self.bounds is None else self.bounds, k)
        return found, (self.points.numbers, self.points.codes, self.rows, self.tickets, found.rows, found.squared)


def search_tiles(queries: Points | None, points: Points, rows: Ints, tickets: Tickets, k: int) -> Neighbors:
    """The nearest of `points`, named by `rows`. Without queries, the points are their own."""
    asking = points if queries is None else queries
    found = Neighbors.none_yet(np.full(len(asking), np.inf), k)

    def group(source: Points, start: int, size: int, asks: bool) -> _Group:
        run = slice(start, start + size)
        return _Group(start, source[run], rows[run], tickets[run], found.squared[run, -1].copy() if asks else None)

    # Made as they are needed, so that each starts from the bounds that earlier ones reached.
    def pairs() -> Iterator[tuple[_Group, _Group, int]]:
        if queries is None:
            # Enough work for several threads is cut into enough pairs for them.
            size = GROUP if len(points) ** 2 * points.columns < SHARED_WORK else _share(len(points), 2)
            for apart in range(0, len(points), size):
                for start in range(0, len(points) - apart, size):
                    yield group(points, start, size, True), group(points, start + apart, size, True), k
        else:
            # Few queries are shared out among the threads, and each share meets many points at once.
            share = _share(len(queries), 1)
            size = GROUP * min(2 * GROUP // share, 8)
            for other in _spread(np.arange(0, len(points), size)):
                for start in range(0, len(queries), share):
                    yield group(queries, start, share, True), group(points, other, size, False), k

    for results in map_blocks(_search_pair, pairs()):
        for start, part in results:
            found.merge(np.arange(start, start + len(part.rows)), part, tickets)
    return found


def search_bounded(queries: Points, tickets: Tickets, bounds: Floats, points: Points, rows: Ints, k: int) -> Neighbors:
    """In this thread, and only for points within each query's squared distance bound."""
    return _search_pair((_Group(0, queries, rows, tickets, bounds), _Group(0, points, rows, tickets, None), k))[0][1]


def _share(rows: int, parts_per_thread: int) -> int:
    return min(-(-rows // (SMALLEST_GROUP * parts_per_thread * current().threads)) * SMALLEST_GROUP, GROUP)


def _spread(values: Ints) -> Ints:
    """In a scattered order: met in sorted order, every row would be the best so far."""
    return values[np.argsort(np.arange(len(values)) * 0.618034 % 1)]


def _search_pair(pair: tuple[_Group, _Group, int]) -> list[tuple[int, Neighbors]]:
    from rebalance.core.neighbors.scan import scan

    a, b, k = pair
    mutual = b.bounds is not None
    same = mutual and a.start == b.start
    a_found, a_arrays = a.arrays(k)
    b_found, b_arrays = (a_found, a_arrays) if same else b.arrays(k)
    scan(a_arrays, b_arrays, a.points.weight**2, mutual, same)
    return [(a.start, a_found), (b.start, b_found)] if mutual and not same else [(a.start, a_found)]
