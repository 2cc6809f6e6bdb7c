"""Looks for formulas of two operations, such as price * count + shipping, a / (a + b) or net * (1 - discount).

In one row, the results of all inner operations are sorted. Each outer operation is then undone, and what it needs is
looked up among them.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from rebalance.core.compiled import compiled, inlined
from rebalance.core.points import Floats, Ints
from rebalance.tables.rules.between_columns.formula import Formula, evident
from rebalance.tables.rules.columns import RuleColumn
from rebalance.tables.rules.expressions import Arithmetic, Call, Expression, Number, columns_of, value_of
from rebalance.tables.rules.lookup import place_among
from rebalance.tables.rules.sample import FEW_VALUES, Sample

MOST_COLUMNS, MOST_RATES, MOST_ROWS = 100, 4, 256
TRIES, MOST_FOUND = 300_000, 40  # in all, and for each result
FEWEST_ROWS = 10
ADD, SUBTRACT, MULTIPLY, DIVIDE, DISTANCE = range(5)
# Each outer operation, whether the inner one is on its right, and the factor that makes it a percentage or takes one.
OUTER = (
    (ADD, False, 1.0),
    (SUBTRACT, False, 1.0),
    (SUBTRACT, True, 1.0),
    (MULTIPLY, False, 1.0),
    (DIVIDE, False, 1.0),
    (DIVIDE, True, 1.0),
    (MULTIPLY, False, 0.01),
    (DIVIDE, False, 100.0),
    (DIVIDE, True, 100.0),
)
ONE, HUNDRED = Number(1), Number(100)
# The result, the outer operation and its operand, and the inner operation and its operands.
Compound = tuple[int, int, int, int, int, int]


def find(sample: Sample, simpler: Sequence[Formula]) -> Iterator[Formula]:
    """Only those that do not follow from the `simpler` ones."""
    places = np.flatnonzero(sample.amounts & (sample.filled - sample.commonest >= FEWEST_ROWS))
    if not 3 <= len(places) <= MOST_COLUMNS:
        return
    columns = [sample.columns[place] for place in places]
    factors = list(_rate_factors(sample, columns))
    operands: list[Expression] = [*columns, *factors, ONE, HUNDRED]
    values = np.empty((len(operands), min(len(sample), MOST_ROWS)))
    values[: len(columns)], values[-2], values[-1] = sample.values[places, :MOST_ROWS], 1, 100
    for place, factor in enumerate(factors, len(columns)):
        values[place] = value_of(factor, sample.cells)[:MOST_ROWS]
    errors = np.array([(column.unit, 4 * column.noise) for column in columns])
    owners = np.array([*range(len(columns)), *(columns.index(columns_of(each)[0]) for each in factors), -1, -1])
    known = [set(rule.columns) for rule in simpler]
    relations: dict[frozenset[RuleColumn], set[RuleColumn]] = {}  # with the results that each was solved for
    # A total is worked out from its parts. A small part that took up the others' blending would leave its range.
    found = sorted(_compounds(values, errors, owners), key=lambda each: (each[1], -sample.high[places[each[0]]]))
    for c, outer, z, inner, a, b in found:
        if operands[b] is ONE and inner in (MULTIPLY, DIVIDE):
            continue
        result, expression = columns[c], _written(outer, operands[z], inner, operands[a], operands[b])
        inputs = columns_of(expression)
        relation = frozenset([result, *inputs])
        others = [*known, *(set(other) for other in relations if other != relation)]
        if result in relations.get(relation, ()) or result in _following(set(inputs), others):
            continue
        if formula := evident(result, expression, sample, 30 * len(operands) ** 4):
            relations.setdefault(relation, set()).add(result)
            yield formula


def _rate_factors(sample: Sample, columns: list[RuleColumn]) -> Iterator[Expression]:
    """1 - rate and 1 + rate, for columns that could be a discount or a tax rate."""
    fits = (sample.distinct <= FEW_VALUES) & (sample.low >= 0) & (sample.high <= 100)
    fits &= (sample.high < 1) | (sample.high > 2 * sample.distinct)  # A small count is no percentage.
    for column in sorted((c for c in columns if fits[c.place]), key=lambda c: sample.high[c.place] >= 1)[:MOST_RATES]:
        rate = column if sample.high[column.place] < 1 else Arithmetic("/", column, HUNDRED)
        yield from (Arithmetic(sign, ONE, rate) for sign in "-+")


def _following(known: set[RuleColumn], relations: list[set[RuleColumn]]) -> set[RuleColumn]:
    """These columns, and all that can be worked out from them."""
    while more := [rest for relation in relations if len(rest := relation - known) == 1]:
        known = known.union(*more)
    return known


def _written(outer: int, z: Expression, inner: int, a: Expression, b: Expression) -> Expression:
    operation, on_right, factor = OUTER[outer]
    part = Call("abs", Arithmetic("-", a, b)) if inner == DISTANCE else Arithmetic("+-*/"[inner], a, b)
    whole: Expression = Arithmetic("+-*/"[operation], *((z, part) if on_right else (part, z)))
    whole = part if z is ONE and operation == MULTIPLY else whole
    return whole if factor == 1 else Arithmetic("*" if factor > 1 else "/", whole, HUNDRED)


def _compounds(values: Floats, errors: Floats, owners: Ints) -> list[Compound]:
    """Results are the first rows. `owners` has the column that each operand is made of."""
    sizes = np.abs(values[: len(errors)])
    # A cell that is missing or small would fit nothing, or anything.
    fullness = (100 * (sizes > 0) + (sizes > 10 * errors[:, :1])).sum(axis=0)
    probe = values[:, fullness.argmax()].copy()
    parts, inners = _inner_results(probe)
    order = np.argsort(parts, kind="stable")
    return _look_up(values, errors, owners, probe, parts[order], inners[order])


@compiled
def _inner_results(probe: Floats) -> tuple[Floats, Ints]:
    """Each finite result, with its operation and operands."""
    most, size = 5 * len(probe) ** 2, 0
    parts, inners = np.empty(most), np.empty((most, 3), np.int64)
    for inner in range(5):
        for a in range(len(probe)):
            for b in range(len(probe)):
                if (a != b if inner in (SUBTRACT, DIVIDE) else a < b + (inner == MULTIPLY)) and probe[a] * probe[b]:
                    parts[size] = _applied(inner, probe[a], probe[b])
                    inners[size, 0], inners[size, 1], inners[size, 2] = inner, a, b
                    size += abs(parts[size]) < np.inf
    return parts[:size], inners[:size]


@compiled
def _look_up(
    values: Floats, errors: Floats, owners: Ints, probe: Floats, parts: Floats, inners: Ints
) -> list[Compound]:
    found: list[Compound] = []
    for c in range(len(errors)):
        error, tries, most = errors[c, 0] + errors[c, 1] * abs(probe[c]), TRIES // len(errors), len(found) + MOST_FOUND
        for outer in range(len(OUTER) * (abs(probe[c]) > 3 * error)):
            for z in range(len(probe)):
                one, other = _undone(outer, probe[c] - error, probe[z]), _undone(outer, probe[c] + error, probe[z])
                low, high = min(one, other), max(one, other)
                at = place_among(parts, low) if owners[z] != c else len(parts)
                while at < len(parts) and low <= parts[at] <= high and tries > 0 and len(found) < most:
                    inner, a, b = inners[at, 0], inners[at, 1], inners[at, 2]
                    if owners[a] != c != owners[b] and _fits(values, errors, c, outer, z, inner, a, b):
                        found.append((c, outer, z, inner, a, b))
                    at, tries = at + 1, tries - 1
    return found


@inlined
def _applied(operation: int, x: float, y: float) -> float:
    if operation in (MULTIPLY, DIVIDE):
        return x * y if operation == MULTIPLY else x / y
    return x + y if operation == ADD else x - y if operation == SUBTRACT else abs(x - y)


@inlined
def _undone(outer: int, result: float, z: float) -> float:
    """What the inner operation would have to give."""
    operation, on_right, factor = OUTER[outer]
    if on_right:
        return _applied(operation, z, result / factor)
    return _applied((SUBTRACT, ADD, DIVIDE, MULTIPLY)[operation], result / factor, z)


@inlined
def _fits(values: Floats, errors: Floats, c: int, outer: int, z: int, inner: int, a: int, b: int) -> bool:
    (operation, on_right, factor), telling = OUTER[outer], 0
    for row in range(values.shape[1]):
        result, part, other = values[c, row], _applied(inner, values[a, row], values[b, row]), values[z, row]
        value = factor * (_applied(operation, other, part) if on_right else _applied(operation, part, other))
        error = errors[c, 0] + errors[c, 1] * abs(result)
        if error * 0.999 < abs(result - value) < np.inf:
            return False
        telling += abs(result) > 3 * error and abs(value) < np.inf
    return telling >= FEWEST_ROWS
