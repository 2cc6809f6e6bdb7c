"""Sparse rows: many numeric columns in one. They are measured as those would be, and zeros stay unstored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from rebalance.calls.sparse import entries_of, from_entries, is_sparse
from rebalance.core.compiled import compiled
from rebalance.core.plan import NewRows
from rebalance.core.points import Floats, Ints, Mask
from rebalance.core.sparse import Arrays, SparseRows, side_by_side
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import CellMaker, Encoder, Kind, Matrix, Role, Sources
from rebalance.tables.kinds.sparse_survey import Numbering, Survey
from rebalance.tables.numbers.reading import Scale
from rebalance.tables.parts import column_of
from rebalance.tables.table import Table

# With an entry in one cell of so many, dense points take little more room, and are far quicker to search.
NEARLY_DENSE = 10

Pairs = tuple[Ints, Ints, Floats]  # where each pair's entries start, their indices, and both rows' values


@dataclass(frozen=True)
class SparseFeature:
    name: str
    numbering: Numbering
    factors: Floats
    deviations: list[float]
    survey: Survey

    def rows(self, part: pa.Table) -> SparseRows:
        """A missing or infinite value counts as 0."""
        rows = self.as_stored(part)
        with np.errstate(all="ignore"):
            finite = np.isfinite(rows.values @ rows.values)
        return rows if finite else replace(rows, values=np.nan_to_num(rows.values, posinf=0, neginf=0))

    def to_unit_range(self) -> Floats:
        """A factor for each axis."""
        largest = (np.maximum(self.survey.high, -self.survey.low) * self.factors)[self.factors > 0]
        return np.ones(len(largest)) if self.survey.has_unit_length else 1 / largest

    def as_stored(self, part: pa.Table) -> SparseRows:
        starts, indices, values = entries_of(column_of(part, self.name))
        places = self.numbering.places(indices)
        return SparseRows(starts, places, values.astype(np.float64, copy=False), self.factors, self.survey.rows)


@dataclass(frozen=True)
class SparseEncoder(Encoder):
    features: Sequence[SparseFeature]

    @cached_property
    def deviations(self) -> list[float]:
        return [deviation for feature in self.features for deviation in feature.deviations]

    @property
    def point_bytes(self) -> int:
        return min(8 * len(self.deviations), round(12 * self._entries_per_row * (NEARLY_DENSE if self._dense else 1)))

    @property
    def _entries_per_row(self) -> float:
        return sum(feature.survey.entries / feature.survey.rows for feature in self.features)

    @property
    def _dense(self) -> bool:
        return len(self.deviations) <= NEARLY_DENSE * self._entries_per_row

    def numbers(self, part: pa.Table) -> Floats | SparseRows:
        axes = side_by_side([feature.rows(part) for feature in self.features], len(part))
        if not isinstance(axes, SparseRows):
            return axes.T
        return axes.matrix.toarray().T if self._dense else axes

    def for_models(self, numbers: Matrix, part: pa.Table) -> list[Matrix]:
        """Each column between -1 and 1, since a model learns a rare one by heart once it is standardised."""
        if self._dense:
            return [numbers]
        return [numbers.multiply(np.concatenate([feature.to_unit_range() for feature in self.features])).tocsr()]

    def fingerprints(self, part: pa.Table) -> list[Ints]:
        return [feature.rows(part).hashes() for feature in self.features]

    def cell_maker(self, sources: Sources) -> CellMaker:
        stored = [feature.as_stored(sources.rows) for feature in self.features]
        return partial(_new_cells, self.features, stored, sources.rows.schema)


def _new_cells(
    features: Sequence[SparseFeature], stored: list[SparseRows], schema: pa.Schema, rows: NewRows
) -> Mapping[str, pa.Array]:
    cells, axis = {}, 0
    for feature, sources in zip(features, stored, strict=True):
        if rows.numbers is None:
            starts, places, values = _blended(sources, rows, feature.survey.whole)
        else:
            own = rows.numbers[:, axis : (axis := axis + len(feature.deviations))]
            starts, places, values = _placed(feature, own)
        kind = schema.field(feature.name).type
        cells[feature.name] = from_entries(starts, feature.numbering.indices(places), values, kind)
    return cells


def _placed(feature: SparseFeature, numbers: Floats) -> tuple[Ints, Ints, Floats]:
    """Rows at these coordinates, each value within its column's range."""
    survey, used = feature.survey, feature.factors > 0
    present = np.flatnonzero(used | (survey.low != 0))  # A constant column keeps its value.
    values = np.zeros((len(numbers), len(present)))
    values[:, used[present]] = numbers / feature.factors[used]
    values = values.clip(survey.low[present], survey.high[present])
    rows = SparseRows.of(np.where(survey.whole[present], np.rint(values), values))
    return rows.starts, present[rows.indices], rows.values


