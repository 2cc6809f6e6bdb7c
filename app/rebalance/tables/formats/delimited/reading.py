"""From chunks of text to a typed table that still holds each row's own line."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import pyarrow as pa

from rebalance.errors import InvalidInputError
from rebalance.tables.blocks import store
from rebalance.tables.cells.column import Column, Use
from rebalance.tables.cells.typed import TextTable, type_columns
from rebalance.tables.formats.delimited.decoding import Encoding
from rebalance.tables.formats.delimited.layout import Layout
from rebalance.tables.formats.delimited.records import LINE, record_tables
from rebalance.tables.formats.delimited.sniffing import find_layout
from rebalance.tables.formats.delimited.splitting import split_cells, written_rows
from rebalance.tables.options import ReadFields, matching_columns
from rebalance.tables.parts import recut
from rebalance.tables.table import RECORD, Table, block_rows

# The first guess at each column's spelling comes from these. Every other row then tests it.
SAMPLE_ROWS = 64


def read_text(chunks: Iterator[bytes], encoding: Encoding, fields: ReadFields) -> tuple[Table, Layout]:
    layout, rest = find_layout(next(chunks, b""), fields, fields.delimiter)
    return read_rows(chain([rest], chunks), replace(layout, encoding=encoding), fields)


def read_rows(chunks: Iterable[bytes], layout: Layout, fields: ReadFields) -> tuple[Table, Layout]:
    records = record_tables(chunks, layout)
    blocks = [store(part) for part in recut(records, block_rows(len(layout.names)))]
    if not blocks:
        raise InvalidInputError("empty_file", "The file has a header but no rows.")

    sample = Table(pa.schema([]), blocks).sample(SAMPLE_ROWS, [RECORD]).column(0).to_pylist()
    columns = _columns(layout, fields)
    rows = [cells for cells in layout.rows(sample) if len(cells) >= len(columns)]
    for column, cells in zip(columns, zip(*rows, strict=False), strict=False):
        column.learn(cells)
    text = TextTable(
        blocks,
        partial(split_cells, layout=layout),
        lambda block, row: f"line {blocks[block].load()[LINE][row].as_py():,}",
        point_is_usual=layout.delimiter != ";",
    )
    table, spellings = type_columns(text, columns)
    return table, replace(layout, spellings=tuple(spellings), quoted=_quoted(sample, layout))


def _columns(layout: Layout, fields: ReadFields) -> list[Column]:
    named: dict[Use, list[str]] = {
        "verbatim": fields.free_columns(),
        "number": fields.numeric_columns(),
        "label": list(filter(None, [fields.key_column()])),
    }
    uses = {name: use for use in named for wanted in named[use] for name in matching_columns(layout.names, wanted)}
    return [
        Column(name, fields, uses.get(name, "any"), decimal="." if i in layout.point_columns else fields.decimal)
        for i, name in enumerate(layout.names)
    ]


def _quoted(records: list[str], layout: Layout) -> tuple[bool, ...]:
    """Which columns are written in quotes whether or not they need them."""
    quoted = [False] * len(layout.names)
    if any('"' in record for record in records):
        for i, cells in enumerate(list(zip(*written_rows(records, layout), strict=False))[: len(quoted)]):
            filled = [cell for cell in cells if cell.strip() not in ("", "NA")]
            quoted[i] = bool(filled) and all(cell.startswith('"') for cell in filled)
    return tuple(quoted)
