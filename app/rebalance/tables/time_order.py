"""The order of a table's rows in time."""

import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.points import Ints
from rebalance.tables.features.roles import text_reader
from rebalance.tables.options import TableFields, find_column
from rebalance.tables.parts import column_of
from rebalance.tables.table import Table
from rebalance.tables.ticks import decoded, is_text, to_ticks


def times(table: Table, fields: TableFields) -> pa.Array:
    """The values of `time_column`, as an array that sorts by time even if the column is text."""
    name = find_column(table.names, fields.time_column or "", "time_column")
    values = decoded(column_of(table.to_arrow([name]), 0))
    if is_text(values.type):
        months = pc.match_substring_regex(values, "^[0-9]{4}-?[QW]?[0-9]{1,2}$")
        if months.false_count or len(pc.binary_length(values).drop_null().unique()) > 1:  # 2024-01 sorts as it is.
            values = text_reader(table, name, fields).read(values.cast(pa.string()))
    if pa.types.is_decimal(values.type) or pa.types.is_float16(values.type):
        ticks, valid = to_ticks(values)
        return pa.array(ticks.astype(float), mask=None if valid is None else ~valid)
    return values


def time_order(table: Table, fields: TableFields) -> Ints:
    """Rows of one time keep their order, and those with none come last."""
    return pc.sort_indices(times(table, fields)).cast(pa.int64()).to_numpy()
