"""Arrow IPC: the file form (Feather) or the stream form in, the file form out."""

from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa

from rebalance.tables.formats.origin import File, Format, Origin
from rebalance.tables.formats.parquet_footer import with_true_footer
from rebalance.tables.options import ReadFields
from rebalance.tables.parts import validated
from rebalance.tables.table import Table


def read_arrow(file: File, _: ReadFields) -> tuple[Table, Origin]:
    source = pa.OSFile(str(file.path))
    if source.read_at(6, 0) == b"ARROW1":
        reader = pa.ipc.open_file(source)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    else:
        source.seek(0)
        reader = batches = pa.ipc.open_stream(source)
    return Table.from_parts(reader.schema, validated(batches)), Origin("arrow")


def write_arrow(table: Table, sink: BinaryIO) -> None:
    parts: Iterable[pa.Table] = table.map(lambda block: block.load(), local=True)
    if "dictionary<" in table.schema.to_string(show_schema_metadata=False):
        # A file has one dictionary for each column.
        parts = [pa.concat_tables(parts).unify_dictionaries()]
    with pa.ipc.new_file(sink, with_true_footer(table.schema)) as writer:
        for part in parts:
            writer.write_table(part)


FORMAT = Format("arrow", rb"ARROW1|\xff{4}", read_arrow)
