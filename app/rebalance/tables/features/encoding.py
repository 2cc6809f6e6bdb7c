"""Turns a table's columns into points. Missing cells are filled in here for distances, never in the table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.compiled import compiled
from rebalance.core.dataset import Dataset, Loader, PointBlock
from rebalance.core.points import Floats, Ints, Points
from rebalance.core.runtime import map_blocks
from rebalance.tables.cells.column import Misfit, Reader
from rebalance.tables.frame import Frame
from rebalance.tables.stacks import stacked, stacks
from rebalance.tables.table import Block, column_of, take_rows
from rebalance.tables.ticks import as_levels, decoded, is_text, offsets_from, to_ticks

Scale = Literal["standard", "range", "none"]
KEPT_CELLS = 1 << 23
# For large arrays that come and go. They are aligned, and the system's heap would not reuse the holes that they leave.
_PASSING = pa.mimalloc_memory_pool()


def worth_keeping(cells: int) -> bool:
    """What is made of so small a table is kept, and not made again for each pass."""
    return cells <= KEPT_CELLS


@dataclass(frozen=True, eq=False)
class Reading:
    """How a column becomes numbers. Columns of one plain type share a reading, and are read together."""

    reader: Reader | None = None
    placeholders: tuple[float, ...] = ()  # values that stand for a missing one, such as -999
    origin: int = 0  # Subtracted exactly from counts that a float would round.
    as_stored: bool = False  # The stored values are the numbers, in a type that Arrow makes floats of.

    def numbers(self, part: pa.Table, names: Sequence[str]) -> pa.Array:
        """The columns end to end, in a numeric or temporal type."""
        values = decoded(stacked([column_of(part, name) for name in names]))
        if self.reader:
            values = self.reader.read(values.cast(pa.string()))
            assert not isinstance(values, Misfit)
        if self.placeholders and (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
            ticks = to_ticks(values)[0]
            placeholders = np.array(self.placeholders, ticks.dtype if ticks.dtype.kind == "f" else None)
            values = values.take(pa.array(np.arange(len(values)), mask=np.isin(ticks, placeholders)))
        return values.cast(pa.uint8()) if pa.types.is_boolean(values.type) else values


class NumericFeature(NamedTuple):
    name: str
    reading: Reading
    median: float = 0.0
    center: float = 0.0
    scale: float = 1.0
    two_valued: bool = False
    # Where a row that is placed off its parents' line must stop.
    least: float = -np.inf
    most: float = np.inf

    def numbers(self, part: pa.Table) -> pa.Array:
        return self.reading.numbers(part, [self.name])

    def unscaled(self, part: pa.Table) -> Floats:
        values, origin = self.numbers(part), self.reading.origin
        ticks, valid = to_ticks(values)
        numbers = offsets_from(ticks, origin) if origin else ticks.astype(np.float64)
        if pa.types.is_decimal(values.type):
            numbers /= 10.0**values.type.scale
        return numbers if valid is None else np.where(valid, numbers, np.nan)


def feature_stacks(features: Sequence[NumericFeature], rows: int) -> Iterator[tuple[list[int], Reading, list[str]]]:
    """The places, the reading and the names of each stack of features."""
    for places in stacks((feature.reading for feature in features), rows):
        yield places, features[places[0]].reading, [features[place].name for place in places]


def unscaled_numbers(part: pa.Table, features: Sequence[NumericFeature]) -> Floats:
    """columns × rows, with NaN for a null."""
    plain = [place for place, feature in enumerate(features) if feature.reading.as_stored and len(part)]
    if plain:  # In one call, which is quick for a wide table and leaves other threads free for a long one.
        [batch] = part.select([features[place].name for place in plain]).combine_chunks().to_batches()
        found = batch.to_tensor(null_to_nan=True, row_major=False, memory_pool=_PASSING).to_numpy().T
        if len(plain) == len(features):
            return found.astype(np.float64, copy=False)
    numbers = np.empty((len(features), len(part)))
    if plain:
        numbers[plain] = found
    for place in sorted(set(range(len(features))).difference(plain)):
        numbers[place] = features[place].unscaled(part)
    return numbers


@dataclass(frozen=True)
class CategoryFeature:
    name: str
    levels: pa.Array  # A missing cell is a level too.
    first_code: int


@dataclass(frozen=True)
class RawColumns:
    """A block's features before they are scaled and coded."""

    numbers: Floats  # columns × rows
    categories: list[tuple[pa.Array, Ints]]  # each one's levels, and each row's place among them

    @classmethod
    def of(
        cls, part: pa.Table, numeric: Sequence[NumericFeature], categorical: Sequence[str], keeps_case: bool
    ) -> "RawColumns":
        columns = [column_of(part, name) for name in categorical]
        levels = map_blocks(
            partial(levels_and_places, keeps_case=keeps_case), columns, local=True, cells=len(part) * len(columns)
        )
        return cls(unscaled_numbers(part, numeric), list(levels))


@dataclass(frozen=True)
class Features:
    numeric: Sequence[NumericFeature]
    categories: Sequence[CategoryFeature]
    weight: float
    keeps_case: bool
    columns: dict[str, dict[str, Any]]  # for the diagnostics

    @cached_property
    def scaling(self) -> Floats:
        """numeric columns × (median, centre, scale, least, most)."""
        return np.array([(f.median, f.center, f.scale, f.least, f.most) for f in self.numeric]).reshape(-1, 5)

    def points(self, part: pa.Table) -> Points:
        return self.encoded(
            RawColumns.of(part, self.numeric, [feature.name for feature in self.categories], self.keeps_case)
        )

    def encoded(self, raw: RawColumns) -> Points:
        """Scales `raw` in place."""
        _scale(raw.numbers, self.scaling)
        codes = np.empty((len(self.categories), raw.numbers.shape[1]), np.int32)
        for out, feature, (levels, places) in zip(codes, self.categories, raw.categories, strict=True):
            if not levels.equals(feature.levels):  # All levels that the fit never saw share one more code.
                places = pc.index_in(levels, feature.levels).fill_null(len(feature.levels)).to_numpy().take(places)
            np.add(places, feature.first_code, out=out)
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
        middle, center, scale = fitted[column, :3]
        half = 0.5 if scale > 1e300 else 1.0  # or the subtraction could overflow
        for row in range(columns.shape[1]):
            value = columns[column, row] if abs(columns[column, row]) < np.inf else middle
            columns[column, row] = (value * half - center * half) / (scale * half)


def levels_and_places(values: pa.Array, keeps_case: bool) -> tuple[pa.Array, Ints]:
    """A column's distinct values, and each row's place among them. Spaces and Unicode form do not count."""
    encoded = as_levels(values)
    levels = encoded.dictionary
    if is_text(levels.type):
        plain = not pc.string_is_ascii(levels).false_count
        levels = (
            pc.ascii_trim_whitespace(levels) if plain else pc.utf8_normalize(pc.utf8_trim_whitespace(levels), "NFD")
        )
        if not keeps_case:
            levels = pc.ascii_lower(levels) if plain else pc.utf8_lower(levels)
    return levels, encoded.indices.to_numpy()
