"""The one splitter: cuts text into rows and cells.

Arrow's reader knows neither spaces before a quote nor aligned columns, wants rows of one length, and does not tell
where in the text a row or a cell lies, which is what lets a line go back as it came.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.compiled import compiled, inlined
from rebalance.core.points import Ints, Mask
from rebalance.errors import TooLargeError
from rebalance.tables.cells.column import Misfit, Reader
from rebalance.tables.cells.plain_numbers import plain_numbers
from rebalance.tables.ticks import from_characters

LINE_FEED, RETURN, SPACE, QUOTE, APOSTROPHE, BACKSLASH = b"\n\r \"'\\"
Bytes = np.ndarray[Any, np.dtype[np.uint8]]
# Leaves room in 32-bit offsets.
MOST_BYTES = 2**31 - 2**20


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","  # A space stands for any run of spaces.
    spaced: bool = False  # A space follows each delimiter.
    backslashes: bool = False  # A quote inside a quoted cell is written \", as Spark does.
    weka: bool = False  # ARFF's quoting: ' quotes too, and a backslash escapes any character.


@dataclass(frozen=True)
class CellBounds:
    """Where the cells of some text lie. A last row with no line end, or with an open quote, is not among them."""

    data: Bytes
    dialect: Dialect
    bounds: Ints  # each cell's first byte, and the one after its last
    firsts: Ints  # each row's first cell, and the count of all cells
    ends: Ints  # the byte after each row's line end

    def ragged(self, count: int) -> Mask:
        """The rows with fewer cells than this, or with more that are filled."""
        spare = self.firsts[1:] - self.firsts[:-1] - count
        found: Mask = spare < 0
        if spare.max(initial=0):
            rows = np.repeat(np.arange(len(spare)), np.maximum(spare, 0))
            extras = self.firsts[rows] + count + np.arange(len(rows)) - np.searchsorted(rows, rows)
            [cells] = replace(self, bounds=self.bounds[extras], firsts=np.arange(len(rows) + 1)).columns([0])
            found[rows[pc.binary_length(pc.utf8_trim_whitespace(cells)).to_numpy() > 0]] = True
        return found

    def columns(self, places: Sequence[int], as_written: bool = False) -> list[pa.Array]:
        """A row that is too short has an empty cell. `as_written` leaves quotes and escapes in."""
        cells, size = from_characters(*self._gathered(self.firsts, places, as_written)), len(self.firsts)
        return [cells.slice(i * size, size - 1) for i in range(len(places))]

    def values(self, readers: Sequence[Reader]) -> list[pa.Array | Misfit]:
        """Plain numbers are read where they lie, in half the time of copying their columns out first."""
        wanted = {place: kind for place, reader in enumerate(readers) if (kind := reader.plain_type)}
        found = plain_numbers(self.data, self.bounds, self.firsts, wanted)
        if rest := [place for place in range(len(readers)) if place not in found]:
            found |= {place: readers[place].read(text) for place, text in zip(rest, self.columns(rest), strict=True)}
        return [found[place] for place in range(len(readers))]

    def row(self, number: int, as_written: bool = False) -> list[str]:
        return self.rows(number, number + 1, as_written)[0]

    def rows(self, start: int, stop: int, as_written: bool = False) -> list[list[str]]:
        firsts = self.firsts[start : stop + 1].tolist()
        each_alone = np.arange(firsts[0], firsts[-1] + 1)
        cells = from_characters(*self._gathered(each_alone, [0], as_written))[:-1].to_pylist()
        return [cells[first - firsts[0] : following - firsts[0]] for first, following in pairwise(firsts)]

    def _gathered(self, firsts: Ints, places: Sequence[int], as_written: bool) -> tuple[Ints, Bytes]:
        style = (self.dialect.backslashes, self.dialect.weka, as_written)
        return _gather(self.data, self.bounds, firsts, np.array(places, np.int64), *style)


def split(text: bytes | pa.Buffer, dialect: Dialect) -> CellBounds:
    if len(text) > MOST_BYTES:
        raise TooLargeError("row_too_long", "The rows are too long to be read as text. Send them as Parquet.")
    data = np.frombuffer(text, np.uint8)
    data.flags.writeable = False  # so that one compiled loop serves bytes and buffers
    skips_spaces = dialect.spaced or dialect.delimiter == " "
    return CellBounds(
        data, dialect, *_scan(data, ord(dialect.delimiter), skips_spaces, dialect.backslashes, dialect.weka)
    )


@inlined
def _opens_quote(byte: int, weka: bool) -> bool:
    return byte == QUOTE or (weka and byte == APOSTROPHE)


@inlined
def _is_escape(byte: int, following: int, quote: int, backslashes: bool, weka: bool) -> bool:
    """Inside quotes, whether two bytes stand for the second."""
    if byte == BACKSLASH:
        return weka or (backslashes and following in (QUOTE, BACKSLASH))
    return byte == quote and following == quote


@inlined
def _signed(number: Any) -> Any:
    return np.int64(number)


@inlined
def _byte(data: Bytes, at: int) -> Any:
    return data[np.uint64(at)]  # Unsigned, so that no test for a negative index is compiled in.


@compiled
def _scan(data: Bytes, delimiter: int, skips_spaces: bool, backslashes: bool, weka: bool) -> tuple[Ints, Ints, Ints]:
    size, count, line_ends = len(data), 0, 0
    for i in range(size):
        is_line_end = (_byte(data, i) == LINE_FEED) | (_byte(data, i) == RETURN)
        count, line_ends = count + (is_line_end | (_byte(data, i) == delimiter)), line_ends + is_line_end
    # Each byte that may end a cell, found without a branch, which halves the time of the scan.
    marks, is_mark, mark = np.empty(count + 1, np.uint32), np.zeros(256, np.uint8), 0
    is_mark[delimiter] = is_mark[LINE_FEED] = is_mark[RETURN] = 1
    for i in range(size):
        marks[np.uint64(mark)] = i
        mark += is_mark[_byte(data, i)]
    marks[count] = size
    bounds = np.empty((count, 2), np.uint32)
    firsts, ends = np.zeros(line_ends + 1, np.int64), np.empty(line_ends, np.int64)
    at = mark = cell = row = 0
    while at < size:
        while skips_spaces and at < size - 1 and _byte(data, at) == SPACE:
            at += 1
        start, quote = at, _byte(data, at)
        if _opens_quote(quote, weka):
            at += 1
            while at < size - 1:
                if _is_escape(_byte(data, at), _byte(data, at + 1), quote, backslashes, weka):
                    at += 1
                elif _byte(data, at) == quote:
                    break
                at += 1
            if at >= size - 1:
                break
        while marks[np.uint64(mark)] < at:
            mark += 1
        at, mark = _signed(marks[np.uint64(mark)]), mark + 1
        if at == size:
            break
        byte = _byte(data, at)
        if at > start or delimiter != SPACE or cell == firsts[row]:  # Spaces that end an aligned row are no cell.
            bounds[cell, 0], bounds[cell, 1] = start, at
            cell += 1
        at += 1
        if byte != delimiter:
            at += byte == RETURN and at < size and _byte(data, at) == LINE_FEED
            firsts[row + 1], ends[row] = cell, at
            row += 1
    return bounds, firsts[: row + 1], ends[:row]


@compiled
def _gather(
    data: Bytes, bounds: Ints, firsts: Ints, places: Ints, backslashes: bool, weka: bool, as_written: bool
) -> tuple[Ints, Bytes]:
    """The columns end to end, as one string array. After each comes a spare cell, of the room that was left over."""
    rows, cursors = len(firsts) - 1, np.zeros(len(places) + 1, np.int64)
    for row in range(rows):
        for i in range(len(places)):
            cell = firsts[row] + places[i]
            if cell < firsts[row + 1]:
                cursors[i + 1] += bounds[cell, 1] - bounds[cell, 0]
    for i in range(len(places)):
        cursors[i + 1] += cursors[i]
    offsets, text = np.empty(len(places) * (rows + 1) + 1, np.int32), np.zeros(cursors[-1], np.uint8)
    offsets[-1] = cursors[-1]
    for row in range(rows + 1):
        for i in range(len(places)):
            offsets[i * (rows + 1) + row] = to = cursors[i]
            cell = firsts[row] + places[i]
            if row == rows or cell >= firsts[row + 1]:
                continue
            at, stop = _signed(bounds[cell, 0]), _signed(bounds[cell, 1])
            quote = _byte(data, at)
            if _opens_quote(quote, weka) and not as_written:
                at += 1
                while True:
                    byte = _byte(data, at)
                    if _is_escape(byte, _byte(data, at + 1), quote, backslashes, weka):
                        at += 1
                        byte = _unescaped(_byte(data, at))
                    elif byte == quote:
                        break
                    text[to] = byte
                    at, to = at + 1, to + 1
                at += 1
            for step in range(stop - at):
                text[np.uint64(to + step)] = _byte(data, at + step)
            cursors[i] = to + stop - at
    return offsets, text


@inlined
def _unescaped(byte: int) -> Any:
    return np.uint8(LINE_FEED if byte == 110 else RETURN if byte == 114 else 9 if byte == 116 else byte)  # n, r, t
