"""One column is fixed by another, or by a part of a date: a city by its zip, a weekday's name by its date."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.hashing import GOLDEN
from rebalance.core.points import Floats, Mask
from rebalance.tables.rules.columns import DAY, Cells, RuleColumn, differs
from rebalance.tables.rules.expressions import DATE_PARTS, Call, columns_of, value_of
from rebalance.tables.rules.lookup import place_among
from rebalance.tables.rules.rule import BlendedRows, Rule
from rebalance.tables.rules.sample import FEW_VALUES, Sample

PAIRS = 100_000
MOST_KEYS = 100_000
MOST_FIXERS = 4


@dataclass(frozen=True, eq=False)
class Fixed(Rule):
    column: RuleColumn
    by: RuleColumn | Call
    keys: Floats  # ascending
    values: Floats  # the column's, for each key
    kind = "fixed"

    @classmethod
    def of(cls, column: RuleColumn, by: RuleColumn | Call, keys: Floats, values: Floats) -> "Fixed":
        known = ~np.isnan(keys)
        distinct, first = np.unique(keys[known], return_index=True)
        return cls(column, by, distinct, values[known][first])

    @property
    def columns(self) -> tuple[RuleColumn, ...]:
        return (self.column, *columns_of(self.by))

    def __str__(self) -> str:
        return f"{self.column} is fixed by {self.by}"

    def broken(self, rows: BlendedRows) -> Mask:
        asked = value_of(self.by, rows.cells)
        keys, values = self._looked_up(asked, rows)
        broken: Mask = (differs(values, rows[self.column]) | (keys != asked)) & (asked == asked)
        return broken

    def mended(self, rows: BlendedRows) -> Cells:
        asked = value_of(self.by, rows.cells)
        keys, values = self._looked_up(asked, rows)
        usable = asked == asked if self._is_measure else keys == asked
        # A level that no parent has would be new to the class, and a category's cell has to be copied from one.
        if not self.column.is_number or (self._is_measure and len(np.unique(self.values)) <= FEW_VALUES):
            usable &= np.isin(values, rows.sources[self.column.name])
        mended = {self.column.name: np.where(usable, values, rows[self.column])}
        return mended | {self.columns[1].name: np.where(usable, keys, asked)} if self._is_measure else mended

    @property
    def _is_measure(self) -> bool:
        return isinstance(self.by, RuleColumn) and self.by.is_number and not self.by.carried

    def _looked_up(self, asked: Floats, rows: BlendedRows) -> tuple[Floats, Floats]:
        """A real row's key must be known, or a later row that contradicts it would go unseen."""
        return _nearest_keys(self.keys, self.values, asked, self._is_measure and rows.nearer is not None)

    def widened(self, rows: BlendedRows) -> "Fixed | None":
        keys, values = np.append(self.keys, value_of(self.by, rows.cells)), np.append(self.values, rows[self.column])
        wider = self.of(self.column, self.by, keys, values)
        return None if len(wider.keys) > MOST_KEYS or wider.broken(rows).any() else wider


@compiled
def _nearest_keys(keys: Floats, values: Floats, asked: Floats, between: bool) -> tuple[Floats, Floats]:
    """The nearest known keys, and their values. With `between`, any key between two of one value is as good."""
    found, theirs = np.empty(len(asked)), np.empty(len(asked))
    for i, key in enumerate(asked):
        above = place_among(keys, key)
        below = max(above - 1, 0)
        place = below if key - keys[below] < keys[above] - key else above
        agreed = between and values[below] == values[above] and keys[below] < key < keys[above]
        found[i], theirs[i] = key if agreed else keys[place], values[place]
    return found, theirs


