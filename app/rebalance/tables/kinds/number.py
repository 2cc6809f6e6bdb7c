"""Numbers, dates and times: one scaled axis each, and a new cell between its parents' in the column's own type."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa

from rebalance.core.compiled import compiled
from rebalance.core.plan import NewRows
from rebalance.core.points import Floats, Mask
from rebalance.tables.blocks import Block
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import CellMaker, Encoder, Kind, Role, Sources
from rebalance.tables.numbers.blending import Blender, Placed, stored_like
from rebalance.tables.numbers.moments import WIDENED, Moments
from rebalance.tables.numbers.reading import (
    PLAIN_TYPES,
    NumericFeature,
    Reading,
    Scale,
    feature_stacks,
    origins,
    unscaled_numbers,
)
from rebalance.tables.parts import column_of, take_values
from rebalance.tables.table import GLANCE_ROWS, SAMPLE_ROWS, Table
from rebalance.tables.ticks import is_number, value_type

# Beyond these, squares leave the range of a float.
SAFE_MAGNITUDES = (1e-100, 1e100)
_WIDENED = Reading(as_stored=True, widened=True)


@dataclass(frozen=True)
class NumberEncoder(Encoder):
    features: Sequence[NumericFeature]

    @property
    def deviations(self) -> list[float]:
        return [feature.deviation for feature in self.features]

    @cached_property
    def _scaling(self) -> Floats:
        """columns × (median, centre, scale)."""
        return np.array([(f.median, f.center, f.scale) for f in self.features]).reshape(-1, 3)

    def numbers(self, part: pa.Table) -> Floats:
        """A missing cell counts as the median here, and is never filled in the table."""
        numbers = unscaled_numbers(part, self.features)
        _scale(numbers, self._scaling)
        return numbers

    def cell_maker(self, sources: Sources) -> CellMaker:
        varied = [place for place, feature in enumerate(self.features) if not feature.two_valued]
        longest = max(len(sources.rows), GLANCE_ROWS // 4)
        blenders = [
            (
                [varied[place] for place in places],
                Blender.of(reading, names, sources.rows, sources.glance, sources.all_digits),
            )
            for places, reading, names in feature_stacks([self.features[place] for place in varied], longest)
        ]
        return partial(self._blended, sources.rows, blenders)

    def _blended(
        self, sources: pa.Table, blenders: list[tuple[list[int], Blender]], rows: NewRows
    ) -> dict[str, pa.Array]:
        nearer = pa.array(rows.nearer)
        cells = {f.name: take_values(column_of(sources, f.name), nearer) for f in self.features if f.two_valued}
        for places, blender in blenders:
            features, placed = [self.features[place] for place in places], None
            if rows.numbers is not None:
                _, centers, scales = self._scaling[places].T[:, :, None]
                with np.errstate(over="ignore"):
                    numbers = rows.numbers.T[places] * scales + centers
                placed = Placed(numbers, np.array([(feature.least, feature.most) for feature in features]))
            for feature, (made, copied) in zip(features, blender.blend(rows, placed), strict=True):
                source = column_of(sources, feature.name)
                cells[feature.name] = _merged(stored_like(source, feature, made), copied, source, nearer)
        return cells


def _merged(made: pa.Array, copied: Mask | None, source: pa.Array, donor: pa.Array) -> pa.Array:
    """The made cells, with the donors' own where they are to be copied."""
    if copied is None or not copied.any():
        return made
    places = np.arange(len(made))
    both = pa.concat_arrays([made, take_values(source, donor)])
    return take_values(both, pa.array(np.where(copied, places + len(made), places)))


@compiled
def _scale(columns: Floats, fitted: Floats) -> None:
    for column in range(len(columns)):
        middle, center, scale = fitted[column]
        half = 0.5 if scale > 1e300 else 1.0  # or the subtraction could overflow
        for row in range(columns.shape[1]):
            value = columns[column, row] if abs(columns[column, row]) < np.inf else middle
            columns[column, row] = (value * half - center * half) / (scale * half)


def _recognises(table: Table, name: str) -> bool:
    return is_number(value_type(table.types[name])) and not pa.types.is_dictionary(table.types[name])


