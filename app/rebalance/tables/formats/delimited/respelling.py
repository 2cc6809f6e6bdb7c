"""Gives each edited row a line again. A cell that still has its value stays as it was written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.compiled import compiled, inlined
from rebalance.core.points import Ints, Mask
from rebalance.tables.cells.column import Reader
from rebalance.tables.cells.numbers import Numbers
from rebalance.tables.formats.delimited.layout import Layout
from rebalance.tables.formats.delimited.records import cells_of, record_bytes
from rebalance.tables.formats.delimited.writing import as_cells, write_records, written_cells
from rebalance.tables.parts import column_of, take_rows, take_values
from rebalance.tables.stacks import stacked, stacks
from rebalance.tables.table import EDITED, RECORD, Table
from rebalance.tables.ticks import Values, from_characters, from_ticks, to_characters, to_ticks


def write_back(
    read: Table, layout: Layout, readers: Sequence[Reader], sample: pa.Array, result: Table, sink: BinaryIO
) -> None:
    """Writes the result in the style of the table that was read, of whose records `sample` has a few."""
    speller = Speller(layout, readers, _missing_cells(read, layout), _quoted(sample, layout))
    commas = any(getattr(reader.spelling, "decimal", None) == "," for reader in readers)
    write_records(result.transform(speller.respelled, result.schema), layout, "," if commas else ".", sink)


def _missing_cells(table: Table, layout: Layout) -> list[str]:
    found: dict[int, str] = {}
    for block in table.blocks:
        part = block.load()
        gappy = [i for i in range(len(layout.names)) if i not in found and part.column(i).null_count]
        if gappy:
            rows = [pc.index(part.column(i).is_null(), True).as_py() for i in gappy]
            cells = written_cells(column_of(part, RECORD).take(rows), layout)
            found |= {i: cells[i][row].as_py() for row, i in enumerate(gappy)}
    return [found.get(i, "") for i in range(len(layout.names))]


def _quoted(records: pa.Array, layout: Layout) -> list[bool]:
    if b'"' not in record_bytes(records).to_pybytes():
        return [False] * len(layout.names)
    filled = ([c for c in cells.to_pylist() if c.strip() not in ("", "NA")] for cells in written_cells(records, layout))
    return [bool(cells) and all(cell.startswith('"') for cell in cells) for cells in filled]


@dataclass(frozen=True)
class Speller:
    layout: Layout
    readers: Sequence[Reader]
    missing_cells: Sequence[str]  # how each column writes a missing value
    quoted: Sequence[bool]  # whether it has quotes even where it needs none

    def respelled(self, part: pa.Table, _start: int) -> pa.Table:
        edited = column_of(part, EDITED)
        if not edited.true_count:
            return part
        if edited.false_count:
            rows = take_rows(part, pc.indices_nonzero(edited).to_numpy())
            lines = pc.replace_with_mask(column_of(part, RECORD), edited, self._lines(rows))
        else:
            lines = self._lines(part)
        return part.set_column(part.schema.get_field_index(RECORD), part.schema.field(RECORD), lines)

    def _lines(self, part: pa.Table) -> pa.Array:
        # Many rows come from one line, which is split only once.
        sources = column_of(part, RECORD).dictionary_encode()
        lines, line_of = sources.dictionary, to_ticks(sources.indices)[0].astype(np.int64)
        old = cells_of(self.layout, pa.Table.from_arrays([lines], [RECORD]))
        read = old.values(self.readers)
        # Stacking saves a sixth of a small request. Spellings that read alike are equal, but not their reprs.
        styles: list[Any] = [
            (reader, repr(reader.spelling), quoted, missing, kind)
            for reader, quoted, missing, kind in zip(
                self.readers, self.quoted, self.missing_cells, part.schema.types, strict=False
            )
        ]
        changed, starts = np.empty((len(read), len(part)), bool), np.zeros(len(read), np.int64)
        spelled, size = [pa.nulls(0, pa.string())], 0
        for places in stacks(styles, len(part)):
            after = stacked([column_of(part, place) for place in places])
            before = stacked([read[place] for place in places])
            each = np.arange(len(places))
            differ = _differ(after, before, (each[:, None] * len(lines) + line_of).ravel())
            changed[places], starts[places] = differ.reshape(len(places), -1), size + each * len(part)
            if differ.any():
                spelled.append(self._spelled(places[0], after))
                size += len(after)
        marks = (self.layout.separator, self.layout.delimiter * self.layout.trailing + self.layout.newline)
        separator, ending = (np.frombuffer(mark.encode(), np.uint8) for mark in marks)
        kept, new = (old.data, old.bounds, old.firsts[line_of]), (*to_characters(pa.concat_arrays(spelled)), starts)
        return from_characters(*_joined(kept, new, changed, separator, ending))

    def _spelled(self, place: int, values: pa.Array) -> pa.Array:
        spelling = self.readers[place].spelling
        if pa.types.is_floating(values.type) and getattr(spelling, "type", None) != values.type:
            spelling = Numbers(decimal=getattr(spelling, "decimal", "."), least_decimals=1)
        cells = as_cells(spelling.format(values) if spelling else values, self.layout, self.quoted[place])
        return pc.if_else(values.is_null(), self.missing_cells[place], cells) if values.null_count else cells


def _differ(after: pa.Array, before: pa.Array, rows: Ints) -> Mask:
    """Whether each value is other than that of its row of `before`. Two missing ones do not differ."""
    before = before if before.type == after.type else before.cast(after.type, safe=False)
    before = take_values(before, from_ticks(rows, pa.int64()))
    differ = pc.not_equal(after, before)
    if differ.null_count:
        differ = pc.coalesce(differ, pc.or_(after.is_valid(), before.is_valid()))
    found: Mask = differ.to_numpy(zero_copy_only=False)
    return found


@compiled
def _joined(
    kept: tuple[Values, Ints, Ints], new: tuple[Ints, Values, Ints], changed: Mask, separator: Values, ending: Values
) -> tuple[Ints, Values]:
    """Lines of old cells, found by each row's first, and `changed` ones, found by each column's first."""
    (old_text, bounds, firsts), (ends, new_text, starts), (columns, rows) = kept, new, changed.shape
    room = len(new_text) + rows * (columns * len(separator) + len(ending))
    for first in firsts:
        room += bounds[first + columns - 1, 1] - bounds[first, 0]
    line_ends, text, size = np.zeros(rows + 1, np.int64), np.empty(room, np.uint8), 0
    for row in range(rows):
        for column in range(columns):
            if changed[column, row]:
                size = _appended(text, size, new_text, ends[starts[column] + row], ends[starts[column] + row + 1])
            else:
                size = _appended(text, size, old_text, bounds[firsts[row] + column, 0], bounds[firsts[row] + column, 1])
            if column + 1 < columns:
                size = _appended(text, size, separator, 0, len(separator))
        line_ends[row + 1] = size = _appended(text, size, ending, 0, len(ending))
    return line_ends, text[:size]


@inlined
def _appended(text: Values, size: int, source: Values, start: int, stop: int) -> int:
    for step in range(stop - start):  # Unsigned, so that no test for a negative index is compiled in.
        text[np.uint64(size + step)] = source[np.uint64(start + step)]
    return size + stop - start
