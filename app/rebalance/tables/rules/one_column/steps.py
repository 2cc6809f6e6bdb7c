"""Values that go in steps, such as limits of 10,000, or dates a week apart."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import log

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.rules.columns import DAY
from rebalance.tables.rules.one_column.markers import marker_gaps
from rebalance.tables.rules.rule import BlendedRows, ColumnRule
from rebalance.tables.rules.sample import Sample


@dataclass(frozen=True, eq=False)
class MultipleOf(ColumnRule):
    size: float
    start: float
    markers: tuple[float, ...] = ()  # which may be off the step
    kind = "step"

    def __str__(self) -> str:
        size = f"{self.size:.10g}"
        if self.column.is_time:
            size = f"{size} seconds" if self.size % DAY else f"{self.size // DAY:.0f} days"
        return f"{self.column} goes in steps of {size}"

    def adds_to(self, general: "MultipleOf") -> bool:
        return self.size > general.size

    def replacements(self, rows: BlendedRows) -> Floats:
        nearest = np.rint((rows[self.column] - self.start) / self.size) * self.size + self.start
        return replace(self.column, unit=self.column.unit / 10).rounded(nearest)

    def broken(self, rows: BlendedRows) -> Mask:
        values = rows[self.column]
        steps = (values - self.start) / self.size
        off: Mask = np.abs(steps - np.rint(steps)) * self.size > 1e-3 * self.column.unit + np.abs(values) * 1e-15
        if self.column.noise > 1e-9:
            off &= values != self.replacements(rows)
        for marker in self.markers:
            off &= values != marker
        return off


def find(sample: Sample) -> Iterator[MultipleOf]:
    """Steps are counted in tenths of a column's unit, since a few of its values may be finer than the rest."""
    places = np.flatnonzero(sample.numbers & (sample.units > 0) & (sample.distinct > 3))
    # Most columns show at once that they have no step.
    steps = _common_steps(sample.values, places, sample.units / 10, sample.low, sample.high)
    for place in places[(steps != 1) & (steps != 10)].tolist():
        column, markers = sample.columns[place], sample.once(marker_gaps)
        own, values = tuple(markers[place][:, 1].tolist()) if place in markers else (), sample.seen(place)
        values = values[~np.isin(values, own)] if own else values
        if len(values) < 4 or values[-1] - values[0] < column.unit or np.abs(values).max() > 2**48 * column.unit:
            continue
        counts = np.rint((values - values[0]) / column.unit * 10).astype(np.int64)
        tenths = int(np.gcd.reduce(counts))
        evidence = np.count_nonzero(counts % 10) * log(tenths) if tenths % 10 else (len(values) - 1) * log(tenths / 10)
        step = MultipleOf(column, tenths * column.unit / 10, float(values[0]), own)
        if evidence >= sample.needed(1) and not step.broken(BlendedRows.real({column.name: values})).any():
            yield step


@compiled
def _common_steps(values: Floats, places: Ints, units: Floats, low: Floats, high: Floats) -> Ints:
    """The step, in units, between each column's values, leaving out the two at its ends, which may be markers."""
    steps = np.zeros(len(places), np.int64)
    for i, place in enumerate(places):
        start, tried = np.nan, 0
        for value in values[place]:
            if low[place] < value < high[place]:
                start = start if start == start else value
                away = int(min(np.rint(abs(value - start) / units[place]), 2.0**62))
                while away:
                    steps[i], away = away, steps[i] % away
                tried += 1
                if steps[i] == 1 or (steps[i] == 10 and tried > 200):
                    break
    return steps
