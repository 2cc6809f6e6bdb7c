"""Finds cells among the values that a rule knows."""

from rebalance.core.compiled import compiled, inlined
from rebalance.core.points import Floats


@inlined
def place_among(ascending: Floats, value: float) -> int:
    """The place of the first that is not below the value, or else of the last."""
    guess = value - ascending[0]  # Codes and counts are at their own place.
    if 0 <= guess < len(ascending) and ascending[int(guess)] == value:
        return int(guess)
    first, size = 0, len(ascending)
    while size > 1:
        half = size // 2
        first += half * (ascending[first + half - 1] < value)
        size -= half
    return first


@compiled
def nearest(allowed: Floats, values: Floats, near: Floats) -> Floats:
    """A tie goes towards the nearer parent."""
    found = values.copy()
    for i, value in enumerate(values):
        if value == value:
            place = place_among(allowed, value)
            below, above = allowed[max(place - 1, 0)], allowed[place]
            lean = (value - below) - (above - value)
            found[i] = below if lean < 0 or (lean == 0 and near[i] < value) else above
    return found
