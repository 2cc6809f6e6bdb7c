"""Spreads sparse columns out, for formats whose cells hold one value."""

from functools import partial

import numpy as np
import pyarrow as pa

from rebalance.calls.sparse import index_range, is_sparse, to_matrix
from rebalance.core.runtime import current
from rebalance.errors import TooLargeError, shown
from rebalance.tables.blocks import Block
from rebalance.tables.parts import column_of
from rebalance.tables.table import Table, block_rows

FEATURES = "features"  # A LIBSVM file's one sparse column. Spread out, its columns are named by index alone.


def spread_out(table: Table) -> Table:
    """A column for each index, made a few rows at a time as the table is written."""
    ranges = {name: index_range(kind) for name, kind in table.types.items() if is_sparse(kind) and index_range(kind)}
    if not ranges:
        return table
    limits, width = current().limits, len(table.names) + sum(len(each) - 1 for each in ranges.values())
    if width > limits.max_columns or 8 * width * len(table) > limits.max_decompressed_bytes:
        raise TooLargeError(
            "too_large_to_make_dense",
            f"This output needs a column for each index of {shown(next(iter(ranges)))}, which makes {len(table):,} "
            f"rows × {width:,} columns. Leave output out, or choose parquet or arrow, which keep rows sparse.",
        )
    size = block_rows(width)
    blocks = [
        Block(min(size, block.rows - start), partial(_spread_run, ranges, block, start, size), costly=True)
        for block in table.stored().blocks
        for start in range(0, block.rows, size)
    ]
    return Table(_spread(ranges, table.schema.empty_table()).schema, blocks)


def _spread_run(ranges: dict[str, range], block: Block, start: int, size: int) -> pa.Table:
    return _spread(ranges, block.load().slice(start, size))


def _spread(ranges: dict[str, range], part: pa.Table) -> pa.Table:
    names, columns = list[str](), list[pa.Array]()
    for name in part.schema.names:
        if (indices := ranges.get(name)) is None:
            names.append(name)
            columns.append(part.column(name))
            continue
        names += [str(index) if name == FEATURES else f"{name}_{index}" for index in indices]
        columns += list(np.asarray(to_matrix(column_of(part, name))[:, indices.start : indices.stop].toarray("F")).T)
    return pa.Table.from_arrays(columns, names)
