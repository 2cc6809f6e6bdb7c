"""Vectors: lists of numbers of one length, such as embeddings. However wide, one counts as one number does."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.hashing import row_hashes
from rebalance.core.near_repeats import SKETCH, Repeats, near_vectors
from rebalance.core.plan import NewRows
from rebalance.core.points import Floats, Ints, Mask, Singles
from rebalance.core.runtime import one_thread, warn
from rebalance.errors import shown
from rebalance.tables.blocks import Block
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import CellMaker, Encoder, Kind, Matrix, Role, Sources
from rebalance.tables.numbers.moments import Moments
from rebalance.tables.numbers.reading import Scale
from rebalance.tables.parts import column_of, take_values
from rebalance.tables.table import GLANCE_ROWS, Table

# Lists are vectors if this share of those that are not empty have one length.
USUAL = 0.8
UNIT_TOLERANCE = 2e-3  # of float16, or of four decimals
LARGEST = 1e100  # Beyond it, squares leave the range of a float.
# A model's time grows with a vector's width, but it gains more from rows than among so many unrelated columns.
AXES_PER_COLUMN = 8


@dataclass(frozen=True)
class VectorFeature:
    name: str
    survey: Moments  # of the usable vectors
    are_unit: bool
    scale: float  # One for all axes, so that angles stay as they are.

    @property
    def width(self) -> int:
        return len(self.survey.mean)

    @property
    def deviations(self) -> Floats:
        return self.survey.deviation / self.scale

    def numbers(self, part: pa.Table) -> Floats:
        """rows × axes. A missing vector counts as the mean."""
        vectors, usable = _usable(column_of(part, self.name), self.width)
        vectors -= self.survey.mean
        vectors /= self.scale
        return _spread_out(vectors, usable)

    def blended(
        self, source: pa.Array, vectors: Floats, usable: Mask, rows: NewRows, placed: Floats | None
    ) -> pa.Array:
        """With a missing vector at either end, or no way to go, a row has its parent's cell."""
        made = usable[rows.parent] & usable[rows.neighbor] & ((rows.gap > 0) | (placed is not None))
        if placed is None:
            new = vectors[rows.parent[made]]
            new += rows.gap[made, None] * (vectors[rows.neighbor[made]] - new)
        else:
            new = (placed[made] * self.scale + self.survey.mean).clip(self.survey.low, self.survey.high)
        kind = source.type.value_type
        if pa.types.is_integer(kind) and self.are_unit:  # One-hot lists have nothing between them.
            return take_values(source, pa.array(rows.nearer))
        if self.are_unit:
            new /= _lengths(new).clip(1 / LARGEST)[:, None]
        flat = pa.array(np.rint(new.ravel()) if pa.types.is_integer(kind) else new.ravel()).cast(kind, safe=False)
        cells = pa.FixedSizeListArray.from_arrays(flat, self.width).cast(source.type)
        if made.all():
            return cells
        places = np.where(made, np.cumsum(made) - 1, len(cells) + np.cumsum(~made) - 1)
        copies = take_values(source, pa.array(rows.parent[~made]))
        return take_values(pa.concat_arrays([cells, copies]), pa.array(places))


@dataclass(frozen=True)
class VectorEncoder(Encoder):
    features: Sequence[VectorFeature]

    @property
    def deviations(self) -> list[float]:
        return [deviation for feature in self.features for deviation in feature.deviations.tolist()]

    @property
    def spreads(self) -> list[float]:
        return [float(np.linalg.norm(feature.deviations)) for feature in self.features]

    def numbers(self, part: pa.Table) -> Floats:
        each = [feature.numbers(part) for feature in self.features]
        return (each[0] if len(each) == 1 else np.hstack([np.empty((len(part), 0)), *each])).T

    def for_models(self, numbers: Matrix, part: pa.Table) -> list[Matrix]:
        """As if each axis were a column of its own, or a model's penalty would all but silence them."""
        deviations = np.array(self.deviations)
        return [numbers / np.where(deviations > 1e-9 * deviations.max(initial=0), deviations, np.inf)]

    def fingerprints(self, part: pa.Table) -> list[Ints]:
        return [row_hashes(feature.numbers(part).T) for feature in self.features]

    def cell_maker(self, sources: Sources) -> CellMaker:
        columns = [column_of(sources.rows, feature.name) for feature in self.features]
        read = [_usable(column, feature.width) for column, feature in zip(columns, self.features, strict=True)]
        return partial(self._blended, columns, [(_spread_out(*each), each[1]) for each in read])

    def _blended(self, columns: list[pa.Array], read: list[tuple[Floats, Mask]], rows: NewRows) -> dict[str, pa.Array]:
        cells, axis = {}, 0
        for feature, column, (vectors, usable) in zip(self.features, columns, read, strict=True):
            placed = None if rows.numbers is None else rows.numbers[:, axis : (axis := axis + feature.width)]
            cells[feature.name] = feature.blended(column, vectors, usable, rows, placed)
        return cells


