"""Reads a file of any supported format."""

import csv
import errno
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rebalance.errors import InvalidInputError, shown
from rebalance.tables.blocks import expect_bytes
from rebalance.tables.cells.column import Reader
from rebalance.tables.cells.spelling import Spelling
from rebalance.tables.formats.arrow import read_arrow
from rebalance.tables.formats.delimited.decoding import Encoding, utf8_chunks
from rebalance.tables.formats.delimited.layout import Layout
from rebalance.tables.formats.delimited.reading import read_text
from rebalance.tables.formats.delimited.respelling import Speller
from rebalance.tables.formats.detection import InputFormat, detect_format
from rebalance.tables.formats.parquet import read_parquet
from rebalance.tables.formats.parquet_folder import files_in, read_parquet_folder
from rebalance.tables.formats.xlsx.reading import read_xlsx
from rebalance.tables.options import ReadFields, find_column
from rebalance.tables.pandas_index import with_named_range
from rebalance.tables.table import EDITED, Table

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
    speller: Callable[[], Speller] | None = None

    @property
    def spellings(self) -> dict[str, Spelling | None]:
        """How each column's values were written, where the file holds them as text."""
        return dict(zip(self.layout.names, self.layout.spellings, strict=True)) if self.layout else {}

    def keeps_records(self, output: str | None) -> bool:
        """Whether a result in this format (by default, the input's) is written from the rows as they were saved."""
        return self.layout is not None and (output or self.format) in ("csv", self.format)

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


def read_table(source: Path | pa.Table, fields: ReadFields) -> tuple[Table, Origin]:
    table, origin = _read_file(source, fields) if isinstance(source, Path) else (Table.of(source), Origin("arrow"))
    if not len(table):
        raise InvalidInputError("empty_file", "The table has no rows.")
    for each in fields.missing_in or []:
        find_column(table.names, each.rpartition("=")[0], "missing_in")
    return with_named_range(table), origin


def _read_file(path: Path, fields: ReadFields) -> tuple[Table, Origin]:
    try:
        expect_bytes(
            sum((path / name).stat().st_size for name in files_in(path)) if path.is_dir() else path.stat().st_size
        )
        return _read(path, fields)
    except _DAMAGE as error:
        # Arrow reports a corrupt file as an OSError too, but without a system error number.
        # A zip whose index points before its start fails to seek.
        if isinstance(error, MemoryError) or getattr(error, "errno", None) not in (None, 0, errno.EINVAL):
            raise
        reason = shown(str(error).replace(str(path), "the file"), 200)
        raise InvalidInputError("damaged_file", f"The file is damaged or cut short: {reason}.") from None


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
    readers = [
        Reader(spelling, fields.markers(name)) for name, spelling in zip(layout.names, layout.spellings, strict=True)
    ]
    marked = table.transform(lambda part, _: part.append_column(EDITED, pa.array(np.zeros(len(part), bool))))
    return marked, Origin(kind, layout, speller=partial(Speller.of, table, layout, readers))