def _fit(frame: Frame, roles: dict[str, Role], scale: Scale) -> NumberEncoder:
    table, numeric = frame.table, unfitted(frame.table, roles)
    moments = reduce(Moments.merged, table.map(partial(_survey, numeric)))
    for place in np.flatnonzero(moments.width == WIDENED):
        if numeric[place].reading.as_stored and table.types[numeric[place].name] == pa.float64():
            numeric[place] = NumericFeature(numeric[place].name, _WIDENED)
    used = ((moments.high > moments.low) | [role.stated for role in roles.values()]).tolist()
    gaps = (len(table) - moments.count).astype(np.int64).tolist()
    described: dict[str, dict[str, Any]] = {name: {"missing": gap} for name, gap in zip(roles, gaps, strict=True)}
    features = _scaled(numeric, moments, used, _medians(numeric, moments, table), len(table), scale)
    for feature in features:
        own, origin = described[feature.name], feature.reading.shift
        own |= {"center": origin + feature.center, "scale": feature.scale}
        own |= {"median": origin + feature.median} if own["missing"] else {}
    return NumberEncoder(features, described)


def unfitted(table: Table, roles: dict[str, Role]) -> list[NumericFeature]:
    plain = cache(_plain_reading)
    features = [
        NumericFeature(name, plain(table.types[name], role.placeholders) or Reading(role.reader, role.placeholders))
        for name, role in roles.items()
    ]
    counts = [i for i, feature in enumerate(features) if not pa.types.is_floating(table.types[feature.name])]
    for places, reading, names in feature_stacks([features[i] for i in counts], GLANCE_ROWS):
        values = reading.numbers(table.glance, names)
        for place, origin in origins(values, len(names)):
            shift = origin / 10.0 ** getattr(values.type, "scale", 0)
            shifted = replace(reading, origin=origin, shift=shift, as_stored=False)
            features[counts[places[place]]] = NumericFeature(names[place], shifted)
    return features


def _plain_reading(kind: pa.DataType, placeholders: tuple[float, ...]) -> Reading | None:
    return Reading(placeholders=placeholders, as_stored=not placeholders) if kind in PLAIN_TYPES else None


def _survey(numeric: list[NumericFeature], block: Block) -> Moments:
    return Moments.of(unscaled_numbers(block.load(), numeric))


def _medians(numeric: list[NumericFeature], moments: Moments, table: Table) -> Floats:
    """For a column with no gap, the mean stands in: it serves only rows that the fit never saw."""
    medians = moments.mean.copy()
    for i in np.flatnonzero(moments.count < len(table)):
        # With vector instructions, sorting beats filtering and selecting.
        values = np.sort(numeric[i].unscaled(table.sample(SAMPLE_ROWS, [numeric[i].name])))
        first, stop = values.searchsorted(-np.inf, "right"), values.searchsorted(np.inf)
        if first < stop:
            medians[i] = values[(first + stop - 1) // 2] / 2 + values[(first + stop) // 2] / 2
    return medians


def _scaled(
    numeric: list[NumericFeature], moments: Moments, used: list[bool], medians: Floats, rows: int, scale: Scale
) -> list[NumericFeature]:
    two_valued, gaps = ~moments.between, rows - moments.count
    if gaps.any():
        moments = moments.merged(Moments.repeated(medians, gaps))
    if scale == "standard":
        centers, scales = moments.mean, moments.deviation
    elif scale == "range":
        centers, scales = moments.low / 2 + moments.high / 2, moments.high / 2 - moments.low / 2
    else:
        # One power of two for all columns changes no neighbour, and keeps extreme values in range.
        largest = np.maximum(-moments.low, moments.high)[used].max(initial=0)
        safe = not largest or SAFE_MAGNITUDES[0] < largest < SAFE_MAGNITUDES[1]
        centers, scales = (
            np.zeros(len(numeric)),
            np.full(len(numeric), 1.0 if safe else 2.0 ** np.floor(np.log2(largest) - 1)),
        )
    scales = np.where(scales > 0, scales, 1.0)
    shifts = np.array([feature.reading.shift for feature in numeric])
    bounds = (*_natural_bounds(moments, shifts), moments.low, moments.high, moments.deviation / scales)
    each = zip(numeric, *(values.tolist() for values in (medians, centers, scales, two_valued, *bounds)), strict=True)
    return [NumericFeature(f.name, f.reading, *rest) for (f, *rest), use in zip(each, used, strict=True) if use]


def _natural_bounds(moments: Moments, shifts: Floats) -> tuple[Floats, Floats]:
    """No age is negative, and no share is above 1 or 100%. A column that keeps to such a bound is held to it."""
    positive, high = moments.low + shifts >= 0, moments.high + shifts
    most = np.where(high <= 1, 1.0, np.where(high <= 100, 100.0, np.inf))
    return np.where(positive, 0.0, -np.inf), np.where(positive, most, np.inf)


KIND = Kind("numeric", _recognises, _fit, is_scalar=True)
