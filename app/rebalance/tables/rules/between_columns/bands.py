"""A level that stands for a band of a number: an age group and the age, a refund and a negative amount."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rebalance.core.compiled import compiled, inlined
from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.rules.between_columns.pairs import States, states_of
from rebalance.tables.rules.columns import RuleColumn
from rebalance.tables.rules.rule import BlendedRows, Rule
from rebalance.tables.rules.sample import Sample

PAIRS = 50_000


@dataclass(frozen=True, eq=False)
class Bands(Rule):
    levels: States
    number: RuleColumn
    ends: Floats  # (least, greatest) × states
    kind = "bands"

    @property
    def columns(self) -> tuple[RuleColumn, ...]:
        return self.levels.column, self.number

    def __str__(self) -> str:
        return f"Each value of {self.levels.column} has its own band of {self.number}"

    def broken(self, rows: BlendedRows) -> Mask:
        low, high = self.ends[:, self.levels.of(rows[self.levels.column])]
        broken: Mask = ((rows[self.number] < low) | (rows[self.number] > high)) & ~np.isnan(rows[self.levels.column])
        return broken

    def widened(self, rows: BlendedRows) -> "Bands | None":
        states, ends = self.levels.of(rows[self.levels.column]), self.ends.copy()
        np.fmin.at(ends[0], states, rows[self.number])
        np.fmax.at(ends[1], states, rows[self.number])
        low, high = ends[:, np.lexsort(ends[::-1])]
        return None if (low[1:] < high[:-1]).any() else replace(self, ends=ends)


def find(sample: Sample) -> Iterator[Bands]:
    places = np.flatnonzero(sample.numbers & (sample.distinct > 4))
    columns, sizes, states = sample.once(states_of)
    keys = np.flatnonzero(sizes > 3)
    if not (len(keys) and len(places)):
        return
    columns, sizes, states = [columns[key] for key in keys], sizes[keys], states[keys]
    own = np.array([each.column.place for each in columns])
    reach = sample.reach(len(sample.columns), PAIRS)
    needed = sample.needed(len(columns) * min(2 * reach, len(places)))
    for key, place, ends in _banded(states, sizes, own, sample.values, places, reach, needed):
        if sample.distinct[place] > sample.distinct[own[key]]:
            yield Bands(columns[key], sample.columns[place], ends)


@compiled
def _banded(
    states: Ints, sizes: Ints, own: Ints, values: Floats, places: Ints, reach: int, needed: float
) -> list[tuple[int, int, Floats]]:
    found = []
    for key in range(len(states)):
        ends = np.empty((2, sizes[key]))
        for place in places:
            banded = 0 < abs(place - own[key]) <= reach and _fill_bands(states[key], values[place], ends)
            if banded and _evidence(states[key], values[place], ends) >= 2 * needed:
                found.append((key, place, ends.copy()))
    return found


@inlined
def _fill_bands(states: Ints, values: Floats, ends: Floats) -> bool:
    """Whether no two levels' bands overlap by more than an end. The last state, missing, has none."""
    ends[0], ends[1] = np.inf, -np.inf
    for row in range(len(values)):
        state, value = states[row], values[row]
        if (value < ends[0, state] or value > ends[1, state]) and state + 1 < ends.shape[1]:
            ends[0, state], ends[1, state] = min(ends[0, state], value), max(ends[1, state], value)
            for other in range(ends.shape[1]):
                if other != state and ends[0, state] < ends[1, other] and ends[0, other] < ends[1, state]:
                    return False
    return True


@inlined
def _evidence(states: Ints, values: Floats, ends: Floats) -> float:
    """By chance, any other order of the rows' levels would be as likely. Rows at a shared end say nothing."""
    counts, total, evidence = np.zeros(ends.shape[1]), 0, 0.0
    for row in range(len(values)):
        bands = 0
        for state in range(len(counts)):
            bands += ends[0, state] <= values[row] <= ends[1, state]
        counts[states[row]] += bands == 1
        total += bands == 1
    for count in counts[:-1]:
        if count > 0:
            evidence += (count - 1) * np.log(total / count)
    return evidence
