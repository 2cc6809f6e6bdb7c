"""Rows of untyped cells, in blocks, each with its number in the file."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.points import Mask
from rebalance.core.runtime import Result, map_blocks
from rebalance.errors import InvalidInputError
from rebalance.tables.blocks import Block, store
from rebalance.tables.cells.spelling import USUAL_MISSING
from rebalance.tables.parts import recut
from rebalance.tables.table import Table, block_rows

LINE = "line"
# The first guess at what each column holds comes from these.
SAMPLE_ROWS = 64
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
    table: Table  # with the columns RECORD and LINE
    cells: Callable[[pa.Table], Cells]
    unit: str = "line"  # what LINE counts
    fault: InvalidInputError | None = None  # of rows that were taken out, and still to be raised
    _last_row: dict[int, list[str]] = field(default_factory=dict, init=False)  # Each is asked for many times over.

    @classmethod
    def of(
        cls, names: Sequence[str], parts: Iterable[pa.Table], cells: Callable[[pa.Table], Cells], unit: str = "line"
    ) -> "Grid":
        blocks = [store(part) for part in recut(parts, block_rows(len(names)))]
        if not blocks:
            raise InvalidInputError("empty_file", "The file has a header but no rows.")
        return cls(names, Table(blocks[0].load().schema, blocks), cells, unit)

    def __len__(self) -> int:
        return len(self.table)

    def map(self, work: Callable[[Cells, int], Result]) -> Iterator[Result]:
        """Over each block's cells and the number of its first row."""
        placed = list(zip(self.table.blocks, self.table.starts, strict=False))
        return map_blocks(partial(_with_cells, self.cells, work), placed)

    @property
    def columns(self) -> Callable[[pa.Table], list[pa.Array]]:
        """Splits a block. It holds no rows, so that it can be sent to a worker."""
        return partial(_columns, self.cells, len(self.names))

    def row(self, number: int) -> list[str]:
        """Its cells, trimmed, and with empty ones added up to the table's width."""
        return self._cells_in(number) + [""] * (len(self.names) - self.width(number))

    def width(self, number: int) -> int:
        return len(self._cells_in(number))

    def line(self, number: int) -> int:
        return int(self._alone(number)[LINE][0].as_py())

    def locate(self, block: int, row: int) -> str:
        return f"{self.unit} {self.line(self.table.starts[block] + row):,}"

    def _cells_in(self, number: int) -> list[str]:
        if number not in self._last_row:
            self._last_row.clear()
            self._last_row[number] = [cell.strip() for cell in self.cells(self._alone(number)).row(0)]
        return self._last_row[number]

    def _alone(self, number: int) -> pa.Table:
        block = bisect_right(self.table.starts, number) - 1
        return self.table.blocks[block].load().slice(number - self.table.starts[block], 1)

    @cached_property
    def sampled_rows(self) -> pa.Table:
        return self.table.sample(SAMPLE_ROWS)

    @cached_property
    def sample(self) -> list[list[str]]:
        """For each column."""
        return [column.to_pylist() for column in self.columns(self.sampled_rows)]

    @cached_property
    def value_places(self) -> list[int]:
        """The columns that hold mostly numbers or dates."""
        filled = ([c for c in map(str.strip, cells) if c.lower() not in USUAL_MISSING] for cells in self.sample)
        return [i for i, cells in enumerate(filled) if 2 * sum(bool(VALUE.fullmatch(c)) for c in cells) > len(cells)]

    def count(self, place: int, cell: str) -> int:
        """How many rows have this cell in that column."""
        columns = (self.cells(block.load()).columns([place])[0] for block in self.table.blocks)
        return sum(pc.equal(pc.utf8_trim_whitespace(column), cell).true_count for column in columns)

    def without(self, rows: Sequence[int]) -> "Grid":
        """Cut into blocks anew, so that the result is that of a file without them."""
        if len(rows) == len(self):
            raise InvalidInputError("empty_file", "The file has a header but no rows of data.")
        keep, whole = np.ones(len(self), bool), bisect_right(self.table.starts, min(rows)) - 1
        keep[rows] = False
        rest = recut((block.load() for block in self.table.filter(keep).blocks[whole:]), block_rows(len(self.names)))
        return replace(self, table=Table(self.table.schema, [*self.table.blocks[:whole], *map(store, rest)]))


def _columns(cells: Callable[[pa.Table], Cells], count: int, part: pa.Table) -> list[pa.Array]:
    return cells(part).columns(range(count))


def _with_cells(
    cells: Callable[[pa.Table], Cells], work: Callable[[Cells, int], Result], placed: tuple[Block, int]
) -> Result:
    return work(cells(placed[0].load()), placed[1])
