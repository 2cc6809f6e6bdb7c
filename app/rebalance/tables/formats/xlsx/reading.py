"""Reads a workbook. A sheet becomes text, so that it finds its header and types just as a CSV file does."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from rebalance.errors import InvalidInputError, listed, shown
from rebalance.tables.cells.spelling import SHEET_ERRORS
from rebalance.tables.formats.delimited.layout import Layout
from rebalance.tables.formats.delimited.reading import read_rows
from rebalance.tables.formats.delimited.sniffing import find_layout
from rebalance.tables.formats.xlsx.cells import written_cell
from rebalance.tables.options import ReadFields, folded
from rebalance.tables.size_limits import check_unpacked_size
from rebalance.tables.table import Table

BYTES_PER_CELL = 48
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')


def read_xlsx(path: Path, fields: ReadFields) -> tuple[Table, Layout]:
    from python_calamine import CalamineError, CalamineWorkbook

    _check_size(path)
    try:
        with (
            path.open("rb") as file,
            CalamineWorkbook.from_filelike(file) as workbook,
        ):
            name = _choose_sheet(workbook, fields)
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            # Empty columns to the left are no part of the table, but empty rows above count in line numbers.
            rows: list[list[Any]] = [[]] * (sheet.start or (0, 0))[0] + sheet.to_python(preserve_errors=True)
    except CalamineError as error:
        raise InvalidInputError("damaged_file", f"The workbook cannot be read: {error}.") from None
    text = "".join([",".join(map(written_cell, row)) + "\n" for row in rows])
    if errors := [error for error in SHEET_ERRORS if error in text]:  # In a sheet they are no text, in any column.
        fields = fields.model_copy(update={"missing": [*(fields.missing or []), *errors]})
    layout, rest = find_layout(text.encode(), fields, delimiter=",")
    body = rows[layout.lines_before_rows :]
    numbers = frozenset(
        i for i in range(len(layout.names)) if any(type(row[i]) is float and row[i] % 1 for row in body)
    )
    return read_rows([rest], replace(layout, backslashes=False, sheet=name, point_columns=numbers), fields)


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_unpacked_size(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as sheet:
                    corner = _LAST_CELL.search(sheet.read(4096))
                if corner:  # Every cell up to the last one takes memory, filled or not.
                    columns = sum((letter - 64) * 26**power for power, letter in enumerate(corner[1][::-1]))
                    check_unpacked_size(columns * int(corner[2]) * BYTES_PER_CELL)


def _choose_sheet(workbook: Any, fields: ReadFields) -> str:
    names: list[str] = workbook.sheet_names
    if fields.sheet is not None:
        by_key = {str(i): name for i, name in enumerate(names, 1)} | {folded(name): name for name in names}
        if folded(fields.sheet) not in by_key:
            raise InvalidInputError(
                "unknown_sheet", f"sheet is {shown(fields.sheet)}, but the sheets are {listed(names)}."
            )
        return by_key[folded(fields.sheet)]
    if not names:
        raise InvalidInputError("empty_file", "The workbook has no sheet.")
    if len(names) > 1:
        tops = {name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=100) for name in names}
        key, filled = folded(fields.key_column() or ""), [name for name in names if tops[name]]
        holding = [name for name in filled if key and any(folded(str(c)) == key for row in tops[name] for c in row)]
        names = holding or filled or names[:1]
    if len(names) > 1:
        raise InvalidInputError("ambiguous_sheet", f"The table could be on any of {listed(names)}. Name one in sheet.")
    return names[0]
