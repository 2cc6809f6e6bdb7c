"""A table as a list of blocks, so that it need not fit in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate

import numpy as np
import pyarrow as pa

from rebalance.core.points import Ints, Mask
from rebalance.core.runtime import Result, map_blocks
from rebalance.core.training_set import rows_by_block
from rebalance.tables.blocks import Block, store
from rebalance.tables.parts import in_one_piece, recut, take_rows
from rebalance.tables.size_limits import check_columns, within_size_limit

# A reader may add these hidden columns for its format's writer: each row as it was saved, in terms that only
# that format knows, and whether its cells have changed since. They travel with the row, and a new row has its parent's.
RECORD, EDITED = "\0record", "\0edited"

MOST_BLOCK_ROWS = 1 << 15
GLANCE_ROWS = 1024
SAMPLE_ROWS = 1_000_000  # for what is judged of a whole column, such as its median


def block_rows(columns: int) -> int:
    """Blocks are cut by row number, so results do not depend on how a file is cut up."""
    # About 4 million cells, and twice that where the columns are so many that each one's fixed cost tells.
    return min(MOST_BLOCK_ROWS, 1 << max(8, 22 + (columns >= 1024) - columns.bit_length()))


def glance_rows(columns: int) -> int:
    """Enough rows to see what each column is like."""
    return GLANCE_ROWS if columns < 256 else GLANCE_ROWS // 4


@dataclass(frozen=True)
class Table:
    schema: pa.Schema
    blocks: Sequence[Block]

    @classmethod
    def of(cls, table: pa.Table) -> "Table":
        return cls.from_parts(table.schema, [table])

    @classmethod
    def from_parts(cls, schema: pa.Schema, parts: Iterable[pa.Table]) -> "Table":
        check_columns(schema.names)
        return cls(schema, [store(part) for part in recut(within_size_limit(parts), block_rows(len(schema)))])

    @cached_property
    def starts(self) -> list[int]:
        return list(accumulate((block.rows for block in self.blocks), initial=0))

    @cached_property
    def names(self) -> list[str]:
        return [name for name in self.schema.names if name not in (RECORD, EDITED)]

    @cached_property
    def types(self) -> dict[str, pa.DataType]:
        return dict(zip(self.schema.names, self.schema.types, strict=True))

    def __len__(self) -> int:
        return self.starts[-1]

    @property
    def cells(self) -> int:
        return len(self) * len(self.schema)

    def map(self, work: Callable[[Block], Result], *, local: bool = False) -> Iterator[Result]:
        """For work that takes one pass over a block's cells."""
        return map_blocks(work, self.blocks, local=local, cells=self.cells)

    def transform(self, change: Callable[[pa.Table, int], pa.Table], schema: pa.Schema | None = None) -> "Table":
        """Change each block, given its first row's number, whenever it is loaded. `schema` saves finding out."""
        blocks = [
            Block(block.rows, partial(_changed, block, change, start), block.costly)
            for block, start in zip(self.blocks, self.starts, strict=False)
        ]
        return Table(change(self.schema.empty_table(), 0).schema if schema is None else schema, blocks)

    def without_records(self) -> "Table":
        """Without the hidden columns, where the table will not be written as it was read."""
        names = self.names
        return self.transform(lambda part, _: part.select(names)) if RECORD in self.schema.names else self

    def filter(self, keep: Mask) -> "Table":
        blocks = []
        for block, start in zip(self.blocks, self.starts, strict=False):
            mask = keep[start : start + block.rows]
            if mask.all():
                blocks.append(block)
            elif mask.any():
                blocks.append(Block(int(mask.sum()), partial(_filtered, block, mask), costly=True))
        return Table(self.schema, blocks)

    def stored(self) -> "Table":
        """For a table that is about to be loaded many times."""
        blocks = self.map(lambda block: store(block.load()) if block.costly else block, local=True)
        return Table(self.schema, list(blocks))

    def take(self, rows: Ints) -> "Table":
        size, source = block_rows(len(self.names)), self.stored()
        runs = [rows[start : start + size] for start in range(0, len(rows), size)]
        return Table(self.schema, list(map_blocks(lambda run: store(source.gather(run)), runs, local=True)))

    def gather(self, rows: Ints, columns: list[str] | None = None) -> pa.Table:
        """These rows, in the order given."""
        order = None if (rows[1:] >= rows[:-1]).all() else np.argsort(rows, kind="stable")
        ascending = rows if order is None else rows[order]
        runs = rows_by_block(ascending, self.starts[:-1])
        asked = [(self.blocks[number], run) for number, run in runs]
        cells = len(rows) * len(columns or self.schema)
        found = self._joined(map_blocks(partial(_gathered, columns), asked, local=True, cells=cells), columns)
        return found if order is None else take_rows(found, np.argsort(order))

    def sample(self, size: int, columns: list[str] | None = None) -> pa.Table:
        """At most this many evenly spaced rows."""
        if len(self) <= size:
            return self.to_arrow(columns)
        return self.gather(np.arange(size) * len(self) // size, columns)

    @cached_property
    def glance(self) -> pa.Table:
        return self.sample(glance_rows(len(self.names)))

    def to_arrow(self, columns: list[str] | None = None) -> pa.Table:
        return self._joined((_gathered(columns, (block, None)) for block in self.blocks), columns)

    def _joined(self, parts: Iterable[pa.Table], columns: list[str] | None) -> pa.Table:
        found = list(parts) or [self.schema.empty_table().select(columns or self.schema.names)]
        return found[0] if len(found) == 1 else in_one_piece(found)


def marked_edited(part: pa.Table) -> pa.Table:
    """For rows whose cells are no longer those that were read."""
    place = part.schema.get_field_index(EDITED)
    return part if place < 0 else part.set_column(place, EDITED, pa.array(np.ones(len(part), bool)))


def _changed(block: Block, change: Callable[[pa.Table, int], pa.Table], start: int) -> pa.Table:
    return change(block.load(), start)


def _filtered(block: Block, mask: Mask) -> pa.Table:
    return take_rows(block.load(), np.flatnonzero(mask))


def _gathered(columns: list[str] | None, asked: tuple[Block, Ints | None]) -> pa.Table:
    block, rows = asked
    part = block.load() if columns is None else block.load().select(columns)
    return part if rows is None or (len(rows) == len(part) and (rows[1:] > rows[:-1]).all()) else take_rows(part, rows)
