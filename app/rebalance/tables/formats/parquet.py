"""Parquet, read and written a block at a time."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rebalance.core.runtime import WORTH_THREADS
from rebalance.tables.formats.origin import Format, Origin
from rebalance.tables.formats.parquet_footer import with_true_footer
from rebalance.tables.formats.parquet_types import (
    check_types,
    spelling_options,
    with_enums_as_text,
    with_spelling_notes,
    without_spelling_notes,
)
from rebalance.tables.parts import batched, validated
from rebalance.tables.size_limits import check_columns, check_unpacked_size
from rebalance.tables.table import Table, block_rows, glance_rows

ROW_GROUP_BYTES = 32 << 20


def read_parquet(path: Path, *, keep_int96: bool = True, is_input: bool = True) -> tuple[pa.Schema, Iterator[pa.Table]]:
    """Spark's INT96 timestamps are nanoseconds if they can be written back as INT96, and else microseconds."""
    file = _opened(path, "ns")
    schema = file.schema_arrow
    if is_input:  # The limits do not bind a result of our own.
        check_columns(schema.names)
        groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
        least = sum(group.num_rows for group in groups) * sum(map(_least_bits, schema.types)) // 8
        check_unpacked_size(max(sum(group.total_byte_size for group in groups), least))
    leaves = [leaf for leaf in file.schema if leaf.physical_type not in ("DOUBLE", "FLOAT")]
    check_types(file, leaves)
    int96 = [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]
    # The writer has one setting for all of a file's timestamps.
    if int96 and (not keep_int96 or _has_int64_timestamps(leaves) or _overflow_nanoseconds(path, int96)):
        file, int96 = _opened(path, "us"), []
        schema = file.schema_arrow
    parts = _parts(file, schema)
    if (as_text := with_enums_as_text(schema, leaves)) is not schema:
        parts = (part.cast(as_text) for part in parts)
    return with_spelling_notes(as_text, leaves, bool(int96)), parts


def _opened(path: Path, int96_unit: str) -> pq.ParquetFile:
    return pq.ParquetFile(
        path,
        pre_buffer=False,
        buffer_size=1 << 20,
        coerce_int96_timestamp_unit=int96_unit,
        page_checksum_verification=True,
    )


def _parts(file: pq.ParquetFile, schema: pa.Schema) -> Iterator[pa.Table]:
    rows, size = file.metadata.num_rows, block_rows(len(schema))
    threads = rows * file.metadata.num_columns >= WORTH_THREADS
    with file:
        # Reading in batches keeps a decoder open for every column, which outweighs a short, wide table itself.
        batches = (
            file.iter_batches(size, use_threads=threads) if rows > size else file.read(use_threads=threads).to_batches()
        )
        yield from validated(batches)


def _least_bits(kind: pa.DataType) -> int:
    try:
        return kind.bit_width
    except ValueError:  # Text and nested values have no fixed width.
        return 0 if pa.types.is_null(kind) or pa.types.is_struct(kind) else 32


def _has_int64_timestamps(leaves: list[pq.ColumnSchema]) -> bool:
    return any(leaf.logical_type.type == "TIMESTAMP" for leaf in leaves)


def _overflow_nanoseconds(path: Path, int96: list[str]) -> bool:
    """As nanoseconds, a date such as 9999-12-31 would wrap."""
    with _opened(path, "ms") as file:
        times = (ms for batch in file.iter_batches(columns=int96) for column in batch for ms in _timestamps_in(column))
        return any((pc.max(pc.abs(ms.view(pa.int64()))).as_py() or 0) >= 2**63 // 10**6 for ms in times)


def _timestamps_in(values: pa.Array) -> list[pa.Array]:
    if pa.types.is_struct(values.type):
        return [found for child in values.flatten() for found in _timestamps_in(child)]
    if values.type.num_fields:  # A list or a map.
        return _timestamps_in(values.values)
    return [values] if pa.types.is_timestamp(values.type) else []


def open_writer(sink: BinaryIO | Path, schema: pa.Schema, **options: object) -> pq.ParquetWriter:
    """Every Parquet file is written through here, so that the engines that read the input read it too."""
    options |= spelling_options(schema) | {"data_page_version": "1.0"}  # Not every engine reads the newer pages.
    return pq.ParquetWriter(sink, with_true_footer(without_spelling_notes(schema)), **options)


def write_parquet(table: Table, sink: BinaryIO) -> None:
    parts = table.map(lambda block: block.load(), local=True)
    first = next(parts, table.schema.empty_table())
    # Measurements seldom repeat and hardly compress, and trying both makes writing ten times slower.
    plain = _seldom_repeating(first)
    schema = pa.schema(map(_writable, table.schema), table.schema.metadata)
    leaves = _leaf_paths(schema)
    with open_writer(
        sink,
        schema,
        use_dictionary=[path for path in leaves if path not in plain],
        compression={path: "none" if path in plain else "snappy" for path in leaves},
        write_statistics=[path for path in leaves if path not in plain],
    ) as writer:
        for group in batched(chain([first], parts), lambda part: len(part) * 8 * len(leaves), ROW_GROUP_BYTES):
            writer.write_table(group if schema.equals(table.schema) else group.cast(schema))


def _writable(field: pa.Field) -> pa.Field:
    """polars keeps a category's levels as views, which the writer does not take."""
    kind = field.type
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return field.with_type(pa.dictionary(kind.index_type, pa.string(), kind.ordered))
    return field


def _seldom_repeating(part: pa.Table) -> set[str]:
    """The float columns in which under a quarter of the first values are repeats."""
    sample = part[: glance_rows(part.num_columns)]
    floats = (field.name for field in sample.schema if pa.types.is_floating(field.type))
    # A null is NaN, which repeats nothing.
    return {name for name in floats if 4 * len(np.unique(sample[name].to_numpy(), equal_nan=False)) > 3 * len(sample)}


def _leaf_paths(schema: pa.Schema) -> list[str]:
    if not any(field.type.num_fields or isinstance(field.type, pa.BaseExtensionType) for field in schema):
        return schema.names
    sink = pa.BufferOutputStream()
    pq.write_table(schema.empty_table(), sink)
    return [column.path for column in pq.read_metadata(pa.BufferReader(sink.getvalue())).schema]


FORMAT = Format("parquet", b"PAR1", lambda file, _: (Table.from_parts(*read_parquet(file.path)), Origin("parquet")))
