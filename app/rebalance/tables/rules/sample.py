"""The rows that rules are looked for in, and how much evidence a rule needs."""

from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.rules.columns import Cells, Column
from rebalance.tables.rules.rule import Rows, Rule

FEW_VALUES = 24
# Chance is to make a rule of a kind in under one table of so many.
ODDS = 300
FEWEST_NEIGHBORS = 8


@dataclass(frozen=True)
class Sample:
    """Of the whole table, or of one class. Arrays are columns × rows, or have an entry for each column."""

    columns: list[Column]
    values: Floats  # in no telling order
    ordered: Floats  # each column sorted, with its missing cells last
    filled: Ints
    distinct: Ints
    singles: Ints  # values that occur once
    commonest: Ints  # how often the commonest value occurs
    share: float  # of the rows that it stands for
    searches: int  # how many samples are searched in all

    @classmethod
    def of(cls, columns: list[Column], values: Floats, share: float, searches: int) -> "Sample":
        hashes = row_hashes(values)
        order = np.argsort(hashes, kind="stable")
        ordered = np.sort(values)
        counts = _counts(ordered)
        first = np.append(True, np.diff(hashes[order]) != 0)
        # A repeated row is no new evidence, except where values are so few that rows repeat by chance.
        if counts[1].max() > FEW_VALUES and not first.all():
            return cls.of(columns, values.take(order[first], axis=1), share, searches)
        filled, distinct, singles, commonest = counts
        return cls(columns, values.take(order, axis=1), ordered, filled, distinct, singles, commonest, share, searches)

    def __len__(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def cells(self) -> Cells:
        return dict(zip((column.name for column in self.columns), self.values, strict=True))

    @cached_property
    def numbers(self) -> Mask:
        """The columns of numbers or times that vary."""
        return np.array([column.is_number for column in self.columns]) & (self.distinct > 1)

    @cached_property
    def amounts(self) -> Mask:
        return self.numbers & np.array([not column.is_time for column in self.columns])

    @cached_property
    def units(self) -> Floats:
        return np.array([column.unit for column in self.columns], np.float64)

    @cached_property
    def low(self) -> Floats:
        return self.ordered[:, 0].copy()

    @cached_property
    def high(self) -> Floats:
        return self.ordered[np.arange(len(self.columns)), self.filled - 1]

    def seen(self, place: int) -> Floats:
        """A column's distinct values, ascending."""
        values = self.ordered[place, : self.filled[place]]
        return values[np.append(True, values[1:] != values[:-1])] if len(values) else values

    def needed(self, tried: float) -> float:
        """The evidence, as -log of its chance, that one of so many candidates needs."""
        return log(ODDS * self.searches * max(tried, 1))

    def reach(self, columns: int, budget: int, others: int = 1) -> int:
        """How far apart columns may lie, if trying each with so many `others` is to stay within a budget of tries."""
        affordable = (2 * budget / self.searches / max(columns, 1)) ** (1 / others)
        return columns if affordable >= columns else max(int(affordable / 2), FEWEST_NEIGHBORS)

    def broken_if_shuffled(self, rule: Rule, column: Column) -> int:
        """How many rows would break the rule if this column had nothing to do with the others."""
        values, half = self.cells[column.name], len(self) // 2
        cells = {each.name: self.cells[each.name] for each in rule.columns}
        cells[column.name] = np.concatenate([values[half:], values[:half]])
        return int(np.count_nonzero(rule.broken(Rows.real(cells))))


@compiled
def row_hashes(values: Floats) -> Ints:
    """Equal for equal rows of columns × rows, whatever the sign of a zero or the bits of a NaN."""
    hashes, cell = np.zeros(values.shape[1], np.uint64), np.empty(values.shape[1])
    bits = cell.view(np.uint64)
    for column in range(len(values)):
        for row in range(len(cell)):
            cell[row] = values[column, row] + 0.0 if values[column, row] == values[column, row] else np.inf
        for row in range(len(cell)):
            mixed = (hashes[row] ^ bits[row] ^ (bits[row] >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            hashes[row] = (mixed ^ (mixed >> np.uint64(29))) + np.uint64(1)
    return hashes.view(np.int64)


@compiled
def _counts(ordered: Floats) -> Ints:
    counts = np.zeros((4, len(ordered)), np.int64)
    for column in range(len(ordered)):
        values, run = ordered[column], 0
        for row in range(len(values)):
            if values[row] != values[row]:
                break
            run += 1
            if row + 1 == len(values) or values[row + 1] != values[row]:
                counts[0, column] += run
                counts[1, column] += 1
                counts[2, column] += run == 1
                counts[3, column] = max(counts[3, column], run)
                run = 0
    return counts
