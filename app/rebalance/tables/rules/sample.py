"""The rows that rules are looked for in, and how much evidence a rule needs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import log
from typing import Any

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.hashing import row_hashes
from rebalance.core.points import Floats, Ints, Mask
from rebalance.core.runtime import Result
from rebalance.tables.rules.columns import Cells, RuleColumn, by_name
from rebalance.tables.rules.rule import BlendedRows, Rule

FEW_VALUES = 24
# Chance is to make a rule of a kind in under one table of so many.
ODDS = 300
FEWEST_NEIGHBORS = 8
MOST_DATES = 12


@dataclass(frozen=True)
class Sample:
    """Of the whole table, or of one class. Arrays are columns × rows, or have an entry for each column."""

    columns: list[RuleColumn]
    values: Floats  # in no telling order
    ordered: Floats  # each column sorted, with its missing cells last
    filled: Ints
    distinct: Ints
    singles: Ints  # values that occur once
    commonest: Ints  # how often the commonest value occurs
    rarest: Ints
    levels: Floats  # begins with each column's distinct values
    counts: Ints  # of each of those
    share: float  # of the rows that it stands for
    searches: int  # how many samples are searched in all
    with_repeats: "Sample | None" = None  # where repeated rows were left out
    _shared: dict[object, Any] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, columns: list[RuleColumn], values: Floats, share: float, searches: int) -> "Sample":
        hashes = row_hashes(values)
        order, ordered = np.argsort(hashes), np.sort(values)
        values, hashes, (totals, levels, counts) = values.take(order, axis=1), hashes[order], _counts(ordered)
        filled, distinct, singles, commonest, rarest = totals
        whole = cls(
            columns, values, ordered, filled, distinct, singles, commonest, rarest, levels, counts, share, searches
        )
        repeats = hashes[1:] == hashes[:-1]
        # A repeated row is no new evidence, except where values are so few that rows repeat by chance.
        if not repeats.any() or distinct.max() <= FEW_VALUES:
            return whole
        return replace(
            cls.of(columns, values.compress(np.append(True, ~repeats), axis=1), share, searches), with_repeats=whole
        )

    def __len__(self) -> int:
        return int(self.values.shape[1])

    @property
    def is_crowded(self) -> bool:
        """Whether so many rows repeat that holding measures to their common values would leave only copies."""
        return self.with_repeats is not None and len(self) < 0.9 * len(self.with_repeats)

    @cached_property
    def cells(self) -> Cells:
        return by_name(self.columns, self.values)

    @cached_property
    def numbers(self) -> Mask:
        """The columns of numbers or times that vary."""
        return np.array([column.is_number for column in self.columns]) & (self.distinct > 1)

    @cached_property
    def amounts(self) -> Mask:
        return self.numbers & np.array([not column.is_time for column in self.columns])

    @cached_property
    def dates(self) -> list[RuleColumn]:
        return [column for column in self.columns if column.is_date and self.numbers[column.place]][:MOST_DATES]

    @cached_property
    def units(self) -> Floats:
        return np.array([column.unit for column in self.columns], np.float64)

    @cached_property
    def low(self) -> Floats:
        return self.ordered[:, 0].copy()

    @cached_property
    def high(self) -> Floats:
        return self.ordered[np.arange(len(self.columns)), self.filled - 1]

    def once(self, work: "Callable[[Sample], Result]") -> Result:
        """What several searches need."""
        if work not in self._shared:
            self._shared[work] = work(self)
        result: Result = self._shared[work]
        return result

    def seen(self, place: int) -> Floats:
        """A column's distinct values, ascending."""
        return self.levels[place, : self.distinct[place]].copy()

    def needed(self, tried: float) -> float:
        """The evidence, as -log of its chance, that one of so many candidates needs."""
        return log(ODDS * self.searches * max(tried, 1))

    def reach(self, columns: int, budget: int, others: int = 1) -> int:
        """How far apart columns may lie, if trying each with so many `others` is to stay within a budget of tries."""
        affordable = (2 * budget / self.searches / max(columns, 1)) ** (1 / others)
        return columns if affordable >= columns else max(int(affordable / 2), FEWEST_NEIGHBORS)

    def broken_if_shuffled(self, rule: Rule, column: RuleColumn) -> int:
        """How many rows would break the rule if this column had nothing to do with the others."""
        values, half = self.cells[column.name], len(self) // 2
        cells = {each.name: self.cells[each.name] for each in rule.columns}
        cells[column.name] = np.concatenate([values[half:], values[:half]])
        return int(np.count_nonzero(rule.broken(BlendedRows.real(cells))))


@compiled
def _counts(ordered: Floats) -> tuple[Ints, Floats, Ints]:
    totals, levels = np.zeros((5, len(ordered)), np.int64), np.zeros(ordered.shape)
    counts = np.empty(ordered.shape, np.int32)
    for column in range(len(ordered)):
        values, filled, size, singles, most, least = ordered[column], 0, 0, 0, 0, ordered.shape[1]
        for row in range(len(values)):
            if values[row] == values[row] and (row + 1 == len(values) or values[row + 1] != values[row]):
                run, filled = row + 1 - filled, row + 1
                levels[column, size], counts[column, size] = values[row], run
                size, singles, most, least = size + 1, singles + (run == 1), max(most, run), min(least, run)
        for place, total in enumerate((filled, size, singles, most, least)):
            totals[place, column] = total
    return totals, levels, counts
