"""Gives a grid's columns their types."""

from collections.abc import Collection, Sequence

from rebalance.errors import InvalidInputError
from rebalance.tables.cells.column import Reader, TextColumn, Use
from rebalance.tables.cells.typed import BlockReader, TextTable, type_columns
from rebalance.tables.formats.grid.rows import Grid
from rebalance.tables.options import ReadFields, matching_columns
from rebalance.tables.table import Table


def typed_table(
    grid: Grid,
    fields: ReadFields,
    point_is_usual: bool = True,
    point_columns: Collection[int] = (),
    read: BlockReader | None = None,
) -> tuple[Table, list[Reader]]:
    """With the hidden columns. In `point_columns` the decimal mark is known to be a point."""
    uses = named_uses(grid.names, fields)
    if key := fields.key_column():
        uses |= dict.fromkeys(matching_columns(grid.names, key), "label")
    columns = [
        TextColumn(name, fields, uses.get(name, "any"), decimal="." if i in point_columns else fields.decimal)
        for i, name in enumerate(grid.names)
    ]
    for column, cells in zip(columns, grid.sample, strict=True):
        column.learn(cells)
    text = TextTable(grid.table.blocks, grid.columns, grid.locate, point_is_usual, read)
    try:
        table, spellings = type_columns(text, columns)
    except InvalidInputError as error:
        raise (InvalidInputError(grid.fault.code, f"{grid.fault} {error}") if grid.fault else error) from None
    if grid.fault:
        raise grid.fault
    return table, [column.reader(spelling) for column, spelling in zip(columns, spellings, strict=True)]


def named_uses(names: Sequence[str], fields: ReadFields) -> dict[str, Use]:
    """Of the columns that the request names."""
    named: dict[Use, list[str]] = {"verbatim": fields.free_columns(), "number": fields.numeric_columns()}
    others: dict[str, Use] = dict.fromkeys(names, "verbatim") if fields.others_are_free else {}
    return others | {name: use for use in named for wanted in named[use] for name in matching_columns(names, wanted)}
