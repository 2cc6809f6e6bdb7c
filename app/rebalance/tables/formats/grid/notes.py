"""Tells a note, such as a footer, from a row that was cut short or lacks most values."""

import re
from collections.abc import Container

from rebalance.tables.cells.spelling import USUAL_MISSING
from rebalance.tables.formats.grid.rows import VALUE, Grid
from rebalance.tables.options import ReadFields

MOST_NOTES = 200
# In a column with cells of this many words, a sentence is a value.
PROSE_WORDS = 6
_OPENINGS = "end|eof|trailer|generated|exported|created|printed|source|notes?|page|copyright|confidential|\\w+ count"
_NOTE = re.compile(rf"[#*†©(\[]|<[A-Za-z]|https?://|www\.|.*\w:(?:\s|$)|(?i:{_OPENINGS})(?:\s|$)|\d+ \w+ \w")


def notes_above(grid: Grid, end: int, label: int, gone: Container[int], fields: ReadFields) -> list[int]:
    """The notes that end a table. Below one of them, or below a blank line, a short line is another."""
    notes: list[int] = []
    pending: list[int] = []
    for row in range(end - 1, max(end - 1 - MOST_NOTES, 0), -1):
        if row in gone:
            continue
        cells, is_short = grid.row(row), grid.width(row) < len(grid.names)
        is_scrap = (is_short or _is_sparse(cells, label)) and not (is_short and _is_cut_row(grid, row))
        stands_apart = is_scrap and (is_short or not any(cells[1:])) and _is_set_apart(grid, row)
        if stands_apart or is_note(grid, row, label, fields) or _is_sentence(grid, row, label):
            notes, pending = [*notes, *pending, row], []
        elif is_scrap:
            pending.append(row)
        else:
            break
    return notes


def _is_sentence(grid: Grid, row: int, label: int) -> bool:
    """Its commas may give it any number of cells, but it has words wherever a row has values."""
    cells = grid.row(row)
    if not _NOTE.match(cells[0]) or not grid.value_places:
        return False
    are_words = (cells[i].lower() not in USUAL_MISSING and not VALUE.fullmatch(cells[i]) for i in grid.value_places)
    return all(are_words) and grid.count(label, cells[label]) == 1


def _is_cut_row(grid: Grid, row: int) -> bool:
    """As far as it goes, it has values wherever a row has them."""
    cells, width = grid.row(row), grid.width(row)
    values = [cells[i] for i in grid.value_places if i < width]
    return len(values) > 1 and all(map(VALUE.fullmatch, values))


def _is_sparse(cells: list[str], label: int) -> bool:
    return not cells[label] and 2 * sum(map(bool, cells)) <= len(cells) + 1


def _is_set_apart(grid: Grid, row: int) -> bool:
    """By a blank line, in a table that has none between its first rows."""
    if row < 2 or grid.line(row) == grid.line(row - 1) + 1 or grid.line(1) > grid.line(0) + 1:
        return False
    # The row above may itself span lines.
    return grid.line(row) > grid.line(row - 1) + 1 + "".join(grid.row(row - 1)).count("\n")


def is_note(grid: Grid, row: int, label: int, fields: ReadFields) -> bool:
    """It has few cells, and the first is unlike the others of its column."""
    cells, count = grid.row(row), len(grid.names)
    filled, short = [i for i, cell in enumerate(cells) if cell], grid.width(row) < count
    if not filled or filled[0] >= count:
        return True
    place, text = filled[0], cells[filled[0]]
    is_few = filled in ([place], [0, 1]) or _is_sparse(cells, label)
    if count == 1 or not (short or is_few) or VALUE.fullmatch(text):
        return False
    if text.lower() in USUAL_MISSING | fields.markers(grid.names[place]):
        return False
    if not short and len(filled) > 1 and cells[label]:
        return place in grid.value_places and bool(_NOTE.match(text)) and grid.count(label, cells[label]) == 1
    if place in grid.value_places:
        return " " in text or bool(_NOTE.match(text)) or (text.isalpha() and grid.sample[place].count(text) < 2)
    return _is_unlike_other_text(grid, row, place, short, is_alone=len(filled) == 1)


def _is_unlike_other_text(grid: Grid, row: int, place: int, short: bool, is_alone: bool) -> bool:
    # The sample's last rows may be notes themselves.
    sample, text = grid.sample[place], grid.row(row)[place]
    others = [cell.strip() for cell in sample[: len(sample) * 3 // 4 + 1]]
    if others.count(text) > 1:
        return False
    others = [cell for cell in others if cell != text]
    words = max((len(cell.split()) for cell in others), default=0)
    if is_alone and words < 2 and " " in text and _is_set_apart(grid, row):
        return True
    if words >= PROSE_WORDS and not short:
        return False
    is_worded_as_one = bool(_NOTE.match(text)) and not any(map(_NOTE.match, others))
    return is_worded_as_one or (is_alone and len(text.split()) > words + 2)
