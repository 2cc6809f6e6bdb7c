"""Reads and writes the digits of everyday numbers, several times as fast as Arrow's casts do."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from rebalance.core.compiled import compiled
from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.ticks import Values

MINUS, POINT, ZERO, NINE = b"-.09"
# No two decimals of so many digits are the same float.
SURE_DIGITS = 15
WHOLE_DIGITS = 18
TILE_ROWS = 64  # whose text stays in the processor's cache while each column is read
_POWERS = np.array([float(10**power) for power in range(SURE_DIGITS + 1)])


@compiled
def short_decimals(values: Floats) -> tuple[Values, Values]:
    """The shortest text of each value, up to the first that needs more than the sure digits."""
    ends, characters = np.zeros(len(values) + 1, np.int32), np.empty(len(values) * (SURE_DIGITS + 3), np.uint8)
    size, usual, ten = 0, 0, np.uint64(10)
    for row, value in enumerate(values):
        usual = usual if abs(value) * _POWERS[usual] < _POWERS[-1] else 0
        while usual < SURE_DIGITS and np.rint(value * _POWERS[usual]) / _POWERS[usual] != value:
            usual += 1
        scaled = np.rint(abs(value) * _POWERS[usual])
        if not (scaled < _POWERS[-1] and scaled / _POWERS[usual] == abs(value)):
            return ends[: row + 1], characters[:size]
        whole, decimals, digits = np.uint64(scaled), usual, usual + 1
        while digits < SURE_DIGITS and scaled >= _POWERS[digits]:
            digits += 1
        while decimals and not whole % ten:
            whole, decimals, digits = whole // ten, decimals - 1, digits - 1
        characters[size] = MINUS  # Digits overwrite it where there is none.
        at = size = size + np.signbit(value) + digits + (decimals > 0)
        characters[size - decimals - 1] = POINT
        for digit in range(digits):
            at -= 1 + (0 < digit == decimals)
            characters[np.uint64(at)], whole = np.uint8(whole % ten) + ZERO, whole // ten
        ends[row + 1] = size
    return ends, characters[:size]


@compiled
def with_zeros(ends: Values, characters: Values, decimals: int) -> tuple[Values, Values]:
    """With zeros up to so many decimals. A cell with a letter, such as inf or 1e+30, stays as it is."""
    new_ends, padded = np.zeros(len(ends), np.int32), np.empty(len(characters) + len(ends) * (decimals + 1), np.uint8)
    size = 0
    for row in range(len(ends) - 1):
        cell, point, highest = characters[ends[row] : ends[row + 1]], -1, 0
        for at in range(len(cell)):
            padded[np.uint64(size + at)], highest = cell[at], max(highest, cell[at])
            point = size + at if cell[at] == POINT else point
        size += len(cell)
        if ZERO <= highest <= NINE:
            if point < 0:
                padded[size], point, size = POINT, size, size + 1
            while size <= point + decimals:
                padded[size], size = ZERO, size + 1
        new_ends[row + 1] = size
    return new_ends, padded[:size]


def plain_numbers(text: Values, bounds: Ints, firsts: Ints, wanted: Mapping[int, pa.DataType]) -> dict[int, pa.Array]:
    """Those of the `wanted` columns, by place, in which each cell is empty or a short number with no other sign.

    `bounds` holds each cell's first byte and the one after its last. `firsts` holds each row's first cell.
    """
    rows, places = len(firsts) - 1, np.fromiter(wanted, np.int64)
    whole = np.fromiter(map(pa.types.is_integer, wanted.values()), bool)
    # From Arrow's pool, which keeps its pages from one job to the next.
    bits = np.frombuffer(pa.allocate_buffer(8 * len(places) * rows), np.int64).reshape(len(places), rows)
    filled, gaps = np.ones(bits.shape, bool), np.zeros(len(places), np.int64)
    _read(text, bounds, firsts, places, whole, bits, filled, gaps)
    found = {}
    for (place, kind), values, valid, empty in zip(wanted.items(), bits, filled, gaps.tolist(), strict=True):
        if empty >= 0:
            validity = pa.py_buffer(np.packbits(valid, bitorder="little")) if empty else None
            found[place] = pa.Array.from_buffers(kind, rows, [validity, pa.py_buffer(values)], empty)
    return found


@compiled
def _read(
    text: Values, bounds: Ints, firsts: Ints, places: Ints, whole: Mask, bits: Ints, filled: Mask, gaps: Ints
) -> None:
    """Into `bits`. `gaps` counts each column's empty cells, and is -1 where it has a cell of another sort."""
    rows, floats, index = len(firsts) - 1, bits.view(np.float64), np.uint64  # No test for a negative one is compiled.
    for tile in range(0, rows, TILE_ROWS):
        for i in range(len(places)):
            place, is_whole, fits = places[i], whole[i], gaps[i] >= 0
            for row in range(tile, min(tile + TILE_ROWS, rows) * fits):
                cell = firsts[index(row)] + place
                if cell >= firsts[index(row + 1)] or bounds[index(cell), 0] == bounds[index(cell), 1]:
                    bits[i, row], filled[i, row], gaps[i] = 0, False, gaps[i] + 1
                    continue
                start, stop = np.int64(bounds[index(cell), 0]), np.int64(bounds[index(cell), 1])
                negative = text[index(start)] == MINUS
                at, value, fraction, digits = start + negative, np.int64(0), stop, stop - start - negative
                while at < stop:
                    digit, at = np.int64(text[index(at)]) - ZERO, at + 1
                    if 0 <= digit <= 9:
                        value = 10 * value + digit
                    elif digit == POINT - ZERO and fraction == stop and not is_whole:
                        fraction, digits = at, digits - 1
                    else:
                        digits = 0
                if is_whole:
                    fits &= 0 < digits <= WHOLE_DIGITS and (text[stop - digits] != ZERO or stop - start == 1)
                    bits[index(i), index(row)] = value * (1 - 2 * negative)
                elif 0 < digits <= SURE_DIGITS:
                    # Both are exact, so their quotient is the float nearest to the decimal.
                    floats[index(i), index(row)] = value / _POWERS[index(stop - fraction)] * (1 - 2 * negative)
                else:
                    fits = False
            gaps[i] = gaps[i] if fits else -1
