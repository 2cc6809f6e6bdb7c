"""A pandas index, which a table's metadata names. One that is a range is only there, and in no column."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from rebalance.core.runtime import warn
from rebalance.errors import shown
from rebalance.tables.table import Table

_UNREADABLE = (KeyError, TypeError, ValueError, OverflowError)


def index_columns(table: Table) -> set[str]:
    unnamed = {name for name in table.names[:1] if name in ("", "Unnamed: 0")}
    try:
        return unnamed | {index for index in _notes(table)["index_columns"] if isinstance(index, str)}
    except _UNREADABLE:
        return unnamed


def with_named_range(table: Table) -> Table:
    """A range with a name holds the user's ids. As a column, they stay with their rows."""
    try:
        notes = _notes(table)
        [index] = notes["index_columns"]
        ids = range(index["start"], index["stop"], index["step"])
        if index["name"] is None or len(ids) != len(table) or max(abs(ids.start), abs(ids.stop)) >= 2**62:
            return table
        name = "__index_level_0__" if str(index["name"]) in table.names else str(index["name"])
        kinds = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
        notes["columns"].append({"name": index["name"], "field_name": name, **kinds})
    except (*_UNREADABLE, AttributeError):
        return table

    def add(part: pa.Table, start: int) -> pa.Table:
        return part.append_column(name, pa.array(ids.start + ids.step * np.arange(start, start + len(part))))

    return table if name in table.names else _with_notes(table.transform(add), notes | {"index_columns": [name]})


def without_range(table: Table) -> Table:
    """Other rows make the note of a range false."""
    try:
        notes = _notes(table)
        for index in notes["index_columns"]:
            if isinstance(index, dict) and index["name"] is not None:
                warn(
                    "index_dropped",
                    f"The index {shown(index['name'])} was saved as a range that does not fit the table's rows, so it "
                    "does not come back. Save it with index=True to keep it.",
                )
        return _with_notes(table, notes | {"index_columns": [i for i in notes["index_columns"] if isinstance(i, str)]})
    except _UNREADABLE:
        return table


def _notes(table: Table) -> Any:
    return json.loads((table.schema.metadata or {})[b"pandas"])


def _with_notes(table: Table, notes: dict[str, Any]) -> Table:
    return Table(table.schema.with_metadata({**table.schema.metadata, b"pandas": json.dumps(notes)}), table.blocks)
