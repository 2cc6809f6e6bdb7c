"""The front of the search: folds identical rows into sets, finds the nearest sets, and draws rows from them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.neighbors.approximate import search_as_asked
from rebalance.core.neighbors.lots import Sets, Tickets, draw_rows, scratch_for, size_of, tickets_of
from rebalance.core.neighbors.ranking import Neighbors
from rebalance.core.points import Floats, Ints, Points


def neighbors_within(points: Points, k: int, rows: Ints | None = None, seed: int = 0) -> Neighbors:
    """The k nearest other rows of each of `rows` (default: all). An identical twin is another row.

    k shrinks to the number of other rows.
    """
    return Folded.of(points).within(points, k, np.arange(len(points)) if rows is None else rows, seed)


def neighbors_among(queries: Points, points: Points, k: int, seed: int = 0) -> Neighbors:
    """The k nearest of `points` to each query. k shrinks to the number of points."""
    return Folded.of(points).nearest(queries, k, tickets_of(np.arange(len(queries)), seed))


def any_nearest(queries: Points, points: Points, k: int) -> Neighbors:
    """As `neighbors_among`, where any of the equally near rows will do. All queries share one lot, which is quicker."""
    folded, (distinct, _, query_set) = Folded.of(points), _fold(queries)
    tickets = np.zeros(len(distinct), np.uint64)
    found = folded.search(distinct, tickets, min(k, len(folded.sets.names)))
    found = folded.draw(found, np.arange(len(distinct)), k, tickets)
    return found[query_set] if len(distinct) < len(queries) else found


def without_self(found: Neighbors, rows: Ints) -> Neighbors:
    """Drop each query's own row, or its farthest where twins have crowded it out."""
    others = found.rows != rows[:, None]
    others[others.all(axis=1), -1] = False
    shape = len(rows), found.rows.shape[1] - 1
    return Neighbors(found.rows[others].reshape(shape), found.squared[others].reshape(shape))


@dataclass(frozen=True)
class Folded:
    """A table's sets of identical rows, and a way to find the names of the k sets nearest to some queries."""

    sets: Sets
    search: Callable[..., Neighbors]  # as `nearest_sets`, from the queries on

    @classmethod
    def of(cls, points: Points) -> "Folded":
        distinct, _, set_of_row = _fold(points)
        sets = Sets.of(set_of_row)
        return cls(sets, partial(search_as_asked, distinct, sets.names))

    def within(self, points: Points, k: int, rows: Ints, seed: int) -> Neighbors:
        """The k nearest other rows of some of the table's own. `points` are the whole table."""
        tickets = tickets_of(rows, seed)
        if 2 * len(rows) <= len(points):
            return without_self(self.nearest(points[rows], k + 1, tickets), rows)
        # Searching for every row measures each pair once for both ends, at the cost of half of them.
        leaders = tickets_of(self.sets.first_rows, seed)
        found = self.search(None, leaders, min(k + 1, len(leaders)))
        found, lines = self._for_each(found, self.sets.of_row[rows], leaders, tickets, k + 1, lambda i: points[rows[i]])
        return without_self(self.draw(found, lines, k + 1, tickets), rows)

    def nearest(self, queries: Points, k: int, tickets: Tickets) -> Neighbors:
        """The k nearest rows to each query, which draws among equally near ones by its own ticket."""
        distinct, first, query_set = _fold(queries)
        # One set more shows that identical queries have no other sets to draw from.
        wanted = min(k + (len(distinct) < len(queries)), len(self.sets.names))
        found = self.search(distinct, tickets[first], wanted)
        found, lines = self._for_each(found, query_set, tickets[first], tickets, k, queries.at)
        return self.draw(found, lines, k, tickets)

    def _for_each(
        self, found: Neighbors, lines: Ints, leaders: Tickets, tickets: Tickets, k: int, at: Callable[[Ints], Points]
    ) -> tuple[Neighbors, Ints]:
        """The sets to draw from, and each query's line of them.

        Identical queries share the line that their leader found, unless its lot may have left tied sets out.
        """
        following, wanted = np.flatnonzero(tickets != leaders[lines]), found.rows.shape[1]
        if not len(following) or wanted == len(self.sets.names):
            return found, lines
        nearer_than_last = (size_of(found.rows) * (found.squared < found.squared[:, -1:])).sum(axis=1)
        again, lines = following[nearer_than_last[lines[following]] < k], lines.copy()
        lines[again] = len(leaders) + np.arange(len(again))
        if len(again):
            found = Neighbors.concatenate([found, self.search(at(again).by_row(), tickets[again], wanted)])
        return found, lines

    def draw(self, found: Neighbors, lines: Ints, k: int, tickets: Tickets) -> Neighbors:
        """Each query's k rows, from its line of the sets that were found."""
        drawn = Neighbors.none_yet(np.full(len(lines), np.inf), min(k, len(self.sets.members)))
        _draw((found.rows, found.squared), lines, (drawn.rows, drawn.squared), tickets, self.sets.members.copy())
        return drawn


def _fold(points: Points) -> tuple[Points, Ints, Ints]:
    """The distinct points, their first rows, and each row's set."""
    points = points.by_row()
    first, set_of_row = points.distinct()
    return points[first] if len(first) < len(points) else points, first, set_of_row


@compiled
def _draw(found: tuple[Ints, Floats], lines: Ints, drawn: tuple[Ints, Floats], tickets: Tickets, members: Ints) -> None:
    scratch = scratch_for(found[0].shape[1], drawn[0].shape[1])
    draw_rows((found[0], found[1], lines), drawn, range(len(lines)), tickets, members, scratch)
