"""Values that go in steps, such as limits of 10,000, or dates a week apart."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.rules.columns import DAY
from rebalance.tables.rules.kinds.markers import marked
from rebalance.tables.rules.rule import ColumnRule, Rows
from rebalance.tables.rules.sample import Sample


@dataclass(frozen=True, eq=False)
class Step(ColumnRule):
    size: float
    start: float
    markers: tuple[float, ...] = ()  # which may be off the step
    kind = "step"

    def __str__(self) -> str:
        size = f"{self.size:.10g}"
        if self.column.is_time:
            size = f"{size} seconds" if self.size % DAY else f"{self.size // DAY:.0f} days"
        return f"{self.column} goes in steps of {size}"

    def adds_to(self, general: "Step") -> bool:
        return self.size > general.size

    def replacements(self, rows: Rows) -> Floats:
        return self.column.rounded(np.rint((rows[self.column] - self.start) / self.size) * self.size + self.start)

    def broken(self, rows: Rows) -> Mask:
        values = rows[self.column]
        steps = (values - self.start) / self.size
        off: Mask = np.abs(steps - np.rint(steps)) * self.size > 1e-3 * self.column.unit + np.abs(values) * 1e-15
        if self.column.noise > 1e-9:
            off &= values != self.replacements(rows)
        for marker in self.markers:
            off &= values != marker
        return off


def find(sample: Sample) -> Iterator[Step]:
    places = np.flatnonzero(sample.numbers & (sample.units > 0) & (sample.distinct > 3))
    # Most columns show at once, in their middle values, that they have no step.
    middle = sample.ordered[places, sample.filled[places] // 2]
    places = places[_common_steps(sample.values, places, middle, sample.units, sample.low, sample.high) != 1]
    markers = marked(sample) if len(places) else {}
    for place in places.tolist():
        column, own = sample.columns[place], tuple(markers[place][:, 1].tolist()) if place in markers else ()
        values = sample.seen(place)
        values = values[~np.isin(values, own)] if own else values
        if len(values) < 4 or np.abs(values).max() > 2**52 * column.unit:
            continue
        units = int(np.gcd.reduce(np.rint((values - values[0]) / column.unit).astype(np.int64)))
        if units > 1 and (len(values) - 1) * np.log(units) >= sample.needed(1):
            step = Step(column, units * column.unit, float(values[0]), own)
            if not step.broken(Rows.real({column.name: values})).any():  # A few values may be finer than the unit.
                yield step


@compiled
def _common_steps(values: Floats, places: Ints, middle: Floats, units: Floats, low: Floats, high: Floats) -> Ints:
    """The step, in units, between each column's values, leaving out the two at its ends, which may be markers."""
    steps = np.zeros(len(places), np.int64)
    for i, place in enumerate(places):
        start = middle[i] if low[place] < middle[i] < high[place] else np.nan
        for value in values[place]:
            if low[place] < value < high[place]:
                start = start if start == start else value
                away = int(min(np.rint(abs(value - start) / units[place]), 2.0**62))
                while away:
                    steps[i], away = away, steps[i] % away
                if steps[i] == 1:
                    break
    return steps
