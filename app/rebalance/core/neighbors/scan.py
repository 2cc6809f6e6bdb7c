"""Measures one group of rows against another, a cache-sized tile of pairs at a time.

A float32 product gives a lower bound on the distance of every pair in a tile. Only the few pairs whose bound could
enter a ranking are measured in float64, so the result is exact, and data that defeats float32 costs time alone.
"""

from math import sqrt

import numpy as np

from rebalance.core.compiled import compiled, compiled_sums, inlined
from rebalance.core.neighbors.lanes import BLOCK_COLUMNS, BLOCK_ROWS, WORD, bits_within, lowest_bit, multiply_block
from rebalance.core.neighbors.lots import Tickets
from rebalance.core.neighbors.ranking import offer
from rebalance.core.points import Floats, Ints, Singles, squared_distance

TILE = 256
LANES = 16
ROUNDOFF = 2.0**-24
UNDERFLOW = 1e-30

Arrays = tuple[Floats, Ints, Ints, Tickets, Ints, Floats]  # a group's numbers, codes, names, tickets and rankings


def scan(a: Arrays, b: Arrays, mismatch: float, mutual: bool, same: bool) -> None:
    """Offer b's rows to a's rankings and, if `mutual`, a's rows to b's."""
    (a_numbers, a_codes, *_), b_numbers = a, b[0]
    # A median, since one wild row would drag a mean away from all the others.
    sample = np.sort(b_numbers[:: len(b_numbers) // 15 + 1], axis=0)
    center = sample[len(sample) // 2]
    offsets = np.maximum(_offsets(a_numbers, center), _offsets(b_numbers, center))
    reach = float(offsets.max(initial=max(sqrt(mismatch * a_codes.shape[1]), 1e-140)))
    left, right = _factor(a_numbers, center, 1 / reach, True), _factor(b_numbers, center, 1 / reach, False)
    _scan(a, b, (left, right), reach, mismatch, mutual, same)


@compiled
def _offsets(numbers: Floats, center: Floats) -> Floats:
    """Each column's widest. In NumPy, a search of creditcard_fraud takes a tenth to a fifth longer."""
    widest = np.zeros(len(center))
    for row in range(len(numbers)):
        for column in range(len(center)):
            widest[column] = max(widest[column], abs(numbers[row, column] - center[column]))
    return widest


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
def _among_the_least(tile: Singles, line: int, count: int, rank: int, lanes: Singles) -> np.float32:
    """A value with more than `rank` at or below it, and seldom many more: that rank among the lanes' minima."""
    for lane in range(LANES):
        lanes[lane] = tile[line, lane]
    for start in range(LANES, count - LANES + 1, LANES):
        for lane in range(LANES):
            lanes[lane] = tile[line, start + lane] if tile[line, start + lane] < lanes[lane] else lanes[lane]
    found = np.float32(np.inf)
    for lane in range(LANES):
        below = 0
        for other in range(LANES):
            below += lanes[other] <= lanes[lane]
        found = min(found, lanes[lane] if below > rank else found)
    return found


@inlined
def _aligned(rows: int, columns: int) -> Singles:
    """No vector that is read or written here straddles two cache lines."""
    room = np.empty(rows * columns + LANES, np.float32)
    skipped = -np.int64(room.ctypes.data) // room.itemsize % LANES
    return room[skipped : skipped + rows * columns].reshape(rows, columns)


@inlined
def _multiply(left: Singles, a_start: int, height: int, panels: Singles, width: int, tile: Singles) -> None:
    depth, size = left.shape[1], left.itemsize
    for j in range(0, width, BLOCK_COLUMNS):
        right = panels.ctypes.data + np.uint64(j * depth * size)
        for line in range(0, height, BLOCK_ROWS):
            rows = left.ctypes.data + np.uint64((a_start + line) * depth * size)
            multiply_block(rows, right, depth, tile.ctypes.data + np.uint64((line * TILE + j) * size), TILE)


@compiled
def _scan(
    a: Arrays, b: Arrays, factors: tuple[Singles, Singles], reach: float, mismatch: float, mutual: bool, same: bool
) -> None:
    a_numbers, a_codes, a_rows, a_tickets, a_found, a_squared = a
    b_numbers, b_codes, b_rows, b_tickets, b_found, b_squared = b
    categories, last = a_codes.shape[1], a_found.shape[1] - 1
    (left, right), depth = factors, a_numbers.shape[1] + 2
    tile_mismatch = np.float32(mismatch / reach**2)
    # The margin for float32 is also far wider than the step to which rankings round a distance.
    to_limit = (1 + 2 * (categories + 8) * ROUNDOFF) / reach**2

    tile, lanes = _aligned(TILE, TILE), np.empty(LANES, np.float32)
    panels = _aligned(TILE // BLOCK_COLUMNS * depth, BLOCK_COLUMNS)
    tile_codes, b_limits = np.zeros((categories, TILE), np.int32), np.empty(TILE, np.float32)
    for b_start in range(0, len(b_numbers), TILE):
        width = min(TILE, len(b_numbers) - b_start)
        for j in range(TILE):
            for column in range(depth):
                panels[j // BLOCK_COLUMNS * depth + column, j % BLOCK_COLUMNS] = right[b_start + j, column]
        for j in range(width):
            for column in range(categories):
                tile_codes[column, j] = b_codes[b_start + j, column]

        # A group against itself begins on the diagonal, where the nearest rows are.
        for a_start in range(b_start if same else len(left) - TILE, -1, -TILE):
            height = min(TILE, len(a_numbers) - a_start)
            _multiply(left, a_start, height, panels, width, tile)
            both_ways = mutual and not (same and a_start == b_start)
            for j in range(TILE):
                asks = both_ways and j < width
                b_limits[j] = b_squared[b_start + j, last] * to_limit + UNDERFLOW if asks else -np.inf
            for line in range(height):
                i = a_start + line
                for column in range(categories):
                    code = a_codes[i, column]
                    for j in range(TILE):
                        tile[line, j] += tile_mismatch if tile_codes[column, j] != code else np.float32(0)
                # An empty ranking would take every better row in turn. A first pass over the likeliest
                # takes a quarter off ENN on creditcard_fraud.
                is_empty = a_squared[i, last] == np.inf and not both_ways and last < LANES <= width // 2
                likely = _among_the_least(tile, line, width, last, lanes) if is_empty else np.float32(np.inf)
                for ceiling in (likely, np.float32(np.inf)):
                    limit = min(np.float32(a_squared[i, last] * to_limit + UNDERFLOW), ceiling)
                    for first in range(0, width, WORD):
                        values = tile.ctypes.data + np.uint64((line * TILE + first) * tile.itemsize)
                        hits = bits_within(values, limit, b_limits.ctypes.data + np.uint64(first * tile.itemsize))
                        while hits:
                            j, hits = first + lowest_bit(hits), hits & (hits - 1)
                            if j >= width or tile[line, j] > max(limit, b_limits[j]):
                                continue
                            other, tile[line, j] = b_start + j, np.nan  # within no limit, on a second pass
                            distance = squared_distance(a_numbers, a_codes, i, b_numbers, b_codes, other, mismatch)
                            if offer(a_found, a_squared, i, b_rows[other], distance, a_tickets[i]):
                                limit = min(np.float32(a_squared[i, last] * to_limit + UNDERFLOW), ceiling)
                            if both_ways and offer(b_found, b_squared, other, a_rows[i], distance, b_tickets[other]):
                                b_limits[j] = b_squared[other, last] * to_limit + UNDERFLOW
                    if not is_empty:
                        break
