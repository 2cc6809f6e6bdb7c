"""Reads and writes the digits of everyday numbers, several times as fast as Arrow's casts do."""

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.points import Floats
from rebalance.tables.ticks import Values

MINUS, POINT, ZERO, NINE = b"-.09"
# No two decimals of so many digits are the same float.
SURE_DIGITS = 15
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


@compiled
def plain_integers(ends: Values, characters: Values) -> Values:
    """The values up to the first cell that is other than a minus and at most 18 digits, with no needless zero."""
    values = np.empty(len(ends) - 1, np.int64)
    for row in range(len(values)):
        negative = ends[row] < ends[row + 1] and characters[ends[row]] == MINUS
        first, stop, value = ends[row] + negative, ends[row + 1], 0
        if not 0 < stop - first <= 18 or (characters[first] == ZERO and stop - ends[row] > 1):
            return values[:row]
        for at in range(first, stop):
            if not ZERO <= characters[at] <= NINE:
                return values[:row]
            value = 10 * value + characters[at] - ZERO
        values[row] = -value if negative else value
    return values
