"""Searches a whole table a span of rows at a time, so that it need not fit in memory."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby

import numpy as np

from rebalance.core.folds import identical_rows
from rebalance.core.neighbors.approximate import is_approximate, search_as_asked
from rebalance.core.neighbors.lots import Sets, Tickets, tickets_of
from rebalance.core.neighbors.ranking import Neighbors
from rebalance.core.neighbors.search import Folded, without_self
from rebalance.core.points import Ints, Points
from rebalance.core.runtime import map_blocks
from rebalance.core.training_set import PointBlock, TrainingSet, joined_points

SPAN_BYTES = 256 << 20
# A search copies its span several times, so spans that are searched side by side are this much shorter.
SHORTER = 16


class Spans:
    """A table's points in long runs. A table of one span is loaded once, however often it is searched."""

    def __init__(self, data: TrainingSet, seed: int = 0) -> None:
        data.require_features()
        self._data, self._seed = data, seed
        self._span_rows = max(SPAN_BYTES // (8 * data.columns), SHORTER)
        self._spans = self._cut(self._span_rows)

    def _cut(self, rows: int) -> list[list[PointBlock]]:
        return [list(blocks) for _, blocks in groupby(self._data.blocks, lambda block: block.start // rows)]

    @cached_property
    def _whole(self) -> Points:
        return self._data.points()

    @cached_property
    def _folded(self) -> Folded:
        if len(self._spans) == 1:
            return Folded.of(self._whole)
        # Sets reach across spans, so that the lots do not depend on where the table is cut.
        sets = Sets.of(identical_rows(self._data))
        return Folded(sets, partial(self._search, sets))

    def __iter__(self) -> Iterator[tuple[int, Points]]:
        """Each span's first row, and its points."""
        for blocks in self._spans:
            yield blocks[0].start, self._whole if len(self._spans) == 1 else joined_points(blocks)

    def neighbors(self, rows: Ints, k: int) -> Ints:
        """The k nearest other rows, of any class, of these ascending rows."""
        return self._data.searched(partial(self._neighbors, rows, k), rows, k)

    def _neighbors(self, rows: Ints, k: int) -> Ints:
        if len(self._spans) == 1:
            return self._folded.within(self._whole, k, rows, self._seed).rows
        found = self._folded.nearest(self._data.points(rows), k + 1, tickets_of(rows, self._seed))
        return without_self(found, rows).rows

    def _search(self, sets: Sets, queries: Points, tickets: Tickets, k: int) -> Neighbors:
        found, first = Neighbors.none_yet(np.full(len(queries), np.inf), k), sets.first_rows
        # Each span costs a pass over the queries, so many queries keep to long spans, one at a time.
        # So does an approximate search, which other machines would not know of.
        few = len(queries) <= self._span_rows // SHORTER and not is_approximate()
        spans = []
        for blocks in self._cut(self._span_rows // SHORTER) if few else self._spans:
            run = slice(*first.searchsorted([blocks[0].start, blocks[-1].start + len(blocks[-1].labels)]))
            if run.start < run.stop:
                spans.append((blocks, first[run], sets.names[run]))
        search = partial(_nearest_in, queries, tickets, k)
        for near in map_blocks(search, spans) if few else map(search, spans):
            found.merge(np.arange(len(queries)), near, tickets)
        return found


def _nearest_in(queries: Points, tickets: Tickets, k: int, span: tuple[Sequence[PointBlock], Ints, Ints]) -> Neighbors:
    """Among the sets that first appear in these blocks, given by their first rows and their names."""
    blocks, first, names = span
    points = joined_points(blocks)
    points = points[first - blocks[0].start] if len(first) < len(points) else points
    return search_as_asked(points, names, queries, tickets, k)
