"""A column that is worked out from others, up to rounding."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import log

import numpy as np

from rebalance.core.points import Floats, Mask
from rebalance.tables.rules.columns import FLOAT32_NOISE, Cells, RuleColumn
from rebalance.tables.rules.expressions import Expression, columns_of, measured
from rebalance.tables.rules.lookup import nearest
from rebalance.tables.rules.rule import BlendedRows, Rule
from rebalance.tables.rules.sample import Sample

# How a result is rounded, and by how many units that moves it on average. It never moves a whole one.
ROUNDINGS = {"": (np.rint, 0.0), "down": (np.floor, -0.499998), "up": (np.ceil, 0.499998)}
FINEST = 1e-9  # A column with this unit or less is as good as unrounded.


@dataclass(frozen=True, eq=False)
class Formula(Rule):
    result: RuleColumn
    expression: Expression
    rounding: str = ""
    exact: bool = False  # The inputs' own rounding plays no part.
    unrounded: bool = False  # Real rows fit far more closely than the result's unit, so no rounding made it.
    stated: bool = False  # by the user, and so always worked out
    markers: Mapping[RuleColumn, list[float]] = field(default_factory=dict)  # It says nothing of rows with these.
    seen: Floats | None = None  # the result's values, ascending, where they repeat
    kind = "formula"

    @cached_property
    def inputs(self) -> tuple[RuleColumn, ...]:
        return columns_of(self.expression)

    @property
    def columns(self) -> tuple[RuleColumn, ...]:
        return (self.result, *self.inputs)

    @property
    def doubts(self) -> tuple[bool, ...]:
        """Reasons to prefer another form of the same relation, the weightiest first."""
        count_of_fractions = self.result.unit == 1 and any(column.unit < 1 for column in self.inputs)
        # Unrounded columns fit every form. What is worked out usually comes after what it is worked out from.
        early = not self.result.unit and any(column.place > self.result.place for column in self.inputs)
        # Rounding would lose what a far finer input says, where working that input out loses nothing.
        fine_input = self.unrounded and any(column.unit <= self.result.unit / 1e4 for column in self.inputs)
        return fine_input, not self.exact, count_of_fractions, early

    def __str__(self) -> str:
        text = f"{self.result} = {self.expression}" + (f", rounded {self.rounding}" if self.rounding else "")
        return text + (", except beside a marker" if self.markers else "")

    def broken(self, rows: BlendedRows) -> Mask:
        value, slack = measured(self.expression, rows.cells)
        result, unit = rows[self.result], self.result.unit
        if self.exact:  # A table that was worked out in 32 bits may have been saved in more.
            slack = np.minimum(slack, np.abs(value) * max(FLOAT32_NOISE, *(column.noise for column in self.inputs)))
        allowed = slack + np.abs(result) * self.result.noise + unit * 0.500001
        off: Mask = np.abs(result - value - ROUNDINGS[self.rounding][1] * unit) > allowed
        if not (finite := np.isfinite(value)).all():  # Only a real row may divide by zero, in its own way.
            known = ~np.any([np.isnan(rows[column]) for column in self.columns], axis=0)
            off = np.where(finite, off, known & rows.moved(self.columns))
        return off & ~self._marked(rows) if self.markers else off

    def mended(self, rows: BlendedRows) -> Cells:
        value, slack = measured(self.expression, rows.cells)
        (low, high), old = self.result.limits(), rows[self.result]
        # Inputs that are much coarser than the result cannot improve on a blend that already fits them.
        fits = (slack > 10 * (self.result.unit + np.abs(old) * self.result.noise)) & (np.abs(old - value) < slack / 2)
        precise, value = value, self.result.rounded(value, ROUNDINGS[self.rounding][0])
        if self.seen is not None:  # Arithmetic in another order gives another last digit, which would stand out.
            real = nearest(self.seen, precise, precise)
            value = np.where(np.abs(real - precise) <= np.abs(real) * max(self.result.noise, 1e-11), real, value)
        value = value if self.exact or self.stated else np.where(fits, old, value)
        value = np.where((value >= low) & (value <= high) & (old == old), value, old)
        value = np.where(self._marked(rows), old, value) if self.markers else value
        return {self.result.name: np.where(rows.moved(self.inputs), value, rows.near(self.result))}

    def _marked(self, rows: BlendedRows) -> Mask:
        marked: Mask = np.any([np.isin(rows[column], own) for column, own in self.markers.items()], axis=0)
        return marked

    def adds_to(self, general: "Formula") -> bool:
        return self.exact and not general.exact

    def widened(self, rows: BlendedRows) -> "Formula | None":
        loose = replace(self, exact=False)
        return None if loose.broken(rows).any() else loose


def fitting(result: RuleColumn, expression: Expression, cells: Cells) -> Formula | None:
    """The strictest formula of this form that these rows obey."""
    loose = (Formula(result, expression, rounding) for rounding in ROUNDINGS)
    rows = BlendedRows.real(cells)
    obeyed = [formula for formula in loose if not formula.broken(rows).any()]
    exact = (replace(formula, exact=True) for formula in obeyed)
    return next((formula for formula in exact if not formula.broken(rows).any()), obeyed[0] if obeyed else None)


def evident(result: RuleColumn, expression: Expression, sample: Sample, tried: float) -> Formula | None:
    """A formula that the sample obeys, and would not obey by chance, nor without any one of its columns."""
    if not (formula := fitting(result, expression, sample.cells)):
        return None
    for column in formula.columns:
        broken = sample.broken_if_shuffled(formula, column)
        if -len(sample) * log(1 - broken / (len(sample) + 1)) < sample.needed(tried):
            return None
    missed = np.abs(sample.cells[result.name] - measured(expression, sample.cells)[0])
    unrounded = result.unit > FINEST and not (missed > result.unit / 10).any()
    repeats = 2 * sample.distinct[result.place] <= sample.filled[result.place]
    return replace(formula, unrounded=unrounded, seen=sample.seen(result.place) if repeats else None)
