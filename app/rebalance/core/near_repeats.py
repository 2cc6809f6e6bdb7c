"""Finds sets of texts or vectors that are nearly the same, in time that grows as sorting does.

Rows are sorted again and again, by hashes that like rows tend to share, and each is measured against the next few.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from rebalance.core.compiled import compiled_sums, inlined
from rebalance.core.hashing import equal_sets
from rebalance.core.points import Ints, Mask, Singles
from rebalance.core.runtime import one_thread

SKETCH = 128  # numbers that stand for a text or a vector
SORTS, WINDOW = 32, 4
LEAST_SHARED = 0.7  # of two texts' terms
# Vectors' squared distance, as a share of that to a close but unrelated one, or else of that to any other.
OF_NEIGHBORS, OF_ANY = 0.08, 0.01
SAMPLE, UNRELATED = 512, 8


@dataclass(frozen=True)
class Repeats:
    """Two numberings of a column's rows. An empty cell repeats nothing."""

    same: Ints
    near: Ints  # also by way of other rows

    @classmethod
    def of(cls, parts: Iterable[tuple[Ints, Singles, Mask]], link: Callable[[Singles], Ints]) -> "Repeats":
        """From each block's hashes and sketches of its filled cells, and which those are."""
        hashes, sketches, filled = map(np.concatenate, zip(*parts, strict=True))
        first, sets = equal_sets(hashes)
        same, near = (len(first) + np.cumsum(~filled) - 1 for _ in range(2))
        same[filled], near[filled] = sets, link(sketches[first])[sets] if len(first) > 1 else sets
        return cls(same, near)


def near_texts(min_hashes: Singles) -> Ints:
    """For each of distinct texts, the first of its set (Broder, 1997)."""
    keys = (np.ascontiguousarray(band, np.uint32).astype(np.uint16) for band in np.hsplit(min_hashes, SORTS))
    return _linked(min_hashes, (key.view(np.uint64).ravel() for key in keys), (1 - LEAST_SHARED) * SKETCH, 1)


def near_vectors(vectors: Singles) -> Ints:
    """For each of distinct, centred vectors, the first of its set (Charikar, 2002)."""
    with one_thread():
        return _linked(vectors, _sides_of_planes(vectors), _squared_radius(vectors), np.inf)


def _sides_of_planes(vectors: Singles) -> Iterator[Ints]:
    """Each plane passes through a row, since planes through the centre alone would not part rows in one direction."""
    rng = np.random.default_rng(0)
    for _ in range(SORTS):
        heights = vectors @ rng.standard_normal((vectors.shape[1], 64), np.float32)
        sides = heights > heights[rng.integers(len(vectors), size=64), np.arange(64)]
        yield np.packbits(sides, axis=1).view(">u8").ravel().astype(np.uint64)


def _squared_radius(vectors: Singles) -> float:
    count, width = vectors.shape
    sample = vectors[np.random.default_rng(0).permutation(count)[:SAMPLE]].astype(np.float64)
    lengths = (sample**2).sum(axis=1)
    squared = np.sort(lengths[:, None] + lengths - 2 * sample @ sample.T, axis=1)
    close = np.quantile(squared[:, min(UNRELATED, len(sample) - 1)], 0.75)
    # With few axes, many rows lie close by chance.
    crowding = min(1, count ** (-2 / width) / OF_NEIGHBORS) ** 2
    return float(max(OF_NEIGHBORS * close, OF_ANY * np.median(squared)) * crowding)


def _linked(sketches: Singles, keys: Iterable[Ints], limit: float, most_per_axis: float) -> Ints:
    firsts = np.arange(len(sketches))
    for key in keys:
        _link(sketches, np.argsort(key, kind="stable"), np.float32(limit), np.float32(most_per_axis), firsts)
    return firsts


@inlined
def _first_of(firsts: Ints, row: int) -> int:
    while firsts[row] != row:
        firsts[row] = firsts[firsts[row]]
        row = firsts[row]
    return row


@compiled_sums
def _link(sketches: Singles, order: Ints, limit: np.float32, most_per_axis: np.float32, firsts: Ints) -> None:
    """With at most 1 for each axis, the distance of whole numbers is how many of them differ."""
    for place, row in enumerate(order):
        for other in order[place + 1 : place + 1 + WINDOW]:
            distance = np.float32(0)
            for axis in range(sketches.shape[1]):
                difference = sketches[row, axis] - sketches[other, axis]
                distance += min(difference * difference, most_per_axis)
            if distance <= limit:
                one, another = _first_of(firsts, row), _first_of(firsts, other)
                firsts[max(one, another)] = min(one, another)
    for row in range(len(firsts)):
        firsts[row] = firsts[firsts[row]]
