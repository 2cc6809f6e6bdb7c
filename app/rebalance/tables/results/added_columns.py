"""Columns that a request can ask for. None is there by default, since each gives the label away."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from rebalance.errors import InvalidInputError, listed
from rebalance.tables.blocks import Block
from rebalance.tables.frame import NO_LABEL, Frame
from rebalance.tables.table import Table

SYNTHETIC, SOURCE_ROW, NEIGHBOR_ROW = "_synthetic", "_source_row", "_neighbor_row"
BAG = "_bag"


def with_provenance(frame: Frame) -> Frame:
    """Marks every row as its own source. Applying a plan fills these in for new rows."""
    check_free(frame, [SYNTHETIC, SOURCE_ROW, NEIGHBOR_ROW], "provenance")

    def mark(part: pa.Table, start: int) -> pa.Table:
        part = part.append_column(SYNTHETIC, pa.array(np.zeros(len(part), bool)))
        part = part.append_column(SOURCE_ROW, pa.array(np.arange(start, start + len(part))))
        return part.append_column(NEIGHBOR_ROW, pa.nulls(len(part), pa.int64()))

    return replace(frame, table=frame.table.transform(mark))


def with_weights(frame: Frame, name: str) -> Frame:
    check_free(frame, [name], "weight_column")
    assert frame.weights is not None
    weights = pa.array(frame.weights, mask=frame.labels == NO_LABEL)
    # A block holds only its own weights, since on a cluster it travels with all that it holds.
    blocks = [
        Block(block.rows, partial(_with_column, block, name, pa.concat_arrays([weights.slice(start, block.rows)])))
        for block, start in zip(frame.table.blocks, frame.table.starts, strict=False)
    ]
    return replace(frame, table=Table(frame.table.schema.append(pa.field(name, pa.float64())), blocks))


def _with_column(block: Block, name: str, values: pa.Array) -> pa.Table:
    return block.load().append_column(name, values)


def joined_bags(bags: Sequence[Table]) -> Table:
    """One after another, each with its number."""
    numbered = [table.transform(partial(_numbered, number)) for number, table in enumerate(bags)]
    return Table(numbered[0].schema, [block for table in numbered for block in table.blocks])


def _numbered(number: int, part: pa.Table, _start: int) -> pa.Table:
    return part.append_column(BAG, pa.array(np.full(len(part), number, np.int32)))


def check_free(frame: Frame, names: list[str], field: str) -> None:
    if taken := [name for name in names if name in frame.table.schema.names]:
        raise InvalidInputError("column_exists", f"{field} would add {listed(taken)}, which the table already has.")
