"""Parquet, read and written a block at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain, compress
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rebalance.core.runtime import WORTH_THREADS
from rebalance.tables.formats.parquet_footer import with_true_footer
from rebalance.tables.formats.parquet_types import (
    check_types,
    spelling_options,
    with_enums_as_text,
    with_spelling_notes,
    without_spelling_notes,
)
from rebalance.tables.parts import column_of
from rebalance.tables.size_limits import check_columns, check_unpacked_size
from rebalance.tables.stacks import stacked, stacks
from rebalance.tables.table import GLANCE_ROWS, Table, block_rows, glance_rows

ROW_GROUP_BYTES = 32 << 20


def read_parquet(path: Path, *, keep_int96: bool = True) -> tuple[pa.Schema, Iterator[pa.Table]]:
    """Spark's INT96 timestamps are nanoseconds if they can be written back as INT96, and else microseconds."""
    file = _opened(path, "ns")
    schema = file.schema_arrow
    check_columns(schema.names)
    groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
    row_bits = sum(_least_bits(kind) for kind in schema.types)
    check_unpacked_size(max(sum(g.total_byte_size for g in groups), sum(g.num_rows for g in groups) * row_bits // 8))
    return _read(path, file, schema, keep_int96)


def reread_parquet(path: Path) -> tuple[pa.Schema, Iterator[pa.Table]]:
    """For a result of our own, which the limits on an input do not bind."""
    file = _opened(path, "ns")
    return _read(path, file, file.schema_arrow, keep_int96=True)


def _read(
    path: Path, file: pq.ParquetFile, schema: pa.Schema, keep_int96: bool
) -> tuple[pa.Schema, Iterator[pa.Table]]:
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
        for batch in batches:
            batch.validate(full=True)  # The reader lets through text that is not UTF-8.
            yield pa.Table.from_batches([batch])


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


def write_parquet(table: Table, parts: Iterable[pa.Table], sink: BinaryIO) -> None:
    first = next(parts := iter(parts), None)
    parts = parts if first is None else chain([first], parts)
    # Measurements seldom repeat and hardly compress, and trying both is most of the time that writing takes.
    plain: set[str] = set()
    if first is not None and table.cells > 10_000:
        last = table.blocks[-1]  # New rows need not repeat where the old ones do.
        plain = _seldom_repeating(first)
        if len(table.blocks) > 1 and not last.costly and len(plain) < first.num_columns / 2:
            plain |= _seldom_repeating(last.load()) if last.rows >= GLANCE_ROWS else set()
    schema = pa.schema(map(_writable, table.schema), table.schema.metadata)
    leaves = _leaf_paths(schema)
    with open_writer(
        sink,
        schema,
        use_dictionary=[path for path in leaves if path not in plain],
        compression={path: "none" if path in plain else "snappy" for path in leaves},
        write_statistics=[path for path in leaves if path not in plain],
    ) as writer:
        held, size = [], 0
        for part in parts:
            held.append(part if schema.equals(table.schema) else part.cast(schema))
            size += part.num_rows * 8 * len(leaves)
            if size >= ROW_GROUP_BYTES:
                writer.write_table(pa.concat_tables(held))
                held, size = [], 0
        if held:
            writer.write_table(pa.concat_tables(held))


def _writable(field: pa.Field) -> pa.Field:
    """polars keeps a category's levels as views, which the writer does not take."""
    kind = field.type
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return field.with_type(pa.dictionary(kind.index_type, pa.string(), kind.ordered))
    return field


def _seldom_repeating(part: pa.Table) -> set[str]:
    """The float columns in which under a quarter of the first values are repeats."""
    sample = part[: glance_rows(part.num_columns)]
    floats = [field for field in sample.schema if pa.types.is_floating(field.type)]
    found = set()
    for places in stacks((field.type for field in floats), len(sample)):
        names = [floats[place].name for place in places]
        values = stacked([column_of(sample, name) for name in names]).to_numpy(zero_copy_only=False)
        ordered = np.sort(values.reshape(len(names), -1))  # A null is NaN, which equals nothing.
        found |= set(compress(names, 4 * (ordered[:, 1:] == ordered[:, :-1]).sum(axis=1) < len(sample)))
    return found


def _leaf_paths(schema: pa.Schema) -> list[str]:
    if not any(field.type.num_fields or isinstance(field.type, pa.BaseExtensionType) for field in schema):
        return schema.names
    sink = pa.BufferOutputStream()
    pq.write_table(schema.empty_table(), sink)
    return [column.path for column in pq.read_metadata(pa.BufferReader(sink.getvalue())).schema]
