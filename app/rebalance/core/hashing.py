"""The one hash of a row, and telling identical rows by it. Two in 20 million share one by chance once in 10⁵ tables."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rebalance.core.compiled import compiled, inlined

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
# So many rows stay in the cache while their columns are read, however the array is laid out.
RUN = 128


@inlined
def hashed_with(state: np.uint64, word: np.uint64) -> np.uint64:
    mixed = (state ^ word ^ (word >> np.uint64(32))) * GOLDEN
    return (mixed ^ (mixed >> np.uint64(29))) + np.uint64(1)


@compiled
def row_hashes(values: NDArray[Any]) -> NDArray[np.int64]:
    """Equal for equal rows of columns × rows, whatever the sign of a zero or the bits of a NaN."""
    hashes, cells = np.zeros(values.shape[1], np.uint64), np.empty(RUN)
    bits = cells.view(np.uint64)
    for start in range(0, len(hashes), RUN):
        run = hashes[start : start + RUN]
        for column in range(len(values)):
            own = values[column, start : start + RUN]
            for row in range(len(run)):
                cells[row] = own[row] + 0.0 if own[row] == own[row] else np.inf
            for row in range(len(run)):
                run[row] = hashed_with(run[row], bits[row])
    return hashes.view(np.int64)


@compiled
def equal_sets(hashes: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The first row of each set with one hash, ascending, and each row's set."""
    size = 2
    while size < 2 * len(hashes):
        size *= 2
    slots, first, sets, count = np.full(size, -1, np.int32), np.empty_like(hashes), np.empty_like(hashes), 0
    for row, own in enumerate(hashes):
        slot = (own >> 24) & (size - 1)
        while slots[slot] >= 0 and hashes[first[slots[slot]]] != own:
            slot = (slot + 1) & (size - 1)
        if slots[slot] < 0:
            slots[slot], first[count] = count, row
            count += 1
        sets[row] = slots[slot]
    return first[:count], sets
