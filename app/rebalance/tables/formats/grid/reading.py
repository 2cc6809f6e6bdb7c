"""Gives a grid's columns their types."""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np
import pyarrow as pa

from rebalance.errors import InvalidInputError
from rebalance.tables.cells.column import Column, Reader, Use
from rebalance.tables.cells.typed import TextTable, type_columns
from rebalance.tables.formats.grid.rows import Cells, Grid
from rebalance.tables.options import ReadFields, matching_columns
from rebalance.tables.parts import column_of
from rebalance.tables.table import EDITED, RECORD, Table


def typed_table(
    grid: Grid, fields: ReadFields, point_is_usual: bool = True, point_columns: Collection[int] = ()
) -> tuple[Table, list[Reader]]:
    """With the hidden columns. In `point_columns` the decimal mark is known to be a point."""
    named: dict[Use, list[str]] = {
        "verbatim": fields.free_columns(),
        "number": fields.numeric_columns(),
        "label": list(filter(None, [fields.key_column()])),
    }
    uses = {name: use for use in named for wanted in named[use] for name in matching_columns(grid.names, wanted)}
    columns = [
        Column(name, fields, uses.get(name, "any"), decimal="." if i in point_columns else fields.decimal)
        for i, name in enumerate(grid.names)
    ]
    for column, cells in zip(columns, grid.sample, strict=True):
        column.learn(cells)
    text = TextTable(
        grid.blocks,
        partial(_columns, grid.cells, len(columns)),
        grid.locate,
        _hidden_columns,
        point_is_usual,
    )
    try:
        table, spellings = type_columns(text, columns)
    except InvalidInputError as error:
        raise (InvalidInputError(grid.fault.code, f"{grid.fault} {error}") if grid.fault else error) from None
    if grid.fault:
        raise grid.fault
    return table, [column.reader(spelling) for column, spelling in zip(columns, spellings, strict=True)]


def _columns(cells: Callable[[pa.Table], Cells], count: int, part: pa.Table) -> list[pa.Array]:
    return cells(part).columns(range(count))


def _hidden_columns(part: pa.Table) -> dict[str, pa.Array]:
    return {RECORD: column_of(part, RECORD), EDITED: pa.array(np.zeros(len(part), bool))}
