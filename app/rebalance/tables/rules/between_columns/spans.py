"""Looks for a column that is the time between two dates, and for dates a fixed time apart."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from rebalance.tables.rules.between_columns.formula import Formula, evident
from rebalance.tables.rules.columns import DAY, RuleColumn
from rebalance.tables.rules.expressions import SPANS, Arithmetic, Call, Expression, Number, value_of
from rebalance.tables.rules.sample import Sample

GLANCE = 64


def find(sample: Sample) -> Iterator[Formula]:
    if not (dates := sample.dates):
        return
    places = np.flatnonzero(sample.numbers)
    glance = {date.name: sample.cells[date.name][:GLANCE] for date in dates}
    values, allowed = sample.values[places, :GLANCE], np.maximum(sample.units[places, None], 1e-3)
    for expression in _candidates(dates):
        apart = values - value_of(expression, glance)
        for i in np.flatnonzero(~(np.abs(apart) > allowed).any(axis=1) & ~np.isnan(apart).all(axis=1)):
            column = sample.columns[places[i]]
            if not column.is_date and (formula := evident(column, expression, sample, len(places) * len(dates) ** 2)):
                yield formula
    for start, end in permutations(dates, 2):
        apart = np.unique(sample.cells[end.name] - sample.cells[start.name])
        if apart[0] > 0 and np.isnan(apart[1:]).all():
            later = Arithmetic("+", start, Number(apart[0], f"{apart[0] / DAY:g} days"))
            if formula := evident(end, later, sample, len(dates) ** 2):
                yield formula


def _candidates(dates: list[RuleColumn]) -> Iterator[Expression]:
    for start, end in permutations(dates, 2):
        span = Arithmetic("-", end, start)
        yield from (Call(unit, span) for unit in SPANS)
        yield Arithmetic("+", Call("days", span), Number(1))  # Both ends count.
        yield Arithmetic("-", Call("year", end), Call("year", start))
        if min(start.unit, end.unit) < DAY:
            yield Call("days", Arithmetic("-", Call("date", end), Call("date", start)))
