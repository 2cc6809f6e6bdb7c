"""What a method sees of a table: a stratum for each labelled row, and its points on demand."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from rebalance.core.points import Ints, Mask, Points
from rebalance.core.runtime import Result, map_blocks
from rebalance.core.strata import Strata
from rebalance.errors import InvalidInputError

# Takes ascending rows, counted from a block's start, or None for all.
Loader = Callable[[Ints | None], Points]


@dataclass(frozen=True)
class PointBlock:
    """A run of rows whose points are made when asked for, and not kept."""

    start: int
    labels: Ints
    load: Loader


@dataclass(frozen=True)
class TrainingSet:
    """A method that asks only for some rows, or goes block by block, works beyond memory."""

    labels: Ints
    strata: Strata
    blocks: Sequence[PointBlock]
    columns: int
    searches: dict[bytes, Ints] | None = None  # the neighbours found so far, where bags share them

    @classmethod
    def of(cls, points: Points, labels: Ints, names: Sequence[str]) -> "TrainingSet":
        strata = Strata(tuple(names), np.bincount(labels, minlength=len(names)))
        return cls(labels, strata, [PointBlock(0, labels, points.at)], points.columns)

    def __len__(self) -> int:
        return len(self.labels)

    def map(self, work: Callable[[PointBlock], Result], *, local: bool = False) -> Iterator[Result]:
        """For work that takes one pass over a block's cells."""
        return map_blocks(work, self.blocks, local=local, cells=len(self) * self.columns)

    def searched(self, search: Callable[[], Ints], *question: Ints | int) -> Ints:
        """What `search` finds, or found for an earlier bag that asked the same."""
        if self.searches is None:
            return search()
        key = b"|".join(np.asarray(part).tobytes() for part in question)
        if key not in self.searches:
            self.searches[key] = search()
        return self.searches[key]

    def rows_of(self, label: int) -> Ints:
        return np.flatnonzero(self.labels == label)

    def where(self, keep: Mask) -> "TrainingSet":
        """These rows, in the table's own scale. Their points are still made only when asked for."""
        masks = ((block, keep[block.start : block.start + len(block.labels)]) for block in self.blocks)
        return self._of_parts([(block, mask) for block, mask in masks if mask.any()])

    def at(self, rows: Ints) -> "TrainingSet":
        """As `where`, for ascending rows."""
        runs = rows_by_block(rows, [block.start for block in self.blocks])
        return self._of_parts([(self.blocks[number], own) for number, own in runs])

    def _of_parts(self, parts: Sequence[tuple[PointBlock, Ints | Mask]]) -> "TrainingSet":
        blocks, start = [], 0
        for block, own in parts:
            labels = block.labels[own]
            load = block.load if len(labels) == len(block.labels) else partial(_load_part, block, own)
            blocks.append(PointBlock(start, labels, load))
            start += len(labels)
        labels = np.concatenate([self.labels[:0], *(block.labels for block in blocks)])
        empty = np.zeros(len(self.strata.names), np.int64)
        counts = sum((np.bincount(block.labels, minlength=len(empty)) for block in blocks), empty)
        return replace(self, labels=labels, strata=replace(self.strata, counts=counts), blocks=blocks)

    def loaders(self, keep: Mask | None) -> list[Loader]:
        """For each block that keeps any of its rows, the points of those."""
        return [block.load for block in (self if keep is None else self.where(keep)).blocks]

    def require_features(self) -> None:
        if not self.columns:
            raise InvalidInputError(
                "no_features",
                "No column is left to measure distances on: all but the target are constant, empty, "
                "identifiers or ignored. Name one in numeric or categorical, or use random-over or random-under.",
            )

    def points(self, rows: Ints | None = None) -> Points:
        """The points of these ascending rows, or of all, laid out by row as every search needs them."""
        self.require_features()
        if rows is None:
            return joined_points(self.blocks)
        asked = [(self.blocks[number], run) for number, run in rows_by_block(rows, [b.start for b in self.blocks])]
        loaded = map_blocks(lambda pair: pair[0].load(pair[1]), asked or [(self.blocks[0], rows)], local=True)
        return Points.joined(loaded, len(rows))


def _load_part(block: PointBlock, own: Ints | Mask, rows: Ints | None) -> Points:
    places = np.arange(len(block.labels))[own]
    return block.load(places if rows is None else places[rows])


def rows_by_block(rows: Ints, starts: Sequence[int]) -> list[tuple[int, Ints]]:
    """The number of each block that has some of these ascending rows, and those, counted from its start."""
    ends = [*rows.searchsorted(starts).tolist(), len(rows)]
    return [(i, rows[first:stop] - starts[i]) for i, (first, stop) in enumerate(pairwise(ends)) if first < stop]


def joined_points(blocks: Sequence[PointBlock]) -> Points:
    loaded = map_blocks(lambda block: block.load(None), blocks, local=True)
    return Points.joined(loaded, sum(len(block.labels) for block in blocks))
