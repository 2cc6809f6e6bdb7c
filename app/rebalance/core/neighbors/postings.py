"""Search among sparse rows. A query meets only the entries in its own columns, and the lengths give the rest."""

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.neighbors.lots import Tickets
from rebalance.core.neighbors.ranking import ROUNDING, Neighbors, offer
from rebalance.core.points import Floats, Ints, Points
from rebalance.core.runtime import map_blocks
from rebalance.core.sparse import Arrays, squared_difference

QUERIES = 512
RUN = 128  # So many rows are ruled out at once, in vector lanes.
# Below this share of the two squared lengths, a distance by products has lost digits that rankings keep.
CANCELLED = 1e-3

Side = tuple[Arrays, Floats, Ints]  # the rows, their squared lengths and their codes


def search_postings(queries: Points, points: Points, names: Ints, tickets: Tickets, k: int) -> Neighbors:
    def side(own: Points) -> Side:
        assert own.sparse is not None
        return own.sparse.arrays, own.sparse.squared_lengths(), np.ascontiguousarray(own.codes)

    asking, among = side(queries), side(points)
    postings, found = _by_column(among[0]), Neighbors.none_yet(np.full(len(queries), np.inf), k)

    def search(start: int) -> None:
        run = start, min(start + QUERIES, len(queries))
        _rank(asking, among, postings, (names, tickets, found.rows, found.squared), run, points.weight**2)

    list(map_blocks(search, range(0, len(queries), QUERIES), local=True))
    return found


def _by_column(rows: Arrays) -> tuple[Ints, Ints, Floats]:
    """Where each column's entries start, and their rows and scaled values."""
    from scipy.sparse import csr_array

    starts, indices, values, factors = rows
    columns = csr_array((values * factors[indices], indices, starts), (len(starts) - 1, len(factors))).tocsc()
    return columns.indptr.astype(np.int64), columns.indices.astype(np.uint32), columns.data


@compiled
def _rank(
    queries: Side,
    points: Side,
    postings: tuple[Ints, Ints, Floats],
    ranking: tuple[Ints, Tickets, Ints, Floats],
    run: tuple[int, int],
    mismatch: float,
) -> None:
    (a, a_lengths, a_codes), (b, b_lengths, b_codes) = queries, points
    (starts, indices, values, factors), (firsts, owners, scaled) = a, postings
    names, tickets, found, squared = ranking
    products = np.zeros(len(b_lengths))
    for i in range(run[0], run[1]):
        for entry in range(starts[i], starts[i + 1]):
            index = indices[entry]
            twice = 2 * values[entry] * factors[index]
            for place in range(firsts[index], firsts[index + 1]):
                products[owners[place]] += twice * scaled[place]
        length, limit = a_lengths[i], np.inf
        for start in range(0, len(products), RUN):
            own, others, hits = products[start : start + RUN], b_lengths[start : start + RUN], 0
            for j in range(len(own)):
                hits += not (length + others[j]) * (1 - ROUNDING) - own[j] > limit
            for j in range(start, start + len(own) if hits else start):
                lengths = length + b_lengths[j]
                if lengths * (1 - ROUNDING) - products[j] > limit:
                    continue
                distance = lengths - products[j]
                if not distance > CANCELLED * lengths:
                    distance = squared_difference(a, i, b, j)
                for column in range(a_codes.shape[1]):
                    distance += mismatch * (a_codes[i, column] != b_codes[j, column])
                offer(found, squared, i, names[j], distance, tickets[i])
                limit = squared[i, -1] * (1 + ROUNDING)
        products[:] = 0
