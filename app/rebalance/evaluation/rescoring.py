"""Puts new scores in a table's score columns, and leaves every other cell as it was."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.points import Floats
from rebalance.evaluation.scores import Scores
from rebalance.tables.cells.numbers import Numbers
from rebalance.tables.formats.delimited.layout import Layout
from rebalance.tables.formats.delimited.splitting import written_cells
from rebalance.tables.formats.delimited.writing import as_cells, as_records
from rebalance.tables.parts import column_of
from rebalance.tables.table import RECORD, Table


def with_scores(table: Table, layout: Layout | None, scores: Scores, probabilities: Floats) -> Table:
    """A row that lacks a score stays as it was. A score column that held no floats becomes float64."""
    values = np.zeros((len(table), len(scores.columns)))
    values[scores.complete] = probabilities[:, -len(scores.columns) :]

    def change(part: pa.Table, start: int) -> pa.Table:
        rows = slice(start, start + len(part))
        changed = pa.array(scores.complete[rows])
        for name, column in zip(scores.columns, values[rows].T, strict=True):
            field, old = part.schema.field(name), column_of(part, name)
            kind = field.type if pa.types.is_floating(field.type) else pa.float64()
            new = pc.if_else(changed, pa.array(column), old.cast(pa.float64(), safe=False)).cast(kind)
            part = part.set_column(part.schema.get_field_index(name), field.with_type(kind), new)
        if layout and RECORD in part.schema.names and len(part):
            records = pc.if_else(changed, _records(part, layout, scores.columns), column_of(part, RECORD))
            part = part.set_column(part.schema.get_field_index(RECORD), part.schema.field(RECORD), records)
        return part

    return table.transform(change)


def _records(part: pa.Table, layout: Layout, columns: list[str]) -> pa.Array:
    cells = written_cells(column_of(part, RECORD), layout)
    for name in columns:
        place = layout.names.index(name)
        spelling = Numbers(decimal=getattr(layout.spellings[place], "decimal", "."), least_decimals=1)
        cells[place] = as_cells(spelling.format(column_of(part, name)), layout, layout.quoted[place])
    return as_records(cells, layout)
