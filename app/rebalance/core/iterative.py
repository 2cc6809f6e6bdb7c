"""Iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011): parts that each get their share of every label."""

from collections.abc import Sequence

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.label_sets import LabelSets
from rebalance.core.points import Floats, Ints


def iterative_parts(sets: LabelSets, units: Ints, shares: Sequence[float], rng: np.random.Generator) -> Ints:
    """Each row's part. The rows of a unit stay together."""
    from scipy.sparse import csr_array

    count = int(units.max()) + 1
    units = rng.permutation(count)[units]  # They are placed in this order.
    held = csr_array((np.ones(len(units)), (units, np.arange(len(units)))), shape=(count, len(units))) @ sets.members
    by_label, sizes = held.tocsc(), np.bincount(units, minlength=count)
    placed = _place(
        (held.indptr.astype(np.int64), held.indices.astype(np.int64), held.data),
        (by_label.indptr.astype(np.int64), by_label.indices.astype(np.int64)),
        sizes,
        np.outer(np.append(sets.counts, len(units)), shares),
        rng.random(count),
    )
    return placed[units]


@compiled
def _place(
    by_unit: tuple[Ints, Ints, Floats], by_label: tuple[Ints, Ints], sizes: Ints, wanted: Floats, lots: Floats
) -> Ints:
    """`wanted` is labels × parts, with the parts' rows as a last label, which the units that have no other go by."""
    (starts, labels, held), (label_starts, label_units) = by_unit, by_label
    last, parts = len(wanted) - 1, wanted.shape[1]
    part_of, waiting = np.full(len(sizes), -1, np.int64), wanted.sum(axis=1)
    for _ in range(last + 1):
        label = last
        for other in range(last):
            if waiting[other] > 0.5 and (label == last or waiting[other] < waiting[label]):
                label = other
        for unit in (
            np.arange(len(sizes)) if label == last else label_units[label_starts[label] : label_starts[label + 1]]
        ):
            if part_of[unit] >= 0:
                continue
            best = first = int(lots[unit] * parts)
            for step in range(1, parts):
                part = (first + step) % parts
                if (wanted[label, part], wanted[last, part]) > (wanted[label, best], wanted[last, best]):
                    best = part
            part_of[unit] = best
            wanted[last, best] -= sizes[unit]
            for place in range(starts[unit], starts[unit + 1]):
                wanted[labels[place], best] -= held[place]
                waiting[labels[place]] -= held[place]
        if label == last:
            break
    return part_of
