"""Dates and times that are packed into whole numbers, such as 202210 for a month or 1303 for 13:03."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log
from typing import NamedTuple

import numpy as np

from rebalance.core.points import Floats, Mask
from rebalance.tables.rules.columns import DAY
from rebalance.tables.rules.expressions import DATE_PARTS
from rebalance.tables.rules.rule import BlendedRows, ColumnRule
from rebalance.tables.rules.sample import Sample


class Packing(NamedTuple):
    name: str
    low: float
    high: float
    chance: float  # that a number in its range is valid
    clock_fields: int = 0  # how many of hour, minute and second it ends in

    def unpacked(self, values: Floats) -> Floats:
        """As a count of its last field. An invalid field spills into the next, so packing again shows it."""
        if self.name.endswith("yymm"):
            return values // 100 * 12 + values % 100 - 1
        count = np.zeros(len(values))
        for field in range(self.clock_fields):
            values, digits = np.divmod(values, 100)
            count += digits * 60**field
        if self.name.startswith("hh"):
            return count
        months = (values // 10000 - 1970) * 12 + values // 100 % 100 - 1
        days = np.nan_to_num(months).astype(np.int64).astype("M8[M]").astype("M8[D]").astype(np.float64)
        return count + (days + values % 100 - 1) * self._per_day

    def packed(self, counts: Floats) -> Floats:
        if self.name.endswith("yymm"):
            return counts // 12 * 100 + counts % 12 + 1
        values, rest = np.zeros(len(counts)), counts
        if not self.name.startswith("hh"):
            days, rest = np.divmod(counts, self._per_day)
            dates = DATE_PARTS["year_month"](days * DAY) * 100 + DATE_PARTS["day"](days * DAY)
            values = dates * 100.0**self.clock_fields
        for field in range(self.clock_fields):
            rest, digits = np.divmod(rest, 60 if field + 1 < self.clock_fields else 100)
            values += digits * 100**field
        return values

    def invalid(self, values: Floats) -> Mask:
        return (values < self.low) | (values > self.high) | (np.abs(self.packed(self.unpacked(values)) - values) > 0)

    @property
    def _per_day(self) -> int:
        return (1, 24, 1440, DAY)[self.clock_fields]


PACKINGS = (
    Packing("yyyymm", 1800_01, 2200_12, 0.12),
    Packing("yyyymmdd", 1800_01_01, 2200_12_31, 0.04),
    Packing("yyyymmddhh", 1800_01_01_00, 2200_12_31_23, 0.01, 1),
    Packing("yyyymmddhhmm", 1800_01_01_0000, 2200_12_31_2359, 0.01, 2),
    Packing("yyyymmddhhmmss", 1800_01_01_000000, 2200_12_31_235959, 0.01, 3),
    Packing("yymm", 1, 99_12, 0.12),
    Packing("hhmm", 0, 24_00, 0.6, 2),
    Packing("hhmmss", 0, 24_00_00, 0.36, 3),
)


@dataclass(frozen=True, eq=False)
class Packed(ColumnRule):
    packing: Packing
    markers: tuple[float, ...] = ()  # such as 0 or 99999999 for no date
    kind = "packed"

    def __str__(self) -> str:
        return f"{self.column} is a {'time' if self.packing.name[0] == 'h' else 'date'} written as {self.packing.name}"

    def broken(self, rows: BlendedRows) -> Mask:
        return self.packing.invalid(rows[self.column]) & ~np.isin(rows[self.column], self.markers)

    def replacements(self, rows: BlendedRows) -> Floats:
        """As far between the parents in time as the blend was in digits."""
        near, far = rows.near(self.column), rows.far(self.column)
        gap = np.nan_to_num((rows[self.column] - near) / (far - near), posinf=0, neginf=0).clip(0, 1)
        start, end = self.packing.unpacked(near), self.packing.unpacked(far)
        between = self.packing.packed(np.rint(start + gap * (end - start)))
        return np.where((gap > 0) & ~np.isin(near, self.markers) & ~np.isin(far, self.markers), between, near)


def find(sample: Sample) -> Iterator[Packed]:
    whole = sample.amounts & (sample.units == 1) & (sample.distinct > 3) & (sample.high > 300)
    places = np.flatnonzero(whole)
    # Every packing ends in a field below 60, which rules nearly every column out at a glance.
    glance = sample.values[places, :64]
    inner = (glance > sample.low[places, None]) & (glance < sample.high[places, None])
    for place in places[~(inner & (glance % 100 >= 60)).any(axis=1)].tolist():
        values = sample.seen(place)
        for packing in PACKINGS:
            inside = (values >= packing.low) & (values <= packing.high)
            telling = values[inside & (values >= 100)]
            if inside[1:-1].all() and _is_evident(packing, telling, sample.needed(1)):
                yield Packed(sample.columns[place], packing, tuple(values[~inside].tolist()))
                break


def _is_evident(packing: Packing, values: Floats, needed: float) -> bool:
    """Round numbers are valid by chance, and so are numbers that never cross into another hundred."""
    varied = len(np.unique(values % 100)) > 3 and values[-1] // 100 > values[0] // 100
    return bool(varied and -len(values) * log(packing.chance) >= needed and not packing.invalid(values).any())
