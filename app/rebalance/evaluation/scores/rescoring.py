"""Puts new scores in a table's score columns, and leaves every other cell as it was."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.points import Floats
from rebalance.evaluation.scores.reading import Scores
from rebalance.tables.parts import column_of
from rebalance.tables.table import Table, marked_edited


def with_scores(table: Table, scores: Scores, probabilities: Floats) -> Table:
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
        return marked_edited(part)

    return table.transform(change)
