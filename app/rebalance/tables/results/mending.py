"""Puts blended rows through their rules, and writes the cells that change back in each column's own type."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from rebalance.core.hashing import row_hashes
from rebalance.core.plan import NewRows
from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.features.encoding import Features
from rebalance.tables.numbers.blending import stored_like
from rebalance.tables.numbers.reading import NumericFeature, unscaled_numbers
from rebalance.tables.parts import column_of, take_values
from rebalance.tables.rules.columns import Cells, RuleColumn, by_name, differs, read_values
from rebalance.tables.rules.copies import are_among
from rebalance.tables.rules.enforcing import Enforcer
from rebalance.tables.rules.rule import BlendedRows
from rebalance.tables.rules.rulebook import Rulebook

# How often a row is drawn again, if its rules have made it a copy.
REDRAWS = 4


@dataclass(frozen=True)
class Mender:
    rulebook: Rulebook
    sources: pa.Table  # the rows that new ones are made from
    source_cells: Cells
    source_hashes: Ints  # of those cells, ascending
    enforcers: dict[int, Enforcer]  # by label
    free: list[NumericFeature]  # the blended columns that no rule names

    @classmethod
    def of(cls, rulebook: Rulebook, sources: pa.Table, features: Features) -> "Mender":
        numbers = {entry: number for number, entry in enumerate(rulebook.entries)}
        enforcers = {label: Enforcer.of(in_force, numbers) for label, in_force in rulebook.by_class.items()}
        values = read_values(sources, rulebook.columns)
        cells = by_name(rulebook.columns, values)
        free = [feature for feature in features.numeric if not (feature.name in cells or feature.two_valued)]
        return cls(rulebook, sources, cells, np.sort(row_hashes(values)), enforcers, free)

    def mended(self, part: pa.Table, rows: NewRows, labels: Ints) -> tuple[pa.Table, Ints]:
        """The rows, and how many of their cells each rule changed."""
        columns, nearer = self.rulebook.columns, rows.nearer
        if not columns:
            return part, np.zeros(0, np.int64)
        names, before = [column.name for column in columns], read_values(part, columns)
        after, blame, lines = before.copy(), np.zeros(before.shape, np.int32), np.array([nearer, rows.farther, labels])
        with np.errstate(all="ignore"):
            self._enforce(after, blame, lines)
            self._vary_copies(part, before, after, blame, lines, rows.gap)

        changed, arrays = differs(before, after), dict(zip(part.schema.names, part.columns, strict=True))
        lossless = (after.max(axis=1) < 2**53) & (after.min(axis=1) > -(2**53))  # and so with no missing cell
        for place in np.flatnonzero(changed.any(axis=1)).tolist():
            column, name = columns[place], names[place]
            if lossless[place] and isinstance(column.feature, NumericFeature) and column.feature.reading.as_stored:
                arrays[name] = stored_like(arrays[name], column.feature, column.typed(after[place].copy()))
            else:
                arrays[name] = self._rewritten(column, column_of(part, name), after[place], changed[place], nearer)
        counts = np.bincount(blame[changed], minlength=len(self.rulebook.entries))
        return pa.Table.from_arrays(list(arrays.values()), schema=part.schema), counts

    def _enforce(self, values: Floats, blame: Ints, lines: Ints) -> None:
        """In place. `lines` holds each row's nearer parent, its farther one and its label."""
        columns, (nearer, farther, labels) = self.rulebook.columns, lines
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(labels)) + 1).tolist(), len(labels)]):
            run = slice(start, stop)
            own = BlendedRows(by_name(columns, values[:, run]), self.source_cells, nearer[run], farther[run])
            self.enforcers[int(labels[start])].enforce(own, by_name(columns, blame[:, run]))

    def _vary_copies(
        self, part: pa.Table, before: Floats, after: Floats, blame: Ints, lines: Ints, gap: Floats
    ) -> None:
        """Where rules have left a copy of a real row, each number tries a place of its own on its way from there."""
        changed = differs(before, after)
        rows = np.flatnonzero(changed.any(axis=0))
        for free in (self.free[:4], self.free[4:]):  # The first few tell nearly all rows from their parents.
            if free and len(rows):
                moved = differs(_numbers(part, rows, free), _numbers(self.sources, lines[0, rows], free))
                rows = rows[~moved.any(axis=0)]
        for attempt in range(REDRAWS):
            rows = rows[are_among(row_hashes(after.take(rows, axis=1)), self.source_hashes)]
            if not len(rows):
                break
            values, placed = after.take(rows, axis=1), lines[0, rows] == lines[1, rows]
            # Drawn from the row itself, so that it is the same however the rows are cut into blocks.
            chance = row_hashes(np.vstack([before[:, rows], gap[rows]])) % 1_000_003
            for place, column in enumerate(self.rulebook.columns):
                if column.is_blended:
                    near, far = self.source_cells[column.name][lines[:2, rows]]
                    far = np.where(placed, before[place, rows], far)
                    drawn = column.rounded(near + chance * np.sqrt(2.1 + place + 1000 * attempt) % 1 * (far - near))
                    values[place] = np.where((drawn - near) * (far - drawn) >= 0, drawn, near)
            own_blame = np.tile(blame[changed[:, rows].argmax(axis=0), rows], (len(values), 1))
            self._enforce(values, own_blame, lines.take(rows, axis=1))
            after[:, rows], blame[:, rows] = values, own_blame

    def _rewritten(self, column: RuleColumn, old: pa.Array, values: Floats, changed: Mask, nearer: Ints) -> pa.Array:
        """A value that a parent has is copied from it, to the last digit. Any other number is made."""
        source, known = column_of(self.sources, column.name), self.source_cells[column.name]
        rows = np.flatnonzero(changed)
        values, donors = values[rows], nearer[rows]
        other, parts = np.flatnonzero(differs(values, known[donors])), [old, source]
        if len(other) and isinstance(column.feature, NumericFeature):
            parts.append(stored_like(source, column.feature, column.typed(values[other])))
            donors[other] = len(source) + np.arange(len(other))
        elif len(other):
            codes, first = np.unique(known, return_index=True)
            donors[other] = first[codes.searchsorted(values[other])]
        places = np.arange(len(old))
        places[rows] = len(old) + donors
        return take_values(pa.concat_arrays(parts), pa.array(places))


def _numbers(part: pa.Table, rows: Ints, features: list[NumericFeature]) -> Floats:
    return unscaled_numbers(part.select([feature.name for feature in features]), features)[:, rows]
