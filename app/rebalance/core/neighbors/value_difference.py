"""Neighbours by the value difference metric: two categories are near if they favour the same classes."""

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.neighbors.lots import Tickets, tickets_of
from rebalance.core.neighbors.ranking import Neighbors, offer, rounded
from rebalance.core.neighbors.search import neighbors_within
from rebalance.core.points import Floats, Ints, Points
from rebalance.core.runtime import map_blocks

QUERIES = 256


def value_difference_neighbors(table: Points, labels: Ints, rows: Ints, k: int, seed: int = 0) -> Ints:
    """The k nearest of `rows` to each of them, as places in `rows`.

    A category column differs by the sum, over classes, of the differences in that class's share.
    """
    shares = _class_shares(table.codes, labels, rows)
    numbers = np.ascontiguousarray(table.numbers[rows])
    if shares.shape[2] == 2:
        # The two shares differ by the same amount, so the distance is Euclidean and the fast search serves.
        return neighbors_within(Points.numeric(np.hstack([numbers, 2 * shares[:, :, 0]])), k, seed=seed).rows
    tickets = tickets_of(np.arange(len(rows)), seed)

    def search(start: int) -> Ints:
        found = Neighbors.none_yet(np.full(min(QUERIES, len(rows) - start), np.inf), min(k, len(rows) - 1))
        _rank(numbers, shares, tickets, start, found.rows, found.squared)
        return found.rows

    return np.concatenate(list(map_blocks(search, range(0, len(rows), QUERIES), local=True)))


def _class_shares(codes: Ints, labels: Ints, rows: Ints) -> Floats:
    """rows × columns × classes: each class's share of all the rows that have this row's category."""
    classes = int(labels.max()) + 1
    shares = np.empty((len(rows), codes.shape[1], classes))
    for column, levels in enumerate(codes.T):
        used, own = np.unique(levels[rows], return_inverse=True)
        # Categories that these rows never have are all counted in one spare place.
        place = np.full(levels.max() + 1, len(used))
        place[used] = np.arange(len(used))
        counts = np.bincount(place[levels] * classes + labels, minlength=(len(used) + 1) * classes)
        counts = counts.reshape(-1, classes)[own]
        shares[:, column] = counts / counts.sum(axis=1, keepdims=True)
    return shares


@compiled
def _rank(numbers: Floats, shares: Floats, tickets: Tickets, start: int, found: Ints, squared: Floats) -> None:
    for query in range(len(found)):
        i = start + query
        for j in range(len(numbers)):
            total = 0.0
            for column in range(numbers.shape[1]):
                total += (numbers[i, column] - numbers[j, column]) ** 2
            for column in range(shares.shape[1]):
                if rounded(total) > squared[query, -1]:
                    break
                difference = 0.0
                for label in range(shares.shape[2]):
                    difference += abs(shares[i, column, label] - shares[j, column, label])
                total += difference * difference
            if j != i and rounded(total) <= squared[query, -1]:
                offer(found, squared, query, j, total, tickets[i])
