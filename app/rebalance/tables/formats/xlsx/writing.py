"""Writes a table as one worksheet of values."""

import datetime
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.runtime import current
from rebalance.errors import TooLargeError
from rebalance.tables.cells.column import Misfit, Reader
from rebalance.tables.formats.plain import as_text
from rebalance.tables.formats.xlsx.cells import EveryDigit, SheetCells, SheetError, cells_from_values, restored_cell
from rebalance.tables.parts import column_of
from rebalance.tables.table import EDITED, Table
from rebalance.tables.ticks import decoded

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384
_FORMATS = {datetime.datetime: "yyyy-mm-dd hh:mm:ss", datetime.date: "yyyy-mm-dd", datetime.time: "hh:mm:ss"}


def check_fits_sheet(rows: int, columns: int) -> None:
    if rows >= MAX_ROWS or columns > MAX_COLUMNS:
        raise TooLargeError(
            "result_too_large",
            f"The result has {rows:,} rows and {columns:,} columns, and a worksheet holds {MAX_ROWS - 1:,} and "
            f"{MAX_COLUMNS:,}. Send output=csv or output=parquet.",
        )


def write_xlsx(table: Table, header: list[str] | None, sink: BinaryIO) -> None:
    """From the table's values alone."""
    _write_sheet(table, None, header, partial(_value_columns, table.names), sink)


def write_back(name: str, header: list[str] | None, readers: Sequence[Reader], table: Table, sink: BinaryIO) -> None:
    """Each cell that still has its value goes back as the kind that it was."""
    added = table.names[len(readers) :]
    cells = None if header is None else [*map(restored_cell, header), *added]
    title = re.sub(r"[][:*?/\\']", " ", name)[:31]
    _write_sheet(table, title, cells, lambda part: _own_columns(readers, part) + _value_columns(added, part), sink)


def _write_sheet(
    table: Table,
    name: str | None,
    header: Sequence[Any] | None,
    columns: Callable[[pa.Table], list[list[Any]]],
    sink: BinaryIO,
) -> None:
    import xlsxwriter

    check_fits_sheet(len(table), len(table.names))
    scratch = current().scratch
    if scratch:
        scratch.mkdir(mode=0o700, exist_ok=True)
    with xlsxwriter.Workbook(sink, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as workbook:
        workbook.set_properties({"created": datetime.datetime(2000, 1, 1)})  # so that the bytes repeat
        sheet = workbook.add_worksheet(name)
        formats = {kind: workbook.add_format({"num_format": code}) for kind, code in _FORMATS.items()}
        # Never `write`, which takes text that begins with = for a formula.
        writers = {str: sheet.write_string, bool: sheet.write_boolean, EveryDigit: sheet.write_number}
        writers[SheetError] = lambda row, column, error: sheet.write_formula(row, column, error, value=str(error))
        parts = table.map(lambda block: block.load(), local=True)
        rows = (row for part in parts for row in zip(*columns(part), strict=True))
        for number, row in enumerate(chain([header] if header else [], rows)):
            for place, cell in enumerate(row):
                if type(cell) in writers:
                    writers[type(cell)](number, place, cell)
                elif cell is not None:
                    sheet.write_datetime(number, place, cell, formats[type(cell)])


def _value_columns(names: list[str], part: pa.Table) -> list[list[Any]]:
    return [cells_from_values(name, decoded(column_of(part, name))) for name in names]


def _own_columns(readers: Sequence[Reader], part: pa.Table) -> list[list[Any]]:
    source, places, edited = SheetCells.of(part), range(len(readers)), column_of(part, EDITED)
    columns = [list(map(restored_cell, cells.to_pylist())) for cells in source.stored(places)]
    rows = pc.indices_nonzero(edited)
    for place, text in enumerate(source.columns(places) if len(rows) else []):
        old, new = readers[place].read(text), column_of(part, place).take(rows)
        assert not isinstance(old, Misfit)
        cells, was = columns[place], as_text(old).to_pylist()
        # A value taken from another row is of the kind that it has there.
        known = dict(zip(was, cells, strict=True))
        made = cells_from_values(part.field(place).name, new)
        for row, value, cell in zip(rows.to_pylist(), as_text(new).to_pylist(), made, strict=True):
            if value != was[row]:
                cells[row] = known.get(value, cell)
    return columns
