"""Writes kept rows as they came, and new rows in their columns' own style."""

from collections.abc import Sequence
from functools import partial
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from rebalance.errors import InvalidInputError, shown
from rebalance.tables.blocks import Block
from rebalance.tables.cells.spelling import concatenated
from rebalance.tables.formats.delimited.layout import Layout
from rebalance.tables.formats.delimited.records import record_bytes
from rebalance.tables.formats.delimited.splitting import split
from rebalance.tables.formats.plain import as_text
from rebalance.tables.parts import column_of
from rebalance.tables.table import RECORD, Table
from rebalance.tables.ticks import cast


def as_cells(text: pa.Array, layout: Layout, always_quoted: bool = False) -> pa.Array:
    """Quoted where needed. A null is an empty cell."""
    text = text.fill_null("") if text.null_count else text
    data = record_bytes(text).to_pybytes() if len(text) else b""
    aligned = layout.delimiter == " "
    if not (always_quoted or aligned or any(mark in data for mark in f'"\r\n{layout.delimiter}'.encode())):
        return text
    quoted = concatenated('"', pc.replace_substring(text, '"', '\\"' if layout.backslashes else '""'), '"')
    needs = "." if always_quoted else rf'["\r\n\x{ord(layout.delimiter):02x}]'
    return pc.if_else(pc.match_substring_regex(text, f"(?s){needs}{'|^$' * aligned}"), quoted, text)


def as_records(cells: Sequence[pa.Array], layout: Layout) -> pa.Array:
    last = concatenated(cells[-1], layout.delimiter * layout.trailing + layout.newline)
    return cast(concatenated(*cells[:-1], last, between=layout.separator), pa.large_string())


def written_cells(records: pa.Array, layout: Layout) -> list[pa.Array]:
    """Each column just as it is written, so that a copy reads like its original to any reader."""
    return split(record_bytes(records), layout).columns(range(len(layout.names)), as_written=True)


def write_csv(table: Table, header: list[str] | None, sink: BinaryIO) -> None:
    """From the table's values alone."""
    if header is not None:
        sink.write(",".join(as_cells(pa.array(header), Layout()).to_pylist()).encode() + b"\n")
    write_records(table, Layout(), ".", sink)


def write_records(table: Table, layout: Layout, decimal: str, sink: BinaryIO) -> None:
    """Each row's record, with a cell for every column that the layout lacks."""
    encoding, added = layout.encoding, table.names[len(layout.names) :]
    head = "\ufeff" * encoding.marked
    if layout.header is not None:
        header = layout.header
        if added:
            own = split(header.encode() + b"\n", layout).row(0, as_written=True)[: len(layout.names)]
            header = layout.separator.join([*own, *as_cells(pa.array(added), layout).to_pylist()])
            header += layout.delimiter * layout.trailing
        head += header + layout.newline
    try:
        sink.write(encoding.encode(head))
    except UnicodeError:
        raise InvalidInputError("wrong_encoding", f"{shown(added[-1])} cannot be written in {encoding.name}.") from None
    for data in table.map(partial(_block_bytes, layout, added, decimal), local=True):
        sink.write(data)


def _block_bytes(layout: Layout, added: list[str], decimal: str, block: Block) -> pa.Buffer | bytes:
    part = block.load()
    cells = [as_cells(_added_text(column_of(part, name), decimal), layout) for name in added]
    if layout.names and added:
        cells = written_cells(column_of(part, RECORD), layout) + cells
    data = record_bytes(as_records(cells, layout) if added else column_of(part, RECORD))
    return data if layout.encoding.name in (None, "utf-8") else layout.encoding.encode(data.to_pybytes().decode())


def _added_text(values: pa.Array, decimal: str) -> pa.Array:
    text = as_text(values)
    return pc.replace_substring(text, ".", decimal) if decimal != "." and pa.types.is_floating(values.type) else text
