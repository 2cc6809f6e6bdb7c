"""Arrow values as JSON, or as the text of a cell, for outputs that have fewer types than Arrow."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json, to_json

from rebalance.tables.cells.numbers import Numbers
from rebalance.tables.table import Table
from rebalance.tables.ticks import decoded, is_text

RUN_ROWS = 1024  # As Python's objects, a block of vectors would take gigabytes.
_FLOATS = Numbers(least_decimals=1)


def json_bytes(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="strings", bytes_mode="base64", fallback=str)


def as_text(values: pa.Array) -> pa.Array:
    """With every digit. Durations count their unit, bytes are base64, and nested values are JSON."""
    values = decoded(values)
    kind = values.type
    if isinstance(kind, pa.JsonType):
        return values.storage.cast(pa.string())
    if pa.types.is_floating(kind):
        values = values.cast(pa.float32()) if pa.types.is_float16(kind) else values
        return pc.if_else(pc.is_nan(values), "NaN", _FLOATS.format(values))
    if is_text(kind) or pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        return values.cast(pa.string())
    texts = (None if value is None else json_bytes(value).decode() for value in _python_values(values))
    return pa.array([text and (text[1:-1] if text[0] == '"' else text) for text in texts], pa.string())


def _python_values(values: pa.Array) -> list[Any]:
    return (values.cast(_nanoseconds_as_text(values.type)) if "[ns" in str(values.type) else values).to_pylist()


def _nanoseconds_as_text(kind: pa.DataType) -> pa.DataType:
    """Python's own times have no room for them."""
    inner = [kind.field(i).with_type(_nanoseconds_as_text(kind.field(i).type)) for i in range(kind.num_fields)]
    if pa.types.is_struct(kind):
        return pa.struct(inner)
    if pa.types.is_map(kind):
        return pa.map_(*inner[0].type)
    if inner and not pa.types.is_union(kind):
        return pa.large_list(inner[0])
    return pa.string() if getattr(kind, "unit", None) == "ns" else kind


def _json_values(values: pa.Array) -> list[Any]:
    values = decoded(values)
    if isinstance(values.type, pa.JsonType):
        return [text and from_json(text) for text in values.to_pylist()]
    if pa.types.is_floating(values.type):
        # By way of its shortest text, a float32 0.1 stays 0.1.
        values = values if pa.types.is_float64(values.type) else as_text(values).cast(pa.float64())
        return pc.if_else(pc.is_nan(values), None, values).to_pylist()
    if pa.types.is_timestamp(values.type):
        return pc.replace_substring(as_text(values), " ", "T").to_pylist()
    return _python_values(as_text(values) if pa.types.is_temporal(values.type) else values)


def json_objects(part: pa.Table) -> Iterator[dict[str, Any]]:
    columns, names = [_json_values(column.combine_chunks()) for column in part.columns], part.column_names
    return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))


def json_rows(part: pa.Table) -> bytes:
    return json_bytes(list(json_objects(part)))[1:-1]


def write_json_lines(table: Table, sink: BinaryIO) -> None:
    """From the table's values alone."""
    for part in table.map(lambda block: block.load(), local=True):
        for start in range(0, len(part), RUN_ROWS):
            sink.write(b"".join(json_bytes(row) + b"\n" for row in json_objects(part.slice(start, RUN_ROWS))))


def write_json(table: Table, diagnostics: dict[str, Any], sink: BinaryIO) -> None:
    sink.write(b'{"diagnostics":' + json_bytes(diagnostics) + b',"rows":[')
    for number, part in enumerate(table.map(lambda block: block.load(), local=True)):
        sink.write(b"," * bool(number) + json_rows(part))
    sink.write(b"]}")
