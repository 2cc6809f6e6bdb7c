"""Finds rows of totals. A word such as Total may be a real value, so the proof is that the numbers add up."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile

import numpy as np
import pyarrow.compute as pc

from rebalance.core.points import Floats, Ints
from rebalance.errors import InvalidInputError, shown
from rebalance.tables.cells.column import TextColumn
from rebalance.tables.cells.numbers import Numbers
from rebalance.tables.cells.spelling import NO_TEXT, USUAL_MISSING, matches
from rebalance.tables.formats.grid.rows import VALUE, Cells, Grid
from rebalance.tables.options import ReadFields

_WORDS = (
    "(?:sub-?)?totals?|totale|totaal|(?:zwischen)?summe|gesamt(?:ergebnis)?|итого|всего|razem|[合总總小][計计]|합계"
)
_SUMS = "sum|suma|somme|soma|toplam|ergebnis|итог"
# Both match lower case. A row with a word of the first kind, anywhere in the table, is tested by adding up.
TOTAL = f"(?:.*[^a-z])?(?:{_WORDS}|{_SUMS})(?:[^a-z].*)?"
# These are common as values, so they count only at the table's ends.
_SUMMARY = re.compile(
    f"(?s:(?:.* )?(?:{_WORDS})(?:[ :].*)?)|(?:{_SUMS}|all|overall|mean|average|avg|median|count|min|max|std)[ :]*"
)
_ALSO_NAMES = ("all", "min", "max")
MOST_COLUMNS, MOST_AT_THE_END = 16, 8
# Of the rows with such a word inside the table, at least this share must add up, or those that do are chance.
USUAL_SHARE = 0.8


def totals_rows(grid: Grid, worded: list[int], label: int, gone: Collection[int], fields: ReadFields) -> list[int]:
    last = [row for row in range(len(grid) - 1, max(len(grid) - len(gone) - MOST_AT_THE_END, 1), -1) if row not in gone]
    if not last:
        return []
    ending = list(takewhile(lambda row: _word(grid.row(row), label), last))
    first = next(row for row in range(len(grid)) if row not in gone)
    opening = [first] * (first not in ending and bool(_word(grid.row(first), label)))
    unworded = last[:1] * (not ending and _stands_out(grid, last[0], label))
    rows = sorted({*ending, *opening, *unworded, *worded}.difference(gone))
    if not rows:
        return []
    found = _adding_up(grid, rows, unworded, gone, fields)
    inside = set(rows).difference(ending, unworded)
    if len(found & inside) < USUAL_SHARE * len(inside - set(opening)):
        found -= inside
    doubted = sorted({*ending, *gone})
    return sorted(found.union(row for row in ending if row not in found and _is_summary(grid, row, label, doubted)))


def _word(cells: list[str], label: int) -> list[int]:
    """The places of the cells that name a summary."""
    return [i for i in dict.fromkeys([*range(min(3, len(cells))), label]) if _SUMMARY.fullmatch(cells[i].lower())]


def _stands_out(grid: Grid, row: int, label: int) -> bool:
    """Whether it is worth adding up the table, to see if this is its total."""
    cells = grid.row(row)[: len(grid.names)]
    if cells[label] and grid.sample[label].count(cells[label]) > 1:
        return False
    places = islice((i for i, cell in enumerate(cells) if i != label and VALUE.fullmatch(cell)), MOST_COLUMNS)
    sizes = [(_size(cells[i]), max(map(_size, grid.sample[i]))) for i in places]
    return 2 * sum(own >= most for own, most in sizes) >= len(sizes) > 0


def _size(cell: str) -> int:
    """Its digits before the decimals."""
    return len(re.sub(r"[.,][0-9]+$|\D", "", cell))


def _is_summary(grid: Grid, row: int, label: int, doubted: list[int]) -> bool:
    """For a last row that has such a word, but whose numbers are no sums."""
    cells = grid.row(row)
    place, own = _word(cells, label)[0], cells[label]
    is_class = own and grid.count(label, own) > sum(grid.row(other)[label] == own for other in doubted)
    if place in grid.value_places and place != label and not is_class:
        return True
    if is_class or grid.count(place, cells[place]) > 1:
        return False
    if cells[label].lower() in USUAL_MISSING:
        if doubted == [row] and cells[place].lower() in _ALSO_NAMES:
            return False
        words = (cell.lower() for cell in cells if not VALUE.fullmatch(cell))
        if all(word in USUAL_MISSING or _SUMMARY.fullmatch(word) for word in words):
            return True
    # A summary has none of the other rows' categories.
    texts = (i for i in range(len(grid.names)) if i not in (label, *grid.value_places))
    if not cells[label] or any(
        cells[i].lower() not in USUAL_MISSING and grid.sample[i].count(cells[i]) > 1 for i in texts
    ):
        return False
    raise InvalidInputError(
        "totals_row",
        f"{grid.unit.title()} {grid.line(row):,} has {shown(cells[place])} and a label of its own, as a row of totals "
        "does, but its numbers are not the sums of those above. Delete it or, if it is data, move it up.",
    )


def _adding_up(grid: Grid, rows: list[int], unworded: list[int], gone: Collection[int], fields: ReadFields) -> set[int]:
    """Those of the rows that sum up all the others, the run since the last such row, or the run below."""
    spellings = _number_columns(grid, rows[-1], fields)
    if not spellings:
        return set()
    work = partial(_runs, spellings, np.array(rows), np.array(list(gone), np.int64))
    runs, own = np.zeros((3, len(rows) + 1, len(spellings))), np.zeros((len(rows), len(spellings)))
    for first, sums, values in grid.map(work):
        runs[:, first : first + sums.shape[1]] += sums
        own[first : first + len(values)] = values
    found, since, so_far = set(), np.zeros_like(runs[:, 0]), np.zeros_like(runs[:, 0])
    whole = runs.sum(axis=1)
    for i, row in enumerate(rows):
        since, so_far = since + runs[:, i], so_far + runs[:, i]
        cells = grid.row(row)
        units = np.array([_unit(cells[place], spelling) for place, spelling in spellings.items()])
        if any(_is_total(own[i], units, sums, row in unworded) for sums in (since, so_far, whole, runs[:, i + 1])):
            found.add(row)
            since = np.zeros_like(since)
        else:
            since, so_far = since + _tallied(own[i]), so_far + _tallied(own[i])
    return found


def _number_columns(grid: Grid, row: int, fields: ReadFields) -> dict[int, Numbers]:
    cells, found = grid.row(row), {}
    for place in sorted(grid.value_places, key=lambda place: not cells[place])[:MOST_COLUMNS]:
        column = TextColumn(grid.names[place], fields, "number", fields.decimal)
        column.learn([cell for cell in [*grid.sample[place], cells[place]] if VALUE.fullmatch(cell.strip())])
        if isinstance(spelling := column.best(), Numbers):
            found[place] = replace(spelling, kind="float")
    return found


def _unit(cell: str, spelling: Numbers) -> float:
    """That of the cell's last digit."""
    decimals = re.search(f"[{spelling.decimal}]([0-9]+)", cell)
    return 10.0 ** -len(decimals[1]) if decimals else 1.0


