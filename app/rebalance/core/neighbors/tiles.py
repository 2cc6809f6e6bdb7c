"""Search by matrix products, which wins in many dimensions.

A float32 product gives a lower bound on the distance of every pair in a cache-sized tile.
Only the few pairs whose bound could enter a ranking are measured in float64, so the
result is exact, and data that defeats float32 costs time alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt

import numpy as np

from rebalance.core.compiled import compiled, compiled_sums, inlined
from rebalance.core.neighbors.lots import Tickets
from rebalance.core.neighbors.ranking import Neighbors, offer
from rebalance.core.points import Floats, Ints, Points, Singles, squared_distance
from rebalance.core.runtime import current, map_blocks

TILE = 256
GROUP = 16 * TILE
LANES = 16
SHARED_WORK = 10**8
ROUNDOFF = 2.0**-24
UNDERFLOW = 1e-30

Arrays = tuple[Floats, Ints, Ints, Tickets, Ints, Floats]


@dataclass(frozen=True)
class _Group:
    """A run of rows, with the squared distance within which each still wants neighbours."""

    start: int
    points: Points
    rows: Ints
    tickets: Tickets
    bounds: Floats | None

    def arrays(self, k: int) -> tuple[Neighbors, Arrays]:
        found = Neighbors.none_yet(np.empty(0) if self.bounds is None else self.bounds, k)
        return found, (self.points.numbers, self.points.codes, self.rows, self.tickets, found.rows, found.squared)


def search_tiles(queries: Points | None, points: Points, rows: Ints, tickets: Tickets, k: int) -> Neighbors:
    """The nearest of `points`, named by `rows`. Without queries, the points are their own."""
    asking = points if queries is None else queries
    found = Neighbors.none_yet(np.full(len(asking), np.inf), k)

    def group(source: Points, start: int, size: int, asks: bool) -> _Group:
        run = slice(start, start + size)
        return _Group(start, source[run], rows[run], tickets[run], found.squared[run, -1].copy() if asks else None)

    # Made as they are needed, so that each starts from the bounds that earlier ones reached.
    def pairs() -> Iterator[tuple[_Group, _Group, int]]:
        if queries is None:
            # Enough work for several threads is cut into enough pairs for them.
            size = GROUP if len(points) ** 2 * points.columns < SHARED_WORK else _share(len(points), 2)
            for apart in range(0, len(points), size):
                for start in range(0, len(points) - apart, size):
                    yield group(points, start, size, True), group(points, start + apart, size, True), k
        else:
            # Few queries are shared out among the threads, and each share meets many points at once.
            share = _share(len(queries), 1)
            size = GROUP * min(2 * GROUP // share, 8)
            for other in _spread(np.arange(0, len(points), size)):
                for start in range(0, len(queries), share):
                    yield group(queries, start, share, True), group(points, other, size, False), k

    for results in map_blocks(_search_pair, pairs()):
        for start, part in results:
            found.merge(np.arange(start, start + len(part.rows)), part, tickets)
    return found


def search_bounded(queries: Points, tickets: Tickets, bounds: Floats, points: Points, rows: Ints, k: int) -> Neighbors:
    """In this thread, and only for points within each query's squared distance bound."""
    return _search_pair((_Group(0, queries, rows, tickets, bounds), _Group(0, points, rows, tickets, None), k))[0][1]


