"""Reads a workbook. A sheet's cells find their header and their types just as a text file's do."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.errors import InvalidInputError, listed, shown
from rebalance.tables.formats.grid.header import MOST_ROWS_ABOVE, ROWS_SEEN, Row, Top, column_names
from rebalance.tables.formats.grid.other_lines import only_data
from rebalance.tables.formats.grid.reading import typed_table
from rebalance.tables.formats.grid.rows import LINE, Grid
from rebalance.tables.formats.origin import File, Format, Origin
from rebalance.tables.formats.xlsx.cells import ERROR, NUMBER, SheetCells, stored_cell
from rebalance.tables.formats.xlsx.package import SheetSurvey, opened
from rebalance.tables.formats.xlsx.writing import write_back
from rebalance.tables.options import ReadFields, folded
from rebalance.tables.table import RECORD, Table, block_rows

# The filled rows by their numbers, each as stored cells.
Rows = dict[int, list[str]]


def read_xlsx(file: File, fields: ReadFields) -> tuple[Table, Origin]:
    name, rows, survey = _load(file, fields)
    top = Top.of(_head(rows, fields), fields)
    has_header, names = fields.header is not False, column_names(top.headings, fields)
    header = rows[top.first.stop][: len(names)] if has_header else None
    body = {number: cells for number, cells in rows.items() if number >= top.first.stop + has_header}
    grid = only_data(Grid.of(names, _parts(body, len(names)), SheetCells.of, unit="row"), top.headings, fields)
    kept = grid.table.to_arrow()
    _check_calculated(survey, top.first.stop, set(kept[LINE].to_pylist()), set(body))

    stored = kept[RECORD].combine_chunks().flatten()
    if errors := {cell[1:] for cell in stored.filter(pc.starts_with(stored, ERROR)).unique().to_pylist()}:
        # In a sheet they are no text, in any column.
        fields = fields.model_copy(update={"missing": [*(fields.missing or []), *sorted(errors)]})
    # Where a true number has a fraction, the column's decimal mark is known.
    with_points = pc.indices_nonzero(pc.and_(pc.starts_with(stored, NUMBER), pc.match_substring(stored, ".")))
    fractions = set(np.unique(with_points.to_numpy() % len(names)).tolist())
    table, readers = typed_table(grid, fields, point_columns=fractions)
    details = {"header": has_header, "skipped_lines": top.first.start, "sheet": name}
    spellings = {column: reader.spelling for column, reader in zip(names, readers, strict=True)}
    return table, Origin("xlsx", details, spellings, top.headings, partial(write_back, name, header, readers))


def _load(file: File, fields: ReadFields) -> tuple[str, Rows, SheetSurvey]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        source, surveys = opened(file.path)
        with source, CalamineWorkbook.from_filelike(source) as workbook:
            name = _choose_sheet(workbook, fields)
            sheet, survey = workbook.get_sheet_by_name(name, load_merged_cells=False), surveys[name]
            values = sheet.to_python(preserve_errors=True)
    except (CalamineError, ParseError, KeyError) as error:
        raise InvalidInputError("damaged_file", f"The workbook cannot be read: {error}.") from None
    top, left = sheet.start or (0, 0)
    stored = zip(survey.rows[top:], (list(map(stored_cell, row)) for row in values), strict=False)
    rows = {number: cells for number, cells in stored if any(map(_is_filled, cells))}
    _fill_merged(rows, {number: i for i, number in enumerate(survey.columns[left : left + sheet.width])}, survey)
    return name, rows, survey


def _is_filled(stored: str) -> bool:
    return bool(stored[1:].strip())


def _fill_merged(rows: Rows, places: dict[int, int], survey: SheetSurvey) -> None:
    """A cell merged over several rows is a value of each."""
    numbers = list(rows)
    for column, first, last in survey.merged:
        if column in places and first in rows:
            for number in numbers[bisect_left(numbers, first) : bisect_right(numbers, last)]:
                rows[number][places[column]] = rows[first][places[column]]


def _head(rows: Rows, fields: ReadFields) -> list[Row]:
    """The rows to a little below the likely header."""
    found, key, likely = [], folded(fields.key_column() or ""), None
    for number, cells in islice(rows.items(), MOST_ROWS_ABOVE + ROWS_SEEN):
        found.append(row := Row(number - 1, number, [cell[1:].strip() for cell in cells]))
        if likely is None and row.filled > 1 and key and key in map(folded, row.cells):
            likely = len(found)
        if len(found) >= (likely + ROWS_SEEN if likely else MOST_ROWS_ABOVE if key else 4 * ROWS_SEEN):
            break
    return found


def _parts(body: Rows, count: int) -> Iterator[pa.Table]:
    numbers, size = list(body), block_rows(count)
    for start in range(0, len(numbers), size):
        run = numbers[start : start + size]
        # Only a row with something beside the table is longer than the rest.
        records = [body[n] if any(map(_is_filled, body[n][count:])) else body[n][:count] for n in run]
        yield pa.table({RECORD: pa.array(records, pa.large_list(pa.string())), LINE: run})


def _check_calculated(survey: SheetSurvey, top: int, kept: set[int], filled: set[int]) -> None:
    """Formulas matter only in the table's own rows, which may be all formulas and so look blank."""
    if cells := [name for row, name in survey.uncalculated if row in kept or (row >= top and row not in filled)]:
        raise InvalidInputError(
            "uncalculated_formulas",
            f"The workbook holds no results for the formulas in {listed(cells, 5)}: the program that wrote it did not "
            "calculate them. Open it in Excel or LibreOffice, recalculate and save it, or write values instead.",
        )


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


FORMAT = Format("xlsx", rb"PK\x03\x04", read_xlsx)
