"""The types that engines spell differently in Parquet, or that Arrow would lose on the way through."""

import json
import re
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from rebalance.errors import InvalidInputError, listed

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
