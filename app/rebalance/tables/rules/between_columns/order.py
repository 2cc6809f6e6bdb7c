"""One column is never above another: a start and an end, a part and its whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice

import numpy as np

from rebalance.core.compiled import compiled, inlined
from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.rules.columns import RuleColumn, distinct_columns
from rebalance.tables.rules.expressions import Arithmetic, Expression, Number, columns_of, value_of
from rebalance.tables.rules.rule import BlendedRows, Rule
from rebalance.tables.rules.sample import Sample

PAIRS, MOST_SUMS = 100_000, 100
# The rows that chance would have put out of order, for two columns that are plainly correlated.
EXPECTED_IF_RELATED = 7


@dataclass(frozen=True, eq=False)
class Order(Rule):
    lesser: Expression
    greater: Expression
    strict: bool
    kind = "order"

    @cached_property
    def columns(self) -> tuple[RuleColumn, ...]:
        return distinct_columns(columns_of(self.lesser) + columns_of(self.greater))

    def __str__(self) -> str:
        if isinstance(self.lesser, Number):
            return f"{self.greater} is {'above' if self.strict else 'at least'} {self.lesser}"
        return f"{self.lesser} is {'below' if self.strict else 'at most'} {self.greater}"

    def broken(self, rows: BlendedRows) -> Mask:
        lesser, greater = value_of(self.lesser, rows.cells), value_of(self.greater, rows.cells)
        if self.strict:
            return lesser >= greater
        if isinstance(self.lesser, RuleColumn) and isinstance(self.greater, RuleColumn):
            return lesser > greater
        # Arithmetic leaves errors in the last digits: 0.1 + 0.2 is at most 0.3.
        return lesser - greater > np.abs(greater) * max(column.noise for column in self.columns)

    def widened(self, rows: BlendedRows) -> "Order | None":
        loose = Order(self.lesser, self.greater, strict=False)
        return None if loose.broken(rows).any() else loose


def find(sample: Sample) -> Iterator[Order]:
    sample = sample.with_repeats or sample
    for places in map(np.flatnonzero, (sample.amounts, sample.numbers & ~sample.amounts)):
        if len(places) < 2:
            continue
        reach = sample.reach(len(places), PAIRS)
        needed = sample.needed(len(places) * min(2 * reach, len(places)))
        found = _ordered_pairs(sample.values, sample.ordered, sample.filled, places, reach, needed)
        complete, pairs = sample.filled == len(sample), {(a, b) for a, b, _ in found}
        above: dict[int, list[int]] = {}
        for a, b, _ in found:
            above.setdefault(a, []).append(b)
        for a, b, strict in found:
            # a ≤ b goes without saying where a ≤ m ≤ b, unless the sample was wrong about m.
            implied = sample.share == 1 and any(complete[m] and (m, b) in pairs for m in above[a])
            if not implied and max(sample.distinct[a], sample.distinct[b]) > 2:
                yield Order(sample.columns[a], sample.columns[b], strict)
        yield from _parts_within_wholes(sample, found)


def _parts_within_wholes(sample: Sample, pairs: list[tuple[int, int, bool]]) -> Iterator[Order]:
    """Two parts that often fill a whole, and never pass it: games won and lost, of those played."""
    parts: dict[int, list[int]] = {}
    for part, whole, _ in pairs:
        if sample.amounts[part] and sample.low[part] >= 0:
            parts.setdefault(whole, []).append(part)
    tries = ((a, b, whole) for whole, own in parts.items() for a, b in combinations(own, 2))
    for a, b, whole in islice(tries, MOST_SUMS):
        one, other, both = sample.values[[a, b, whole]]
        rest, noise = both - one - other, both * sample.columns[whole].noise
        if not (rest < -noise).any() and (rest > noise).any():
            filled = np.count_nonzero((rest <= noise) & (one > 0) & (other > 0))
            if filled >= EXPECTED_IF_RELATED:
                yield Order(Arithmetic("+", sample.columns[a], sample.columns[b]), sample.columns[whole], strict=False)


@compiled
def _ordered_pairs(
    values: Floats, ordered: Floats, filled: Ints, places: Ints, reach: int, needed: float
) -> list[tuple[int, int, bool]]:
    found = []
    for i, a in enumerate(places):
        for b in places[max(i - reach, 0) : i + reach + 1]:
            if a == b or ordered[a, filled[a] - 1] <= ordered[b, 0]:
                continue
            below, equal = 0, 0
            for row in range(values.shape[1]):
                if values[a, row] > values[b, row]:
                    below = 0
                    break
                below += values[a, row] < values[b, row]
                equal += values[a, row] == values[b, row]
            if not below:
                continue
            # The share of all pairs of a value of each that are in the wrong order.
            wrong, passed = 0, 0
            for row in range(filled[a]):
                while passed < filled[b] and ordered[b, passed] < ordered[a, row]:
                    passed += 1
                wrong += passed
            expected = (below + equal) * wrong / (filled[a] * filled[b])
            if expected >= needed or (expected >= EXPECTED_IF_RELATED and _concord(values[a], values[b]) >= needed):
                found.append((a, b, equal == 0))
    return found


@inlined
def _concord(one: Floats, other: Floats) -> float:
    """Evidence that two columns rise together, by the sign test on separate pairs of rows."""
    agreed, counted, half = 0, 0, len(one) // 2
    for row in range(half):
        product = (one[row] - one[row + half]) * (other[row] - other[row + half])
        agreed, counted = agreed + (product > 0) - (product < 0), counted + (abs(product) > 0)
    return max(agreed, 0) ** 2 / (2 * max(counted, 1))
