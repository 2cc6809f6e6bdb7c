"""Writes a table as one worksheet of values."""

import datetime
import re
from collections.abc import Iterable
from typing import Any, BinaryIO

import pyarrow as pa

from rebalance.core.runtime import current
from rebalance.errors import TooLargeError
from rebalance.tables.formats.delimited.layout import Layout
from rebalance.tables.formats.delimited.splitting import written_cells, written_rows
from rebalance.tables.formats.xlsx.cells import EveryDigit, SheetError, cell_from_record, cells_from_values
from rebalance.tables.parts import column_of
from rebalance.tables.table import EDITED, RECORD, Table
from rebalance.tables.ticks import decoded

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384
_FORMATS = {datetime.datetime: "yyyy-mm-dd hh:mm:ss", datetime.date: "yyyy-mm-dd", datetime.time: "hh:mm:ss"}


def _check_fits(rows: int, columns: int) -> None:
    if rows >= MAX_ROWS or columns > MAX_COLUMNS:
        raise TooLargeError(
            "result_too_large",
            f"The result has {rows:,} rows and {columns:,} columns, and a worksheet holds {MAX_ROWS - 1:,} and "
            f"{MAX_COLUMNS:,}. Send output=csv or output=parquet.",
        )


def write_xlsx(table: Table, parts: Iterable[pa.Table], layout: Layout | None, sink: BinaryIO) -> None:
    import xlsxwriter

    _check_fits(len(table), len(table.names))
    scratch = current().scratch
    if scratch:
        scratch.mkdir(mode=0o700, exist_ok=True)
    with xlsxwriter.Workbook(sink, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as workbook:
        workbook.set_properties({"created": datetime.datetime(2000, 1, 1)})  # so that the bytes repeat
        sheet = workbook.add_worksheet(
            re.sub(r"[][:*?/\\']", " ", layout.sheet)[:31] if layout and layout.sheet else None
        )
        formats = {kind: workbook.add_format({"num_format": code}) for kind, code in _FORMATS.items()}
        # Never `write`, which takes text that begins with = for a formula.
        writers = {str: sheet.write_string, bool: sheet.write_boolean, EveryDigit: sheet.write_number}
        writers[SheetError] = lambda row, column, error: sheet.write_formula(row, column, error, value=str(error))
        headers = [_header(table, layout)] if layout is None or layout.header else []
        rows = (row for part in parts for row in zip(*_sheet_columns(part, layout), strict=True))
        for number, row in enumerate(row for source in (headers, rows) for row in source):
            for place, cell in enumerate(row):
                if type(cell) in writers:
                    writers[type(cell)](number, place, cell)
                elif cell is not None:
                    sheet.write_datetime(number, place, cell, formats[type(cell)])


def _header(table: Table, layout: Layout | None) -> list[Any]:
    own = written_rows([layout.header or ""], layout)[0][: len(layout.names)] if layout and layout.sheet else []
    return [*map(cell_from_record, own), *table.names[len(own) :]]


def _sheet_columns(part: pa.Table, layout: Layout | None) -> list[list[Any]]:
    own = written_cells(column_of(part, RECORD), layout) if layout and layout.sheet else []
    others = [name for name in part.column_names if name not in (RECORD, EDITED)][len(own) :]
    return [
        *(list(map(cell_from_record, cells.to_pylist())) for cells in own),
        *(cells_from_values(name, decoded(column_of(part, name))) for name in others),
    ]
