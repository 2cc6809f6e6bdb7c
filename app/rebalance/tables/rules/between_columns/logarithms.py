"""Looks for a column that is the logarithm of another, or of one more than it."""

from collections.abc import Iterator

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.points import Floats, Mask
from rebalance.tables.rules.between_columns.formula import Formula, evident
from rebalance.tables.rules.expressions import LOGARITHMS, Arithmetic, Call, Number
from rebalance.tables.rules.sample import Sample

PAIRS = 1_000_000
_DIVISORS = np.array(list(LOGARITHMS.values()))


def find(sample: Sample) -> Iterator[Formula]:
    usable, reach = sample.amounts & (sample.distinct > 3), sample.reach(len(sample.columns), PAIRS)
    for result, source, base, added in _logarithms(sample.ordered, sample.high, sample.units, usable, reach):
        column = sample.columns[source]
        expression = Call(list(LOGARITHMS)[base], Arithmetic("+", Number(1), column) if added else column)
        if formula := evident(sample.columns[result], expression, sample, 6 * len(sample.columns) ** 2):
            yield formula


@compiled
def _logarithms(
    ordered: Floats, high: Floats, units: Floats, usable: Mask, reach: int
) -> list[tuple[int, int, int, int]]:
    """The pairs whose greatest values fit: the result, its source, the base and what is added."""
    found = []
    for source in range(len(high)):
        for added in range(2 * (usable[source] and ordered[source, 0] > -1)):
            natural = np.log(high[source] + added)
            slack = units[source] * (units[source] < 1) / (high[source] + added) + 1e-6 * abs(natural)
            for result in range(max(source - reach, 0), min(source + reach + 1, len(high))):
                for base in range(len(_DIVISORS) * (usable[result] and units[result] < 1 and result != source)):
                    if abs(high[result] - natural / _DIVISORS[base]) <= units[result] / 2 + 1.5 * slack:
                        found.append((result, source, base, added))
    return found
