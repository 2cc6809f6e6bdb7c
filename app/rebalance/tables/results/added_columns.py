"""Columns that a request can ask for. None is there by default, since each gives the label away."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from rebalance.core.points import Floats, Ints
from rebalance.errors import InvalidInputError, listed
from rebalance.tables.blocks import Block
from rebalance.tables.frame import NO_LABEL, Frame
from rebalance.tables.table import Table

SYNTHETIC, SOURCE_ROW, NEIGHBOR_ROW = "_synthetic", "_source_row", "_neighbor_row"


def with_provenance(frame: Frame) -> Frame:
    """Marks every row as its own source. Applying a plan fills these in for new rows."""
    _check_free(frame, [SYNTHETIC, SOURCE_ROW, NEIGHBOR_ROW], "provenance")

    def mark(part: pa.Table, start: int) -> pa.Table:
        part = part.append_column(SYNTHETIC, pa.array(np.zeros(len(part), bool)))
        part = part.append_column(SOURCE_ROW, pa.array(np.arange(start, start + len(part))))
        return part.append_column(NEIGHBOR_ROW, pa.nulls(len(part), pa.int64()))

    return replace(frame, table=frame.table.transform(mark))


def with_class_weights(frame: Frame, name: str, weights: Floats) -> Frame:
    _check_free(frame, [name], "weight_column")

    def weighed(block: Block, labels: Ints) -> pa.Table:
        return block.load().append_column(name, pa.array(weights[labels], mask=labels == NO_LABEL))

    # A block holds only its own labels, since on a cluster it travels with all that it holds.
    blocks = [
        Block(block.rows, partial(weighed, block, frame.labels[start : start + block.rows]))
        for block, start in zip(frame.table.blocks, frame.table.starts, strict=False)
    ]
    return replace(frame, table=Table(frame.table.schema.append(pa.field(name, pa.float64())), blocks))


def _check_free(frame: Frame, names: list[str], field: str) -> None:
    if taken := [name for name in names if name in frame.table.schema.names]:
        raise InvalidInputError("column_exists", f"{field} would add {listed(taken)}, which the table already has.")
