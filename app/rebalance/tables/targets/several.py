"""Several labels for each row. A row's stratum is its rarest label, and a method sees its whole set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa

from rebalance.core.label_sets import LabelSets
from rebalance.core.points import Mask
from rebalance.core.runtime import current, warn
from rebalance.errors import InvalidInputError, TooLargeError, listed
from rebalance.tables.blocks import Block, store
from rebalance.tables.frame import NO_LABEL, Frame
from rebalance.tables.options import TableFields, Task
from rebalance.tables.table import Table, marked_edited
from rebalance.tables.targets.target import Target

NO_LABELS = "(none)"  # the stratum of rows whose set is empty


@dataclass(frozen=True)
class SeveralLabels(Target):
    """Each form that they may come in says how to read and write them."""

    task: ClassVar[Task] = "multilabel"
    names: tuple[str, ...]

    def parsed(self, part: pa.Table) -> tuple[LabelSets, Mask]:
        """Each row's labels, and whether they are known."""
        raise NotImplementedError

    def cells(self, sets: LabelSets) -> list[pa.Array]:
        """For each of the target's columns."""
        raise NotImplementedError

    def read(self, table: Table) -> LabelSets:
        return self.read_all(table)[0]

    def read_all(self, table: Table) -> tuple[LabelSets, Mask]:
        sets, known = zip(*table.map(lambda block: self.parsed(block.load()), local=True), strict=True)
        return LabelSets.joined(list(sets)), np.concatenate(known)

    def written(self, blocks: Sequence[Block], sets: LabelSets) -> tuple[Block, ...]:
        """The blocks with these labels in place of their own."""
        done, start = [], 0
        for block in blocks:
            part, own = block.load(), sets.at(np.arange(start, start := start + block.rows))
            for name, cells in zip(self.columns, self.cells(own), strict=True):
                part = part.set_column(part.schema.get_field_index(name), part.schema.field(name), cells)
            done.append(store(marked_edited(part)))
        return tuple(done)


def check_label_count(count: int, columns: list[str]) -> None:
    if count > (limit := current().limits.max_classes):
        raise TooLargeError(
            "too_many_classes",
            f"The target {listed(columns, 3)} has more than the limit of {limit:,} labels. Merge or drop rare ones, "
            "or name the mark between tags in label_separator.",
        )


def label_set_rows(table: Table, target: SeveralLabels, fields: TableFields) -> Frame:
    sets, known = target.read_all(table)
    sets = sets if known.all() else sets.at(np.flatnonzero(known))
    used = [name for name, count in sets.by_name().items() if count]
    if len(used) < 2:
        raise InvalidInputError(
            "single_class",
            f"The target {listed(target.columns, 3)} has {f'only the label {listed(used)}' if used else 'no label'}. "
            "It needs two or more. For one column of classes, leave task out.",
        )
    if unused := [name for name, count in sets.by_name().items() if not count]:
        warn("unused_labels", f"No row has {listed(unused)}, so they count in no measure of imbalance.")
    strata = np.full(len(table), NO_LABEL, np.int16)
    strata[known] = sets.rarest()
    return Frame(table, target, strata, (*target.names, NO_LABELS), fields.label_case == "keep")
