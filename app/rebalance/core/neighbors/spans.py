"""Searches a whole table a span of rows at a time, so that it need not fit in memory."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby

import numpy as np

from rebalance.core.dataset import Dataset, PointBlock, joined_points
from rebalance.core.neighbors import Neighbors, neighbors_among, neighbors_within
from rebalance.core.neighbors.search import without_self
from rebalance.core.points import Ints, Points
from rebalance.core.runtime import map_blocks

SPAN_BYTES = 256 << 20
# A search copies its span several times, so spans that are searched side by side are this much shorter.
SHORTER = 16


class Spans:
    """A table's points in long runs. A table of one span is loaded once, however often it is searched."""

    def __init__(self, data: Dataset) -> None:
        data.require_features()
        self._data = data
        self._span_rows = max(SPAN_BYTES // (8 * data.columns), 1)
        self._spans = self._cut(self._span_rows)

    def _cut(self, rows: int) -> list[list[PointBlock]]:
        return [list(blocks) for _, blocks in groupby(self._data.blocks, lambda block: block.start // rows)]

    @cached_property
    def _whole(self) -> Points:
        return self._data.points()

    def __iter__(self) -> Iterator[tuple[int, Points]]:
        """Each span's first row, and its points."""
        for blocks in self._spans:
            yield blocks[0].start, self._whole if len(self._spans) == 1 else joined_points(blocks)

    def neighbors(self, rows: Ints, k: int) -> Ints:
        """The k nearest other rows, of any class, of these ascending rows."""
        if len(self._spans) == 1:
            return neighbors_within(self._whole, k, rows).rows
        queries = self._data.points(rows)
        found = Neighbors.none_yet(np.full(len(rows), np.inf), min(k + 1, len(self._data)))
        search, short = partial(_nearest_in, queries, k + 1), self._span_rows // SHORTER
        # Each span costs a pass over the queries, so many queries keep to long spans, one at a time.
        for near in map_blocks(search, self._cut(short)) if len(rows) <= short else map(search, self._spans):
            found.merge(near)
        return without_self(found, rows).rows


def _nearest_in(queries: Points, k: int, span: Sequence[PointBlock]) -> Neighbors:
    near = neighbors_among(queries, joined_points(span), k)
    return Neighbors(near.rows + span[0].start, near.squared)