def find(sample: Sample) -> Iterator[Fixed]:
    places = np.flatnonzero((sample.distinct > 1) & (sample.filled - sample.distinct >= 8))
    columns, values = [sample.columns[place] for place in places], sample.values[places]
    parts = [Call(part, date) for date in sample.dates for part in (*DATE_PARTS, "date")]
    parts = [part for part in parts if part.function != "date" or columns_of(part)[0].unit < DAY]
    keys: list[RuleColumn | Call] = [*columns, *parts]
    if not columns or len(keys) < 2:
        return
    key_values = np.vstack([values, *(value_of(part, sample.cells) for part in parts)]) if parts else values
    reach = sample.reach(len(keys), PAIRS)
    needed = sample.needed(len(keys) * min(2 * reach, len(keys)))
    found = _fixings(key_values, len(columns), reach, needed)

    # A measure that seldom repeats does so in rows that are alike anyway.
    seldom = len(sample) * (1 - 0.25 * sample.share)
    found = [each for each in found if each[0] < seldom or not columns_of(keys[each[1]])[0].is_number]
    fixes = {(key, place) for _, key, place in found}
    chosen: dict[int, list[int]] = defaultdict(list)
    # Coarse keys come first, and categories before numbers. A finer key that fixes a chosen one adds nothing.
    for _, key, place in sorted(found, key=lambda each: (each[0], columns_of(keys[each[1]])[0].is_number, each[1])):
        [source], earlier = columns_of(keys[key]), chosen[place]
        implied = any((key, other) in fixes or source in columns_of(keys[other]) for other in earlier)
        mirrored = key in chosen and place in chosen[key] and not source.carried
        if source is not columns[place] and not implied and len(earlier) < MOST_FIXERS:
            earlier.append(key)
            if not mirrored:
                yield Fixed.of(columns[place], keys[key], key_values[key], values[place])


@compiled
def _fixings(values: Floats, columns: int, reach: int, needed: float) -> list[tuple[int, int, int]]:
    """The count of a key's values, the key, and a column that it fixes. Keys past `columns` are parts of dates."""
    rows = values.shape[1]
    # For each row, the first with its value and how many have that; and for each key, the rows that repeat one.
    first, sizes = np.empty(values.shape, np.int32), np.zeros(values.shape, np.int32)
    repeats, counts = np.empty(values.shape, np.int32), np.zeros(len(values), np.int64)
    slots, bits = np.empty(4 * rows, np.int32), values.view(np.uint64)
    for key in range(len(values)):
        slots[:] = -1
        for row in range(rows):
            mixed = (bits[key, row] ^ (bits[key, row] >> np.uint64(32))) * GOLDEN
            slot = int(np.int64(((mixed >> np.uint64(32)) * np.uint64(len(slots))) >> np.uint64(32)))
            while slots[slot] >= 0 and bits[key, slots[slot]] != bits[key, row]:
                slot = slot + 1 if slot + 1 < len(slots) else 0
            if slots[slot] < 0:
                slots[slot] = row
            elif values[key, row] == values[key, row]:
                repeats[key, counts[key]] = row
                counts[key] += 1
            first[key, row] = slots[slot]
            sizes[key, slots[slot]] += 1

    found = []
    for key in range(len(values)):
        start, stop = (max(key - reach, 0), min(key + reach + 1, columns)) if key < columns else (0, columns)
        for column in range(start, stop):
            holds = column != key
            for row in repeats[key, : counts[key]]:
                holds = holds and first[column, row] == first[column, first[key, row]]
                if not holds:
                    break
            if not holds:
                continue
            # One common key with one value, such as 0 with 0, says nothing of the other keys, so the best is left out.
            evidence, best, alike, keyed = 0.0, 0.0, np.zeros(rows, np.int32), 0
            for row in range(rows):
                alike[first[column, row]] += values[key, row] == values[key, row]
                keyed += values[key, row] == values[key, row]
            for row in range(rows):
                if sizes[key, row] > 1 and values[key, row] == values[key, row]:
                    own = (sizes[key, row] - 1) * np.log((keyed - 1) / (alike[first[column, row]] - 1))
                    evidence, best = evidence + own, max(best, own)
            if evidence - best >= needed:
                found.append((rows - counts[key], key, column))
    return found