def _blended(sources: SparseRows, rows: NewRows, whole: Mask) -> tuple[Ints, Ints, Floats]:
    """A small class makes many rows from each pair, which is merged once."""
    pairs, pair_of_row = np.unique(rows.parent.astype(np.int64) << 32 | rows.neighbor, return_inverse=True)
    merged = _merged(sources.arrays, pairs >> 32, pairs & 0xFFFFFFFF)
    room = int(np.diff(merged[0])[pair_of_row].sum())
    starts, places, values = np.zeros(len(rows) + 1, np.int64), np.empty(room, np.int32), np.empty(room)
    _blend(merged, pair_of_row, rows.gap, whole, (starts, places, values))
    return starts, places[: starts[-1]], values[: starts[-1]]


@compiled
def _merged(sources: Arrays, parents: Ints, neighbors: Ints) -> Pairs:
    starts, indices, values, factors = sources
    room = 0
    for pair, parent in enumerate(parents):
        room += starts[parent + 1] - starts[parent] + starts[neighbors[pair] + 1] - starts[neighbors[pair]]
    firsts, places, ends = np.zeros(len(parents) + 1, np.int64), np.empty(room, np.int32), np.empty((room, 2))
    count, last = 0, len(indices) - 1
    for pair, parent in enumerate(parents):
        here, there, there_stop = starts[parent], starts[neighbors[pair]], starts[neighbors[pair] + 1]
        while here < starts[parent + 1] or there < there_stop:
            mine = indices[here] if here < starts[parent + 1] else len(factors)
            theirs = indices[there] if there < there_stop else len(factors)
            # Both are read before one is chosen, since which row comes next cannot be predicted.
            a, b = values[min(here, last)], values[min(there, last)]
            ends[count, 0], ends[count, 1] = a if mine <= theirs else 0.0, b if theirs <= mine else 0.0
            places[count] = min(mine, theirs)
            count, here, there = count + 1, here + (mine <= theirs), there + (theirs <= mine)
        firsts[pair + 1] = count
    return firsts, places, ends


@compiled
def _blend(pairs: Pairs, pair_of_row: Ints, gaps: Floats, whole: Mask, made: tuple[Ints, Ints, Floats]) -> None:
    """Whole columns stay whole, and beside a missing value the nearer row's holds."""
    (firsts, places, ends), (starts, indices, values) = pairs, made
    count, rounds = np.uint64(0), whole.any()
    for row, gap in enumerate(gaps):
        for entry in range(np.uint64(firsts[pair_of_row[row]]), np.uint64(firsts[pair_of_row[row] + 1])):
            a, b = ends[entry, 0], ends[entry, 1]
            value = a + gap * (b - a) if np.isfinite(b - a) else b if gap > 0.5 else a
            if rounds and whole[places[entry]]:
                value = np.rint(value)
            indices[count], values[count] = places[entry], value
            count += np.uint64(value != 0)
        starts[row + 1] = count


def _fit(frame: Frame, roles: dict[str, Role], scale: Scale) -> SparseEncoder:
    features, described = [], {}
    for name in roles:
        numbering = Numbering.of(frame.table, name)
        survey = Survey.of(frame.table, name, numbering)
        used, spreads = survey.deviation > 0, np.ones(len(survey.deviation))
        # Rows of unit length, such as TF-IDF's, are scaled already. Scaling by column would let the rarest words rule.
        if scale != "none" and not survey.has_unit_length:
            spreads = survey.deviation if scale == "standard" else survey.high / 2 - survey.low / 2
        factors = np.divide(1, spreads, out=np.zeros(len(used)), where=used)
        described[name] = {"missing": survey.missing, "axes": int(used.sum()), "entries": survey.entries}
        if used.any():
            deviations = (survey.deviation[used] * factors[used]).tolist()
            features.append(SparseFeature(name, numbering, factors, deviations, survey))
    return SparseEncoder(features, described)


def _entries_in_a_row(table: Table, name: str) -> int:
    return len(column_of(table.glance, name).flatten()) // len(table.glance) + 1


KIND = Kind("sparse", lambda table, name: is_sparse(table.types[name]), _fit, counts_as=_entries_in_a_row)
