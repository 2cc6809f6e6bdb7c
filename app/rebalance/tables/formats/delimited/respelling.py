"""Gives each edited row a line again. A cell that still has its value stays as it was written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.tables.cells.column import Misfit, Reader
from rebalance.tables.cells.numbers import Numbers
from rebalance.tables.formats.delimited.layout import Layout
from rebalance.tables.formats.delimited.records import cells_of, record_bytes
from rebalance.tables.formats.delimited.writing import as_cells, as_records, write_records, written_cells
from rebalance.tables.parts import column_of, take_rows
from rebalance.tables.stacks import stacked, stacks, unstacked
from rebalance.tables.table import EDITED, RECORD, Table


def write_back(
    read: Table, layout: Layout, readers: Sequence[Reader], sample: pa.Array, result: Table, sink: BinaryIO
) -> None:
    """Writes the result in the style of the table that was read, of whose records `sample` has a few."""
    speller = Speller(layout, readers, _missing_cells(read, layout), _quoted(sample, layout))
    commas = any(getattr(reader.spelling, "decimal", None) == "," for reader in readers)
    write_records(result.transform(speller.respelled), layout, "," if commas else ".", sink)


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
        rows = take_rows(part, pc.indices_nonzero(edited).to_numpy()) if edited.false_count else part
        lines = pc.replace_with_mask(column_of(part, RECORD), edited, self._lines(rows))
        return part.set_column(part.schema.get_field_index(RECORD), part.schema.field(RECORD), lines)

    def _lines(self, part: pa.Table) -> pa.Array:
        # Many rows come from one line, which is split only once.
        sources = column_of(part, RECORD).dictionary_encode()
        lines, line_of = sources.dictionary, sources.indices.to_numpy()
        bounds, every = cells_of(self.layout, pa.Table.from_arrays([lines], [RECORD])), range(len(self.readers))
        written, texts = bounds.columns(every, as_written=True), bounds.columns(every)
        # Stacking saves a sixth of a small request. Spellings that read alike are equal, but not their reprs.
        styles = [
            (reader, repr(reader.spelling), quoted, missing, kind)
            for reader, quoted, missing, kind in zip(
                self.readers, self.quoted, self.missing_cells, part.schema.types, strict=False
            )
        ]
        cells: dict[int, pa.Array] = {}
        for places in stacks(styles, len(part)):
            new = stacked([column_of(part, place) for place in places])
            old = self.readers[places[0]].read(stacked([texts[place] for place in places]))
            assert not isinstance(old, Misfit)
            rows = np.add.outer(np.arange(len(places)) * len(lines), line_of).ravel()
            made = self._cells(places[0], new, old, stacked([written[place] for place in places]), pa.array(rows))
            cells |= zip(places, unstacked(made, len(places)), strict=True)
        return as_records([cells[place] for place in range(len(cells))], self.layout)

    def _cells(self, place: int, new: pa.Array, old: pa.Array, written: pa.Array, rows: pa.Array) -> pa.Array:
        old = (old if old.type == new.type else old.cast(new.type, safe=False)).take(rows)
        unchanged = pc.coalesce(pc.equal(new, old), pc.and_(new.is_null(), old.is_null()))
        return pc.if_else(unchanged, written.take(rows), self._spelled(place, new))

    def _spelled(self, place: int, values: pa.Array) -> pa.Array:
        spelling = self.readers[place].spelling
        if pa.types.is_floating(values.type) and getattr(spelling, "type", None) != values.type:
            spelling = Numbers(decimal=getattr(spelling, "decimal", "."), least_decimals=1)
        cells = as_cells(spelling.format(values) if spelling else values, self.layout, self.quoted[place])
        return pc.if_else(values.is_null(), self.missing_cells[place], cells) if values.null_count else cells
