"""Other engines keep a schema of their own in a file's footer, and trust it over the file's columns."""

import json
from typing import Any

import pyarrow as pa

SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_OTHER_SCHEMAS = (b"parquet.avro.schema", b"avro.schema", b"iceberg.schema")
_SPARK_TYPES = {
    pa.bool_(): "boolean",
    pa.int8(): "byte",
    pa.int16(): "short",
    pa.int32(): "integer",
    pa.int64(): "long",
    pa.float32(): "float",
    pa.float64(): "double",
    pa.string(): "string",
    pa.large_string(): "string",
}


def with_true_footer(schema: pa.Schema) -> pa.Schema:
    """The schema to write: Spark's is brought up to date, and any other is dropped once its columns differ."""
    footer = dict(schema.metadata or {})
    if not footer.keys() & {SPARK_SCHEMA, *_OTHER_SCHEMAS}:
        return schema
    for key in _OTHER_SCHEMAS:
        if key in footer and list(_fields_in(footer[key])) != schema.names:
            del footer[key]
    if SPARK_SCHEMA in footer:
        known = _fields_in(footer.pop(SPARK_SCHEMA))
        fields = [_spark_field(field, known.get(field.name, {})) for field in schema]
        if all(field["type"] for field in fields):
            footer[SPARK_SCHEMA] = json.dumps({"type": "struct", "fields": fields}).encode()
    return schema.with_metadata(footer)


def _fields_in(text: bytes) -> dict[str, dict[str, Any]]:
    try:
        return {field["name"]: field for field in json.loads(text)["fields"]}
    except (ValueError, KeyError, TypeError):
        return {}


def _spark_field(field: pa.Field, known: dict[str, Any]) -> dict[str, Any]:
    """Spark's own word stays for what Parquet cannot say, such as an interval or an ML vector."""
    kind = known.get("type")
    is_plain = kind is None or kind in _SPARK_TYPES.values() or str(kind).startswith("decimal")
    if is_plain and pa.types.is_decimal(field.type):
        kind = f"decimal({field.type.precision},{field.type.scale})"
    elif is_plain:
        kind = _SPARK_TYPES.get(field.type)
    return {"name": field.name, "type": kind, "nullable": field.nullable, "metadata": known.get("metadata", {})}