def _tallied(values: Floats) -> Floats:
    """What each adds to a sum, to the count of filled cells and to that of cells other than zero."""
    numbers = np.nan_to_num(values, posinf=0, neginf=0)
    return np.stack([numbers, np.isfinite(values), numbers != 0])


def _runs(
    spellings: dict[int, Numbers], rows: Ints, gone: Ints, cells: Cells, start: int
) -> tuple[int, Floats, Floats]:
    """How many of `rows` come before this block, the tallies of the runs between those in it, and their own values."""
    texts = map(pc.utf8_trim_whitespace, cells.columns(list(spellings)))
    parsed = (
        s.parse(pc.if_else(matches(t, s.pattern), t, NO_TEXT)) for t, s in zip(texts, spellings.values(), strict=True)
    )
    values = np.column_stack([column.to_numpy(zero_copy_only=False) for column in parsed])
    numbers = np.arange(start, start + len(values))
    own, runs = np.isin(numbers, rows), np.searchsorted(rows, numbers)
    counted = ~own & ~np.isin(numbers, gone)
    sums = np.zeros((3, runs[-1] - runs[0] + 1, len(spellings)))
    np.add.at(sums.swapaxes(0, 1), runs[counted] - runs[0], _tallied(values[counted]).swapaxes(0, 1))
    return int(runs[0]), sums, values[own]


def _is_total(values: Floats, units: Floats, sums: Floats, unworded: bool) -> bool:
    total, filled, nonzero = sums
    # The cells may show fewer digits than were added up.
    slack = np.maximum(
        units * 0.499, np.minimum(units * np.sqrt(filled) * (units < 1), 1e-3 * abs(total))
    ) + 1e-12 * abs(total)
    given, equal = np.isfinite(values), abs(values - total) <= slack
    misses = (given & ~equal).sum()
    if unworded:
        hits = (equal & (nonzero > 2) & (values != 0)).sum()
        return bool(hits > 0 and hits >= 2 * misses)
    hits = (equal & (values != 0)).sum()
    return bool(hits > 0 and hits >= misses)
