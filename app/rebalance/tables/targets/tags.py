"""Several labels in one column: of lists, or of text such as `news|sport` and `['news', 'sport']`."""

import json
import re
from ast import literal_eval
from collections import Counter
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.label_sets import LabelSets
from rebalance.core.points import Ints, Mask
from rebalance.core.runtime import warn
from rebalance.core.strata import canonical_label
from rebalance.errors import InvalidInputError, listed, shown
from rebalance.tables.formats.plain import as_text
from rebalance.tables.options import TableFields
from rebalance.tables.parts import column_of, take_values
from rebalance.tables.table import Table
from rebalance.tables.targets.classes import in_order, settle_case
from rebalance.tables.targets.several import SeveralLabels, check_label_count
from rebalance.tables.ticks import as_levels, decoded, value_type

SEPARATORS = "|;,"  # A tag may hold a later one.
SURVEYED_ROWS = 10_000
_BRACKETS = {"[": "]", "{": "}", "(": ")"}
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


@dataclass(frozen=True)
class Style:
    """How a cell of text lists its tags."""

    separator: str  # with any space that follows it
    opening: str = ""
    empty: str | None = None  # the cell of a row with no tags

    def split(self, text: str) -> list[str]:
        """The tags as they are written, with any quotes."""
        text, mark = text.strip(), self.separator.strip() or self.separator
        if self.opening and text.startswith(self.opening):
            text = text[1:].removesuffix(_BRACKETS[self.opening])
            return re.findall(rf"(?:{_QUOTED.pattern}|[^{re.escape(mark)}])+", text)
        return text.split(mark)

    def joined(self, tags: list[str]) -> str | None:
        return self.opening + self.separator.join(tags) + _BRACKETS.get(self.opening, "") if tags else self.empty


@dataclass(frozen=True)
class TagColumn(SeveralLabels):
    type: pa.DataType
    style: Style | None  # None for lists
    label_of: dict[str, int]  # by each spelling
    written_as: pa.Array  # each label, as an item of a cell

    def parsed(self, part: pa.Table) -> tuple[LabelSets, Mask]:
        values = column_of(part, self.columns[0])
        items, rows, places = _items(values, self.style)
        labels = np.array([self.label_of.get(tag, -1) for tag in _tags(items)], np.int32)[places]
        known = np.ones(len(part), bool) if self.style else values.is_valid().to_numpy(zero_copy_only=False)
        return LabelSets.of(self.names, rows[labels >= 0], labels[labels >= 0], len(part)), known

    def cells(self, sets: LabelSets) -> list[pa.Array]:
        first, set_of_row = sets.distinct
        members, written = sets.members[first].sorted_indices(), self.written_as.to_pylist()
        lists = [[written[label] for label in members.indices[a:b]] for a, b in pairwise(members.indptr)]
        if self.style:
            cells = pa.array(map(self.style.joined, lists), pa.string()).cast(value_type(self.type)).cast(self.type)
        else:
            cells = pa.array(lists, self.type)
        return [take_values(cells, pa.array(set_of_row))]


def holds_lists(kind: pa.DataType) -> bool:
    return (pa.types.is_list(kind) or pa.types.is_large_list(kind)) and not pa.types.is_nested(kind.value_type)


def tag_column(table: Table, name: str, fields: TableFields) -> TagColumn:
    kind = table.types[name]
    if pa.types.is_nested(value_type(kind)) and not holds_lists(kind):
        raise InvalidInputError("invalid_target", f"The target {shown(name)} is of type {kind}, which holds no tags.")
    style = None if holds_lists(kind) else _style(table, name, fields.label_separator)
    counts, written, markers = Counter[str](), dict[str, pa.Scalar](), fields.markers(name) | {""}
    for block in table.blocks:
        items, _, places = _items(column_of(block.load(), name), style)
        for tag, item, count in zip(_tags(items), items, np.bincount(places).tolist(), strict=True):
            if tag.lower() not in markers:
                counts[tag] += count
                written.setdefault(tag, item)
        check_label_count(len(counts), [name])
    named = settle_case(name, counts, fields.label_case)
    names = tuple(in_order(set(named.values())))
    place = {tag: number for number, tag in enumerate(names)}
    label_of = {tag: place[label] for tag, label in named.items()}
    return TagColumn((name,), names, kind, style, label_of, pa.array([written[tag].as_py() for tag in names]))


def _items(values: pa.Array, style: Style | None) -> tuple[pa.Array, Ints, Ints]:
    """The distinct items of the cells; and for each item of each cell, its row and its place among those."""
    cell_of_row = None
    if style:  # Each distinct cell is split once.
        cells = as_levels(values)
        lists = [[tag.strip() for tag in style.split(text or "")] for text in as_text(cells.dictionary).to_pylist()]
        values, cell_of_row = pa.array(lists, pa.list_(pa.string())), cells.indices
    values = values if cell_of_row is None else values.take(cell_of_row)
    items = as_levels(values.flatten())
    rows = np.repeat(np.arange(len(values)), pc.list_value_length(values).fill_null(0).to_numpy())
    return items.dictionary, rows, items.indices.to_numpy()


def _tags(items: pa.Array) -> list[str]:
    return [canonical_label(_unquoted(text or "")) for text in as_text(items).to_pylist()]


def _unquoted(text: str) -> str:
    if not _QUOTED.fullmatch(text):
        return text
    try:
        return str(json.loads(text) if text[0] == '"' else literal_eval(text))
    except (ValueError, SyntaxError):
        return text[1:-1]


def _style(table: Table, name: str, separator: str | None) -> Style:
    cells = as_text(decoded(column_of(table.sample(SURVEYED_ROWS, [name]), 0))).unique().to_pylist()
    texts = [cell.strip() for cell in cells if cell and cell.strip()]
    opening = next((a for a, b in _BRACKETS.items() if texts and all(t[0] + t[-1] == a + b for t in texts)), "")
    bare = [_QUOTED.sub("_", text) for text in texts] if opening else texts
    marks = [separator] if separator else chain(SEPARATORS, " " if opening else "")  # NumPy prints only spaces.
    mark = next((mark for mark in marks if any(mark in text for text in bare)), None)
    if mark is None:
        warn(
            "one_label_each",
            f"No cell of {shown(name)} holds {listed(separator or SEPARATORS)}, so each row has one label. If another "
            "mark parts its tags, name it in label_separator.",
        )
        mark = separator or SEPARATORS[0]
    spaced = 2 * sum(f"{mark} " in text for text in bare) > sum(mark in text for text in bare)
    empty = opening + _BRACKETS[opening] if opening else None if None in cells else ""
    return Style(mark + " " * spaced, opening, empty)
