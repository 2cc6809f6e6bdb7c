"""Columns that keep to certain values: a few levels, or codes such as zips and ports."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rebalance.core.points import Floats, Mask
from rebalance.tables.features.roles import name_words
from rebalance.tables.rules.columns import Cells, RuleColumn
from rebalance.tables.rules.lookup import nearest
from rebalance.tables.rules.rule import BlendedRows, ColumnRule, in_words
from rebalance.tables.rules.sample import FEW_VALUES, Sample

MANY_LEVELS, MOST_VALUES = 64, 4096
_CODES = "id|code|zip|zipcode|postcode|postal|plz|fips|port|sport|dport|dsport|mcc|sku|naics|phone"
_CODE_HINT, _CODE_WORDS = re.compile(_CODES, re.IGNORECASE), set(_CODES.split("|"))
_COUNT_WORDS = {"of", "o", "per", "lines", "count", "num", "n", "total", "length", "size", "age", "calls", "minutes"}


@dataclass(frozen=True, eq=False)
class Values(ColumnRule):
    """A new value moves to the nearest one that is allowed."""

    allowed: Floats  # ascending
    most: int = MOST_VALUES  # past which they are no longer a list
    kind = "values"

    def __str__(self) -> str:
        if len(self.allowed) > FEW_VALUES // 2:
            return f"{self.column} is one of {len(self.allowed):,} values"
        return f"{self.column} is {in_words(map(self.column.shown, self.allowed), 'or', FEW_VALUES)}"

    def broken(self, rows: BlendedRows) -> Mask:
        return np.abs(self.replacements(rows) - rows[self.column]) > 0

    def mended(self, rows: BlendedRows) -> Cells:
        return {self.column.name: self.replacements(rows)}

    def replacements(self, rows: BlendedRows) -> Floats:
        return nearest(self.allowed, rows[self.column], rows.near(self.column))

    @property
    def binds_results(self) -> bool:
        return len(self.allowed) <= FEW_VALUES

    def adds_to(self, general: "Values") -> bool:
        return len(self.allowed) < min(len(general.allowed), FEW_VALUES // 2)

    def widened(self, rows: BlendedRows) -> "Values | None":
        allowed = np.union1d(self.allowed, rows[self.column])
        return replace(self, allowed=allowed) if len(allowed) <= self.most else None


@dataclass(frozen=True, eq=False)
class Codes(ColumnRule):
    """Nothing lies between two codes, so a new row has one of its parents'."""

    kind = "codes"
    refutable = False

    @property
    def binds_results(self) -> bool:
        return named_as_code(self.column)

    def __str__(self) -> str:
        return f"{self.column} holds codes, which are not blended"

    def broken(self, rows: BlendedRows) -> Mask:
        return rows.moved(self.columns)


def find(sample: Sample) -> Iterator[Values | Codes]:
    repeated, ample = sample.filled - sample.commonest, sample.filled >= 25 * FEW_VALUES
    # The share of values that were seen once estimates the chance that the next row has a new one (Good, 1953).
    few = (sample.distinct <= FEW_VALUES) & (sample.filled >= 4 * sample.distinct)
    few &= (sample.singles <= 0.2 * repeated) | ample
    few |= (sample.distinct <= MANY_LEVELS) & (sample.filled >= 12 * sample.distinct) & ample
    # A small sample of any count leaves a hole or two in its tail, beside values that it saw just once or twice.
    holes = np.where(ample | (sample.rarest > 2), 0, sample.distinct // 2)
    has_holes = sample.high - sample.low > (sample.distinct + holes - 0.5) * sample.units
    # So does a lone fraction among whole numbers, such as a mean that stands in for a missing cell.
    has_holes |= (sample.units == 1) & (sample.levels[:, :MANY_LEVELS] % 1 > 0).any(axis=1)
    most = np.where(sample.is_crowded & (sample.units < 1), FEW_VALUES, MOST_VALUES)
    closed = (sample.singles <= 0.04 * repeated) & (sample.distinct <= most)
    listed = (few | closed) & has_holes
    scattered = sample.amounts & (sample.units == 1) & (sample.high - sample.low > 5 * sample.distinct)
    scattered &= sample.singles < 0.6 * repeated
    for place in np.flatnonzero(sample.numbers & (listed | (sample.units == 1))).tolist():
        column = sample.columns[place]
        if named_as_code(column):
            yield Codes(column)
        elif listed[place] and (few[place] or _is_sparse(sample, place)):
            yield Values(column, sample.seen(place), int(most[place]))
        elif scattered[place] and _repeats_as_codes_do(sample, place):
            yield Codes(column)


def _repeats_as_codes_do(sample: Sample, place: int) -> bool:
    """Whether many rows share values that are not round and have no neighbour. Of a measure, a sixth at most do."""
    values, counts = sample.seen(place), sample.counts[place, : sample.distinct[place]]
    gaps = np.diff(values).clip(1, 2**62).astype(np.int64)
    wide = np.concatenate([[True], gaps > np.gcd.reduce(gaps), [True]])
    lone = wide[:-1] & wide[1:] & (counts > 1)
    rows, others = counts[lone].sum() - counts[lone].max(initial=0), sample.filled[place] - sample.commonest[place]
    odd = (values[lone] % 5 > 0) & (values[lone] % 10 != 9)  # 1999 is as round as a price gets.
    return bool(rows >= max(0.4 * others, 20) and np.count_nonzero(odd) >= max(lone.sum() / 2, 3))


def _is_sparse(sample: Sample, place: int) -> bool:
    """Whether it skips values even where most rows are. Any count skips some in its tails."""
    rows = sample.filled[place]
    middle = sample.ordered[place, rows // 10 : rows - rows // 10]
    return bool(np.count_nonzero(np.diff(middle)) * sample.units[place] <= 0.6 * (middle[-1] - middle[0]))


def named_as_code(column: RuleColumn) -> bool:
    """Whole numbers under a name such as zip, dst_port or type_id."""
    if column.unit != 1 or column.is_time or not _CODE_HINT.search(column.name):
        return False
    words = name_words(column.name)
    return bool(_CODE_WORDS & {*words[:1], *words[-1:]}) and not _COUNT_WORDS & {*words}
