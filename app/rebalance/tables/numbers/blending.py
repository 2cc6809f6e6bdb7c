"""Makes the cells of numeric columns for new rows, in each column's own type. Arrays are columns × rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.compiled import compiled
from rebalance.core.plan import NewRows
from rebalance.core.points import Floats, Ints, Mask
from rebalance.errors import InvalidInputError, shown
from rebalance.tables.numbers.digits import (
    ALL,
    DECIMALS,
    EVERY_DIGIT,
    SIGNIFICANT,
    UNEVEN,
    OwnDigits,
    round_alike,
    round_each,
    usual_step,
    usual_styles,
)
from rebalance.tables.numbers.reading import NumericFeature, Reading
from rebalance.tables.stacks import unstacked
from rebalance.tables.ticks import Values, decoded, from_ticks, tick_range, tick_size, to_ticks


class Placed(NamedTuple):
    """Where rows lie that are off the line between their parents."""

    numbers: Floats
    bounds: Floats  # columns × (least, most)


@dataclass(frozen=True)
class Blender:
    """A stack of like columns, in the rows that new rows are made from."""

    type: pa.DataType
    usable: Mask | None  # None where no value is missing or infinite
    arithmetic: "_Floats | _Ticks"

    @classmethod
    def of(cls, reading: Reading, names: list[str], parents: pa.Table, sample: pa.Table, all_digits: bool) -> "Blender":
        def sampled() -> Values:
            return to_ticks(reading.numbers(sample, names))[0].reshape(len(names), -1)

        reading = replace(reading, widened=False) if all_digits else reading
        numbers = reading.numbers(parents, names)
        kind, (values, usable) = numbers.type, to_ticks(numbers)
        values, usable = values.reshape(len(names), -1), None if usable is None else usable.reshape(len(names), -1)
        if values.dtype.kind != "f":
            step = 1 if pa.types.is_integer(kind) else usual_step(sampled()[0], kind)
            return cls(kind, usable, _Ticks(values, kind, reading.origin, step))
        finite = np.isfinite(values)
        if not finite.all():
            values, usable = np.where(finite, values, 0), finite if usable is None else usable & finite
        with np.errstate(all="ignore"):
            styles = np.tile(EVERY_DIGIT, (len(names), 1)) if all_digits else usual_styles(sampled(), values)
            largest = float(np.finfo(values.dtype).max)
            return cls(kind, usable, _Floats(values.astype(np.float64), styles, OwnDigits.of(values, styles), largest))

    def blend(self, rows: NewRows, placed: Placed | None) -> list[tuple[pa.Array, Mask | None]]:
        """For each column, the new values, and the rows that must take the nearer parent's cell instead."""
        with np.errstate(all="ignore"):
            values = self.arithmetic.blend(rows, placed)
            made = unstacked(from_ticks(values.ravel(), self.type), len(values))
        if self.usable is None:
            return [(column, None) for column in made]
        copied = ~(self.usable.take(rows.parent, axis=1) & self.usable.take(rows.neighbor, axis=1))
        return list(zip(made, copied, strict=True))


def stored_like(source: pa.Array, feature: NumericFeature, made: pa.Array) -> pa.Array:
    """Numbers go back into a text or encoded column in that column's type."""
    if made.type == source.type:
        return made
    reader = feature.reading.reader
    try:
        if reader and reader.spelling:
            made = reader.spelling.format(made).cast(decoded(source[:0]).type)
        if pa.types.is_run_end_encoded(source.type):
            return pc.run_end_encode(made, run_end_type=source.type.run_end_type)
        return (made.dictionary_encode() if pa.types.is_dictionary(source.type) else made).cast(source.type)
    except pa.ArrowInvalid:
        raise InvalidInputError(
            "invalid_role",
            f"Column {shown(feature.name)} is of type {source.type}, which has no room for new values. "
            "Store it as plain numbers, or leave it out of numeric.",
        ) from None


@dataclass(frozen=True)
class _Floats:
    values: Floats
    styles: Ints
    own: OwnDigits
    largest: float

    def blend(self, rows: NewRows, placed: Placed | None) -> Floats:
        # From Arrow's pool, which keeps its pages from one job to the next where NumPy would fault in new ones.
        made = np.frombuffer(pa.allocate_buffer(8 * len(self.values) * len(rows))).reshape(-1, len(rows))
        if placed is not None:
            made[:] = placed.numbers
        bounds = np.empty((0, 2)) if placed is None else placed.bounds.clip(-self.largest, self.largest)
        _blend_floats(made, self.values, self.styles, tuple(self.own), (rows.parent, rows.neighbor, rows.gap), bounds)
        return made


