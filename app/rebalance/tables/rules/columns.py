"""Columns as rules see them: floats, with NaN for a missing cell, seconds for a time and a code for a category."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from rebalance.core.points import Floats
from rebalance.tables.features.encoding import Features
from rebalance.tables.kinds.category import CategoryFeature, levels_and_places
from rebalance.tables.numbers.digits import ALL, DECIMALS, SIGNIFICANT, usual_styles
from rebalance.tables.numbers.reading import NumericFeature, Reading, unscaled_numbers
from rebalance.tables.parts import column_of
from rebalance.tables.table import Table
from rebalance.tables.ticks import Values, from_ticks, is_number, tick_range, tick_size, ticks_per_day

Cells = dict[str, Floats]
DAY = 86400
EPOCH = datetime(1970, 1, 1)
MOST_GROUPS = 100_000
STYLE_CELLS = 400_000
BARE_NAME = re.compile(r"[^\W\d][\w.]*")
# The relative error of a float of so many bits, after a little arithmetic.
FLOAT32_NOISE = 2.4e-7
PRINTED_NOISE = 1e-6  # Fine values often passed through 32 bits, or were cut to a width, on their way to a file.
_NOISE = {16: 1e-3, 32: FLOAT32_NOISE, 64: 1e-13}


@dataclass(frozen=True, eq=False)
class RuleColumn:
    name: str
    feature: NumericFeature | CategoryFeature
    type: pa.DataType  # of its numbers, even where they are stored as text
    is_number: bool
    is_time: bool = False  # a date, a time of day or a duration
    carried: bool = False  # Other cells follow it, and it follows none: a group or the time column.
    unit: float = 1.0  # Its values are rounded to this, or not at all if it is 0.
    noise: float = _NOISE[64]
    place: int = 0  # among the columns

    def __str__(self) -> str:
        return self.name if BARE_NAME.fullmatch(self.name) else "`" + self.name.replace("`", "``") + "`"

    @property
    def is_date(self) -> bool:
        return self.is_time and (pa.types.is_date(self.type) or pa.types.is_timestamp(self.type))

    @property
    def is_blended(self) -> bool:
        return isinstance(self.feature, NumericFeature) and not (self.carried or self.feature.two_valued)

    @property
    def rounding(self) -> float:
        """How far a value may be from the one that it was rounded from. Counts are exact."""
        return self.unit / 2 if self.unit < 1 else 0.0

    def rounded(self, values: Floats, how: np.ufunc = np.rint) -> Floats:
        if not self.unit:
            return values
        # The nudge keeps 2.9999999999 from being cut to 2. Adding zero turns -0.0 into 0.0.
        nudge = 1e-9 if how is np.floor else -1e-9 if how is np.ceil else 0.0
        whole: Floats = how(values / self.unit + nudge) + 0.0
        return self.as_stored(whole * self.unit if self.unit >= 1 else whole / round(1 / self.unit))

    def as_stored(self, values: Floats) -> Floats:
        narrow = self.type.bit_width < 64 and pa.types.is_floating(self.type)
        return values.astype(f"f{self.type.byte_width}").astype(np.float64) if narrow else values

    def limits(self) -> tuple[float, float]:
        """What its type can hold."""
        if pa.types.is_floating(self.type):
            most = float(np.finfo(f"f{self.type.byte_width}").max)
            return -most, most
        low, high = tick_range(self.type)
        return max(low, -(2**63) + 1024) * self._tick, min(high, 2**63 - 1024) * self._tick

    @property
    def _tick(self) -> float:
        return DAY / ticks_per_day(self.type) if self.is_time else tick_size(self.type)

    def from_unscaled(self, values: Floats) -> Floats:
        """From the numbers that its feature reads, which for a time are ticks."""
        if not (self.is_time and isinstance(self.feature, NumericFeature)):
            return values
        seconds = (values + self.feature.reading.shift) * self._tick
        return np.round(seconds, 6) if self._tick < 1 else seconds

    def typed(self, values: Floats) -> pa.Array:
        if pa.types.is_floating(self.type):
            return from_ticks(values, self.type)
        if self.is_time and self._tick < 1e-6:  # A float holds a date's microseconds, but not its nanoseconds.
            return from_ticks(np.rint(values * 1e6).astype(np.int64) * 1000, self.type)
        return from_ticks(np.rint(values / self._tick).astype(np.int64), self.type)

    def shown(self, value: float) -> str:
        if value != value:
            return "missing"
        if isinstance(self.feature, CategoryFeature):
            level = self.feature.levels[int(value)].as_py() if value < len(self.feature.levels) else "other"
            return f"'{level}'" if isinstance(level, str) else str(level)
        if self.is_date and -6e10 < value < 2.5e11:
            return "'" + str(EPOCH + timedelta(seconds=value)).removesuffix(" 00:00:00") + "'"
        return f"{value:.7g}" if self.noise > 1e-7 and value % 1 else f"{value:.15g}"


def rule_columns(table: Table, features: Features) -> list[RuleColumn]:
    """The scalar columns that new rows are made of, in the table's order."""
    found = [_number(feature, table) for feature in features.numeric]
    found += [RuleColumn(feature.name, feature, pa.int32(), is_number=False) for feature in features.categories]
    for name, described in features.columns.items():
        if described.get("reason") == "time_column" and is_number(table.types[name]):
            found.append(_number(NumericFeature(name, Reading()), table, carried=True))
        elif described.get("reason") == "group":
            found.append(_group(name, table))
    named = {column.name: column for column in found if column}
    return [named[name] for name in table.names if name in named]


