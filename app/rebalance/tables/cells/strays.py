"""A column that is mostly numbers or dates must not quietly become categories because of a few cells."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.runtime import map_blocks, warn
from rebalance.errors import InvalidInputError, listed, shown
from rebalance.tables.blocks import Block
from rebalance.tables.cells.column import Misfit, Reader, TextColumn
from rebalance.tables.cells.dates import Dates, date_spellings
from rebalance.tables.cells.numbers import Numbers, number_spellings
from rebalance.tables.cells.spelling import filled_cells, matches

FEW_WORDS, FEW_CELLS, MANY_VALUES, STRAY_SHARE = 3, 8, 10, 0.05
# A remedy works only if it names all of the columns.
EVERY_NAME, FEW_EXAMPLES = 500, 6
# Such as V57 and E888.1 among the 250.83 and 428 of a column of diagnoses.
LETTERED_CODE = r"[A-Z]{1,2}[0-9]{2,}(?:\.[0-9]+)?"


class _Tally(NamedTuple):
    fitting: int
    strays: int
    codes: int  # the strays that are lettered codes
    words: set[str]
    first: tuple[Any, ...]  # the first stray's block, row and cell


def stray_faults(
    blocks: Sequence[Block],
    split: Callable[[pa.Table], list[pa.Array]],
    locate: Callable[[int, int], str],
    columns: dict[int, TextColumn],
) -> list[InvalidInputError]:
    suspects = {i: reader for i, column in columns.items() if (reader := _nearest_reader(column))}
    if not suspects:
        return []
    found = list(map_blocks(partial(_tally_block, split, suspects), list(enumerate(blocks))))
    mixed = {i: tally for i in suspects if (tally := _added([each[i] for each in found])).strays}
    coded = [i for i, tally in mixed.items() if tally.codes == tally.strays and not columns[i].must_be_numeric]
    # One such cell could be a slip of the hand.
    if len(set().union(*(mixed[i].words for i in coded))) > 1:
        warn(
            "code_columns",
            f"{listed(columns[i].name for i in coded)} mix numbers with codes such as "
            f"{shown(min(mixed[coded[0]].words))}, so every cell there is read as a code and not as a quantity.",
        )
        mixed = {i: tally for i, tally in mixed.items() if i not in coded}
    faults = {i: (columns[i], suspects[i], tally) for i, tally in mixed.items() if _is_fault(columns[i], tally)}
    for i, tally in mixed.items():
        if i not in faults and tally.fitting > tally.strays:
            warn(
                "mostly_numbers",
                f"Column {shown(columns[i].name)} is read as text, though {tally.fitting:,} of its cells are values: "
                f"{tally.strays:,} are not, such as {shown(tally.first[2])}. Name placeholders in missing.",
            )
    refusals, on_top = [], [i for i in faults if mixed[i].first[:2] == (0, 0)]
    if len(on_top) > 1 and all(mixed[i].strays == 1 for i in on_top):
        detail = (
            f"The first row ({locate(0, 0)}) has text above numbers, such as {shown(mixed[on_top[0]].first[2])} in "
            f"column {shown(columns[on_top[0]].name)}. If it is a row of units or a second header, delete it."
        )
        refusals.append(InvalidInputError("units_row", detail))
        faults = {i: fault for i, fault in faults.items() if i not in on_top}
    return [*refusals, _refusal(list(faults.values()), locate)] if faults else refusals


def _added(tallies: list[_Tally]) -> _Tally:
    fitting, strays, codes, words, firsts = zip(*tallies, strict=True)
    return _Tally(sum(fitting), sum(strays), sum(codes), set().union(*words), next(filter(None, firsts), ()))


def _refusal(faults: list[tuple[TextColumn, Reader, _Tally]], locate: Callable[[int, int], str]) -> InvalidInputError:
    examples = [
        f"Column {shown(column.name)} holds {'dates' if isinstance(reader.spelling, Dates) else 'numbers'}, "
        f"but {locate(*tally.first[:2])} has {shown(tally.first[2])}."
        for column, reader, tally in faults[:FEW_EXAMPLES]
    ]
    words = sorted(set().union(*(tally.words for *_, tally in faults)))
    all_known = all(len(tally.words) <= FEW_WORDS for *_, tally in faults)
    names = listed((column.name for column, *_ in faults), EVERY_NAME)
    moved = " instead of numeric" * any(column.must_be_numeric for column, *_ in faults)
    return InvalidInputError(
        "stray_value",
        f"{' '.join(examples)} Such a cell cannot be read like the rest. Correct it, name "
        f"{listed(words, EVERY_NAME) if all_known else 'each such value'} in missing, or name {names} in categorical "
        f"or ignore{moved}.",
    )


def _is_fault(column: TextColumn, tally: _Tally) -> bool:
    if column.must_be_numeric:
        return True
    placeholders = (
        len(tally.words) <= FEW_WORDS
        and max(len(column.cells), tally.fitting * (column.filled < FEW_CELLS)) > MANY_VALUES
    )
    # 1,5 among 2.5 is no category: it is a number in another spelling.
    respelled = all(re.fullmatch("[-+]?[0-9]*[.,][0-9]+", word) for word in tally.words)
    rare = tally.strays <= max(1, STRAY_SHARE * (tally.fitting + tally.strays))
    return respelled or (tally.fitting > tally.strays and (rare or placeholders))


def _nearest_reader(column: TextColumn) -> Reader | None:
    """The spelling that reads most of the cells seen, if it reads any."""
    cells = [cell for cell in column.cells if re.search("[0-9]", cell)]
    # A sample that met only a few cells of a sparse column may have met only its strays.
    if column.cells and not cells and (column.must_be_numeric or column.filled < FEW_CELLS):
        return column.reader(Numbers())
    if not cells or column.holds_codes:
        return None
    numbers = [
        spelling
        for first in (cells[0], cells[-1])
        for spelling in number_spellings([first, *cells], column.decimal)
        if spelling.kind == "float"
    ]
    scores = {column.reader(s): sum(bool(re.fullmatch(s.pattern, cell)) for cell in cells) for s in numbers}
    for dates in date_spellings(cells, column.fields.date_order):
        if not pa.types.is_time(dates.type):
            read = sum(column.reads(dates, [cell]) for cell in cells[:16])
            scores[column.reader(dates)] = read * len(cells) // len(cells[:16]) if 2 * read >= len(cells[:16]) else 0
    best = max(scores, key=lambda reader: scores[reader])
    return best if scores[best] or column.must_be_numeric else None


def _tally_block(
    split: Callable[[pa.Table], list[pa.Array]], readers: dict[int, Reader], numbered: tuple[int, Block]
) -> dict[int, _Tally]:
    number, block = numbered
    cells, tallies = split(block.load()), {}
    for i, reader in readers.items():
        assert reader.spelling
        filled = filled_cells(cells[i], reader.markers)
        fits = matches(filled, reader.spelling.pattern)
        strays = filled.filter(pc.invert(fits))
        if not len(strays) and isinstance(misfit := reader.read(filled), Misfit):
            strays = pa.array(misfit.cells)
        first = (number, pc.index(filled, strays[0]).as_py(), strays[0].as_py()) if len(strays) else ()
        words = set(strays.unique()[: FEW_WORDS + 1].to_pylist())
        tallies[i] = _Tally(fits.true_count, len(strays), matches(strays, LETTERED_CODE).true_count, words, first)
    return tallies
