"""Types text columns over all their rows: no cell is read in a way that another cell contradicts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from rebalance.core.runtime import map_blocks
from rebalance.errors import InvalidInputError, listed, shown
from rebalance.tables.blocks import Block, store
from rebalance.tables.cells.column import Misfit, Reader, TextColumn
from rebalance.tables.cells.dates import Dates
from rebalance.tables.cells.numbers import Numbers
from rebalance.tables.cells.spelling import Spelling
from rebalance.tables.cells.strays import EVERY_NAME, stray_faults
from rebalance.tables.table import EDITED, RECORD, Table

# Splits a block into its columns' text.
Splitter = Callable[[pa.Table], list[pa.Array]]
BlockReader = Callable[[Sequence[Reader], pa.Table], list[pa.Array | Misfit]]


@dataclass(frozen=True)
class TextTable:
    blocks: Sequence[Block]
    split: Splitter
    # Names a row by its block and its place there, such as "line 12".
    locate: Callable[[int, int], str]
    # Whether 1.234 is a fraction when nothing else tells. Files with semicolons often mean 1234.
    point_is_usual: bool = True
    # Splits and reads a block in one step, where the format can do that more quickly.
    read: BlockReader | None = None


def type_columns(text: TextTable, columns: list[TextColumn]) -> tuple[Table, list[Spelling | None]]:
    """Usually one pass. Each cell that does not fit refutes a spelling, and the rows are read again."""
    spellings = [column.best() for column in columns]
    names = [column.name for column in columns]
    read = text.read or partial(_split_and_read, text.split)
    ambiguous: list[tuple[TextColumn, Spelling]] | None = None
    while True:
        readers = [column.reader(spelling) for column, spelling in zip(columns, spellings, strict=True)]
        results = list(map_blocks(partial(_read_block, read, names, readers), text.blocks))
        misfits = {i: misfit for result in results if isinstance(result, dict) for i, misfit in result.items()}
        for i, misfit in misfits.items():
            columns[i].refuted.append(spellings[i])
            columns[i].learn(misfit.cells)
            spellings[i] = columns[i].best()
        if not misfits:
            before = list(spellings)
            ambiguous = _settle_rivals(text, columns, spellings) if ambiguous is None else ambiguous
            if spellings == before:
                break
        del results

    untyped = {i: column for i, column in enumerate(columns) if spellings[i] is None and not column.may_be_text}
    if faults := stray_faults(text.blocks, text.split, text.locate, untyped) + _ambiguities(ambiguous):
        raise InvalidInputError(faults[0].code, " ".join(fault.detail for fault in faults))
    blocks = [result for result in results if isinstance(result, Block)]
    return Table(blocks[0].load().schema, blocks), spellings


def _split_and_read(split: Splitter, readers: Sequence[Reader], part: pa.Table) -> list[pa.Array | Misfit]:
    return [reader.read(cells) for reader, cells in zip(readers, split(part), strict=True)]


def _read_block(read: BlockReader, names: list[str], readers: list[Reader], block: Block) -> Block | dict[int, Misfit]:
    source = block.load()
    values = read(readers, source)
    if misfits := {i: value for i, value in enumerate(values) if isinstance(value, Misfit)}:
        return misfits
    hidden = {RECORD: source[RECORD], EDITED: np.zeros(len(source), bool)} if RECORD in source.schema.names else {}
    return store(pa.Table.from_arrays([*values, *hidden.values()], [*names, *hidden]))


def _settle_rivals(
    text: TextTable, columns: list[TextColumn], spellings: list[Spelling | None]
) -> list[tuple[TextColumn, Spelling]]:
    """Decides in `spellings` each column that can be read in two ways. Gives those that nothing decides."""
    rivals = {i: rival for i, column in enumerate(columns) if (rival := column.rival(spellings[i]))}
    if not rivals:
        return []
    readers = {i: columns[i].reader(rival) for i, rival in rivals.items()}
    for i in set().union(*map_blocks(partial(_refuted, text.split, readers), text.blocks)):
        del rivals[i]
    proven = {
        spelling.decimal
        for i, (column, spelling) in enumerate(zip(columns, spellings, strict=True))
        if isinstance(spelling, Numbers) and i not in rivals and _is_witness(column, spelling)
    }
    ambiguous = []
    for i, rival in rivals.items():
        chosen, column = spellings[i], columns[i]
        if isinstance(chosen, Numbers) and isinstance(rival, Numbers):
            # Another column may cast doubt on the usual reading, but is too weak a witness to overturn it.
            usual = text.point_is_usual and chosen.decimal == "."
            if usual and proven != {","}:
                continue
            if not usual and len(proven) == 1:
                spellings[i] = chosen if chosen.decimal in proven else rival
                continue
        if column.may_be_text:
            spellings[i] = None
        else:
            ambiguous.append((column, rival))
    return ambiguous


def _is_witness(column: TextColumn, spelling: Numbers) -> bool:
    """Whether a column says anything of the file's decimal mark."""
    return not column.may_be_text and column.decimal == column.fields.decimal and column.shows_its_mark(spelling)


def _refuted(split: Splitter, readers: dict[int, Reader], block: Block) -> set[int]:
    cells = split(block.load())
    return {i for i, reader in readers.items() if isinstance(reader.read(cells[i]), Misfit)}


def _ambiguities(ambiguous: list[tuple[TextColumn, Spelling]]) -> list[InvalidInputError]:
    faults = []
    if dated := [column for column, rival in ambiguous if isinstance(rival, Dates)]:
        detail = (
            f"The dates in {listed((column.name for column in dated), EVERY_NAME)} are such as "
            f"{shown(dated[0].cells[0])}, and no row shows whether the day, the month or the year comes first. "
            "Send date_order as dmy, mdy or ymd."
        )
        faults.append(InvalidInputError("ambiguous_dates", detail))
    if marked := [column for column, rival in ambiguous if not isinstance(rival, Dates)]:
        example = next((cell for cell in marked[0].cells if "." in cell or "," in cell), marked[0].cells[0])
        detail = (
            f"The numbers in {listed((column.name for column in marked), EVERY_NAME)} are such as {shown(example)}, "
            "and no row shows whether that mark is for decimals or thousands. Name the decimal mark: decimal=point "
            "or decimal=comma."
        )
        faults.append(InvalidInputError("ambiguous_numbers", detail))
    return faults
