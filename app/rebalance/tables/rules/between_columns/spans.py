"""Looks for a column that is the time between two dates, and for dates a fixed time apart."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from rebalance.tables.rules.between_columns.formula import Formula, evident
from rebalance.tables.rules.columns import DAY, RuleColumn
from rebalance.tables.rules.expressions import SPANS, Arithmetic, Call, Expression, Number, columns_of, value_of
from rebalance.tables.rules.one_column.packed import all_dates
from rebalance.tables.rules.sample import Sample

GLANCE = 64


def find(sample: Sample) -> Iterator[Formula]:
    if not (dates := all_dates(sample)):
        return
    places = np.flatnonzero(sample.numbers)
    glance = {column.name: sample.cells[column.name][:GLANCE] for date in dates for column in columns_of(date)}
    values, allowed = sample.values[places, :GLANCE], np.maximum(sample.units[places, None], 1e-3)
    for expression in _candidates(dates):
        apart = values - value_of(expression, glance)
        for i in np.flatnonzero(~(np.abs(apart) > allowed).any(axis=1) & ~np.isnan(apart).all(axis=1)):
            column = sample.columns[places[i]]
            if not column.is_date and (formula := evident(column, expression, sample, len(places) * len(dates) ** 2)):
                yield formula
    for start, end in permutations(sample.dates, 2):
        apart = np.unique(sample.cells[end.name] - sample.cells[start.name])
        if (apart[0], end.place) > (0, start.place) and np.isnan(apart[1:]).all():
            later = Arithmetic("+", start, Number(apart[0], f"{apart[0] / DAY:g} days"))
            if formula := evident(end, later if apart[0] else start, sample, len(dates) ** 2):
                yield formula


def _candidates(dates: list[RuleColumn | Call]) -> Iterator[Expression]:
    for start, end in permutations(dates, 2):
        span = Arithmetic("-", end, start)
        years, months, digits = (
            Arithmetic("-", Call(part, end), Call(part, start)) for part in ("year", "month", "year_month_day")
        )
        yield Arithmetic("/", digits, Number(10_000))  # an age, which rises on the birthday
        yield from (Call(unit, span) for unit in SPANS)
        yield Arithmetic("+", Call("days", span), Number(1))  # Both ends count.
        yield from (years, Arithmetic("+", Arithmetic("*", Number(12), years), months))
        if any(column.is_date and column.unit < DAY for column in columns_of(span)):
            yield Call("days", Arithmetic("-", Call("date", end), Call("date", start)))
