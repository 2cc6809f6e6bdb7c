"""Reads a file of any supported format."""

import errno
import zipfile
import zlib
from pathlib import Path

import pyarrow as pa

from rebalance.errors import InvalidInputError, shown
from rebalance.tables.blocks import expect_bytes
from rebalance.tables.formats.arff import ARFF
from rebalance.tables.formats.arrow import read_arrow
from rebalance.tables.formats.delimited.reading import DELIMITED
from rebalance.tables.formats.detection import detect_format
from rebalance.tables.formats.libsvm import LIBSVM
from rebalance.tables.formats.origin import Format
from rebalance.tables.formats.origin import Origin as Origin
from rebalance.tables.formats.parquet import read_parquet
from rebalance.tables.formats.parquet_folder import files_in, not_versioned, read_parquet_folder
from rebalance.tables.formats.xlsx.reading import XLSX
from rebalance.tables.options import ReadFields, find_column
from rebalance.tables.pandas_index import with_named_range
from rebalance.tables.table import Table

PARQUET = Format("parquet", b"PAR1", lambda file, _: (Table.from_parts(*read_parquet(file.path)), Origin("parquet")))
ARROW = Format("arrow", rb"ARROW1|\xff{4}", lambda file, _: (Table.from_parts(*read_arrow(file.path)), Origin("arrow")))
# Delimited text has no signature, so it comes last.
FORMATS = (PARQUET, ARROW, XLSX, ARFF, LIBSVM, DELIMITED)

# The zip reader has no error of its own for a feature that it lacks.
_DAMAGE = (
    pa.ArrowException,
    OSError,
    EOFError,
    UnicodeError,
    zipfile.BadZipFile,
    zlib.error,
    NotImplementedError,
)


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
        return read_parquet_folder(path, fields.table_version)
    if fields.table_version is not None:
        raise not_versioned()
    found, file = detect_format(path, [each for each in FORMATS if not (fields.delimiter and each is LIBSVM)])
    return found.read(file, fields)