def _number(feature: NumericFeature, table: Table, carried: bool = False) -> RuleColumn | None:
    if feature.reading.as_stored:
        kind = pa.float32() if feature.reading.widened else table.types[feature.name]
        return RuleColumn(feature.name, feature, kind, True, noise=_NOISE[32 if kind == pa.float32() else 64])
    kind = feature.numbers(table.glance.select([feature.name])[:1]).type
    timed = pa.types.is_temporal(kind)
    if feature.reading.origin and not timed:  # Its counts are too large for a float to tell apart.
        return None
    noise = _NOISE[kind.bit_width] if pa.types.is_floating(kind) else 1e-15
    return RuleColumn(feature.name, feature, kind, True, timed, carried, noise=noise)


def _group(name: str, table: Table) -> RuleColumn | None:
    levels = None
    for block in table.blocks:
        own = levels_and_places(column_of(block.load(), name))[0]
        levels = (own if levels is None else pa.concat_arrays([levels, own])).unique()
        if len(levels) > MOST_GROUPS:
            return None
    return RuleColumn(name, CategoryFeature(name, levels), pa.int32(), is_number=False, carried=True)


def read_values(part: pa.Table, columns: Sequence[RuleColumn]) -> Floats:
    """columns × rows. An infinite number counts as missing."""
    values = np.empty((len(columns), len(part)))
    numbers = {place: c.feature for place, c in enumerate(columns) if isinstance(c.feature, NumericFeature)}
    values[list(numbers)] = unscaled_numbers(part, list(numbers.values()))
    for place, column in enumerate(columns):
        if isinstance(column.feature, CategoryFeature):
            values[place] = column.feature.codes(part)
            if column.feature.levels.null_count:
                values[place, values[place] == column.feature.levels.is_null().index(True).as_py()] = np.nan
        elif column.is_time:
            values[place] = column.from_unscaled(values[place])
    if (infinite := np.isinf(values)).any():
        values[infinite] = np.nan
    return values


def by_name(columns: Iterable[RuleColumn], values: Values) -> dict[str, Values]:
    return dict(zip((column.name for column in columns), values, strict=True))


def with_units(columns: Sequence[RuleColumn], values: Floats) -> list[RuleColumn]:
    """The columns, each with its place and the rounding that these values of it show."""
    units, noises = [1.0] * len(columns), [column.noise for column in columns]
    by_storage: dict[str, list[int]] = {}
    for place, column in enumerate(columns):
        if column.is_time:
            units[place] = _time_unit(values[place])
        elif not pa.types.is_integer(column.type):
            width = column.type.byte_width if pa.types.is_floating(column.type) else 8
            by_storage.setdefault(f"f{width}", []).append(place)
    for storage, places in by_storage.items():
        own = values[places, :: values.size // STYLE_CELLS + 1].astype(storage, copy=False)
        styles = usual_styles(own, own[:, :1])
        for place, (decimals, digits) in zip(places, styles[:, [DECIMALS, SIGNIFICANT]].tolist(), strict=True):
            units[place] = 10.0**-decimals if decimals < ALL else 0.0
            noises[place] = max(noises[place], 5 * 10.0**-digits if digits else 0)
            if decimals > 3 and _may_have_lost_digits(values[place], units[place]):
                noises[place] = max(noises[place], PRINTED_NOISE)
    return [
        RuleColumn(c.name, c.feature, c.type, c.is_number, c.is_time, c.carried, units[place], noises[place], place)
        for place, c in enumerate(columns)
    ]


def _may_have_lost_digits(values: Floats, unit: float) -> bool:
    """Whether they have ten digits at most, or are 32-bit floats that were printed to 15."""
    few = np.abs(values[:256])
    return not ((few > unit * 1e10) & (np.abs(few.astype(np.float32) - few) > 1e-14 * few)).any()


def _time_unit(seconds: Floats) -> float:
    seconds = seconds[~np.isnan(seconds)]
    units = (DAY, 3600, 60, 1, 1e-3)
    return next((unit for unit in units if (np.abs(seconds - np.rint(seconds / unit) * unit) < 5e-7).all()), 1e-6)


def distinct_columns(columns: Iterable[RuleColumn]) -> tuple[RuleColumn, ...]:
    return tuple(dict.fromkeys(columns))


def differs(one: Floats, other: Floats) -> Any:
    """Two missing cells do not differ."""
    return (one != other) & ((one == one) | (other == other))
