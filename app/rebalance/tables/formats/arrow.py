"""Arrow IPC: the file form (Feather) or the stream form in, the file form out."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from rebalance.tables.formats.parquet_footer import with_true_footer
from rebalance.tables.table import Table


def read_arrow(path: Path) -> tuple[pa.Schema, Iterator[pa.Table]]:
    source = pa.OSFile(str(path))
    if source.read_at(6, 0) == b"ARROW1":
        file = pa.ipc.open_file(source)
        return file.schema, _checked(map(file.get_batch, range(file.num_record_batches)))
    source.seek(0)
    stream = pa.ipc.open_stream(source)
    return stream.schema, _checked(stream)


def _checked(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    # The reader trusts a file's offsets, and a damaged one would be followed out of bounds.
    for batch in batches:
        batch.validate(full=True)
        yield pa.Table.from_batches([batch])


def write_arrow(table: Table, parts: Iterable[pa.Table], sink: BinaryIO) -> None:
    if "dictionary<" in table.schema.to_string(show_schema_metadata=False):
        # A file has one dictionary for each column.
        parts = [pa.concat_tables(parts).unify_dictionaries()]
    with pa.ipc.new_file(sink, with_true_footer(table.schema)) as writer:
        for part in parts:
            writer.write_table(part)
