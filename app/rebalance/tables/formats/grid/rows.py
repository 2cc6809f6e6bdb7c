"""Rows of untyped cells, in blocks, each with its number in the file."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.points import Mask
from rebalance.errors import InvalidInputError
from rebalance.tables.blocks import Block, store
from rebalance.tables.cells.spelling import USUAL_MISSING
from rebalance.tables.parts import recut, take_rows
from rebalance.tables.table import Table, block_rows

LINE = "line"
# The first guess at what each column holds comes from these.
SAMPLE_ROWS = 64
# To look at one row, this many are split.
WINDOW_ROWS = 32
# A number, an amount, a date or a time, loosely.
VALUE = re.compile(r"[-+−(]?[$€£¥₹]?\s?[-.,]?[0-9][-0-9.,:/'’eETZ+\s]*[%$€£)]?")


class Cells(Protocol):
    """Those of one block."""

    def ragged(self, count: int) -> Mask:
        """The rows with fewer cells than this, or with more that are filled."""

    def columns(self, places: Sequence[int]) -> list[pa.Array]: ...

    def row(self, number: int) -> list[str]: ...


@dataclass(frozen=True)
class Grid:
    names: Sequence[str]
    blocks: Sequence[Block]  # with the columns RECORD and LINE
    cells: Callable[[pa.Table], Cells]
    unit: str = "line"  # what LINE counts
    fault: InvalidInputError | None = None  # of rows that were taken out, and still to be raised
    _in_hand: dict[tuple[int, int], tuple[pa.Table, Cells]] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, names: Sequence[str], parts: Iterable[pa.Table], cells: Callable[[pa.Table], Cells], unit: str = "line"
    ) -> "Grid":
        blocks = [store(part) for part in recut(parts, block_rows(len(names)))]
        if not blocks:
            raise InvalidInputError("empty_file", "The file has a header but no rows.")
        return cls(names, blocks, cells, unit)

    @cached_property
    def starts(self) -> list[int]:
        return list(accumulate((block.rows for block in self.blocks), initial=0))

    def __len__(self) -> int:
        return self.starts[-1]

    def row(self, number: int) -> list[str]:
        """Its cells, trimmed, and with empty ones added up to the table's width."""
        _, cells, place = self._find(number)
        found = [cell.strip() for cell in cells.row(place)]
        return found + [""] * (len(self.names) - len(found))

    def width(self, number: int) -> int:
        _, cells, place = self._find(number)
        return len(cells.row(place))

    def line(self, number: int) -> int:
        part, _, place = self._find(number)
        return int(part[LINE][place].as_py())

    def locate(self, block: int, row: int) -> str:
        return f"{self.unit} {self.line(self.starts[block] + row):,}"

    def _find(self, number: int) -> tuple[pa.Table, Cells, int]:
        block = int(np.searchsorted(self.starts, number, "right")) - 1
        window, place = divmod(number - self.starts[block], WINDOW_ROWS)
        if (block, window) not in self._in_hand:
            part = self.blocks[block].load().slice(window * WINDOW_ROWS, WINDOW_ROWS)
            self._in_hand.clear()
            self._in_hand[block, window] = part, self.cells(part)
        return *self._in_hand[block, window], place

    @cached_property
    def sampled_rows(self) -> pa.Table:
        return Table(self.blocks[0].load().schema, self.blocks).sample(SAMPLE_ROWS)

    @cached_property
    def sample(self) -> list[list[str]]:
        """For each column."""
        return [column.to_pylist() for column in self.cells(self.sampled_rows).columns(range(len(self.names)))]

    @cached_property
    def value_places(self) -> list[int]:
        """The columns that hold mostly numbers or dates."""
        filled = ([c for c in map(str.strip, cells) if c.lower() not in USUAL_MISSING] for cells in self.sample)
        return [i for i, cells in enumerate(filled) if 2 * sum(bool(VALUE.fullmatch(c)) for c in cells) > len(cells)]

    def count(self, place: int, cell: str) -> int:
        """How many rows have this cell in that column."""
        columns = (self.cells(block.load()).columns([place])[0] for block in self.blocks)
        return sum(pc.equal(pc.utf8_trim_whitespace(column), cell).true_count for column in columns)

    def without(self, rows: Sequence[int]) -> "Grid":
        """Cut into blocks anew, so that the result is that of a file without them."""
        gone, whole = np.array(rows), int(np.searchsorted(self.starts, min(rows), "right")) - 1
        rest = (
            take_rows(block.load(), np.setdiff1d(np.arange(block.rows), gone - start))
            for block, start in zip(self.blocks[whole:], self.starts[whole:], strict=False)
        )
        if len(rows) == len(self):
            raise InvalidInputError("empty_file", "The file has a header but no rows of data.")
        return replace(self, blocks=[*self.blocks[:whole], *map(store, recut(rest, block_rows(len(self.names))))])