def _share(rows: int, parts_per_thread: int) -> int:
    return min(-(-rows // (TILE * parts_per_thread * current().threads)) * TILE, GROUP)


def _spread(values: Ints) -> Ints:
    """In a scattered order: met in sorted order, every row would be the best so far."""
    return values[np.argsort(np.arange(len(values)) * 0.618034 % 1)]


def _search_pair(pair: tuple[_Group, _Group, int]) -> list[tuple[int, Neighbors]]:
    a, b, k = pair
    mutual = b.bounds is not None
    same = mutual and a.start == b.start
    a_found, a_arrays = a.arrays(k)
    b_found, b_arrays = (a_found, a_arrays) if same else b.arrays(k)
    # A median, since one wild row would drag a mean away from all the others.
    sample = np.sort(b.points.numbers[:: len(b.points) // 15 + 1], axis=0)
    center, mismatch = sample[len(sample) // 2], a.points.weight**2
    reach = max(_reach(a.points.numbers, center), _reach(b.points.numbers, center))
    reach = max(reach, sqrt(mismatch * a.points.codes.shape[1]), 1e-140)
    factors = _factor(a.points.numbers, center, 1 / reach, True), _factor(b.points.numbers, center, 1 / reach, False)
    _scan(a_arrays, b_arrays, factors, reach, mismatch, mutual, same)
    return [(a.start, a_found), (b.start, b_found)] if mutual and not same else [(a.start, a_found)]


@compiled
def _reach(numbers: Floats, center: Floats) -> float:
    """In NumPy, a search of creditcard_fraud takes a tenth to a fifth longer."""
    widest = np.zeros(len(center))
    for row in range(len(numbers)):
        for column in range(len(center)):
            widest[column] = max(widest[column], abs(numbers[row, column] - center[column]))
    return max(widest) if len(center) else 0.0


@compiled_sums
def _factor(numbers: Floats, center: Floats, shrink: float, left: bool) -> Singles:
    """Rows (-2x, |x|², 1) on the left and (y, 1, |y|²) on the right, whose product is |x - y|².

    The norms are lowered by the most that float32 can err, which makes the product a lower bound.
    """
    count, columns = numbers.shape
    factor = np.zeros((-(-count // TILE) * TILE, columns + 2), np.float32)
    lowered, times = 1 - (2 * columns + 16) * ROUNDOFF, -2.0 if left else 1.0
    for row in range(count):
        norm = 0.0
        for column in range(columns):
            value = (numbers[row, column] - center[column]) * shrink
            factor[row, column] = value * times
            norm += value * value
        factor[row, columns + left], factor[row, columns + 1 - left] = 1, norm * lowered
    return factor


@inlined
def _among_the_least(values: Singles, count: int, rank: int, lanes: Singles) -> np.float32:
    """A value with more than `rank` at or below it, and seldom many more: that rank among the lanes' minima."""
    for lane in range(LANES):
        lanes[lane] = values[lane]
    for start in range(LANES, count - LANES + 1, LANES):
        for lane in range(LANES):
            lanes[lane] = values[start + lane] if values[start + lane] < lanes[lane] else lanes[lane]
    found = np.float32(np.inf)
    for lane in range(LANES):
        below = 0
        for other in range(LANES):
            below += lanes[other] <= lanes[lane]
        found = min(found, lanes[lane] if below > rank else found)
    return found


@compiled
def _scan(
    a: Arrays, b: Arrays, factors: tuple[Singles, Singles], reach: float, mismatch: float, mutual: bool, same: bool
) -> None:
    """Offer b's rows to a's rankings and, if `mutual`, a's rows to b's."""
    a_numbers, a_codes, a_rows, a_tickets, a_found, a_squared = a
    b_numbers, b_codes, b_rows, b_tickets, b_found, b_squared = b
    categories, last = a_codes.shape[1], a_found.shape[1] - 1
    left, right = factors
    tile_mismatch = np.float32(mismatch / reach**2)
    # The margin for float32 is also far wider than the step to which rankings round a distance.
    to_limit = (1 + 2 * (categories + 8) * ROUNDOFF) / reach**2

    tile, lanes = np.empty((TILE, TILE), np.float32), np.empty(LANES, np.float32)
    tile_codes, b_limits = np.zeros((categories, TILE), np.uint8), np.empty(TILE, np.float32)
    # Bytes fill four times the lanes. Where codes or counts wrap round, the bound is only lower.
    mismatches = np.zeros(TILE, np.uint8)
    hits, candidates = np.empty(TILE, np.uint8), np.empty(TILE + 8, np.int64)
    eight_hits, words = hits.view(np.uint64), np.empty(TILE // 8 + 1, np.int64)
    for b_start in range(0, len(b_numbers), TILE):
        width = min(TILE, len(b_numbers) - b_start)
        for j in range(TILE):
            asks = mutual and j < width
            b_limits[j] = b_squared[b_start + j, last] * to_limit + UNDERFLOW if asks else -np.inf
        for j in range(width):
            for column in range(categories):
                tile_codes[column, j] = np.uint8(b_codes[b_start + j, column])

        # A group against itself begins on the diagonal, where the nearest rows are.
        for a_start in range(b_start if same else len(left) - TILE, -1, -TILE):
            height = min(TILE, len(a_numbers) - a_start)
            np.dot(left[a_start : a_start + height], right[b_start : b_start + TILE].T, tile[:height])
            both_ways = mutual and not (same and a_start == b_start)
            for line in range(height):
                i = a_start + line
                for column in range(categories):
                    code = np.uint8(a_codes[i, column])
                    for j in range(TILE):
                        mismatches[j] += np.uint8(tile_codes[column, j] != code)
                if categories:
                    for j in range(TILE):
                        tile[line, j] += tile_mismatch * np.float32(mismatches[j])
                        mismatches[j] = 0
                if a_squared[i, last] == np.inf and not both_ways and last < LANES <= width // 2:
                    # An empty ranking would take every better row in turn. Starting it on the likeliest
                    # takes a quarter off ENN on creditcard_fraud.
                    likely = _among_the_least(tile[line], width, last, lanes)
                    for j in range(width):
                        if tile[line, j] <= likely:
                            other = b_start + j
                            distance = squared_distance(a_numbers, a_codes, i, b_numbers, b_codes, other, mismatch)
                            offer(a_found, a_squared, i, b_rows[other], distance, a_tickets[i])
                            tile[line, j] = np.nan  # within no limit
                limit = np.float32(a_squared[i, last] * to_limit + UNDERFLOW)
                any_hit = False
                for j in range(TILE):
                    hit = (tile[line, j] <= limit) | (both_ways & (tile[line, j] <= b_limits[j]))
                    hits[j] = hit
                    any_hit |= hit
                if not any_hit:
                    continue

                # Listed without branches, eight at a time, since a hit cannot be predicted:
                # a plain loop adds a sixth to SMOTE on a large minority.
                filled = listed = 0
                for word in range(TILE // 8):
                    words[filled] = word
                    filled += eight_hits[word] != 0
                for place in range(filled):
                    for j in range(8 * words[place], 8 * words[place] + 8):
                        candidates[listed] = j
                        listed += hits[j] & (j < width)

                for place in range(listed):
                    j = candidates[place]
                    if tile[line, j] > limit and not (both_ways and tile[line, j] <= b_limits[j]):
                        continue
                    other = b_start + j
                    distance = squared_distance(a_numbers, a_codes, i, b_numbers, b_codes, other, mismatch)
                    if offer(a_found, a_squared, i, b_rows[other], distance, a_tickets[i]):
                        limit = np.float32(a_squared[i, last] * to_limit + UNDERFLOW)
                    if both_ways and offer(b_found, b_squared, other, a_rows[i], distance, b_tickets[other]):
                        b_limits[j] = b_squared[other, last] * to_limit + UNDERFLOW
            if same and not both_ways:
                for j in range(width):
                    b_limits[j] = b_squared[b_start + j, last] * to_limit + UNDERFLOW
