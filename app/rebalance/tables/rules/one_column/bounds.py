"""A column's least and greatest value. Only rows that are placed off their parents' line can pass them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rebalance.core.points import Floats, Mask
from rebalance.tables.numbers.reading import NumericFeature
from rebalance.tables.rules.columns import RuleColumn
from rebalance.tables.rules.rule import BlendedRows, ColumnRule


@dataclass(frozen=True, eq=False)
class Bounds(ColumnRule):
    low: float
    high: float
    kind = "bounds"
    refutable = False  # They are taken from all rows.

    def __str__(self) -> str:
        return f"{self.column} is from {self.column.shown(self.low)} to {self.column.shown(self.high)}"

    def broken(self, rows: BlendedRows) -> Mask:
        values: Floats = rows[self.column]
        return (values < self.low) | (values > self.high)


def of_columns(columns: Sequence[RuleColumn]) -> Iterator[Bounds]:
    for column in columns:
        if isinstance(feature := column.feature, NumericFeature) and column.is_blended:
            low, high = column.from_unscaled(np.array([feature.low, feature.high])).tolist()
            yield Bounds(column, low, high)
