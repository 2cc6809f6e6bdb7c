"""Dividing rows into parts to train and test on. A unit is a set of rows that must stay together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rebalance.core.hashing import equal_sets
from rebalance.core.points import Floats, Ints, Mask
from rebalance.core.training_set import TrainingSet


@dataclass(frozen=True)
class Fold:
    train: Mask
    test: Mask


def identical_rows(data: TrainingSet) -> Ints:
    """A number for each row, shared by rows with the same features, counting up as they first appear."""
    return equal_sets(np.concatenate(list(data.map(lambda block: block.load(None).hashes(), local=True))))[1]


def joined_units(first: Ints, second: Ints) -> Ints:
    """Rows are together if either numbering puts them together, also by way of other rows."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    offset = int(first.max()) + 1
    size = offset + int(second.max()) + 1
    links = coo_array((np.ones(len(first), bool), (first, second + offset)), shape=(size, size))
    return connected_components(links, directed=False)[1][first]


def units_per_class(labels: Ints, units: Ints, classes: int) -> Ints:
    return np.bincount(np.unique(units.astype(np.int64) * classes + labels) % classes, minlength=classes)


def stratified_parts(labels: Ints, units: Ints, shares: Sequence[float], rng: np.random.Generator) -> Ints:
    """Each row's part. A part gets its share of every class, as nearly as whole units allow."""
    counts, part_of = np.bincount(labels), np.full(int(units.max()) + 1, -1)
    # The rarest class goes first, since a misplaced row matters most there.
    for label in sorted(np.flatnonzero(counts), key=lambda label: counts[label]):
        own, sizes = np.unique(units[labels == label], return_counts=True)
        placed = part_of[own] >= 0
        held = np.bincount(part_of[own[placed]], sizes[placed], len(shares)).tolist()
        waiting = rng.permutation(np.flatnonzero(~placed))
        several, single = waiting[sizes[waiting] > 1], waiting[sizes[waiting] == 1]
        for place in several[np.argsort(-sizes[several], kind="stable")]:
            size = int(sizes[place])
            part_of[own[place]] = part = _emptiest(held, shares, size)
            held[part] += size
        room = np.maximum(np.array(shares) * counts[label] - held, 0)
        part_of[own[single]] = _dealt(len(single), room)
    return part_of[units]


def _emptiest(held: list[float], shares: Sequence[float], size: int) -> int:
    return min(range(len(shares)), key=lambda part: (held[part] + size / 2) / shares[part])


def _dealt(rows: int, room: Floats) -> Ints:
    """A part for each of so many rows, in proportion to the room that the parts have."""
    return np.searchsorted(np.cumsum(room), (np.arange(rows) + 0.5) * room.sum() / max(rows, 1))


def forward_folds(times: Ints, units: Ints, cuts: Sequence[float]) -> list[Fold]:
    """Each fold trains on the rows before a cut, and tests on the units that begin between it and the next.

    A cut is a share of the rows, and never parts rows of one time. A unit's rows after a cut are in neither
    part if it began before: they would leak the future into training, or the unit into the test.
    """
    begins = np.full(int(units.max()) + 1, times.max())
    np.minimum.at(begins, units, times)
    begins = begins[units]
    starts, sizes = np.unique(begins, return_counts=True)
    if len(starts) < 2:
        return []
    before = np.cumsum(sizes)[:-1] / len(times)
    edges = sorted({starts[1 + np.abs(before - cut).argmin()] for cut in cuts})
    return [
        Fold(times < edge, (begins >= edge) & (begins < following))
        for edge, following in zip(edges, [*edges[1:], starts[-1] + 1], strict=True)
    ]


def sample_by_class(labels: Ints, sizes: Ints, rng: np.random.Generator) -> Ints:
    """So many random rows of each class, ascending."""
    drawn = [rng.choice(np.flatnonzero(labels == c), sizes[c], replace=False) for c in np.flatnonzero(sizes)]
    return np.sort(np.concatenate(drawn))


def capped_sizes(counts: Ints, most: int) -> Ints:
    """Class sizes that sum to about `most` at most. The largest classes give way, and small ones stay whole."""
    ascending = np.sort(counts)
    caps = (most - (np.cumsum(ascending) - ascending)) // np.arange(len(counts), 0, -1)
    return np.minimum(counts, max(int(caps.max()), 1))
