"""A table as a list of blocks, each in memory, on disk or made when it is needed."""

import uuid
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa

from rebalance.core.dataset import rows_by_block
from rebalance.core.points import Ints, Mask
from rebalance.core.runtime import Result, Runtime, current, map_blocks
from rebalance.errors import InvalidInputError, TooLargeError, listed

# A table read from text carries each row's own line in this column, to be written back untouched.
RECORD = "\0record"
MOST_BLOCK_ROWS = 1 << 15
GLANCE_ROWS = 1024


def block_rows(columns: int) -> int:
    """Blocks are cut by row number, so results do not depend on how a file is cut up."""
    # About 4 million cells, and twice that where the columns are so many that each one's fixed cost tells.
    return min(MOST_BLOCK_ROWS, 1 << max(8, 22 + (columns >= 1024) - columns.bit_length()))


@dataclass(frozen=True, eq=False)
class Block:
    rows: int
    load: Callable[[], pa.Table]
    costly: bool = False  # Loading it copies rows.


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
        return [name for name in self.schema.names if name != RECORD]

    def __len__(self) -> int:
        return self.starts[-1]

    @property
    def cells(self) -> int:
        return len(self) * len(self.schema)

    def map(self, work: Callable[[Block], Result], *, local: bool = False) -> Iterator[Result]:
        """For work that takes one pass over a block's cells."""
        return map_blocks(work, self.blocks, local=local, cells=self.cells)

    def transform(self, change: Callable[[pa.Table, int], pa.Table]) -> "Table":
        """Change each block, given its first row's number, whenever it is loaded."""
        blocks = [
            Block(block.rows, partial(_changed, block, change, start), block.costly)
            for block, start in zip(self.blocks, self.starts, strict=False)
        ]
        return Table(change(self.schema.empty_table(), 0).schema, blocks)

    def without_records(self) -> "Table":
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
        """Enough rows to see what each column is like."""
        return self.sample(GLANCE_ROWS if len(self.names) < 256 else GLANCE_ROWS // 4)

    def to_arrow(self, columns: list[str] | None = None) -> pa.Table:
        return self._joined((_gathered(columns, (block, None)) for block in self.blocks), columns)

    def _joined(self, parts: Iterable[pa.Table], columns: list[str] | None) -> pa.Table:
        found = list(parts) or [self.schema.empty_table().select(columns or self.schema.names)]
        return found[0] if len(found) == 1 else _in_one_piece(found)


def _changed(block: Block, change: Callable[[pa.Table, int], pa.Table], start: int) -> pa.Table:
    return change(block.load(), start)


def _filtered(block: Block, mask: Mask) -> pa.Table:
    return take_rows(block.load(), np.flatnonzero(mask))


def _gathered(columns: list[str] | None, asked: tuple[Block, Ints | None]) -> pa.Table:
    block, rows = asked
    part = block.load() if columns is None else block.load().select(columns)
    return part if rows is None else take_rows(part, rows)


def take_rows(table: pa.Table, rows: Ints) -> pa.Table:
    places = pa.array(rows)
    try:
        return table.take(places)
    except pa.ArrowNotImplementedError:
        columns = [take_values(column_of(table, i), places) for i in range(table.num_columns)]
        return pa.Table.from_arrays(columns, schema=table.schema)


def take_values(values: pa.Array, places: pa.Array) -> pa.Array:
    """Arrow's own `take` knows neither views (which polars writes) nor run-end encoding."""
    if pa.types.is_string_view(values.type) or pa.types.is_binary_view(values.type):
        return values.cast(pa.large_binary()).take(places).cast(values.type)
    try:
        return values.take(places)
    except pa.ArrowNotImplementedError:
        return pa.concat_arrays([values[:0], *(values.slice(place, 1) for place in places.to_pylist())])


def column_of(table: pa.Table, name: str | int) -> pa.Array:
    column = table.column(name)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def recut(parts: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """The same rows in blocks of a fixed length."""
    held: list[pa.Table] = []
    count = 0
    for part in parts:
        start = 0
        while start < len(part):
            taken = min(rows - count, len(part) - start)
            held.append(part if taken == len(part) else part.slice(start, taken))
            start, count = start + taken, count + taken
            if count == rows:
                yield _in_one_piece(held)
                held, count = [], 0
    if held:
        yield _in_one_piece(held)


def _in_one_piece(parts: list[pa.Table]) -> pa.Table:
    try:
        return (parts[0] if len(parts) == 1 else pa.concat_tables(parts)).combine_chunks()
    except pa.ArrowInvalid:
        narrow = [f.name for f in parts[0].schema if pa.types.is_dictionary(f.type) and f.type.bit_width < 32]
        if not narrow:
            raise
        raise InvalidInputError(
            "too_many_levels",
            f"The table's parts have more levels in all than the codes of {listed(narrow)} can count. "
            "Store such a column as text, or with 32-bit codes.",
        ) from None


def store(table: pa.Table) -> Block:
    """Hold a block in memory while the job's allowance lasts, and after that in its folder."""
    runtime = current()
    size = 0 if runtime.scratch is None else table.get_total_buffer_size()
    if runtime.scratch is None or runtime.held_bytes + size <= runtime.limits.spill_bytes:
        block = Block(table.num_rows, lambda: table)
        runtime.held_bytes += size
        weakref.finalize(block, _release, runtime, size)
        return block
    runtime.check_in()
    runtime.scratch.mkdir(mode=0o700, exist_ok=True)
    path = runtime.scratch / f"{uuid.uuid4().hex}.arrow"
    with pa.OSFile(str(path), "wb") as sink, pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return Block(table.num_rows, partial(_load_spilled, path))


def expect_bytes(size: int) -> None:
    """Of a table that cannot all stay in memory, hold none: a part would cost memory and save no time."""
    runtime = current()
    if size > runtime.limits.spill_bytes:
        runtime.spill_everything()


def _release(runtime: Runtime, size: int) -> None:
    runtime.held_bytes -= size


def _load_spilled(path: Path) -> pa.Table:
    # Mapped, so only the columns that are touched are read, and only while the block is in hand.
    with pa.memory_map(str(path)) as source:
        return pa.ipc.open_stream(source).read_all()


def check_columns(names: Sequence[str]) -> None:
    limit = current().limits.max_columns
    if len(names) > limit:
        raise TooLargeError("too_many_columns", f"The table has {len(names):,} columns, and the limit is {limit:,}.")
    if len(set(names)) < len(names):
        repeated = (name for name, count in Counter(names).items() if count > 1)
        raise InvalidInputError("duplicate_columns", f"More than one column is named {listed(repeated)}. Rename them.")


def check_unpacked_size(size: int) -> None:
    limit = current().limits.max_decompressed_bytes
    if size > limit:
        raise TooLargeError(
            "decompressed_too_large",
            f"The file unpacks to at least {size:,} bytes, and the limit is {limit:,}.",
        )


def within_size_limit(parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
    size = 0
    for part in parts:
        size += part.get_total_buffer_size()
        check_unpacked_size(size)
        yield part
