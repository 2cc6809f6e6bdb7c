"""Arrow's numeric and temporal types as plain arrays: floats, or whole counts of the type's smallest step."""

from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rebalance.core.points import Mask

Values = NDArray[Any]
CALENDAR_DAYS = (-719_162, 2_932_896)  # the years 1 to 9999


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def is_number(kind: pa.DataType) -> bool:
    timed = pa.types.is_temporal(kind) and not pa.types.is_interval(kind)
    return timed or pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_bytes(kind: pa.DataType) -> bool:
    return pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind)


def value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind) else kind


def decoded(values: pa.Array) -> pa.Array:
    """The values themselves, whichever of Arrow's encodings holds them."""
    if pa.types.is_dictionary(values.type):
        return decoded(values.dictionary).take(values.indices)
    if pa.types.is_run_end_encoded(values.type):
        return decoded(pc.run_end_decode(values))
    return values.cast(pa.large_string()) if pa.types.is_string_view(values.type) else values


def cast(values: pa.Array, kind: pa.DataType) -> pa.Array:
    """On a short column, Arrow's own spends most of its time making the options."""
    return pc.call_function("cast", [values], _cast_options(kind))


_cast_options = cache(pc.CastOptions.safe)


def as_levels(values: pa.Array) -> pa.DictionaryArray:
    """The distinct values, a null among them, and each row's place there. Arrow hashes no narrow types."""
    values = decoded(values)
    if pa.types.is_float16(values.type):
        values = values.cast(pa.float32())
    elif pa.types.is_decimal(values.type) and values.type.bit_width < 128:
        values = values.cast(pa.decimal128(values.type.precision, values.type.scale))
    return values.dictionary_encode("encode")


@cache
def _storage(kind: pa.DataType) -> np.dtype[Any]:
    letter = "f" if pa.types.is_floating(kind) else "u" if pa.types.is_unsigned_integer(kind) else "i"
    return np.dtype(f"{letter}{min(kind.byte_width, 8)}")


def to_ticks(values: pa.Array) -> tuple[Values, Mask | None]:
    """The values, and which are not null. Decimals too wide for 64 bits become Python integers."""
    kind, count = values.type, len(values)
    valid = values.is_valid().to_numpy(zero_copy_only=False) if values.null_count else None
    words = max(kind.byte_width // 8, 1)
    ticks = np.frombuffer(
        values.buffers()[1] or b"",
        _storage(kind),
        count * words,
        values.offset * kind.byte_width * bool(count),
    )
    if valid is not None:
        bits = ticks.view(f"u{ticks.itemsize}")
        ticks = (bits * (valid if words == 1 else np.repeat(valid, words))).view(ticks.dtype)
    if words > 1:
        wide = ticks.reshape(count, words)
        if (wide[:, 1:] == wide[:, :1] >> 63).all():
            return wide[:, 0], valid
        return np.array([int.from_bytes(row.tobytes(), "little", signed=True) for row in wide], object), valid
    return ticks, valid


def from_ticks(ticks: Values, kind: pa.DataType) -> pa.Array:
    width = kind.byte_width
    if ticks.dtype == object:
        data = b"".join(int(tick).to_bytes(width, "little", signed=True) for tick in ticks)
    elif width > 8:
        data = np.column_stack([ticks, *[ticks >> 63] * (width // 8 - 1)]).tobytes()
    else:
        return pa.Array.from_buffers(
            kind, len(ticks), [None, pa.py_buffer(np.ascontiguousarray(ticks, _storage(kind)))]
        )
    return pa.Array.from_buffers(kind, len(ticks), [None, pa.py_buffer(data)])


def to_characters(text: pa.Array) -> tuple[Values, Values]:
    """Where each cell of a string array begins and the last one ends, and the bytes that those places count."""
    width = np.dtype(np.int64 if pa.types.is_large_string(text.type) else np.int32)
    _, offsets, data = text.buffers()
    ends = np.frombuffer(offsets, width, len(text) + 1, text.offset * width.itemsize)
    characters = np.frombuffer(data or b"", np.uint8)
    ends.flags.writeable = characters.flags.writeable = False  # so that one compiled loop serves any array
    return ends, characters


def from_characters(ends: Values, characters: Values, valid: pa.Buffer | None = None) -> pa.Array:
    kind = pa.large_string() if ends.itemsize == 8 else pa.string()
    return pa.Array.from_buffers(kind, len(ends) - 1, [valid, pa.py_buffer(ends), pa.py_buffer(characters)])


def tick_size(kind: pa.DataType) -> float:
    return 10.0**-kind.scale if pa.types.is_decimal(kind) else 1.0


def ticks_per_day(kind: pa.DataType) -> int:
    unit = "ms" if pa.types.is_date64(kind) else getattr(kind, "unit", None)
    return 86400 * 1000 ** ("s", "ms", "us", "ns").index(unit) if unit else 1


def tick_range(kind: pa.DataType) -> tuple[int, int]:
    if pa.types.is_decimal(kind):
        return 1 - 10**kind.precision, 10**kind.precision - 1
    if pa.types.is_time(kind):
        return 0, ticks_per_day(kind) - 1
    bounds = np.iinfo(_storage(kind))
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        first, last = (day * ticks_per_day(kind) for day in CALENDAR_DAYS)
        return max(bounds.min, first), min(bounds.max, last)
    return bounds.min, bounds.max


def offsets_from(ticks: Values, origin: int) -> Values:
    """ticks - origin as floats, subtracted exactly first."""
    if ticks.dtype == object or not np.iinfo(ticks.dtype).min <= origin <= np.iinfo(ticks.dtype).max:
        return (ticks.astype(object) - origin).astype(np.float64)
    # Unsigned differences wrap around correctly, where signed ones would overflow.
    apart = np.maximum(ticks, origin).astype(np.uint64) - np.minimum(ticks, origin).astype(np.uint64)
    return np.where(ticks < origin, -1.0, 1.0) * apart
