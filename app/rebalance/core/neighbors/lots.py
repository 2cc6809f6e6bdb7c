"""The lots that rank equally near rows.

Each query holds a ticket, and a row's lot is a hash of that ticket and the row. So every query draws afresh,
and no draw depends on the thread, span or machine that meets the row.

Identical rows are searched as one set. Its lot is distributed as the highest of its rows' lots would be, and the
lower ones are drawn only when they are needed, so a set weighs as much as its rows and costs as little as one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rebalance.core.compiled import inlined
from rebalance.core.hashing import GOLDEN
from rebalance.core.points import Floats, Ints

Tickets = NDArray[np.uint64]
# A set's name is where its rows start among the members, plus this for each row after the first.
# So a row's own number is the name of a set of one.
COPY = 1 << 32
NO_ROW = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Sets:
    """The sets of identical rows, in the order that they first appear."""

    of_row: Ints
    names: Ints
    members: Ints  # the rows, set by set

    @classmethod
    def of(cls, set_of_row: Ints) -> "Sets":
        sizes = np.bincount(set_of_row)
        return cls(set_of_row, np.cumsum(sizes) - sizes + (sizes - 1) * COPY, np.argsort(set_of_row, kind="stable"))

    @property
    def first_rows(self) -> Ints:
        return self.members[self.names % COPY]


def tickets_of(rows: Ints, seed: int) -> Tickets:
    return _mixed(_mixed(np.array([seed], np.uint64)) + rows.astype(np.uint64))


@inlined
def _mixed(bits: Any) -> Any:
    """A step of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = bits + GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def _uniform(ticket: np.uint64, name: int, turn: int) -> float:
    bits = _mixed(ticket + np.uint64(name) * GOLDEN + np.uint64(turn) * np.uint64(0xD1B54A32D192ED03))
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@inlined
def size_of(name: Any) -> Any:
    return name // COPY + 1


@inlined
def lot(ticket: np.uint64, name: int, taken: int = 0) -> float:
    """The highest lot among a set's rows. Once some are taken, the next as a share of the one before."""
    left, drawn = size_of(name) - taken, _uniform(ticket, name, 2 * taken)
    return drawn if left == 1 else drawn ** (1 / left)


@inlined
def scratch_for(sets: int, k: int) -> tuple[Floats, Ints, Ints]:
    return np.empty(sets), np.empty(sets, np.int64), np.empty((k, 2), np.int64)


@inlined
def draw_rows(
    found: tuple[Ints, Floats, Ints],
    drawn: tuple[Ints, Floats],
    queries: range,
    tickets: Tickets,
    members: Ints,
    scratch: tuple[Floats, Ints, Ints],
) -> None:
    """From each query's line of nearest sets to its nearest rows. Places that no row fills stay as they are."""
    (names, squared, lines), (rows, rows_squared), (lots, taken, swaps) = found, drawn, scratch
    for query in queries:  # A call for each query would spend most of its time counting references.
        line, ticket = lines[query], tickets[query]
        start = stop = left = count = 0
        while count < rows.shape[1]:
            if not left:  # On to the sets at the next distance.
                start = stop
                while stop < names.shape[1] and squared[line, stop] == squared[line, start]:
                    if names[line, stop] == NO_ROW:
                        break
                    left, taken[stop] = left + size_of(names[line, stop]), 0
                    stop += 1
                if not left:
                    break
                for each in range(start, stop if stop - start > 1 else start):
                    lots[each] = lot(ticket, names[line, each])
            best = start
            for each in range(start + 1, stop):
                best = each if lots[each] > lots[best] else best

            # One step of a Fisher-Yates shuffle of that set.
            name = names[line, best]
            here, waiting = name % COPY + taken[best], size_of(name) - taken[best]
            there = here + int(_uniform(ticket, name, 2 * taken[best] + 1) * waiting) if waiting > 1 else here
            rows[query, count], rows_squared[query, count] = members[there], squared[line, best]
            swaps[count, 0], swaps[count, 1], members[there] = there, members[there], members[here]
            taken[best], left, count = taken[best] + 1, left - 1, count + 1
            if stop - start > 1:
                lots[best] = lots[best] * lot(ticket, name, taken[best]) if waiting > 1 else -1.0
        for step in range(count - 1, -1, -1):  # The next query starts from the same order.
            members[swaps[step, 0]] = swaps[step, 1]
