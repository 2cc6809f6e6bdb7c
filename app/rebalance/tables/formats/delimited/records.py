"""Cuts text into records (a row's own bytes, line end included)."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.points import Ints
from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError
from rebalance.tables.cells.column import Misfit, Reader
from rebalance.tables.formats.delimited.decoding import TAG
from rebalance.tables.formats.delimited.layout import Layout
from rebalance.tables.formats.delimited.splitting import LINE_FEED, RETURN, CellBounds, split
from rebalance.tables.formats.grid.rows import LINE
from rebalance.tables.formats.unpacking import MAX_ROW_BYTES, check_row_size
from rebalance.tables.parts import column_of
from rebalance.tables.table import RECORD
from rebalance.tables.ticks import from_characters, from_ticks, to_characters


def record_tables(chunks: Iterable[bytes], layout: Layout) -> Iterator[pa.Table]:
    """Records with their line numbers, less the blank ones."""
    rest, line = b"", layout.lines_before_rows + 1
    for chunk in chain(filter(None, chunks), [b""]):
        last, data = not chunk, rest + chunk
        if last and not data:
            return
        if last and not data.endswith((b"\n", b"\r")):
            data += layout.newline.encode()
        line_ends = _line_ends(data, last)
        closing = _closing_lines(data, line_ends, layout, line)
        offsets = np.concatenate([[0], line_ends[closing]])
        lines = line + np.concatenate([[0], closing + 1])
        rest, line = data[offsets[-1] :], int(lines[-1])
        if rest and (last or (len(rest) > MAX_ROW_BYTES and b'"' in rest)):
            raise unclosed_quote(line)
        check_row_size(len(rest), line)
        records = from_characters(offsets, np.frombuffer(data, np.uint8))
        table = pa.Table.from_arrays([records, from_ticks(lines[:-1], pa.int64())], [RECORD, LINE])
        # Compiling the pattern is a tenth of reading a small file, so first see if any record begins as a blank one.
        first_bytes = np.frombuffer(data, np.uint8)[offsets[:-1]].tobytes()
        if any(mark in first_bytes for mark in f'\r\n\t "\x1a{layout.delimiter}'.encode()):
            blank = rf'^(?:[\s\x1a\x{ord(layout.delimiter):02x}]|"")*$'
            table = table.filter(pc.invert(pc.match_substring_regex(records, blank)))
        yield table


def unclosed_quote(line: int) -> InvalidInputError:
    return InvalidInputError(
        "unclosed_quote",
        f'Line {line:,} opens a quoted cell that is not closed properly. Write a quote inside a quoted cell as "".',
    )


def _line_ends(data: bytes, last: bool) -> Ints:
    codes = np.frombuffer(data, np.uint8)
    ends = codes == LINE_FEED
    if b"\r" in data:
        ends[:-1] |= (codes[:-1] == RETURN) & ~ends[1:]
        ends[-1] |= last  # Otherwise a line feed may follow in the next chunk.
    return np.flatnonzero(ends) + 1


def _closing_lines(data: bytes, line_ends: Ints, layout: Layout, first_line: int) -> Ints:
    """The lines that end a record: all of them, unless a quoted cell has a line break in it."""
    if b'"' not in data or not len(line_ends):
        return np.arange(len(line_ends))
    found = split(data[: line_ends[-1]], layout)
    closing = np.searchsorted(line_ends, found.ends)
    opening = np.concatenate([[0], closing[:-1] + 1])
    for row in np.flatnonzero(closing > opening).tolist():
        lines = data[found.ends[row - 1] if row else 0 : found.ends[row]].splitlines()
        _check_long_record(lines, found.row(row, as_written=True), layout, first_line + opening[row])
    return closing


def _check_long_record(lines: list[bytes], cells: list[str], layout: Layout, line: int) -> None:
    """A stray quote must not merge rows unseen."""
    if any(re.match('"[^\r\n]*[\r\n]', cell) and not cell.rstrip().endswith('"') for cell in cells):
        raise unclosed_quote(line)
    separators = len(layout.names) - 1 + layout.trailing
    if all(text.count(layout.delimiter.encode()) == separators for text in lines):
        if len(layout.names) > 3:
            raise unclosed_quote(line)
        # In a narrow table, real text can have this shape by chance.
        warn("rows_inside_cell", "A quoted cell spans lines that look like rows. Check the file for stray quotes.")


def cells_of(layout: Layout, part: pa.Table) -> CellBounds:
    """Of a block of records."""
    records = column_of(part, RECORD)
    plain = pc.replace_substring_regex(records, TAG.pattern, "") if layout.encoding.tagged else records
    found = split(record_bytes(plain), layout)
    if len(found.ends) < len(records):
        ends = np.cumsum(pc.binary_length(plain).to_numpy())
        raise unclosed_quote(part[LINE][int(np.isin(ends, found.ends).argmin())].as_py())
    return found


def values_of(layout: Layout, readers: Sequence[Reader], part: pa.Table) -> list[pa.Array | Misfit]:
    return cells_of(layout, part).values(readers)


def record_bytes(records: pa.Array) -> pa.Buffer:
    ends = to_characters(records)[0]
    return records.buffers()[2][int(ends[0]) : int(ends[-1])]
