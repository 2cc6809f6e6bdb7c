"""Reads a file of any supported format."""

import errno
import zipfile
import zlib
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import pyarrow as pa

from rebalance.errors import InvalidInputError, shown
from rebalance.tables import formats
from rebalance.tables.blocks import expect_bytes
from rebalance.tables.formats.detection import detect_format
from rebalance.tables.formats.origin import Origin as Origin
from rebalance.tables.formats.parquet_folder import not_versioned, read_parquet_folder
from rebalance.tables.options import ReadFields, find_column
from rebalance.tables.pandas_index import with_named_range
from rebalance.tables.table import Table

_MODULES = (import_module(module.name) for module in walk_packages(formats.__path__, f"{formats.__name__}."))
# A file here that defines FORMAT is registered by being there. Delimited text has no signature, so it comes last.
FORMATS = sorted((each.FORMAT for each in _MODULES if hasattr(each, "FORMAT")), key=lambda each: not each.signature)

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
        if path.is_dir():
            return read_parquet_folder(path, fields.table_version)
        if fields.table_version is not None:
            raise not_versioned()
        expect_bytes(path.stat().st_size)
        found, file = detect_format(path, FORMATS)
        return found.read(file, fields)
    except _DAMAGE as error:
        # Arrow reports a corrupt file as an OSError too, but without a system error number.
        # A zip whose index points before its start fails to seek.
        if isinstance(error, MemoryError) or getattr(error, "errno", None) not in (None, 0, errno.EINVAL):
            raise
        reason = shown(str(error).replace(str(path), "the file"), 200)
        raise InvalidInputError("damaged_file", f"The file is damaged or cut short: {reason}.") from None
