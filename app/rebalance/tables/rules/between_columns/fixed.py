"""One column is fixed by another, or by a part of a date: a city by its zip, a weekday's name by its date."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rebalance.core.compiled import compiled, inlined
from rebalance.core.hashing import GOLDEN
from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.rules.calendar import DATE_PARTS
from rebalance.tables.rules.columns import DAY, Cells, RuleColumn
from rebalance.tables.rules.expressions import Call, columns_of, value_of
from rebalance.tables.rules.lookup import place_among
from rebalance.tables.rules.one_column.packed import all_dates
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
        known = ~np.isnan(keys + values)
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
        broken: Mask = ((values != rows[self.column]) | (keys != asked)) & ~np.isnan(asked + rows[self.column])
        return broken

    def mended(self, rows: BlendedRows) -> Cells:
        asked = value_of(self.by, rows.cells)
        keys, values = self._looked_up(asked, rows)
        usable = (asked == asked if self._is_measure else keys == asked) & ~np.isnan(rows[self.column])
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
    parts = [Call(part, date) for date in all_dates(sample) for part in DATE_PARTS]
    parts += [Call("date", date) for date in sample.dates if date.unit < DAY]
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
    whole = {key for _, key, _ in found if not np.isnan(key_values[key]).any()}
    chosen: dict[int, list[int]] = defaultdict(list)
    # Coarse keys come first, and categories before numbers. A finer key that fixes a chosen one adds nothing,
    # unless that has gaps.
    for _, key, place in sorted(found, key=lambda each: (each[0], columns_of(keys[each[1]])[0].is_number, each[1])):
        [source], earlier = columns_of(keys[key]), chosen[place]
        # Of two columns that fix each other, such as a state's code and its name, the first must answer to the key.
        between = (other for other in earlier if other in whole and not (other > place and (place, other) in fixes))
        implied = any((key, other) in fixes for other in between) or any(source in columns_of(keys[o]) for o in earlier)
        mirrored = key in chosen and place in chosen[key] and not source.carried
        if source is not columns[place] and not implied and len(earlier) < MOST_FIXERS:
            earlier.append(key)
            if not mirrored:
                yield Fixed.of(columns[place], keys[key], key_values[key], values[place])


@compiled
def _fixings(values: Floats, columns: int, reach: int, needed: float) -> list[tuple[int, int, int]]:
    """The count of a key's values, the key, and a column that it fixes. Keys past `columns` are parts of dates."""
    rows, found = values.shape[1], []
    # For each row, the first with its value; and for each key, the rows that repeat one.
    first, repeats = np.empty(values.shape, np.int32), np.empty(values.shape, np.int32)
    counts, slots, bits = np.zeros(len(values), np.int64), np.empty(4 * rows, np.int32), values.view(np.uint64)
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

    for key in range(len(values)):
        start, stop = (max(key - reach, 0), min(key + reach + 1, columns)) if key < columns else (0, columns)
        for column in range(start, stop):
            holds = column != key
            for row in repeats[key, : counts[key]]:
                if not holds:
                    break
                holds = not abs(values[column, row] - values[column, first[key, row]]) > 0
            if holds and _evidence(first[key], first[column], values[key] + values[column]) >= needed:
                found.append((rows - counts[key], key, column))
    return found


@inlined
def _evidence(keys: Ints, values: Ints, gaps: Floats) -> float:
    """That each key has one value, in the rows where `gaps` is not NaN. Keys and values are numbered."""
    sizes, alike, own = np.zeros(len(keys), np.int32), np.zeros(len(keys), np.int32), np.zeros(len(keys), np.int32)
    for row, key in enumerate(keys):
        if gaps[row] == gaps[row]:
            if sizes[key] and own[key] != values[row]:
                return 0.0
            own[key] = values[row]
            sizes[key] += 1
            alike[values[row]] += 1
    evidence, best, rows = 0.0, 0.0, sizes.sum()
    for key, size in enumerate(sizes):
        if size > 1:
            part = (size - 1) * np.log((rows - 1) / (alike[own[key]] - 1))
            evidence, best = evidence + part, max(best, part)
    # One common key with one value, such as 0 with 0, says nothing of the other keys, so the best is left out.
    return evidence - best
