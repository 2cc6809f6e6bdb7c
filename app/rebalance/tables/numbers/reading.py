"""How a numeric column of any type is read as floats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from rebalance.core.points import Floats
from rebalance.process import MAPPED_BYTES
from rebalance.tables.cells.column import Misfit, Reader
from rebalance.tables.parts import column_of
from rebalance.tables.stacks import stacked, stacks
from rebalance.tables.ticks import decoded, offsets_from, to_ticks

Scale = Literal["standard", "range", "none"]
# Arrow widens any mix of these without loss, short of an int64 beyond 2⁵³.
PLAIN_TYPES = set(
    map(pa.type_for_alias, ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "float32", "float64"])
)
# For large arrays that come and go. They are aligned, and the system's heap would not reuse the holes that they leave.
# SMOTE on creditcard_fraud takes 1.15 times as long without it.
_PASSING = pa.mimalloc_memory_pool()


@dataclass(frozen=True, eq=False)
class Reading:
    """How a column becomes numbers. Columns of one plain type share a reading, and are read together."""

    reader: Reader | None = None
    placeholders: tuple[float, ...] = ()  # values that stand for a missing one, such as -999
    origin: int = 0  # Subtracted exactly from counts that a float would round.
    shift: float = 0.0  # The origin in the column's own unit.
    as_stored: bool = False  # The stored values are the numbers, in a type that Arrow makes floats of.
    widened: bool = False  # They were 32-bit floats before they were saved, and new ones must look like them.

    def numbers(self, part: pa.Table, names: Sequence[str]) -> pa.Array:
        """The columns end to end, in a numeric or temporal type."""
        values = decoded(stacked([column_of(part, name) for name in names]))
        if self.widened:
            return values.cast(pa.float32(), safe=False)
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
    # The least and the greatest value that the fit saw.
    low: float = -np.inf
    high: float = np.inf
    deviation: float = 1.0  # once scaled

    def numbers(self, part: pa.Table) -> pa.Array:
        return self.reading.numbers(part, [self.name])

    def unscaled(self, part: pa.Table) -> Floats:
        values, origin = self.numbers(part), self.reading.origin
        ticks, valid = to_ticks(values)
        numbers = offsets_from(ticks, origin) if origin else ticks.astype(np.float64)
        if pa.types.is_decimal(values.type):
            numbers /= 10.0**values.type.scale
        return numbers if valid is None else np.where(valid, numbers, np.nan)


def origins(values: pa.Array, columns: int) -> Iterator[tuple[int, int]]:
    """The place and the middle value of each stacked column whose counts a float would round."""
    if pa.types.is_floating(values.type) or values.type.bit_width < 64:
        return
    ticks, valid = to_ticks(values)
    ticks = ticks.reshape(columns, -1)
    for place in np.flatnonzero((ticks.max(axis=1) >= 2**52) | (ticks.min(axis=1) <= -(2**52))).tolist():
        own = ticks[place] if valid is None else ticks[place, valid.reshape(columns, -1)[place]]
        yield place, int(np.sort(own)[len(own) // 2])


def feature_stacks(features: Sequence[NumericFeature], rows: int) -> Iterator[tuple[list[int], Reading, list[str]]]:
    """The places, the reading and the names of each stack of features."""
    for places in stacks((feature.reading for feature in features), rows):
        yield places, features[places[0]].reading, [features[place].name for place in places]


def unscaled_numbers(part: pa.Table, features: Sequence[NumericFeature]) -> Floats:
    """columns × rows, with NaN for a null."""
    plain = [place for place, feature in enumerate(features) if feature.reading.as_stored and len(part)]
    if plain:  # In one call, which is quick for a wide table and leaves other threads free for a long one.
        chosen = part.select([features[place].name for place in plain])
        pool = _PASSING if 8 * len(plain) * len(part) < MAPPED_BYTES else None
        found = chosen.to_tensor(null_to_nan=True, row_major=False, memory_pool=pool).to_numpy().T
        if len(plain) == len(features):
            return found.astype(np.float64, copy=False)
    numbers = np.empty((len(features), len(part)))
    if plain:
        numbers[plain] = found
    for place in sorted(set(range(len(features))).difference(plain)):
        numbers[place] = features[place].unscaled(part)
    return numbers
