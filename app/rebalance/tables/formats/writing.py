"""Writes a table in any supported format."""

import gzip
from typing import Any, BinaryIO, cast

import pyarrow as pa

from rebalance.errors import InvalidInputError, shown
from rebalance.tables.formats.arrow import write_arrow
from rebalance.tables.formats.delimited.writing import write_csv
from rebalance.tables.formats.origin import Origin
from rebalance.tables.formats.origin import OutputFormat as OutputFormat
from rebalance.tables.formats.parquet import write_parquet
from rebalance.tables.formats.plain import json_bytes, write_json, write_json_lines
from rebalance.tables.formats.portable_types import portable
from rebalance.tables.formats.xlsx.writing import check_fits_sheet as check_fits_sheet
from rebalance.tables.formats.xlsx.writing import write_xlsx
from rebalance.tables.sparse import spread_out
from rebalance.tables.table import Table

GZIP_LEVEL = 3
_MEDIA_TYPES = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "arrow": "application/vnd.apache.arrow.file",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "libsvm": "text/plain",
    "json": "application/json",
    "jsonl": "application/x-ndjson",
    "jsonl.gz": "application/gzip",
}
# Python's names for encodings are not all the registered ones.
_CHARSETS = {
    "utf-16-le": "utf-16le",
    "utf-16-be": "utf-16be",
    "cp932": "shift_jis",
    "cp950": "big5",
    "cp949": "euc-kr",
}


def media_type(output: OutputFormat, origin: Origin) -> str:
    if output != "csv":
        return _MEDIA_TYPES[output]
    name = origin.details.get("encoding", "utf-8")
    return f"text/csv; charset={_CHARSETS.get(name, name.replace('cp125', 'windows-125').replace('_', '-'))}"


def write_table(
    table: Table, origin: Origin, output: OutputFormat, diagnostics: dict[str, Any], sink: BinaryIO
) -> None:
    if output == "jsonl.gz":
        # With no name or time, so that the bytes repeat.
        with gzip.GzipFile("", "wb", GZIP_LEVEL, sink, mtime=0) as packed:
            return write_table(table, origin, "jsonl", diagnostics, cast(BinaryIO, packed))
    try:
        if origin.write_back and origin.keeps_records(output):
            origin.write_back(table, sink)
        else:
            _write_values(table.without_records(), origin, output, diagnostics, sink)
    except (pa.ArrowNotImplementedError, ValueError, OverflowError) as error:
        raise InvalidInputError(
            "unwritable_column",
            f"A column cannot be written as {output}: {shown(error, 200)}. Choose another output.",
        ) from None


def _write_values(
    table: Table, origin: Origin, output: OutputFormat, diagnostics: dict[str, Any], sink: BinaryIO
) -> None:
    if output in ("csv", "xlsx"):
        table = spread_out(table)
        (write_csv if output == "csv" else write_xlsx)(table, origin.header_of(table), sink)
    elif output == "libsvm":
        raise InvalidInputError("invalid_field", "Only a LIBSVM file is written as libsvm. Choose another output.")
    elif output == "json":
        write_json(table, diagnostics, sink)
    elif output == "jsonl":
        write_json_lines(table, sink)
    elif output == "arrow":
        write_arrow(with_diagnostics(table, diagnostics), sink)
    else:
        has_own_types = origin.format in ("parquet", "arrow")
        write_parquet(with_diagnostics(table if has_own_types else portable(table), diagnostics), sink)


def with_diagnostics(table: Table, diagnostics: dict[str, Any]) -> Table:
    """In the schema's metadata, without timings so that the bytes repeat."""
    metadata = dict(table.schema.metadata or {})
    metadata[b"rebalance"] = json_bytes({key: value for key, value in diagnostics.items() if key != "timings"})
    return Table(table.schema.with_metadata(metadata), table.blocks)
