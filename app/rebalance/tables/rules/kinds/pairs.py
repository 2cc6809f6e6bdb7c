"""Values of two columns that never meet: a single-vehicle crash and two vehicles, or no card and a balance above 0."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.features.encoding import CategoryFeature
from rebalance.tables.rules.columns import Column
from rebalance.tables.rules.kinds.markers import marked
from rebalance.tables.rules.kinds.values import place_among
from rebalance.tables.rules.rule import Rows, Rule, in_words
from rebalance.tables.rules.sample import FEW_VALUES, Sample

CELLS = 20_000_000  # rows times pairs of columns
MOST_LEVELS = 128
# Once two columns are known to shun each other, a pair that was expected in so many rows is not chance either.
EXPECTED = 2
# A sample may stand for so many times its rows. All rows then put what it suggests to the test.
MOST_SCALE = 16


@dataclass(frozen=True, eq=False)
class States:
    """A column's cells as a few states: each of some values, any other value, and missing."""

    column: Column
    values: Floats  # ascending

    def of(self, cells: Floats) -> Ints:
        return _states(self.values, cells)

    def shown(self, states: Ints) -> str:
        named = [self.column.shown(value) for value in self.values[states[states < len(self.values)]]]
        missing = ["missing"] * (len(self.values) + 1 in states)
        if len(self.values) not in states:
            return f"{self.column} is {in_words(named + missing, 'or')}"
        others = [self.column.shown(value) for value in np.delete(self.values, states[states < len(self.values)])]
        return f"{self.column} is " + (f"other than {in_words(others, 'or')}" if others else "filled")


@compiled
def _states(values: Floats, cells: Floats) -> Ints:
    states = np.empty(len(cells), np.uint8)
    for i, cell in enumerate(cells):
        place = place_among(values, cell) if len(values) else 0
        states[i] = place if len(values) and values[place] == cell else len(values) + (cell != cell)
    return states


@dataclass(frozen=True, eq=False)
class NeverMeet(Rule):
    one: States
    other: States
    evidence: Floats  # for each pair of states, against its being empty by chance; 0 where rows have it
    needed: float
    kind = "pairs"

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.one.column, self.other.column

    @cached_property
    def _banned(self) -> Mask:
        return self.evidence >= EXPECTED

    def __str__(self) -> str:
        seconds = self._banned[self.evidence.max(axis=1).argmax()]
        firsts = self._banned[:, seconds].all(axis=1)
        more = self._banned.sum() - firsts.sum() * seconds.sum()
        text = f"Never both: {self.one.shown(np.flatnonzero(firsts))}, and {self.other.shown(np.flatnonzero(seconds))}"
        return text + (f" (nor {more:,} more of their pairs)" if more else "")

    def _pairs(self, rows: Rows) -> Ints:
        one, other = self.one.of(rows[self.one.column]), self.other.of(rows[self.other.column])
        return one.astype(np.intp) * self.evidence.shape[1] + other

    def broken(self, rows: Rows) -> Mask:
        return self._banned.take(self._pairs(rows))

    def adds_to(self, general: "NeverMeet") -> bool:
        if self.evidence.shape != general.evidence.shape:
            return False
        return bool((self.evidence[~general._banned] >= self.needed).any())

    def widened(self, rows: Rows) -> "NeverMeet | None":
        evidence = self.evidence.copy()
        evidence.put(self._pairs(rows), 0)
        return replace(self, evidence=evidence) if evidence.max() >= self.needed else None


def states_of(sample: Sample) -> list[States]:
    """For each column that has two states or more."""
    found, markers = [], marked(sample)
    few = (sample.distinct <= FEW_VALUES) & (sample.filled >= 3 * sample.distinct)
    zeros, gaps = np.count_nonzero(sample.values == 0, axis=1) > 2, sample.filled < len(sample)
    for place, column in enumerate(sample.columns):
        if not sample.filled[place] or (sample.distinct[place] < 2 and not gaps[place]):
            continue
        if isinstance(column.feature, CategoryFeature):
            if (levels := len(column.feature.levels)) <= MOST_LEVELS:
                found.append(States(column, np.arange(float(levels))))
        elif few[place]:
            found.append(States(column, sample.seen(place)))
        elif zeros[place] or gaps[place] or place in markers:
            special = {*markers[place][:, 1]} if place in markers else set()
            found.append(States(column, np.array(sorted(special | {0.0} if zeros[place] else special), np.float64)))
    return found


def find(sample: Sample) -> Iterator[NeverMeet]:
    if len(columns := states_of(sample)) < 2:
        return
    states = np.array([each.of(sample.cells[each.column.name]) for each in columns])
    sizes = np.array([len(each.values) + 2 for each in columns])
    reach = sample.reach(len(columns), CELLS // len(sample))
    needed = sample.needed((sizes - 1).sum() * (sizes - 1).mean() * min(reach, (len(columns) - 1) / 2) / 4)
    for a, b, evidence in _empty_pairs(states, sizes, reach, sample.share, needed)[1:]:
        yield NeverMeet(columns[a], columns[b], evidence, needed)


@compiled
def _empty_pairs(states: Ints, sizes: Ints, reach: int, share: float, needed: float) -> list[tuple[int, int, Floats]]:
    found = [(0, 0, np.zeros((1, 1)))]  # The first only gives the list its type.
    rows, scale = states.shape[1], min(1 / share, MOST_SCALE)
    counts = np.zeros((len(states), sizes.max()))
    for a in range(len(states)):
        for row in range(rows):
            counts[a, states[a, row]] += 1
    counts = np.maximum(counts - 1.5 * np.sqrt(counts * (1 - share)), 0.0)  # A sample may overcount a rare state.
    logs = -np.log(1 - counts / (rows + 1))
    met = np.zeros((sizes.max(), sizes.max()), np.bool_)
    for a in range(len(states)):
        for b in range(a + 1, min(a + reach + 1, len(states))):
            met[: sizes[a], : sizes[b]] = False
            for row in range(rows):
                met[states[a, row], states[b, row]] = True
            evidence, most = np.zeros((sizes[a], sizes[b])), 0.0
            for i in range(sizes[a]):
                for j in range(sizes[b]):
                    if not met[i, j]:
                        evidence[i, j] = scale * max(counts[a, i] * logs[b, j], counts[b, j] * logs[a, i])
                        most = max(most, evidence[i, j])
            if most >= needed:
                found.append((a, b, evidence))
    return found
