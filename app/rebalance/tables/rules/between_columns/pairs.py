"""Values of two columns that never meet: a single-vehicle crash and two vehicles, or no card and a balance above 0."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rebalance.core.compiled import compiled, inlined
from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.kinds.category import CategoryFeature
from rebalance.tables.rules.columns import RuleColumn
from rebalance.tables.rules.lookup import place_among
from rebalance.tables.rules.one_column.markers import marker_gaps
from rebalance.tables.rules.rule import BlendedRows, Rule, in_words
from rebalance.tables.rules.sample import FEW_VALUES, Sample

CELLS = 20_000_000  # rows times pairs of columns
MOST_LEVELS = 128
# Once two columns are known to shun each other, a pair that was expected in so many rows is not chance either.
EXPECTED = 2
# What an empty pair needs, if the two columns are plainly related and blending could fill it.
EXPECTED_IF_RELATED = 7
# A sample may stand for so many times its rows. All rows then put what it suggests to the test.
MOST_SCALE = 16


@dataclass(frozen=True, eq=False)
class States:
    """A column's cells as a few states: each of some values, any other value, and missing."""

    column: RuleColumn
    values: Floats  # ascending

    def of(self, cells: Floats) -> Ints:
        return _states(self.values, cells)

    def in_rows(self, rows: BlendedRows) -> Ints:
        known, key = rows.known if rows.nearer is None else {}, (self.column, self.values.tobytes())
        if key not in known:
            known[key] = self.of(rows[self.column])
        return known[key]

    @property
    def examples(self) -> Floats:
        """A cell in each state."""
        return np.append(self.values, (np.inf, np.nan))

    def shown(self, chosen: list[bool]) -> str:
        *own, other, missing = chosen
        # Where any other value is among them, it is shorter to say which are not.
        named = [self.column.shown(value) for value, on in zip(self.values.tolist(), own, strict=True) if on != other]
        if not other:
            return f"{self.column} is {in_words(named + ['missing'] * missing, 'or')}"
        return f"{self.column} is " + (f"other than {in_words(named, 'or')}" if named else "filled")


@inlined
def _state(values: Floats, cell: float) -> int:
    place = place_among(values, cell) if len(values) and cell == cell else 0
    return place if len(values) and values[place] == cell else len(values) + (cell != cell)


@compiled
def _states(values: Floats, cells: Floats) -> Ints:
    states = np.empty(len(cells), np.uint8)
    for i, cell in enumerate(cells):
        states[i] = _state(values, cell)
    return states


