"""Several labels as a yes/no column each."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from rebalance.core.label_sets import LabelSets
from rebalance.core.points import Ints, Mask
from rebalance.core.strata import canonical_label
from rebalance.errors import InvalidInputError, listed, shown
from rebalance.tables.blocks import Block
from rebalance.tables.cells.spelling import USUAL_MISSING
from rebalance.tables.formats.plain import as_text
from rebalance.tables.options import TableFields
from rebalance.tables.parts import column_of, take_values
from rebalance.tables.table import Table
from rebalance.tables.targets.several import SeveralLabels, check_label_count
from rebalance.tables.ticks import as_levels, value_type

YES = frozenset(
    ["1", "true", "t", "yes", "y", "x", "✓", "✔", "+", "on", "ja", "oui", "si", "sí", "sim", "wahr", "vrai"]
)
NO = frozenset(["0", "-0", "-1", "false", "f", "no", "n", "-", "off", "nein", "non", "não", "falsch", "faux"])


@dataclass(frozen=True)
class Answers:
    """How one column says no and yes."""

    meanings: dict[str, int]  # 0 for no, 1 for yes and -1 for not known
    cells: pa.Array  # one of its own for no, and one for yes


@dataclass(frozen=True)
class YesNoColumns(SeveralLabels):
    answers: tuple[Answers, ...]

    def parsed(self, part: pa.Table) -> tuple[LabelSets, Mask]:
        said = np.empty((len(self.columns), len(part)), np.int8)
        for out, name, answers in zip(said, self.columns, self.answers, strict=True):
            texts, places = _texts(column_of(part, name))
            out[:] = np.array([answers.meanings[text] for text in texts], np.int8)[places]
        labels, rows = np.nonzero(said == 1)
        return LabelSets.of(self.names, rows, labels, len(part)), said.min(axis=0) >= 0

    def cells(self, sets: LabelSets) -> list[pa.Array]:
        said = np.ascontiguousarray(sets.matrix().T, np.int8)
        return [take_values(answers.cells, pa.array(own)) for answers, own in zip(self.answers, said, strict=True)]


def yes_no_columns(table: Table, columns: list[str], fields: TableFields) -> YesNoColumns:
    check_label_count(len(columns), columns)
    for name in columns:
        if pa.types.is_nested(kind := value_type(table.types[name])):
            raise _not_yes_or_no(name, f"is of type {kind}")
    found: list[dict[str, pa.Array]] = [{} for _ in columns]
    for block in table.map(partial(_examples, columns, fields), local=True):
        found = [new | old for old, new in zip(found, block, strict=True)]
    return YesNoColumns(tuple(columns), tuple(columns), tuple(map(_answers, found)))


def _texts(values: pa.Array) -> tuple[list[str], Ints]:
    levels = as_levels(values)
    texts = [canonical_label(text or "").lower() for text in as_text(levels.dictionary).to_pylist()]
    return texts, levels.indices.to_numpy()


def _examples(columns: list[str], fields: TableFields, block: Block) -> list[dict[str, pa.Array]]:
    """For each column, a cell of each of its spellings."""
    part, found = block.load(), []
    for name in columns:
        values = column_of(part, name)
        texts, places = _texts(values)
        if strange := [text for text in texts if text not in YES | NO | USUAL_MISSING | fields.markers(name)]:
            raise _not_yes_or_no(name, f"holds {listed(strange, 3)}")
        firsts = [int((places == place).argmax()) for place in range(len(texts))]
        found.append({text: take_values(values, pa.array([row])) for text, row in zip(texts, firsts, strict=True)})
    return found


def _answers(examples: dict[str, pa.Array]) -> Answers:
    """A column that never says no, as one of ticks, says it by being empty."""
    noes = NO if NO & examples.keys() else {"", "nan"}
    meanings = {text: 1 if text in YES else 0 if text in noes else -1 for text in examples}
    cells = {meaning: examples[text] for text, meaning in meanings.items()}
    # A vote never gives an answer that no row has, so any cell may stand for that one.
    return Answers(meanings, pa.concat_arrays([cells.get(said, next(iter(cells.values()))) for said in (0, 1)]))


def _not_yes_or_no(name: str, found: str) -> InvalidInputError:
    return InvalidInputError(
        "invalid_target",
        f"Each of several targets must say yes or no, as 1 and 0 or true and false do, but {shown(name)} {found}. "
        "To balance one column's classes within another's, name the other in by.",
    )
