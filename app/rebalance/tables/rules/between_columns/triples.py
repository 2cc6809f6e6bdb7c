"""Looks for equal columns, and for a column that is the sum, difference, product or ratio of two others."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from rebalance.core.compiled import compiled, inlined
from rebalance.core.hashing import row_hashes
from rebalance.core.points import Floats
from rebalance.tables.rules.between_columns.formula import Formula, evident
from rebalance.tables.rules.columns import RuleColumn
from rebalance.tables.rules.expressions import Arithmetic, Expression, Number
from rebalance.tables.rules.sample import Sample

TRIES = 1_000_000
MOST_FOUND = 300
FEWEST_ROWS = 6
# The order is that of preference, where one relation can be written in several forms.
SUM, PRODUCT, PERCENT_OF, RATIO, PERCENTAGE, DIFFERENCE = range(6)


def find(sample: Sample) -> Iterator[Formula]:
    places, copies = np.flatnonzero(sample.numbers), set()
    alike = defaultdict(list)
    for place, key in zip(places.tolist(), row_hashes(sample.values.T)[places], strict=True):
        alike[key, sample.columns[place].is_time].append(place)
    for same in alike.values():
        first, *others = sorted(same, key=lambda place: not sample.columns[place].carried)
        for place in others:
            if formula := evident(sample.columns[place], sample.columns[first], sample, len(places) ** 2):
                copies.add(place)
                yield formula

    usable = sample.amounts & (sample.filled - sample.commonest >= FEWEST_ROWS)
    usable[list(copies)] = False
    places = np.flatnonzero(usable)
    if len(places) < 3:
        return
    columns, reach = [sample.columns[place] for place in places], sample.reach(len(places), TRIES, others=2)
    slacks = np.array([(column.unit, column.rounding, column.noise) for column in columns])
    found = _triples(sample.values[places], slacks, reach)
    tried = len(places) * min(2 * reach, len(places)) ** 2
    for form, c, a, b in sorted(found, key=lambda triple: (triple[0], -triple[1])):
        if form in (RATIO, PERCENTAGE) and sample.distinct[places[b]] == 2 and not sample.low[places[b]]:
            continue  # Dividing by a flag says nothing of the rows where it is 0.
        if formula := evident(columns[c], _written(form, columns[a], columns[b]), sample, tried):
            yield formula


def _written(form: int, a: RuleColumn, b: RuleColumn) -> Expression:
    if form == PERCENT_OF:
        return Arithmetic("/", Arithmetic("*", a, b), Number(100))
    if form == PERCENTAGE:
        return Arithmetic("/", Arithmetic("*", Number(100), a), b)
    return Arithmetic({SUM: "+", DIFFERENCE: "-", PRODUCT: "*", RATIO: "/"}[form], a, b)


@compiled
def _triples(values: Floats, slacks: Floats, reach: int) -> list[tuple[int, int, int, int]]:
    """Each result's largest value is tried first, since it is the least likely to fit by chance."""
    found: list[tuple[int, int, int, int]] = []
    for c in range(len(values)):
        top = 0
        for row in range(values.shape[1]):
            if abs(values[c, row]) > abs(values[c, top]) or values[c, top] != values[c, top]:
                top = row
        first, stop = max(c - reach, 0), min(c + reach + 1, len(values))
        probe = values[first:stop, top].copy()
        probe_slacks = slacks[first:stop, 1] + slacks[first:stop, 2] * np.abs(probe)
        result, own = values[c, top], slacks[c, 0] + slacks[c, 2] * abs(values[c, top])
        for form in range(6):
            for a in range(first, stop):
                x, x_slack = probe[a - first], probe_slacks[a - first]
                for b in range(a + 1 if form <= PERCENT_OF else first, stop):
                    missed = _misses(form, result, own, x, x_slack, probe[b - first], probe_slacks[b - first])
                    if (
                        not missed
                        and a != b != c != a
                        and len(found) <= MOST_FOUND
                        and _fits(form, values, slacks, c, a, b)
                    ):
                        found.append((form, c, a, b))
    return found


@inlined
def _fits(form: int, values: Floats, slacks: Floats, c: int, a: int, b: int) -> bool:
    telling = 0
    for row in range(values.shape[1]):
        result, x, y = values[c, row], values[a, row], values[b, row]
        own = slacks[c, 0] + slacks[c, 2] * abs(result)
        if _misses(form, result, own, x, slacks[a, 1] + slacks[a, 2] * abs(x), y, slacks[b, 1] + slacks[b, 2] * abs(y)):
            return False
        telling += abs(result) > 3 * own and abs(x) > 0 and abs(y) > 0
        if row == 256 and not telling:  # Mostly missing or zero, which would fit anything.
            return False
    return telling >= FEWEST_ROWS


@inlined
def _misses(form: int, result: float, own: float, x: float, x_slack: float, y: float, y_slack: float) -> bool:
    """Not where a cell is missing, or a divisor is 0."""
    if form in (SUM, DIFFERENCE):
        return abs(result - (x + y if form == SUM else x - y)) > own * 0.999 + x_slack + y_slack
    if form in (PRODUCT, PERCENT_OF):
        scale = 1.0 if form == PRODUCT else 0.01
        return abs(result - scale * x * y) > own + scale * (abs(x) * y_slack + abs(y) * x_slack)
    scale = 1.0 if form == RATIO else 100.0
    return y != 0 and abs(result * y - scale * x) > own * abs(y) + abs(result) * y_slack + scale * x_slack
