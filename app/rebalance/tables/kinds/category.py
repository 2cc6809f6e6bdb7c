"""Categories: text, booleans and dictionary columns. Two cells are the same or they are not, and none is invented."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.plan import NewRows
from rebalance.core.points import Ints
from rebalance.core.runtime import map_blocks, warn
from rebalance.errors import listed, shown
from rebalance.tables.blocks import Block
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import CellMaker, Encoder, Kind, Role, Sources
from rebalance.tables.numbers.reading import Scale
from rebalance.tables.parts import column_of, take_values
from rebalance.tables.table import Table
from rebalance.tables.ticks import as_levels, is_bytes, is_number, is_text, value_type


@dataclass(frozen=True)
class CategoryFeature:
    name: str
    levels: pa.Array  # A missing cell is a level too.
    in_lower_case: bool = False

    def codes(self, part: pa.Table) -> Ints:
        return self.codes_of(column_of(part, self.name))

    def codes_of(self, values: pa.Array) -> Ints:
        """From 0. All levels that the fit never saw share one more."""
        levels, places = levels_and_places(values)
        levels = lower_case(levels) if self.in_lower_case else levels
        if levels.equals(self.levels):
            return places
        known: Ints = pc.index_in(levels, self.levels).fill_null(len(self.levels)).to_numpy()
        return known.take(places)


@dataclass(frozen=True)
class CategoryEncoder(Encoder):
    features: Sequence[CategoryFeature]

    @property
    def levels(self) -> list[int]:
        return [len(feature.levels) + 1 for feature in self.features]

    def codes(self, part: pa.Table) -> list[Ints]:
        cells = len(part) * len(self.features)
        return list(map_blocks(lambda feature: feature.codes(part), self.features, local=True, cells=cells))

    def cell_maker(self, sources: Sources) -> CellMaker:
        return partial(_donated, sources.rows, [feature.name for feature in self.features])


def _donated(sources: pa.Table, names: list[str], rows: NewRows) -> dict[str, pa.Array]:
    """The nearer parent's cells, unless the method has chosen whose."""
    donors = (
        [pa.array(rows.nearer)] * len(names)
        if rows.donors is None
        else map(pa.array, np.array(rows.donors.T, order="C"))
    )
    return {name: take_values(column_of(sources, name), own) for name, own in zip(names, donors, strict=True)}


def _recognises(table: Table, name: str) -> bool:
    kind = value_type(table.types[name])
    is_coded = pa.types.is_dictionary(table.types[name]) and (is_number(kind) or is_bytes(kind))
    return is_coded or is_text(kind) or pa.types.is_boolean(kind)


def _fit(frame: Frame, roles: dict[str, Role], _scale: Scale) -> CategoryEncoder:
    surveys = zip(*frame.table.map(partial(_survey, list(roles))), strict=True)
    features, described = [], dict[str, dict[str, Any]]()
    for (name, role), survey in zip(roles.items(), surveys, strict=True):
        levels, nulls = zip(*survey, strict=True)
        found, described[name] = pa.concat_arrays(list(levels)).unique(), {"missing": sum(nulls)}
        if len(found) > 1 or role.stated:
            merged = None if frame.keeps_case else _merged_by_case(name, found)
            features.append(CategoryFeature(name, found if merged is None else merged, merged is not None))
            described[name]["levels"] = len(features[-1].levels)
    return CategoryEncoder(features, described)


def _survey(names: list[str], block: Block) -> list[tuple[pa.Array, int]]:
    """Each column's levels, and its empty cells."""
    part = block.load()
    return [(levels_and_places(column_of(part, name))[0], part.column(name).null_count) for name in names]


def _merged_by_case(name: str, levels: pa.Array) -> pa.Array | None:
    """The levels in lower case, if some differ by that alone. Where all do, their case is what the column says."""
    lowered = lower_case(levels)
    merged = levels if lowered.equals(levels) else lowered.unique()
    if len(merged) == len(levels) or len(merged) - merged.null_count < 2:
        return None
    counted = lowered.value_counts()
    repeated = counted.field("values")[int(counted.field("counts").to_numpy().argmax())]
    spellings = listed(levels.filter(pc.equal(lowered, repeated)).to_pylist(), 3)
    warn(
        "levels_merged",
        f"In column {shown(name)}, spellings such as {spellings} count as one category. "
        "If they are not, send label_case=keep.",
    )
    return merged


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


KIND = Kind("categorical", _recognises, _fit, is_scalar=True)
