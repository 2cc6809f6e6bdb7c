"""Tells the header from the title and comment lines above it. A row shaped like data is never skipped."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError, listed, shown
from rebalance.tables.cells.spelling import USUAL_MISSING
from rebalance.tables.options import ReadFields, find_column, folded
from rebalance.tables.size_limits import check_width

ROWS_SEEN = 12
MOST_ROWS_ABOVE = 1000
_NUMBER = re.compile(r"[-+]?[.,]?[0-9][-0-9.,:/eE+ ]*")


class Row(NamedTuple):
    start: int  # its lines, counted from 0
    stop: int
    cells: list[str]
    marked: bool = False  # began with "# "

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def used(self) -> int:
        """Cells up to the last one that is filled."""
        count = len(self.cells)
        while count and not self.cells[count - 1]:
            count -= 1
        return count

    @property
    def is_comment(self) -> bool:
        return self.marked or (self.cells[0].startswith("#") and self.cells[0] != "#")


def has_row_names(header: Row, body: list[Row]) -> bool:
    """R writes a name before each row, and none for that column in the header."""
    return {row.used for row in body} == {len(header.cells) + 1} and len({row.cells[0] for row in body}) == len(body)


@dataclass(frozen=True)
class Head:
    """A file's first rows, far enough down that the last ones are data."""

    rows: list[Row]

    @cached_property
    def width(self) -> int:
        return Counter(row.used for row in reversed(self.rows[-ROWS_SEEN:])).most_common(1)[0][0]

    @cached_property
    def _typical(self) -> Row:
        """A row of data, and not a note or a repeated header."""
        full = [row for row in reversed(self.rows[-ROWS_SEEN:]) if row.used == self.width]
        return next((row for row in full if any(map(_NUMBER.fullmatch, row.cells))), full[0])

    def below(self, row: Row) -> list[Row]:
        return [other for other in self.rows if other.start > row.start]

    def first_data_row(self) -> Row:
        """Of a file with no header."""
        return next((row for row in self.rows if not self._is_title(row)), self.rows[0])

    def header_row(self, key: str | None, stated: bool) -> Row:
        """The row that names the key column. `stated` is the user's word that there is one."""
        holding = []
        for row in self.rows:
            if key and self._names(row, key, stated):
                if self._spans_the_table(row):
                    return row
                holding.append(row)
            elif self._is_like_data(row):
                break
        if holding:
            return max(reversed(holding), key=lambda row: row.filled)

        first = next(filter(self._spans_the_table, self.rows), self.rows[0])
        has_values = any(_NUMBER.fullmatch(cell) or self._recurs(first, i) for i, cell in enumerate(first.cells))
        if not stated and has_values and self._is_like_data(first):
            raise InvalidInputError(
                "no_header",
                f"Line {first.start + 1} looks like data, not a header: {shown(', '.join(first.cells))}. Send "
                f"header=false and name the columns c1 to c{self.width}, or header=true if it is the header.",
            )
        if key:
            find_column([cell for cell in first.cells if cell], key, "target")
        return first

    def _names(self, row: Row, key: str, stated: bool) -> bool:
        """Whether the row holds the key as a name, and not by chance as a value."""
        cells, key = [folded(cell) for cell in row.cells], folded(key)
        if key not in cells or row.used == 1 < self.width:
            return False
        numbered = list(filter(None, cells)) == [str(i) for i in range(row.filled)]
        if stated or numbered or not self._is_like_data(row):
            return True
        return not (_NUMBER.fullmatch(key) or self._recurs(row, cells.index(key)))

    def _recurs(self, row: Row, place: int) -> bool:
        cell = row.cells[place : place + 1]
        return any(cell) and any(r.cells[place : place + 1] == cell and r.cells != row.cells for r in self.below(row))

    def _spans_the_table(self, row: Row) -> bool:
        return len(row.cells) >= self.width and 2 * row.filled > self.width and not row.is_comment

    def _is_like_data(self, row: Row) -> bool:
        """Full width, with numbers where a row of data has numbers."""
        if len(row.cells) < self.width or row.filled < min(2, self.width):
            return False
        cells = [row.cells[i] for i, last in enumerate(self._typical.cells[: self.width]) if _NUMBER.fullmatch(last)]
        if not cells:
            return self._spans_the_table(row)
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        return numbers > 0 and 2 * (numbers + sum(cell.lower() in USUAL_MISSING for cell in cells)) > len(cells)

    def _is_title(self, row: Row) -> bool:
        """With no header to go by, a row of full width is data, however little it holds."""
        return not self._is_like_data(row) and (row.marked or row.used == len(row.cells) == 1 < self.width)


@dataclass(frozen=True)
class Top:
    """Where a table begins."""

    first: Row  # the header, or the first row of a table without one
    body: list[Row]
    headings: list[str]  # one for each column, and empty where the header has none

    @classmethod
    def of(cls, rows: list[Row], fields: ReadFields) -> "Top":
        if not rows:
            raise InvalidInputError("empty_file", "The file has no rows.")
        head, has_header = Head(rows), fields.header is not False
        first = head.header_row(fields.key_column(), bool(fields.header)) if has_header else head.first_data_row()
        body = head.below(first) if has_header else [first, *head.below(first)]
        # A last column with no name and no value is only a trailing separator.
        count = max(min(row.used, len(first.cells)) for row in [first, *body] if row is first or row.filled > 1)
        return cls(first, body, first.cells[:count] if has_header else [""] * count)


def column_names(headings: list[str], fields: ReadFields) -> list[str]:
    """Each different from the rest: a second `a` is `a.1`, as in pandas."""
    check_width(len(headings))
    if fields.header is False:
        return [f"c{i + 1}" for i in range(len(headings))]
    given = [heading or f"Unnamed: {i}" for i, heading in enumerate(headings)]
    names, taken, repeats = [], set(given), Counter[str]()
    for name in given:
        while repeats[name] and f"{name}.{repeats[name]}" in taken:
            repeats[name] += 1
        names.append(f"{name}.{repeats[name]}" if repeats[name] else name)
        repeats[name] += 1
    key = folded(fields.key_column() or "")
    if twice := [name for name in repeats if repeats[name] > 1 and folded(name) == key]:
        raise InvalidInputError(
            "duplicate_columns",
            f"More than one column is named {listed(twice)}, so it is unclear which is meant. Rename one.",
        )
    if renamed := [name for name in names if name not in taken]:
        warn(
            "duplicate_columns",
            f"Some columns share a name. In fields and diagnostics the later ones are {listed(renamed)}. "
            "A CSV or xlsx result has the names as they came.",
        )
    return names
