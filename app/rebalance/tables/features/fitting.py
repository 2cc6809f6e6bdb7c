"""Fits the features to a table's labelled rows: each number's centre and scale, and each category's levels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import compress
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.dataset import Dataset
from rebalance.core.points import Floats
from rebalance.core.runtime import map_blocks, warn
from rebalance.errors import listed, shown
from rebalance.tables.blocks import Block
from rebalance.tables.features.encoding import CategoryFeature, Features, RawColumns, Scale, lower_case, worth_keeping
from rebalance.tables.features.moments import Moments
from rebalance.tables.features.numbers import NumericFeature, Reading, feature_stacks, unscaled_numbers
from rebalance.tables.features.roles import SAMPLE_ROWS, Role
from rebalance.tables.frame import Frame
from rebalance.tables.table import GLANCE_ROWS, Table
from rebalance.tables.ticks import to_ticks

# Beyond these, squares leave the range of a float.
SAFE_MAGNITUDES = (1e-100, 1e100)
# Arrow widens any mix of these without loss, short of an int64 beyond 2⁵³.
PLAIN_TYPES = set(
    map(pa.type_for_alias, ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "float32", "float64"])
)


@dataclass(frozen=True)
class _Survey:
    moments: Moments
    levels: list[pa.Array]
    nulls: list[int]
    raw: RawColumns | None  # of a small table, so that its columns are read only once


def fit_features(frame: Frame, roles: dict[str, Role], scale: Scale) -> tuple[Features, Dataset]:
    """The features, and the frame in their terms."""
    table = frame.labelled().table
    numeric = _unfitted(table, roles)
    categorical = [name for name, role in roles.items() if role.kind == "categorical"]
    small = worth_keeping(len(table) * (len(numeric) + len(categorical)))
    others = [name for name, role in roles.items() if role.kind != "numeric"]
    surveys = list(map_blocks(partial(_survey, numeric, categorical, others, small), table.blocks, local=small))
    moments = reduce(Moments.merged, (survey.moments for survey in surveys))
    levels = [pa.concat_arrays(list(parts)).unique() for parts in zip(*(s.levels for s in surveys), strict=True)]

    missing = dict(zip(others, map(sum, zip(*(survey.nulls for survey in surveys), strict=True)), strict=True))
    missing |= {f.name: len(table) - int(count) for f, count in zip(numeric, moments.count.tolist(), strict=True)}
    varies = dict(zip((f.name for f in numeric), (moments.high > moments.low).tolist(), strict=True))
    varies |= {name: len(found) > 1 for name, found in zip(categorical, levels, strict=True)}
    used = {name for name in varies if varies[name] or roles[name].stated}
    columns = {
        name: _described(role, table.types[name], missing[name], len(table), name in used)
        for name, role in roles.items()
    }

    used_numbers, used_categories = [f.name in used for f in numeric], [name in used for name in categorical]
    raws = [survey.raw for survey in surveys if survey.raw]
    fitted, deviations = _scaled(
        numeric, moments, used_numbers, _medians(numeric, moments, table, raws), len(table), scale
    )
    for feature in fitted:
        origin = feature.reading.shift
        columns[feature.name] |= {"center": origin + feature.center, "scale": feature.scale}
        if missing[feature.name]:
            columns[feature.name]["median"] = origin + feature.median
    categories, code = [], 0
    for name, found in compress(zip(categorical, levels, strict=True), used_categories):
        merged = None if frame.keeps_case else _merged_by_case(name, found)
        found = found if merged is None else merged
        categories.append(CategoryFeature(name, found, code, in_lower_case=merged is not None))
        columns[name]["levels"] = len(found)
        code += len(found) + 1
    features = Features(fitted, categories, (median(deviations) if deviations else 0) or 1.0, columns)

    known = []
    for raw in raws:
        numbers = raw.numbers if all(used_numbers) else raw.numbers[used_numbers]
        known.append(features.encoded(RawColumns(numbers, list(compress(raw.categories, used_categories)))).at)
    return features, features.dataset(frame, known)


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


def _described(role: Role, kind: pa.DataType, missing: int, rows: int, used: bool) -> dict[str, Any]:
    if role.kind in ("numeric", "categorical") and not used:
        role = Role("ignored", "empty" if missing == rows else "constant")
    found = {"role": role.kind, "type": str(kind), "missing": missing}
    return found | {"reason": role.reason} if role.reason else found


def _unfitted(table: Table, roles: dict[str, Role]) -> list[NumericFeature]:
    shared: dict[pa.DataType, Reading] = {}
    features = []
    for name, role in roles.items():
        if role.kind == "numeric":
            kind = table.types[name]
            if kind in PLAIN_TYPES and kind not in shared:
                shared[kind] = Reading(placeholders=role.placeholders, as_stored=not role.placeholders)
            features.append(NumericFeature(name, shared.get(kind) or Reading(role.reader, role.placeholders)))
    counts = [i for i, feature in enumerate(features) if not pa.types.is_floating(table.types[feature.name])]
    for places, reading, names in feature_stacks([features[i] for i in counts], GLANCE_ROWS):
        values = reading.numbers(table.glance, names)
        for place, origin in _origins(values, len(names)):
            shift = origin / 10.0 ** getattr(values.type, "scale", 0)
            shifted = replace(reading, origin=origin, shift=shift, as_stored=False)
            features[counts[places[place]]] = NumericFeature(names[place], shifted)
    return features


def _origins(values: pa.Array, columns: int) -> Iterator[tuple[int, int]]:
    """The place and the middle value of each stacked column whose counts a float would round."""
    if pa.types.is_floating(values.type) or values.type.bit_width < 64:
        return
    ticks, valid = to_ticks(values)
    ticks = ticks.reshape(columns, -1)
    for place in np.flatnonzero((ticks.max(axis=1) >= 2**52) | (ticks.min(axis=1) <= -(2**52))).tolist():
        own = ticks[place] if valid is None else ticks[place, valid.reshape(columns, -1)[place]]
        yield place, int(np.sort(own)[len(own) // 2])


def _survey(
    numeric: list[NumericFeature], categorical: list[str], others: list[str], keep: bool, block: Block
) -> _Survey:
    part = block.load()
    raw = RawColumns.of(part, numeric, categorical)
    nulls = [part.column(name).null_count for name in others]
    return _Survey(Moments.of(raw.numbers), [levels for levels, _ in raw.categories], nulls, raw if keep else None)


def _medians(numeric: list[NumericFeature], moments: Moments, table: Table, raws: list[RawColumns]) -> Floats:
    """For a column with no gap, the mean stands in: it serves only rows that the fit never saw."""
    medians = moments.mean.copy()
    for i in np.flatnonzero(moments.count < len(table)):
        if raws and len(table) <= SAMPLE_ROWS:
            values = np.concatenate([raw.numbers[i] for raw in raws])
        else:
            values = unscaled_numbers(table.sample(SAMPLE_ROWS, [numeric[i].name]), [numeric[i]])[0]
        values = np.sort(values)  # With vector instructions, this beats filtering and selecting.
        first, stop = values.searchsorted(-np.inf, "right"), values.searchsorted(np.inf)
        if first < stop:
            medians[i] = values[(first + stop - 1) // 2] / 2 + values[(first + stop) // 2] / 2
    return medians


def _scaled(
    numeric: list[NumericFeature], moments: Moments, used: list[bool], medians: Floats, rows: int, scale: Scale
) -> tuple[list[NumericFeature], list[float]]:
    """The features that are used, and their deviations once scaled."""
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
    bounds = (*_natural_bounds(moments, shifts), moments.low, moments.high)
    each = zip(numeric, *(values.tolist() for values in (medians, centers, scales, two_valued, *bounds)), strict=True)
    fitted = [NumericFeature(f.name, f.reading, *rest) for (f, *rest), use in zip(each, used, strict=True) if use]
    return fitted, (moments.deviation / scales)[used].tolist()


def _natural_bounds(moments: Moments, shifts: Floats) -> tuple[Floats, Floats]:
    """No age is negative, and no share is above 1 or 100%. A column that keeps to such a bound is held to it."""
    positive, high = moments.low + shifts >= 0, moments.high + shifts
    most = np.where(high <= 1, 1.0, np.where(high <= 100, 100.0, np.inf))
    return np.where(positive, 0.0, -np.inf), np.where(positive, most, np.inf)
