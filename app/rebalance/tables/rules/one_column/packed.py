"""Dates and times that are packed into whole numbers, such as 202210 for a month or 1303 for 13:03."""

from dataclasses import dataclass, replace
from math import log

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.rules.calendar import FIRST_YEAR, LAST_YEAR, PACKINGS, Packing
from rebalance.tables.rules.columns import RuleColumn
from rebalance.tables.rules.expressions import Call
from rebalance.tables.rules.rule import BlendedRows, ColumnRule
from rebalance.tables.rules.sample import MOST_DATES, Sample

MOST_MARKERS = 3


@dataclass(frozen=True, eq=False)
class Packed(ColumnRule):
    packing: Packing
    first: float  # in seconds
    last: float
    markers: Floats  # such as 0 or 99999999 for no date
    kind = "packed"

    def __str__(self) -> str:
        layout = self.packing.layout
        return f"{self.column} is a {'time' if layout[0] == 'h' else 'date'} written as {layout.lower()}"

    def broken(self, rows: BlendedRows) -> Mask:
        values = rows[self.column]
        moments = self.packing.moments(values)
        valid = (moments >= self.first) & (moments <= self.last)
        return ~(valid | np.isnan(values) | np.isin(values, self.markers))

    def replacements(self, rows: BlendedRows) -> Floats:
        """As far between the parents in time as the blend was in digits."""
        near, far = rows.near(self.column), rows.far(self.column)
        gap = np.nan_to_num((rows[self.column] - near) / (far - near), posinf=0, neginf=0).clip(0, 1)
        start, end = self.packing.moments(near), self.packing.moments(far)
        between = start + gap * (end - start)
        return np.where(np.isnan(between), near, self.packing.packed(between))

    def widened(self, rows: BlendedRows) -> "Packed | None":
        moments = np.append(self.packing.moments(rows[self.column]), (self.first, self.last))
        markers = np.union1d(self.markers, rows[self.column][np.isnan(moments[:-2])])
        wider = replace(self, first=np.nanmin(moments), last=np.nanmax(moments), markers=markers)
        return wider if len(markers) <= MOST_MARKERS else None


def find(sample: Sample) -> list[Packed]:
    return sample.once(_packed)


def all_dates(sample: Sample) -> list[RuleColumn | Call]:
    """The columns of dates, and the dates in columns of packed ones."""
    days = [rule for rule in find(sample) if {"Y", "D"} <= set(rule.packing.layout)]
    return [*sample.dates, *(Call(rule.packing.layout.lower(), rule.column) for rule in days[:MOST_DATES])]


def _packed(sample: Sample) -> list[Packed]:
    places = np.flatnonzero(sample.amounts & (sample.units == 1) & (sample.distinct > 3) & (sample.high > 300))
    found: list[Packed] = []
    for place in _at_a_glance(sample.values, sample.low, sample.high, places):
        values = sample.seen(place)
        digits = len(f"{values[-2]:.0f}")
        for packing in PACKINGS.values():
            if digits <= len(packing.layout) <= digits + 1:
                moments = packing.moments(values)
                valid = ~np.isnan(moments)
                if valid[1:-1].all() and _is_evident(packing, values[valid & (values >= 100)], sample.needed(1)):
                    found.append(
                        Packed(sample.columns[place], packing, np.nanmin(moments), np.nanmax(moments), values[~valid])
                    )
                    break
    return found


@compiled
def _at_a_glance(values: Floats, low: Floats, high: Floats, places: Ints) -> list[int]:
    """Nearly every column is ruled out at once, since each packing has a small field or a year in a known place."""
    chosen = []
    for place in places:
        minutes = year_last = year_first = days = True
        for value in values[place, :64]:
            if low[place] < value < high[place] and (minutes or year_last or year_first or days):
                minutes &= value % 100 < 60
                year_last &= FIRST_YEAR <= value % 10_000 <= LAST_YEAR
                year_first &= FIRST_YEAR <= value // 1000 <= LAST_YEAR
                days &= value // 100 % 100 <= 31 and value > 1e4
        if minutes or year_last or year_first or days:
            chosen.append(place)
    return chosen


def _is_evident(packing: Packing, values: Floats, needed: float) -> bool:
    """Round numbers are valid by chance, and so are numbers that never cross into another hundred."""
    if packing.layout[-1] == "Y":
        values = np.unique(values // 10 ** len(packing.fields[-1]))
    size = 1000 if packing.fields[-1] == "DDD" else 100
    varied = len(np.unique(values % size)) > 3 and values[-1] // size > values[0] // size
    return bool(varied and -len(values) * log(packing.chance) >= needed)