@dataclass(frozen=True, eq=False)
class NeverMeet(Rule):
    one: States
    other: States
    evidence: Floats  # for each pair of states, against its being empty by chance; 0 where rows have it
    needed: float
    kind = "pairs"

    @property
    def columns(self) -> tuple[RuleColumn, ...]:
        return self.one.column, self.other.column

    @cached_property
    def _banned(self) -> Mask:
        return self.evidence >= EXPECTED

    def __str__(self) -> str:
        """The pair with most evidence, and the others that can be said in the same breath."""
        seconds = self._banned[self.evidence.argmax() // self.evidence.shape[1]]
        firsts = np.asarray(self._banned[:, seconds].all(axis=1)).tolist()
        more = np.count_nonzero(self._banned) - sum(firsts) * np.count_nonzero(seconds)
        text = f"Never both: {self.one.shown(firsts)}, and {self.other.shown(seconds.tolist())}"
        return text + (f" (nor {more:,} more of their pairs)" if more else "")

    def _pairs(self, rows: BlendedRows) -> Ints:
        return self.one.in_rows(rows) * np.uint16(self.evidence.shape[1]) + self.other.in_rows(rows)

    def broken(self, rows: BlendedRows) -> Mask:
        return self._banned.take(self._pairs(rows))

    def adds_to(self, general: "NeverMeet") -> bool:
        firsts, seconds = np.nonzero(self.evidence >= self.needed)
        cells = {self.one.column.name: self.one.examples[firsts], self.other.column.name: self.other.examples[seconds]}
        return not general.broken(BlendedRows.real(cells)).all()

    def widened(self, rows: BlendedRows) -> "NeverMeet | None":
        evidence = self.evidence.copy()
        evidence.put(self._pairs(rows), 0)
        return replace(self, evidence=evidence) if evidence.max() >= self.needed else None


def states_of(sample: Sample) -> tuple[list[States], Ints, Ints]:
    """For each column that has two states or more: those, how many they are, and each row's."""
    found, markers = [], sample.once(marker_gaps)
    few = (sample.distinct <= FEW_VALUES) & (sample.filled >= 3 * sample.distinct)
    zeros, gaps = np.count_nonzero(sample.values == 0, axis=1) > 2, sample.filled < len(sample)
    varies = (sample.filled > 0) & ((sample.distinct > 1) | gaps)
    for place, column in enumerate(sample.columns):
        if not varies[place]:
            continue
        if isinstance(column.feature, CategoryFeature):
            if (levels := len(column.feature.levels)) <= MOST_LEVELS:
                found.append(States(column, np.arange(float(levels))))
        elif few[place]:
            found.append(States(column, sample.seen(place)))
        elif zeros[place] or gaps[place] or place in markers:
            special = {*markers[place][:, 1].tolist()} if place in markers else set()
            found.append(States(column, np.array(sorted(special | {0.0} if zeros[place] else special), np.float64)))
    states = np.array([each.of(sample.values[each.column.place]) for each in found], np.uint8).reshape(-1, len(sample))
    return found, np.array([len(each.values) + 2 for each in found], np.int64), states


def find(sample: Sample) -> Iterator[NeverMeet]:
    sample = sample.with_repeats or sample  # Rows that repeat are the very ones whose levels belong together.
    columns, sizes, states = sample.once(states_of)
    if len(columns) < 2:
        return
    reach = sample.reach(len(columns), CELLS // len(sample))
    needed = sample.needed((sizes - 1).sum() * (sizes - 1).mean() * min(reach, (len(columns) - 1) / 2) / 4)
    blended = np.array([each.column.is_blended for each in columns])
    for a, b, evidence, enough in _empty_pairs(states, sizes, blended, reach, sample.share, needed):
        yield NeverMeet(columns[a], columns[b], evidence, enough)


@compiled
def _empty_pairs(
    states: Ints, sizes: Ints, blended: Mask, reach: int, share: float, needed: float
) -> list[tuple[int, int, Floats, float]]:
    found = []
    rows, scale, widest = states.shape[1], min(1 / share, MOST_SCALE), max(sizes)
    counts = np.zeros((len(states), widest))
    for a in range(len(states)):
        for row in range(rows):
            counts[a, states[a, row]] += 1
    least = np.maximum(counts - 1.5 * np.sqrt(counts * (1 - share)), 0.0)  # A sample may overcount a rare state.
    logs = -np.log(1 - least / (rows + 1))
    for a in range(len(states)):
        for b in range(a + 1, min(a + reach + 1, len(states))):
            evidence, most = np.zeros((sizes[a], sizes[b])), 0.0
            for row in range(rows):
                evidence[states[a, row], states[b, row]] += 1
            related = 0.0  # the log of the likelihood ratio against independence, less what chance gives
            for i in range(sizes[a]):
                for j in range(sizes[b]):
                    met = evidence[i, j]
                    if met > 0:
                        related += met * np.log(met * rows / (counts[a, i] * counts[b, j])) - 1
                    evidence[i, j] = 0.0 if met > 0 else scale * max(least[a, i] * logs[b, j], least[b, j] * logs[a, i])
                    most = max(most, evidence[i, j])
            enough = min(needed, EXPECTED_IF_RELATED) if related >= needed and (blended[a] or blended[b]) else needed
            if most >= enough:
                found.append((a, b, evidence, enough))
    return found