def _sizes(values: pa.Array) -> Ints:
    sizes: Ints = pc.list_value_length(values).fill_null(0).to_numpy()
    return sizes


def _lengths(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return lengths


def _usable(values: pa.Array, width: int) -> tuple[Floats, Mask]:
    """A copy of the vectors that have this width and only finite numbers, and which rows those are."""
    usable = _sizes(values) == width
    flat = (values if usable.all() else values.filter(pa.array(usable))).flatten()
    vectors = flat.to_numpy(zero_copy_only=False).astype(np.float64).reshape(-1, width)
    finite = _lengths(vectors) < LARGEST
    usable[usable] = finite
    return vectors if finite.all() else vectors[finite], usable


def _spread_out(vectors: Floats, usable: Mask) -> Floats:
    """A row for every row, of zeros where it has no vector."""
    if usable.all():
        return vectors
    whole = np.zeros((len(usable), vectors.shape[1]))
    whole[usable] = vectors
    return whole


def _width(table: Table, name: str) -> tuple[int, float]:
    """The commonest length of the lists that are not empty, and its share of them."""
    sizes = np.concatenate(list(table.map(lambda block: _sizes(column_of(block.load(), name)), local=True)))
    filled = sizes[sizes > 0]
    [(width, count)] = Counter(filled[:: len(filled) // GLANCE_ROWS + 1].tolist()).most_common(1) or [(1, 0)]
    return width, float((filled == width).mean()) if count else 0


def _recognises(table: Table, name: str) -> bool:
    kind = table.types[name]
    if not isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return False
    if not (pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type)):
        return False
    width, share = _width(table, name)
    return width > 1 and share >= USUAL


def _surveyed(table: Table, name: str) -> tuple[Moments, bool]:
    """Also whether every vector but those of zeros has unit length."""
    moments, are_unit = zip(*table.map(partial(_survey, name, _width(table, name)[0])), strict=True)
    return reduce(Moments.merged, moments), all(are_unit)


def _survey(name: str, width: int, block: Block) -> tuple[Moments, bool]:
    vectors = _usable(column_of(block.load(), name), width)[0]
    lengths = _lengths(vectors)
    return Moments.of(np.ascontiguousarray(vectors.T)), bool((abs(lengths[lengths > 0] - 1) < UNIT_TOLERANCE).all())


def _fit(frame: Frame, roles: dict[str, Role], scale: Scale) -> VectorEncoder:
    features, described = [], dict[str, dict[str, Any]]()
    for name in roles:
        survey, are_unit = _surveyed(frame.table, name)
        described[name] = {"missing": len(frame.table) - int(survey.count[0])}
        if (survey.high > survey.low).any():
            spread = float(np.linalg.norm(survey.deviation))
            reach = float(np.linalg.norm(survey.high / 2 - survey.low / 2))
            features.append(
                VectorFeature(name, survey, are_unit, {"standard": spread, "range": reach}.get(scale) or 1.0)
            )
            described[name] |= {"width": len(survey.mean), "scale": features[-1].scale, "unit_length": are_unit}
    return VectorEncoder(features, described)


def _check(table: Table, name: str) -> None:
    width = _width(table, name)[0]
    rows = np.flatnonzero(
        ~np.concatenate(list(table.map(lambda block: _usable(column_of(block.load(), name), width)[1])))
    )
    if len(rows):
        size = int(_sizes(column_of(table.gather(rows[:1], [name]), 0))[0])
        fault = "none" if not size else "a missing or infinite number" if size == width else f"{size:,} numbers"
        warn(
            "missing_vectors",
            f"Column {shown(name)} holds vectors of {width:,} numbers, but not in {len(rows):,} row(s): row "
            f"{rows[0] + 1:,} has {fault}. Such a cell counts as the mean vector, and is never blended or filled in.",
        )


def _repeats(table: Table, name: str) -> Repeats:
    return Repeats.of(table.map(partial(_sketches, name, _surveyed(table, name)[0])), near_vectors)


def _sketches(name: str, survey: Moments, block: Block) -> tuple[Ints, Singles, Mask]:
    """A wide vector is projected at random, which keeps distances to about a tenth. Zeros stand for no vector."""
    vectors, usable = _usable(column_of(block.load(), name), width := len(survey.mean))
    usable[usable] = filled = vectors.any(axis=1)
    vectors = vectors[filled]
    sketches = ((vectors - survey.mean) / ((survey.high - survey.low).max() or 1)).astype(np.float32)
    if width > SKETCH:
        with one_thread():
            sketches = sketches @ np.random.default_rng(0).standard_normal((width, SKETCH), np.float32)
    return row_hashes(vectors.T), sketches, usable


def _columns(table: Table, name: str) -> int:
    return _width(table, name)[0] // AXES_PER_COLUMN + 1


KIND = Kind("vector", _recognises, _fit, repeats=_repeats, check=_check, counts_as=_columns)
