"""Picks rows and columns from an Arrow table of any types, and cuts a stream of them to one length."""

from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.points import Ints
from rebalance.errors import InvalidInputError, listed
from rebalance.tables.ticks import from_ticks


def take_rows(table: pa.Table, rows: Ints) -> pa.Table:
    places = from_ticks(rows, pa.int64())
    try:
        return pc.call_function("take", [table, places])
    except pa.ArrowNotImplementedError:
        columns = [take_values(column_of(table, i), places) for i in range(table.num_columns)]
        return pa.Table.from_arrays(columns, schema=table.schema)


def take_values(values: pa.Array, places: pa.Array) -> pa.Array:
    """Arrow's own `take` knows neither views (which polars writes) nor run-end encoding."""
    if pa.types.is_string_view(values.type) or pa.types.is_binary_view(values.type):
        return values.cast(pa.large_binary()).take(places).cast(values.type)
    try:
        return pc.call_function("take", [values, places])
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
                yield in_one_piece(held)
                held, count = [], 0
    if held:
        yield in_one_piece(held)


def batched(parts: Iterable[pa.Table], size: Callable[[pa.Table], int], limit: int) -> Iterator[pa.Table]:
    """Joins parts until their sizes reach the limit."""
    held, total = [], 0
    for part in parts:
        held.append(part)
        total += size(part)
        if total >= limit:
            yield pa.concat_tables(held)
            held, total = [], 0
    if held:
        yield pa.concat_tables(held)


def validated(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Arrow's readers trust a file's offsets, and let through text that is not UTF-8."""
    for batch in batches:
        batch.validate(full=True)
        yield pa.Table.from_batches([batch])


def in_one_piece(parts: list[pa.Table]) -> pa.Table:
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