@compiled
def _blend_floats(
    made: Floats,
    sources: Floats,
    styles: Ints,
    digits: tuple[Values, ...],
    lines: tuple[Ints, Ints, Floats],
    bounds: Floats,
) -> None:
    """Rows are put between their parents, unless they are placed already and have `bounds`."""
    (parent, neighbor, gap), (own_decimals, residues, varied, missed) = lines, digits
    low, high, decimals = np.empty(len(gap)), np.empty(len(gap)), np.empty(len(gap), np.int64)
    for column in range(len(made)):
        out, values, style, own = made[column], sources[column], styles[column], own_decimals[column]
        if len(bounds):
            low[:], high[:] = bounds[column, 0], bounds[column, 1]
        else:
            for i in range(len(gap)):  # Unsigned, since a negative index would have to be tested for.
                a, b = values[np.uint64(parent[i])], values[np.uint64(neighbor[i])]
                out[i] = a * (1 - gap[i]) + b * gap[i]  # Not x + ζ(x' - x), whose difference can overflow.
                low[i], high[i] = min(a, b), max(a, b)
        if varied[column] or style[SIGNIFICANT] or style[UNEVEN]:
            for i in range(len(gap)):
                nearer = neighbor[i] if gap[i] > 0.5 else parent[i]
                most = max(own[parent[i]], own[neighbor[i]])
                # A zero shows nothing of how its column is written.
                decimals[i] = own[nearer] if style[UNEVEN] and values[nearer] else most
            round_each(out, decimals, style)
        elif style[DECIMALS] < ALL:
            round_alike(out, style)
        if missed[column]:  # Where real values are a last bit off, exact ones would stand out.
            for i in range(len(gap)):
                residue = residues[column, neighbor[i] if gap[i] > 0.5 else parent[i]]
                out[i] += residue * np.spacing(abs(out[i])) if out[i] else 0.0
        for i in range(len(gap)):
            out[i] = min(max(out[i], low[i]), high[i])


@dataclass(frozen=True)
class _Ticks:
    """Whole counts, which are blended exactly however large they are."""

    values: Values
    type: pa.DataType
    origin: int
    step: int

    def blend(self, rows: NewRows, placed: Placed | None) -> Values:
        if placed is not None:
            return self._at(self.values.take(rows.parent, axis=1), *placed)
        if self.values.dtype == object or self.step >= 2**63:  # Only decimals, which are never stacked.
            ends = zip(self.values[0, rows.parent].tolist(), self.values[0, rows.neighbor].tolist(), strict=True)
            return np.array(
                [[self._between(*pair, gap) for pair, gap in zip(ends, rows.gap.tolist(), strict=True)]], object
            )
        made = _blend_counts(self._unsigned, (rows.parent, rows.neighbor, rows.gap), np.uint64(self.step))
        return (made - self._shift).astype(self.values.dtype)

    @property
    def _shift(self) -> np.uint64:
        """Adding this keeps signed counts in order as unsigned ones, whose differences cannot overflow."""
        return np.uint64(2**63 * (self.values.dtype.kind == "i"))

    @cached_property
    def _unsigned(self) -> Values:
        return self.values.astype(np.uint64) + self._shift

    def _between(self, start: int, end: int, gap: float) -> int:
        moved = min(round(gap * (abs(end - start) / self.step)) * self.step, abs(end - start))
        return start - moved if end < start else start + moved

    def _at(self, parent: Values, placed: Floats, bounds: Floats) -> Values:
        """In whole steps from the parent, and within the bounds and what the type can hold."""
        low, high = tick_range(self.type)
        # Python's integers only where a float or the type's range could be too small.
        small = (
            max(
                np.abs(placed).max(initial=0) / tick_size(self.type),
                abs(self.origin),
                np.abs(parent.astype(float)).max(initial=0),
                self.step,
            )
            < 2**52
        )
        start = parent.astype(np.int64 if small else object)
        away = placed / tick_size(self.type) - (start - self.origin).astype(np.float64)
        steps = np.rint(np.nan_to_num(away / self.step))
        moved = start + (steps.astype(np.int64) if small else np.frompyfunc(int, 1, 1)(steps)) * self.step
        low, high = (max(low, -(2**62)), min(high, 2**62)) if small else (low, high)
        unit = 10 ** max(getattr(self.type, "scale", 0), 0)
        ends = [
            [min(max(int(end) * unit if isfinite(end) else end, low), high) for end in pair] for pair in bounds.tolist()
        ]
        least, most = np.array(ends, moved.dtype).T[:, :, None]
        ticks = np.minimum(np.maximum(moved, least), most)
        return ticks if small or pa.types.is_decimal(self.type) else ticks.astype(parent.dtype)


@compiled
def _blend_counts(sources: Values, lines: tuple[Ints, Ints, Floats], step: np.uint64) -> Values:
    """`_Ticks._between`, for counts that fit 64 bits."""
    parent, neighbor, gap = lines
    made = np.empty((len(sources), len(gap)), np.uint64)
    for column in range(len(sources)):
        for i in range(len(gap)):
            start, end = sources[column, parent[i]], sources[column, neighbor[i]]
            span = max(start, end) - min(start, end)
            steps = np.uint64(min(np.rint(gap[i] * span / step), 2.0**64 - 2048))
            moved = min(steps, span) if step == 1 else min(steps, span // step) * step
            made[column, i] = start - moved if end < start else start + moved
    return made
