"""The subgroups that `by` names: the rows that share a value in each of its columns."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.points import Ints
from rebalance.core.runtime import current
from rebalance.core.subgroups import Subgroups
from rebalance.errors import InvalidInputError, TooLargeError, listed, shown
from rebalance.tables.blocks import Block
from rebalance.tables.formats.plain import as_text
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.category import levels_and_places
from rebalance.tables.parts import column_of
from rebalance.tables.ticks import value_type


def subgroups_of(frame: Frame, columns: list[str]) -> Subgroups:
    """An empty cell is a value like any other."""
    for name in columns:
        if pa.types.is_nested(kind := value_type(frame.table.types[name])):
            raise InvalidInputError("invalid_role", f"Column {shown(name)} is of type {kind}, so by cannot name it.")
    numbers: dict[tuple[str, ...], int] = {}
    names, of_row = dict[int, str](), np.empty(len(frame.labels), np.int16)
    for start, (found, places) in zip(frame.table.starts, frame.table.map(partial(_values, columns)), strict=False):
        own = []
        for values in found:
            own.append(numbers.setdefault(values if frame.keeps_case else tuple(map(str.lower, values)), len(numbers)))
            names.setdefault(own[-1], ", ".join(map("=".join, zip(columns, values, strict=True))))
        if len(numbers) > (limit := current().limits.max_classes):
            raise TooLargeError(
                "too_many_subgroups",
                f"by={listed(columns)} makes more than the limit of {limit:,} subgroups. Name fewer columns, or bin "
                "them. To keep an entity's rows on one side of a split, name it in group instead.",
            )
        of_row[start : start + len(places)] = np.array(own, np.int16)[places]
    order = sorted(names, key=lambda number: names[number])
    return Subgroups(tuple(columns), tuple(names[n] for n in order), np.argsort(order).astype(np.int16)[of_row])


def _values(columns: list[str], block: Block) -> tuple[list[tuple[str, ...]], Ints]:
    """The block's distinct combinations, and each row's place among them."""
    part, texts = block.load(), []
    joint = firsts = np.zeros(len(part), np.int64)
    for name in columns:
        levels, places = levels_and_places(column_of(part, name))
        texts.append((pc.utf8_normalize(as_text(levels).fill_null(""), "NFC"), places))
        _, firsts, joint = np.unique(joint * len(levels) + places, return_index=True, return_inverse=True)
    return list(zip(*(own.take(pa.array(places[firsts])).to_pylist() for own, places in texts), strict=True)), joint
