"""Leaves out the lines that are not data (rules, repeated headers, notes and totals), and refuses ragged ones.

One quick pass over a few columns finds the suspects. Each is then judged by all of its cells, and stays unless
something shows that it cannot be a row of the table.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.compiled import compiled
from rebalance.core.points import Ints, Mask
from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError, listed
from rebalance.tables.cells.plain_numbers import NINE, ZERO
from rebalance.tables.cells.spelling import matches
from rebalance.tables.formats.grid.notes import is_note, notes_above
from rebalance.tables.formats.grid.rows import VALUE, Cells, Grid
from rebalance.tables.formats.grid.totals import TOTAL, totals_rows
from rebalance.tables.options import ReadFields, matching_columns
from rebalance.tables.ticks import Values, to_characters

LEADING_COLUMNS, LINES_NAMED = 3, 20
# More rows than this that look like totals, or like notes, are what the table is made of.
MOST_SUSPECTS = 5000
_DECORATION = '-=_*~+|:–—─`. \t"#\ufeff'
_RULE = re.compile(r"[-=_*~+|:–—─`.\s]{2,}|[-–—]")
_NUMBER_STARTS = tuple(b"+-. $")


class _Suspects(NamedTuple):
    """Rows, by their numbers."""

    ragged: Ints
    odd: Ints  # a rule or a header, as far as the watched columns show
    worded: Ints  # with a word such as Total
    lone: Ints  # with text in the first cell, and nothing in the others


def only_data(grid: Grid, headings: Sequence[str], fields: ReadFields) -> Grid:
    count = len(grid.names)
    label = next(
        (grid.names.index(name) for name in matching_columns(grid.names, fields.key_column() or "")), count - 1
    )
    watched = sorted({*range(min(LEADING_COLUMNS, count)), label})
    found = zip(*grid.map(partial(_suspects, headings, watched)), strict=True)
    suspects = _Suspects(*map(np.concatenate, found))
    worded, lone, ragged = _if_few(suspects.worded), _if_few(suspects.lone), suspects.ragged
    gone = _rules_and_headers(grid, suspects.odd.tolist(), worded, headings, label)
    # Each of several exports that were joined may end in notes, and the next begin with a title.
    for end in [len(grid), *(row for row, kind in gone.items() if kind == "a repeated header")]:
        gone |= dict.fromkeys(notes_above(grid, end, label, gone, fields), "a note")
    gone |= dict.fromkeys(totals_rows(grid, worded, label, gone.keys(), fields), "totals")
    # Inside the table, a short line may be the rest of a row that a line break has cut.
    padded = (row for row in lone if row not in gone and grid.width(row) >= count and not any(grid.row(row)[1:]))
    gone |= {row: "a note" for row in padded if is_note(grid, row, label, fields)}
    try:
        refuse_ragged(
            grid, (row for row in map(int, ragged) if row not in gone and not grid.row(row)[0].startswith("# "))
        )
    except InvalidInputError as refusal:
        if 2 * len(ragged) >= len(grid):
            raise
        grid = replace(grid, fault=refusal)  # What is wrong with the other rows is named with it.
    gone = dict.fromkeys(ragged.tolist(), "a comment") | gone
    if not gone:
        return grid
    rows = sorted(gone)
    named = ", ".join(f"{grid.line(row):,} ({gone[row]})" for row in rows[:LINES_NAMED])
    more = f" and {len(rows) - LINES_NAMED:,} more" * (len(rows) > LINES_NAMED)
    warn("lines_left_out", f"Left out as not being data: {grid.unit}{'s' * (len(rows) > 1)} {named}{more}.")
    return grid.without(rows)


def _if_few(rows: Ints) -> list[int]:
    return rows.tolist() if len(rows) <= MOST_SUSPECTS else []


def _suspects(headings: Sequence[str], watched: list[int], cells: Cells, start: int) -> _Suspects:
    ragged = cells.ragged(len(headings))
    alike, unlike, worded, lone = np.zeros((4, len(ragged)), bool)
    for place, column in zip(watched, cells.columns(watched), strict=True):
        numbers, words = _numbers_and_words(*to_characters(column))
        if not VALUE.fullmatch(headings[place]):
            unlike |= numbers
        lone &= ~numbers
        lone[words] = place == 0
        if len(words):
            levels = column.take(words).dictionary_encode()
            bare, level = pc.utf8_lower(pc.utf8_trim(levels.dictionary, _DECORATION)), levels.indices.to_numpy()
            names = pa.array({"", *map(_bare, headings)}, pa.string())
            known = pc.is_in(bare, names).to_numpy(zero_copy_only=False)[level]
            alike[words] |= known
            unlike[words] |= ~known
            worded[words] |= matches(bare, TOTAL).to_numpy(zero_copy_only=False)[level]
    masks = ragged, alike & ~unlike, worded, lone
    return _Suspects(*(start + mask.nonzero()[0] for mask in masks))


@compiled
def _numbers_and_words(ends: Values, characters: Values) -> tuple[Mask, Ints]:
    """Which cells begin and end as numbers do, and the rows of the other filled ones. A pattern is slower."""
    numbers, words, count = np.zeros(len(ends) - 1, np.bool_), np.empty(len(ends) - 1, np.int64), 0
    for row in range(len(numbers)):
        if ends[row + 1] > ends[row]:
            first, last = characters[ends[row]], characters[ends[row + 1] - 1]
            numbers[row] = (ZERO <= first <= NINE or first in _NUMBER_STARTS) and ZERO <= last <= NINE
            words[count] = row
            count += not numbers[row]
    return numbers, words[:count]


def _bare(cell: str) -> str:
    return cell.strip(_DECORATION).lower()


def _rules_and_headers(
    grid: Grid, rows: list[int], worded: list[int], headings: Sequence[str], label: int
) -> dict[int, str]:
    header = list(filter(None, map(_bare, headings)))
    found: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    gone = {}
    for row in rows:
        cells = grid.row(row)
        named = list(filter(None, map(_bare, cells)))
        if all(_RULE.fullmatch(cell) for cell in cells if cell):
            found["a rule", cells[label]].append(row)
            # A short dash is also a missing value, so only some such rows are sure to be no data.
            if all(len(cell) > 2 for cell in cells if cell) or (row == 0 and len(grid.value_places) > 1 and all(cells)):
                gone[row] = "a rule"
        elif named and named == header:
            found["a repeated header", cells[label]].append(row)
        elif sorted(named) == sorted(header) and any(not VALUE.fullmatch(cells[i]) for i in grid.value_places):
            raise InvalidInputError(
                "repeated_header",
                f"{grid.unit.title()} {grid.line(row):,} repeats the header with its columns in another order. "
                "Give both parts of the file the same order.",
            )
    for (kind, cell), alike in found.items():
        # Where other rows have this label too, it is a class: - beside +, say.
        others = (
            grid.count(label, cell) - len(alike) - sum(grid.row(row)[label] == cell for row in {*worded} - {*alike})
        )
        if cell and not others and (kind != "a rule" or grid.value_places or len(alike) == 1):
            gone |= dict.fromkeys(alike, kind)
    return gone


def refuse_ragged(grid: Grid, rows: Iterable[int]) -> None:
    faults = list(islice(rows, LINES_NAMED + 1))
    if faults:
        first, lines = faults[0], ", ".join(f"{grid.line(row):,}" for row in faults[1:LINES_NAMED])
        others = f" The same goes for {lines}{' and more' * (len(faults) > LINES_NAMED)}." * bool(lines)
        fix = "Correct it, quoting any cell that holds the delimiter, or name another delimiter."
        raise InvalidInputError(
            "ragged_row",
            f"{grid.unit.title()} {grid.line(first):,} has {grid.width(first):,} cells where the table has "
            f"{len(grid.names):,} columns: {listed(grid.row(first)[: grid.width(first)], 8)}.{others} "
            f"{fix if grid.unit == 'line' else 'Clear the cells beside the table, or give their column a name.'}",
        )
