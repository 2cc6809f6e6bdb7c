"""Looks for weighted sums of any number of columns, and, in their logarithms, for products of powers.

These are totals of many parts, shares that add up to 100, one-hot groups, changes of unit and the like of w / h².
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from rebalance.core.compiled import compiled_sums, inlined
from rebalance.core.points import Floats, Ints
from rebalance.tables.rules.between_columns.formula import Formula, evident
from rebalance.tables.rules.columns import RuleColumn
from rebalance.tables.rules.expressions import Arithmetic, Expression, Number
from rebalance.tables.rules.sample import Sample

MOST_ROWS = 1024
WIDEST, NARROWEST, PRODUCTS = 128, 16, 20_000_000
# The most of a column's variance that rounding may leave unexplained.
LEFT_OVER = 2e-3
MOST_FACTORS, MOST_FITS = 4, 64


def find(sample: Sample) -> Iterator[Formula]:
    usable = sample.amounts & (sample.filled >= 0.7 * len(sample))
    for in_logs in (False, True):
        places = np.flatnonzero(usable & (sample.low > 0) & (sample.distinct > 2) if in_logs else usable)
        rows = min(len(sample), MOST_ROWS)
        width = min(max(PRODUCTS // (rows * len(places) + 1) // sample.searches, NARROWEST), WIDEST, rows // 2)
        fits, filled = 0, sample.filled[places].sum() / max(len(sample) * len(places), 1)
        while width > NARROWEST // 2 and rows * filled**width < 2 * width:  # A window needs rows with no gap in it.
            width = width * 3 // 4
        # Windows overlap by half, so that neighbours always share one.
        for start in range(0, max(len(places) - width // 2, 1), max(width // 2, 1) if width < len(places) else WIDEST):
            window = places[start : start + width]
            values = sample.values[window, :rows]
            values = np.log(values) if in_logs else values
            if len(window) < 2 or fits > MOST_FITS:
                break
            if sample.filled[window].min() < len(sample):
                values = values.compress(~np.isnan(values).any(axis=0), axis=1)
            for last, terms, weights in _dependencies(values):
                columns, fits = [sample.columns[place] for place in window[[*terms, last]]], fits + 1
                weights, own = np.append(weights, -1.0), values[[*terms, last]]
                forms = (_formula(columns, weights, own, i, in_logs, sample) for i in _results(weights, in_logs))
                yield from filter(None, forms)


def _dependencies(values: Floats) -> Iterator[tuple[int, Ints, Floats]]:
    """Each column that earlier ones explain, the few that it takes, and their weights."""
    if values.shape[1] < len(values) + 8:
        return
    left = _unexplained(values)
    for last in np.flatnonzero(left < LEFT_OVER).tolist():
        terms = np.flatnonzero(left[:last] >= LEFT_OVER)
        centered = values - values.mean(axis=1, keepdims=True)
        while len(terms):
            scales = np.linalg.norm(centered[terms], axis=1)
            inputs = centered[terms] / scales[:, None]
            inverse = np.linalg.pinv(inputs @ inputs.T, hermitian=True)
            weights = inverse @ (inputs @ centered[last])
            error = max(np.std(centered[last] - weights @ inputs), 1e-9 * np.std(centered[last]))
            clear = np.abs(weights) / (error * np.sqrt(np.diag(inverse)))
            if clear.min() >= 8:
                yield last, terms, weights / scales
                break
            terms = terms[clear > max(clear.min(), 3)]


@compiled_sums
def _unexplained(values: Floats) -> Floats:
    """The share of each column's variance that the earlier ones leave, by Gram-Schmidt. NaN where it has none."""
    basis, left, size = np.empty(values.shape), np.empty(len(values)), 0
    for column in range(len(values)):
        own, total = basis[size], 0.0
        for row in range(len(own)):
            total += values[column, row]
        for row in range(len(own)):
            own[row] = values[column, row] - total / len(own)
        whole = _dot(own, own)
        for earlier in range(size):
            along = _dot(own, basis[earlier])
            for row in range(len(own)):
                own[row] -= along * basis[earlier, row]
        rest = _dot(own, own)
        left[column] = rest / whole if whole > 1e-20 * len(own) * values[column, 0] ** 2 else np.nan
        if left[column] >= LEFT_OVER:
            for row in range(len(own)):
                own[row] /= np.sqrt(rest)
            size += 1
    return left


@inlined
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for row in range(len(a)):
        total += a[row] * b[row]
    return total


def _results(weights: Floats, in_logs: bool) -> list[int]:
    """The columns to solve for. A total is the one term of its sign, and is worked out from its parts."""
    places = list(range(len(weights)))[::-1]
    alone = [i for i in places if np.count_nonzero(np.sign(weights) == np.sign(weights[i])) == 1]
    if len(weights) > MOST_FACTORS + 1:
        return [] if in_logs else (alone or places)[:1]
    return list(dict.fromkeys(alone + places))


def _formula(
    columns: list[RuleColumn], weights: Floats, values: Floats, result: int, in_logs: bool, sample: Sample
) -> Formula | None:
    """From weights that make the columns' sum constant. The simplest numbers that fit are taken."""
    inputs = [column for i, column in enumerate(columns) if i != result]
    weights, known = -np.delete(weights, result) / weights[result], np.delete(values, result, axis=0)
    for simple in _simplified(weights, in_logs):
        rest = values[result] - simple @ known
        if not simple.all() or rest.var() > 2 * LEFT_OVER * values[result].var():
            continue
        constant = float(np.exp(np.median(rest)) if in_logs else rest.mean())
        constants = [float(np.rint(constant)), *(_shortened(constant, count) for count in (3, 6, 15))]
        expressions = [(_product if in_logs else _sum)(inputs, simple.tolist(), c) for c in dict.fromkeys(constants)]
        if fit := [f for e in expressions if (f := evident(columns[result], e, sample, len(sample.columns) ** 2))]:
            return next((formula for formula in fit if formula.exact), fit[0])
    return None


def _simplified(weights: Floats, in_logs: bool) -> Iterator[Floats]:
    """Powers go in halves. Other weights are first tried as whole numbers or their inverses, as in a mean."""
    if in_logs:
        yield np.rint(weights * 2) / 2
    else:
        yield np.where(np.abs(weights) < 1, 1 / np.rint(1 / weights), np.rint(weights))
        yield from (np.array([_shortened(weight, digits) for weight in weights]) for digits in (2, 4, 6, 10))


def _shortened(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _sum(columns: list[RuleColumn], weights: list[float], constant: float) -> Expression:
    terms: list[tuple[float, Expression]] = [
        (weight, column if abs(weight) == 1 else Arithmetic("*", Number(abs(weight)), column))
        for weight, column in zip(weights, columns, strict=True)
    ]
    terms += [(constant, Number(abs(constant)))] if constant else []
    return _joined(terms, "+-", Number(0))


def _product(columns: list[RuleColumn], powers: list[float], constant: float) -> Expression:
    terms: list[tuple[float, Expression]] = [] if constant == 1 else [(1, Number(constant))]
    for power, column in zip(powers, columns, strict=True):
        terms.append((power, column if abs(power) == 1 else Arithmetic("^", column, Number(abs(power)))))
    return _joined(terms, "*/", Number(1))


def _joined(terms: list[tuple[float, Expression]], signs: str, neutral: Number) -> Expression:
    """The positive terms first."""
    terms = sorted(terms, key=lambda term: term[0] < 0)
    first = terms.pop(0)[1] if terms[0][0] > 0 else neutral
    return reduce(lambda left, term: Arithmetic(signs[term[0] < 0], left, term[1]), terms, first)
