"""From a text file to a typed table that still holds each row's own line."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from rebalance.tables.formats.delimited.decoding import Encoding, utf8_chunks
from rebalance.tables.formats.delimited.records import cells_of, record_tables, values_of
from rebalance.tables.formats.delimited.respelling import write_back
from rebalance.tables.formats.delimited.sniffing import find_layout
from rebalance.tables.formats.grid.header import ROWS_SEEN
from rebalance.tables.formats.grid.other_lines import only_data
from rebalance.tables.formats.grid.reading import typed_table
from rebalance.tables.formats.grid.rows import Grid
from rebalance.tables.formats.origin import File, Format, Origin
from rebalance.tables.formats.unpacking import MAX_ROW_BYTES
from rebalance.tables.options import ReadFields
from rebalance.tables.parts import column_of
from rebalance.tables.table import RECORD, Table


def read_delimited(file: File, fields: ReadFields) -> tuple[Table, Origin]:
    encoding = Encoding(fields.encoding)
    chunks = utf8_chunks(file, encoding)
    layout, rest = find_layout(_head(chunks), fields)
    layout = replace(layout, encoding=encoding)
    grid = Grid.of(layout.names, record_tables(chain([rest], chunks), layout), partial(cells_of, layout))
    grid = only_data(grid, layout.headings, fields)
    table, readers = typed_table(grid, fields, point_is_usual=layout.delimiter != ";", read=partial(values_of, layout))
    details = {
        "header": layout.header is not None,
        "skipped_lines": layout.skipped_lines,
        "delimiter": layout.delimiter,
        "encoding": encoding.name or "utf-8",
    }
    spellings = {name: reader.spelling for name, reader in zip(layout.names, readers, strict=True)}
    writer = partial(write_back, table, layout, readers, column_of(grid.sampled_rows, RECORD))
    return table, Origin("csv", details, spellings, layout.headings, writer)


def _head(chunks: Iterator[bytes]) -> bytes:
    """Enough for a header and a few rows, even if they are very long."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) > MAX_ROW_BYTES or any(head[: 1 << 20].count(end) > ROWS_SEEN for end in (b"\n", b"\r")):
            break
    return head


FORMAT = Format("csv", b"", read_delimited, is_text=True)
