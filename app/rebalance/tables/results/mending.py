"""Puts blended rows through their rules, and writes the cells that change back in each column's own type."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from rebalance.core.plan import NewRows
from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.features.numbers import NumericFeature
from rebalance.tables.parts import column_of, take_values
from rebalance.tables.results.blending import stored_like
from rebalance.tables.rules.columns import Cells, Column, differs, read_cells, read_values
from rebalance.tables.rules.enforcing import Enforcer
from rebalance.tables.rules.rule import Rows
from rebalance.tables.rules.rulebook import Rulebook


@dataclass(frozen=True)
class Mender:
    rulebook: Rulebook
    sources: pa.Table  # the rows that new ones are made from
    source_cells: Cells
    enforcers: dict[int, Enforcer]  # by label

    @classmethod
    def of(cls, rulebook: Rulebook, sources: pa.Table, labels: Ints) -> "Mender":
        enforcers = {label: Enforcer.of(rulebook.of_class(label)) for label in np.unique(labels).tolist()}
        return cls(rulebook, sources, read_cells(sources, rulebook.columns), enforcers)

    def mended(self, part: pa.Table, rows: NewRows, labels: Ints) -> tuple[pa.Table, Ints]:
        """The rows, and how many of their cells each rule changed."""
        columns, nearer, farther = self.rulebook.columns, rows.nearer, rows.farther
        if not columns:
            return part, np.zeros(0, np.int64)
        names, before = [column.name for column in columns], read_values(part, columns)
        after, blame = before.copy(), np.zeros(before.shape, np.int32)
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(labels)) + 1).tolist(), len(labels)]):
            run = slice(start, stop)
            own = Rows(dict(zip(names, after[:, run], strict=True)), self.source_cells, nearer[run], farther[run])
            with np.errstate(all="ignore"):
                self.enforcers[int(labels[start])].enforce(own, dict(zip(names, blame[:, run], strict=True)))

        changed, arrays = differs(before, after), dict(zip(part.schema.names, part.columns, strict=True))
        for place in np.flatnonzero(changed.any(axis=1)).tolist():
            old = column_of(part, names[place])
            arrays[names[place]] = self._rewritten(columns[place], old, after[place], changed[place], nearer)
        counts = np.bincount(blame[changed], minlength=len(self.rulebook.entries))
        return pa.Table.from_arrays(list(arrays.values()), schema=part.schema), counts

    def _rewritten(self, column: Column, old: pa.Array, values: Floats, changed: Mask, nearer: Ints) -> pa.Array:
        """A value that a parent has is copied from it, to the last digit. Any other number is made."""
        rows, source, known = (
            np.flatnonzero(changed),
            column_of(self.sources, column.name),
            self.source_cells[column.name],
        )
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
