"""Makes the cells of one numeric column for new rows, in the column's own type."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from rebalance.core.plan import NewRows
from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.features.encoding import NumericFeature
from rebalance.tables.results.digits import ALL, Digits, decimals_of, rounded, usual_digits, usual_step
from rebalance.tables.ticks import Values, as_unsigned, from_ticks, tick_range, tick_size, to_ticks


@dataclass(frozen=True)
class Blender:
    """A column's values in the rows that new rows are made from."""

    feature: NumericFeature
    type: pa.DataType
    values: Values
    usable: Mask | None  # None where no value is missing or infinite
    step: int = 1
    digits: Digits = Digits()  # noqa: RUF009
    # For each value, where some have other decimals than is usual or miss theirs slightly.
    decimals: Ints | None = None
    residues: Floats | None = None

    @classmethod
    def of(cls, feature: NumericFeature, parents: pa.Table, sample: pa.Table, all_digits: bool) -> "Blender":
        numbers = feature.numbers(parents)
        values, usable = to_ticks(numbers)
        if values.dtype.kind != "f":
            step = (
                1
                if pa.types.is_integer(numbers.type)
                else usual_step(to_ticks(feature.numbers(sample))[0], numbers.type)
            )
            return cls(feature, numbers.type, values, usable, step)
        finite = np.isfinite(values)
        if not finite.all():
            values, usable = np.where(finite, values, 0), finite if usable is None else usable & finite
        with np.errstate(all="ignore"):
            digits = Digits() if all_digits else usual_digits(to_ticks(feature.numbers(sample))[0], values)
            blender = cls(feature, numbers.type, values.astype(np.float64, copy=False), usable, digits=digits)
            if digits.decimals == ALL and not digits.uneven:
                return blender
            decimals, residues = decimals_of(values, 0 if digits.uneven else digits.decimals)
        return replace(
            blender,
            decimals=decimals if (decimals != digits.decimals).any() else None,
            residues=residues / np.spacing(np.abs(blender.values)) if residues.any() else None,
        )

    def blend(self, rows: NewRows, nearer: Ints, scaled: Floats | None) -> tuple[pa.Array, Mask | None]:
        """The new values, and the rows that must take the nearer parent's cell instead."""
        parent, neighbor = self.values[rows.parent], self.values[rows.neighbor]
        with np.errstate(all="ignore"):
            placed = None if scaled is None else scaled * self.feature.scale + self.feature.center
            if self.values.dtype.kind == "f":
                values = self._floats(parent, neighbor, rows, nearer, placed)
            elif placed is None:
                values = self._ticks_between(parent, neighbor, rows.gap)
            else:
                values = self._ticks_at(parent, placed)
            array = from_ticks(values, self.type)
        return array, None if self.usable is None else ~(self.usable[rows.parent] & self.usable[rows.neighbor])

    def _floats(self, parent: Floats, neighbor: Floats, rows: NewRows, nearer: Ints, placed: Floats | None) -> Floats:
        # Not x + ζ(x' - x), whose difference can overflow.
        values = parent * (1 - rows.gap) + neighbor * rows.gap if placed is None else placed
        values = rounded(values, self._decimals(rows, nearer), self.digits)
        if self.residues is not None:  # Where real values are a last bit off, exact ones would stand out.
            values = values + self.residues[nearer] * np.spacing(np.abs(values)) * (values != 0)
        if placed is not None:
            largest = float(np.finfo(f"f{self.type.byte_width}").max)
            return np.clip(values, -largest, largest)
        return np.minimum(np.maximum(values, np.minimum(parent, neighbor)), np.maximum(parent, neighbor))

    def _decimals(self, rows: NewRows, nearer: Ints) -> Ints | int:
        if self.decimals is None:
            return self.digits.decimals
        most = np.maximum(self.decimals[rows.parent], self.decimals[rows.neighbor])
        # A zero shows nothing of how its column is written.
        return np.where(self.values[nearer] == 0, most, self.decimals[nearer]) if self.digits.uneven else most

    def _ticks_between(self, parent: Values, neighbor: Values, gap: Floats) -> Values:
        span = as_unsigned(np.maximum(parent, neighbor)) - as_unsigned(np.minimum(parent, neighbor))
        if span.dtype == object or self.step >= 2**63:
            moves = [
                min(round(g * (int(s) / self.step)) * self.step, int(s))
                for g, s in zip(gap.tolist(), span, strict=True)
            ]
            moved = np.array(moves, span.dtype)
        else:
            steps = np.minimum(np.rint(gap * span / self.step), 2.0**64 - 2048).astype(np.uint64)
            moved = np.minimum(np.minimum(steps, span // self.step) * np.uint64(self.step), span)
        start = as_unsigned(parent)
        return np.where(neighbor < parent, start - moved, start + moved).astype(parent.dtype)

    def _ticks_at(self, parent: Values, placed: Floats) -> Values:
        """In whole steps from the parent, and within what the type can hold."""
        low, high = tick_range(self.type)
        # Python's integers only where a float or the type's range could be too small.
        small = (
            max(
                np.abs(placed).max(initial=0) / tick_size(self.type),
                abs(self.feature.origin),
                np.abs(parent.astype(float)).max(initial=0),
                self.step,
            )
            < 2**52
        )
        start = parent.astype(np.int64 if small else object)
        away = placed / tick_size(self.type) - (start - self.feature.origin).astype(np.float64)
        steps = np.rint(np.nan_to_num(away / self.step))
        moved = start + (steps.astype(np.int64) if small else np.array([int(s) for s in steps], object)) * self.step
        bounds = (max(low, -(2**62)), min(high, 2**62)) if small else (low, high)
        ticks = np.minimum(np.maximum(moved, bounds[0]), bounds[1])
        return ticks if small or pa.types.is_decimal(self.type) else ticks.astype(parent.dtype)
