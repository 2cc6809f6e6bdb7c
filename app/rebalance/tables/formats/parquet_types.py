"""The types that engines spell differently in Parquet, or that Arrow would lose on the way through."""

import json
import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError, listed
from rebalance.tables.table import Table

# Notes in a schema's metadata, of how a file spelled what Arrow's types do not tell apart. The writer follows them.
INT96, ZONED_TIMES = b"rebalance.int96", b"rebalance.zoned_times"

# Only the printed schema shows the annotation of a group.
_VARIANT = re.compile(r"^ *\w+ group field_id=-?\d+ (.*) \(Variant\(\d+\)\) \{$", re.MULTILINE)


def check_types(file: pq.ParquetFile, leaves: list[pq.ColumnSchema]) -> None:
    """Refuse columns that would come back as another type, or as bare bytes."""
    lost = {leaf.path: "INTERVAL" for leaf in leaves if leaf.converted_type == "INTERVAL"}
    if any(leaf.path.endswith(".metadata") for leaf in leaves):
        lost |= dict.fromkeys(_VARIANT.findall(str(file.schema)), "VARIANT")
    if b"geo" not in (file.metadata.metadata or {}):  # GeoParquet's note keeps the type.
        lost |= {leaf.path: kind for leaf in leaves if (kind := leaf.logical_type.type) in ("GEOMETRY", "GEOGRAPHY")}
    zoned = _times_by_zone(leaves)
    if not all(zoned.values()):  # The writer has one setting for all of a file's times.
        lost |= {path: "TIME WITH TIME ZONE" for path, has_zone in zoned.items() if has_zone}
    if lost:
        raise InvalidInputError(
            "unsupported_type",
            f"The type {' and '.join(sorted(set(lost.values())))} cannot be kept, in {listed(lost)}. Export the table "
            "again with each such column left out, or cast to a number or to text.",
        )


def with_enums_as_text(schema: pa.Schema, leaves: list[pq.ColumnSchema]) -> pa.Schema:
    """Avro's and Protobuf's enums are text to Spark and DuckDB, but bytes to Arrow."""
    enums = {leaf.path for leaf in leaves if leaf.converted_type == "ENUM"}
    if not enums:
        return schema
    return pa.schema([f.with_type(pa.string()) if f.name in enums else f for f in schema], schema.metadata)


def with_spelling_notes(schema: pa.Schema, leaves: list[pq.ColumnSchema], int96: bool) -> pa.Schema:
    facts, schema = {INT96: int96, ZONED_TIMES: any(_times_by_zone(leaves).values())}, without_spelling_notes(schema)
    notes = {note: b"" for note, holds in facts.items() if holds}
    return schema.with_metadata((schema.metadata or {}) | notes) if notes else schema


def without_spelling_notes(schema: pa.Schema) -> pa.Schema:
    metadata = schema.metadata or {}
    others = {key: value for key, value in metadata.items() if key not in (INT96, ZONED_TIMES)}
    return schema.with_metadata(others) if len(others) < len(metadata) else schema


def spelling_options(schema: pa.Schema) -> dict[str, Any]:
    """The writer's options for a schema's notes."""
    notes = schema.metadata or {}
    # A caller may have added other timestamps to a table that has the note.
    int96 = INT96 in notes and all(kind == pa.timestamp("ns") for kind in schema.types if pa.types.is_timestamp(kind))
    return {"use_deprecated_int96_timestamps": int96, "write_time_adjusted_to_utc": ZONED_TIMES in notes}


def _times_by_zone(leaves: list[pq.ColumnSchema]) -> dict[str, bool]:
    times = (leaf for leaf in leaves if leaf.physical_type[:3] == "INT" and leaf.logical_type.type == "TIME")
    return {leaf.path: json.loads(leaf.logical_type.to_json())["isAdjustedToUTC"] for leaf in times}


def portable(table: Table) -> Table:
    """For a table whose types we chose ourselves: as types that every engine reads from Parquet."""
    changed = {field.name: kind for field in table.schema if (kind := portable_type(field.type)) != field.type}
    if not changed:
        return table
    if cut := [name for name in changed if is_in_nanoseconds(table.types[name])]:
        warn_of_nanoseconds(set().union(*table.map(lambda block: with_nanoseconds(block.load(), cut), local=True)))
    schema = pa.schema([f.with_type(changed.get(f.name, f.type)) for f in table.schema], table.schema.metadata)
    return table.transform(lambda part, _: part.cast(schema, safe=False))


def portable_type(kind: pa.DataType) -> pa.DataType:
    """Spark refuses a whole file for one column of nanoseconds, or of times of day."""
    if is_in_nanoseconds(kind):
        return pa.timestamp("us", kind.tz)
    return pa.string() if pa.types.is_time(kind) else kind


def is_in_nanoseconds(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) and kind.unit == "ns"


def with_nanoseconds(part: pa.Table, names: list[str]) -> set[str]:
    """Those of these columns that microseconds cannot hold."""
    return {name for name in names if pc.max(pc.nanosecond(part[name])).as_py()}


def warn_of_nanoseconds(names: set[str]) -> None:
    if names:
        warn(
            "nanoseconds_dropped",
            f"The times in {listed(sorted(names))} are cut to microseconds, the finest that Spark reads. "
            "Arrow and CSV results keep every digit.",
        )
