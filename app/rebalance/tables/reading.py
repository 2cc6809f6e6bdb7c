"""Reads a file of any supported format."""

import csv
import errno
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from rebalance.errors import InvalidInputError, shown
from rebalance.tables.blocks import expect_bytes
from rebalance.tables.formats.arrow import read_arrow
from rebalance.tables.formats.delimited.decoding import Encoding, utf8_chunks
from rebalance.tables.formats.delimited.layout import Layout
from rebalance.tables.formats.delimited.reading import read_text
from rebalance.tables.formats.detection import InputFormat, detect_format
from rebalance.tables.formats.parquet import read_parquet
from rebalance.tables.formats.parquet_folder import files_in, read_parquet_folder
from rebalance.tables.formats.xlsx.reading import read_xlsx
from rebalance.tables.options import ReadFields
from rebalance.tables.pandas_index import with_named_range
from rebalance.tables.table import Table

# The zip reader has no error of its own for a feature that it lacks.
_DAMAGE = (
    pa.ArrowException,
    OSError,
    EOFError,
    UnicodeError,
    csv.Error,
    zipfile.BadZipFile,
    zlib.error,
    NotImplementedError,
)


@dataclass(frozen=True)
class Origin:
    """How a table was saved, so that the result can be saved the same way."""

    format: InputFormat
    layout: Layout | None = None
    partitions: tuple[str, ...] = ()  # of a folder

    def described(self) -> dict[str, Any]:
        layout = self.layout
        if layout is None:
            return {"format": self.format} | ({"partitions": list(self.partitions)} if self.partitions else {})
        found = {
            "format": self.format,
            "header": layout.header is not None,
            "skipped_lines": layout.skipped_lines,
        }
        if layout.sheet:
            return found | {"sheet": layout.sheet}
        return found | {
            "delimiter": layout.delimiter,
            "encoding": (layout.encoding or Encoding()).name or "utf-8",
        }


def read_table(path: Path, fields: ReadFields) -> tuple[Table, Origin]:
    try:
        expect_bytes(
            sum((path / name).stat().st_size for name in files_in(path)) if path.is_dir() else path.stat().st_size
        )
        table, origin = _read(path, fields)
    except _DAMAGE as error:
        # Arrow reports a corrupt file as an OSError too, but without a system error number.
        # A zip whose index points before its start fails to seek.
        if isinstance(error, MemoryError) or getattr(error, "errno", None) not in (None, 0, errno.EINVAL):
            raise
        reason = shown(str(error).replace(str(path), "the file"), 200)
        raise InvalidInputError("damaged_file", f"The file is damaged or cut short: {reason}.") from None
    if not len(table):
        raise InvalidInputError("empty_file", "The table has no rows.")
    return with_named_range(table), origin


def _read(path: Path, fields: ReadFields) -> tuple[Table, Origin]:
    if path.is_dir():
        schema, parts, partitions = read_parquet_folder(path)
        return Table.from_parts(schema, parts), Origin("parquet", partitions=partitions)
    kind, compression = detect_format(path)
    if kind in ("parquet", "arrow"):
        return Table.from_parts(*(read_parquet if kind == "parquet" else read_arrow)(path)), Origin(kind)
    if kind == "xlsx":
        table, layout = read_xlsx(path, fields)
    else:
        encoding = Encoding(fields.encoding)
        chunks = utf8_chunks(path, compression, encoding, fields.key_column() or "")
        table, layout = read_text(chunks, encoding, fields)
    return table, Origin(kind, layout)
