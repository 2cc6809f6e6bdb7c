"""Cuts records into cells: their text, or their spelling with quotes and all."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rebalance.errors import InvalidInputError, shown
from rebalance.tables.formats.delimited.layout import Layout
from rebalance.tables.formats.delimited.records import LINE, record_bytes, unclosed_quote
from rebalance.tables.parts import column_of
from rebalance.tables.stacks import unstacked
from rebalance.tables.table import RECORD
from rebalance.tables.ticks import cast, from_ticks, to_ticks

# Arrow's reader is the quicker for more than this, but hands even a few rows to a thread of its own.
FEW_BYTES = 1 << 16


def split_cells(block: pa.Table, layout: Layout) -> list[pa.Array]:
    """The text of each column."""
    records = column_of(block, RECORD)
    # Arrow's reader knows neither spaces before a quote nor a backslash that escapes only quotes.
    awkward = (layout.spaced or layout.backslashes) and b'"' in record_bytes(records).to_pybytes()
    return (None if awkward else _split_quickly(records, layout, '"')) or _split_each(block, layout)


def written_cells(records: pa.Array, layout: Layout) -> list[pa.Array]:
    """Each column just as it is written, so that a copy reads like its original to any reader."""
    cells = _split_quickly(records, layout, quote=False)
    if cells and not (b'"' in record_bytes(records).to_pybytes() and any(map(_is_cut_in_quotes, cells))):
        return cells
    rows = written_rows(records.to_pylist(), layout)
    return [pa.array([row[i] for row in rows], pa.string()) for i in range(len(layout.names))]


def written_rows(records: list[str], layout: Layout) -> list[list[str]]:
    mark, aligned = re.escape(layout.delimiter), layout.delimiter == " "
    inside = r'[^"\\]++|\\.|""' if layout.backslashes else '[^"]++|""'
    cell = re.compile(f'{" *" * (layout.spaced or aligned)}((?:"(?:{inside})*+")?[^{mark}]*){mark}', re.DOTALL)
    return [cell.findall(record.strip(None if aligned else "\r\n") + layout.delimiter) for record in records]


def _is_cut_in_quotes(cells: pa.Array) -> bool:
    return bool(pc.match_substring_regex(cells, r'^"(?:[^"]|"")*$|\\"').true_count)


def _split_quickly(records: pa.Array, layout: Layout, quote: str | bool) -> list[pa.Array] | None:
    """None unless all rows have the length of the first."""
    if layout.delimiter == " ":
        return None
    data, count = record_bytes(records), len(layout.names)
    if data.size < FEW_BYTES and not layout.trailing and not (quote and b'"' in data.to_pybytes()):
        return _split_at_every_mark(records, layout)
    names = [str(i) for i in range(count + layout.trailing)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=min(data.size + 1, 2**31 - 1)),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter, quote_char=quote, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    cells = [column_of(table, i) for i in range(len(names))]
    if len(table) != len(records) or any(record_bytes(extra).to_pybytes().strip() for extra in cells[count:]):
        return None
    return [pc.ascii_ltrim(column, " ") for column in cells[:count]] if layout.spaced else cells[:count]


def _split_at_every_mark(records: pa.Array, layout: Layout) -> list[pa.Array] | None:
    rows = pc.split_pattern(cast(pc.ascii_rtrim(records, "\r\n"), pa.string()), layout.delimiter)
    count, starts = len(layout.names), to_ticks(rows.offsets)[0]
    if (np.diff(starts) != count).any():
        return None
    cells = rows.values.take(from_ticks(np.add.outer(np.arange(count), starts[:-1]).ravel(), pa.int64()))
    return unstacked(pc.ascii_ltrim(cells, " ") if layout.spaced else cells, count)


def _split_each(block: pa.Table, layout: Layout) -> list[pa.Array]:
    count, records = len(layout.names), block[RECORD].to_pylist()
    rows = list(layout.rows(map(str.strip, records) if layout.delimiter == " " else records))
    for i, cells in enumerate(rows):
        if len(cells) < count or (len(cells) > count and "".join(cells[count:]).strip()):
            raise InvalidInputError(
                "ragged_row",
                f"Line {block[LINE][i].as_py():,} has {len(cells):,} cells where the table has {count:,} columns: "
                f"{shown(records[i].rstrip())}. Correct the line, quoting any cell that holds {layout.delimiter!r}, "
                "or name another delimiter.",
            )
    if len(rows) < len(records):
        raise unclosed_quote(block[LINE][0].as_py())
    return [pa.array([cells[i] for cells in rows], pa.string()) for i in range(count)]
