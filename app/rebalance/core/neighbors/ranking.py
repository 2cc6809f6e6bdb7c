"""Each query's best rows so far, nearest first, and the equally near ones by lot."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rebalance.core.compiled import compiled, inlined
from rebalance.core.neighbors.lots import NO_ROW, Tickets, lot
from rebalance.core.points import Floats, Ints

NOISY_BITS = 22  # of a float's 52, which leaves nine digits
ROUNDING = 1e-8  # wider than the step to which that rounds a distance


@dataclass(frozen=True)
class Neighbors:
    rows: Ints  # queries × k, nearest first
    squared: Floats  # their squared distances, `rounded`

    @classmethod
    def none_yet(cls, bounds: Floats, k: int) -> "Neighbors":
        """Empty places, which only rows within each query's squared distance bound can take."""
        return cls(np.full((len(bounds), k), NO_ROW), np.repeat(bounds[:, None], k, axis=1))

    @classmethod
    def concatenate(cls, parts: list["Neighbors"]) -> "Neighbors":
        return cls(np.concatenate([part.rows for part in parts]), np.concatenate([part.squared for part in parts]))

    def __getitem__(self, queries: Ints) -> "Neighbors":
        return Neighbors(self.rows.take(queries, axis=0), self.squared.take(queries, axis=0))

    def merge(self, queries: Ints, other: "Neighbors", tickets: Tickets) -> None:
        """Take in what was found for these queries among other rows. The tickets are those of all queries."""
        _merge((self.rows, self.squared), queries, (other.rows, other.squared), tickets)


@inlined
def rounded(distances: Any) -> Any:
    """One or an array, less the last digits, in which scaling leaves equally near rows unequal."""
    bits = np.float64(distances).view(np.int64) + (1 << NOISY_BITS - 1)
    return np.int64(bits >> NOISY_BITS << NOISY_BITS).view(np.float64)


@inlined
def offer(rows: Ints, squared: Floats, query: int, row: int, distance: float, ticket: np.uint64) -> bool:
    """Put a row, or a set of identical rows, in its place in a query's ranking, if it has one."""
    distance = rounded(distance)
    last = place = rows.shape[1] - 1
    while place >= 0 and distance <= squared[query, place]:
        rival = rows[query, place]
        if distance == squared[query, place] and rival != NO_ROW and lot(ticket, row) <= lot(ticket, rival):
            break
        if place < last:
            rows[query, place + 1], squared[query, place + 1] = rival, squared[query, place]
        place -= 1
    if place < last:
        rows[query, place + 1], squared[query, place + 1] = row, distance
    return place < last


@compiled
def _merge(found: tuple[Ints, Floats], queries: Ints, other: tuple[Ints, Floats], tickets: Tickets) -> None:
    (rows, squared), (other_rows, other_squared) = found, other
    for line, query in enumerate(queries):
        for place in range(other_rows.shape[1]):
            row = other_rows[line, place]
            if row == NO_ROW or not offer(rows, squared, query, row, other_squared[line, place], tickets[query]):
                break
