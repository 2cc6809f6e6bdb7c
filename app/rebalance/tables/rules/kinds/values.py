"""Columns that keep to certain values: a few levels, or codes such as zips and ports."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rebalance.core.compiled import compiled, inlined
from rebalance.core.points import Floats, Mask
from rebalance.tables.features.roles import name_words
from rebalance.tables.rules.columns import differs
from rebalance.tables.rules.rule import ColumnRule, Rows, in_words
from rebalance.tables.rules.sample import FEW_VALUES, Sample

MOST_VALUES = 4096
_CODE_WORDS = "id|code|cd|zip|zipcode|postcode|postal|plz|fips|[sd]?port|[sd]?sport|mcc|sku|naics|sic|phone"
_CODE_NAME = re.compile(f"(?:^|_)(?:{_CODE_WORDS})[0-9_]*$|^(?:id|zip|code)_")


@dataclass(frozen=True, eq=False)
class Values(ColumnRule):
    """A new value moves to the nearest one that is allowed."""

    allowed: Floats  # ascending
    kind = "values"

    def __str__(self) -> str:
        if len(self.allowed) > FEW_VALUES // 2:
            return f"{self.column} is one of {len(self.allowed):,} values"
        return f"{self.column} is {in_words(map(self.column.shown, self.allowed), 'or', FEW_VALUES)}"

    def broken(self, rows: Rows) -> Mask:
        return np.abs(self.replacements(rows) - rows[self.column]) > 0

    def replacements(self, rows: Rows) -> Floats:
        return _nearest(self.allowed, rows[self.column], rows.near(self.column))

    @property
    def binds_results(self) -> bool:
        return len(self.allowed) <= FEW_VALUES

    def adds_to(self, general: "Values") -> bool:
        return len(self.allowed) < min(len(general.allowed), FEW_VALUES // 2)

    def widened(self, rows: Rows) -> "Values | None":
        allowed = np.union1d(self.allowed, rows[self.column])
        return replace(self, allowed=allowed) if len(allowed) <= MOST_VALUES else None


@dataclass(frozen=True, eq=False)
class Codes(ColumnRule):
    """Nothing lies between two codes, so a new row has one of its parents'."""

    kind = "codes"
    refutable = False

    def __str__(self) -> str:
        return f"{self.column} holds codes, which are not blended"

    def broken(self, rows: Rows) -> Mask:
        broken: Mask = differs(rows[self.column], rows.near(self.column))
        return broken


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
def _nearest(allowed: Floats, values: Floats, near: Floats) -> Floats:
    """A tie goes towards the nearer parent."""
    found = values.copy()
    for i, value in enumerate(values):
        if value == value:
            place = place_among(allowed, value)
            below, above = allowed[max(place - 1, 0)], allowed[place]
            lean = (value - below) - (above - value)
            found[i] = below if lean < 0 or (lean == 0 and near[i] < value) else above
    return found


def find(sample: Sample) -> Iterator[Values | Codes]:
    few = (sample.distinct <= FEW_VALUES) & (sample.filled >= 4 * sample.distinct)
    # The share of values that were seen once estimates the chance that the next row has a new one (Good, 1953).
    few &= sample.singles <= np.maximum(0.5 * (sample.filled - sample.commonest), 3)
    closed = sample.singles <= 0.04 * (sample.filled - sample.commonest)
    has_holes = sample.high - sample.low > (sample.distinct - 0.5) * sample.units
    listed = (few | closed) & has_holes
    for place in np.flatnonzero(sample.numbers & (listed | (sample.units == 1))).tolist():
        column = sample.columns[place]
        if column.unit == 1 and not column.is_time and _is_named_as_code(column.name):
            yield Codes(column)
        elif listed[place]:
            yield Values(column, sample.seen(place))


def _is_named_as_code(name: str) -> bool:
    return bool(_CODE_NAME.search("_".join(name_words(name))))
