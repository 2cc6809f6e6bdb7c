"""Turns a table's columns into points. Missing cells are filled in here for distances, never in the table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.compiled import compiled
from rebalance.core.dataset import Dataset, Loader, PointBlock
from rebalance.core.points import Floats, Ints, Points
from rebalance.core.runtime import map_blocks
from rebalance.tables.blocks import Block
from rebalance.tables.features.numbers import NumericFeature, unscaled_numbers
from rebalance.tables.frame import Frame
from rebalance.tables.parts import column_of, take_rows
from rebalance.tables.ticks import as_levels, is_text

Scale = Literal["standard", "range", "none"]
KEPT_CELLS = 1 << 23


def worth_keeping(cells: int) -> bool:
    """What is made of so small a table is kept, and not made again for each pass."""
    return cells <= KEPT_CELLS


@dataclass(frozen=True)
class CategoryFeature:
    name: str
    levels: pa.Array  # A missing cell is a level too.
    first_code: int
    in_lower_case: bool

    def codes(self, levels: pa.Array, places: Ints) -> Ints:
        """From 0, for cells at these places among a block's levels. Levels that the fit never saw share one more."""
        levels = lower_case(levels) if self.in_lower_case else levels
        if levels.equals(self.levels):
            return places
        known: Ints = pc.index_in(levels, self.levels).fill_null(len(self.levels)).to_numpy()
        return known.take(places)


@dataclass(frozen=True)
class RawColumns:
    """A block's features before they are scaled and coded."""

    numbers: Floats  # columns × rows
    categories: list[tuple[pa.Array, Ints]]  # each one's levels, and each row's place among them

    @classmethod
    def of(cls, part: pa.Table, numeric: Sequence[NumericFeature], categorical: Sequence[str]) -> "RawColumns":
        columns = [column_of(part, name) for name in categorical]
        levels = map_blocks(levels_and_places, columns, local=True, cells=len(part) * len(columns))
        return cls(unscaled_numbers(part, numeric), list(levels))


@dataclass(frozen=True)
class Features:
    numeric: Sequence[NumericFeature]
    categories: Sequence[CategoryFeature]
    weight: float
    columns: dict[str, dict[str, Any]]  # for the diagnostics

    @cached_property
    def scaling(self) -> Floats:
        """numeric columns × (median, centre, scale)."""
        return np.array([(f.median, f.center, f.scale) for f in self.numeric]).reshape(-1, 3)

    def points(self, part: pa.Table) -> Points:
        return self.encoded(RawColumns.of(part, self.numeric, [feature.name for feature in self.categories]))

    def encoded(self, raw: RawColumns) -> Points:
        """Scales `raw` in place."""
        _scale(raw.numbers, self.scaling)
        codes = np.empty((len(self.categories), raw.numbers.shape[1]), np.int32)
        for out, feature, (levels, places) in zip(codes, self.categories, raw.categories, strict=True):
            np.add(feature.codes(levels, places), feature.first_code, out=out)
        return Points(raw.numbers.T, codes.T, self.weight)

    def dataset(self, frame: Frame, known: Iterable[Loader] = ()) -> Dataset:
        """The frame's labelled rows. `known` gives the points of their first blocks, where those are made already."""
        frame, loaders = frame.labelled(), list(known)
        table, width = frame.table, len(self.numeric) + len(self.categories)
        new = table.blocks[len(loaders) :]
        if worth_keeping(cells := sum(block.rows for block in new) * width):
            made = map_blocks(lambda block: self._load(block, None), new, local=True, cells=cells)
            loaders += [points.at for points in made]
        else:
            loaders += [partial(self._load, block) for block in new]
        runs = zip(pairwise(table.starts), loaders, strict=True)
        blocks = [PointBlock(start, frame.labels[start:stop], load) for (start, stop), load in runs]
        return Dataset(frame.labels, frame.classes, blocks, width)

    def _load(self, block: Block, rows: Ints | None) -> Points:
        part = block.load()
        if rows is not None:
            names = [f.name for f in self.numeric] + [f.name for f in self.categories]
            part = take_rows(part.select(names) if names else part, rows)
        return self.points(part)


@compiled
def _scale(columns: Floats, fitted: Floats) -> None:
    for column in range(len(columns)):
        middle, center, scale = fitted[column]
        half = 0.5 if scale > 1e300 else 1.0  # or the subtraction could overflow
        for row in range(columns.shape[1]):
            value = columns[column, row] if abs(columns[column, row]) < np.inf else middle
            columns[column, row] = (value * half - center * half) / (scale * half)


def levels_and_places(values: pa.Array) -> tuple[pa.Array, Ints]:
    """A column's distinct values, and each row's place among them. Spaces and Unicode form do not count."""
    encoded = as_levels(values)
    levels = encoded.dictionary
    if is_text(levels.type):
        plain = not pc.string_is_ascii(levels).false_count
        levels = pc.utf8_trim_whitespace(levels if plain else pc.utf8_normalize(levels, "NFKD"))
    return levels, encoded.indices.to_numpy()


def lower_case(levels: pa.Array) -> pa.Array:
    if not is_text(levels.type):
        return levels
    return pc.utf8_lower(levels) if pc.string_is_ascii(levels).false_count else pc.ascii_lower(levels)
