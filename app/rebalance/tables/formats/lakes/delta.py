"""Delta tables on a disk. `deltalake` reads and writes the log, which says which Parquet files are live."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from rebalance.core.runtime import current
from rebalance.errors import InvalidInputError, import_extra, listed, shown
from rebalance.tables.formats.lakes.marks import DELTA_LOG
from rebalance.tables.formats.origin import Origin
from rebalance.tables.formats.parquet import read_parquet
from rebalance.tables.formats.parquet_types import INT96
from rebalance.tables.formats.portable_types import (
    is_in_nanoseconds,
    portable_type,
    warn_of_nanoseconds,
    with_nanoseconds,
)
from rebalance.tables.table import Table

if TYPE_CHECKING:
    from deltalake import DeltaTable

# With these, a table is still its live files. Column mapping and variants are refused only where they are used.
_HONOURED = {
    *("columnMapping", "timestampNtz", "typeWidening", "typeWidening-preview", "v2Checkpoint"),
    *("vacuumProtocolCheck", "variantType", "variantType-preview"),
}
_COPY_IT = "Copy its rows and name the copy. In Spark: spark.read.format('delta').load(table).write.parquet(copy)."
_LOG_FILE = re.compile(r"([0-9]{20})\.(json|checkpoint\..*)")
_SIGNED = {pa.uint8(): pa.int16(), pa.uint16(): pa.int32(), pa.uint32(): pa.int64(), pa.uint64(): pa.decimal128(20, 0)}


@dataclass(frozen=True)
class LiveFile:
    name: PurePath  # within the table's folder
    partition: dict[str, Any]


def require_deltalake() -> None:
    import_extra("deltalake", "delta", "A Delta table", "Or use a folder of Parquet files in its place.")


def needed_log(names: Iterable[PurePath], version: int | None) -> list[PurePath]:
    """Of the files in a log's folder, those that give this version: a checkpoint, and the commits from there on."""
    every = list(names)
    numbers = {name: int(found[1]) for name in every if (found := _LOG_FILE.fullmatch(str(name)))}
    whole = [number for name, number in numbers.items() if name.name == f"{number:020}.checkpoint.parquet"]
    first = max((number for number in whole if version is None or number <= version), default=0)
    sidecars = [name for name in every if name.parent == PurePath("_sidecars")]
    return [name for name, number in numbers.items() if number >= first] + sidecars


def open_table(folder: Path, version: int | None = None) -> "DeltaTable":
    require_deltalake()
    from deltalake import DeltaTable

    _check_sidecars(folder / DELTA_LOG)
    with _log_errors(folder):
        if version is not None and version > (latest := DeltaTable(folder).version()):
            raise InvalidInputError("invalid_field", f"table_version is {version}, but the latest is {latest}.")
        table = DeltaTable(folder, version=version)
    features = set(table.protocol().reader_features or []) - _HONOURED
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        features.add("columnMapping")
    if features:
        raise _unsupported(f"uses {listed(sorted(features))}, so its rows are not just those in its files")
    return table


def live_files(table: "DeltaTable", is_there: Callable[[PurePath], bool]) -> list[LiveFile]:
    """In the order in which they were written."""
    actions = pa.table(table.get_add_actions()).sort_by([("modification_time", "ascending"), ("path", "ascending")])
    paths = actions["path"].to_pylist()
    partitions = actions["partition"].to_pylist() if "partition" in actions.schema.names else [{}] * len(paths)
    names = list(map(_within, paths))
    if gone := next(filterfalse(is_there, names), None):
        raise InvalidInputError(
            "invalid_folder",
            f"The Delta table's log names {shown(gone, 200)}, which is not there. If VACUUM removed it, read a later "
            "table_version.",
        )
    return list(map(LiveFile, names, partitions))


def read_delta(folder: Path, version: int | None) -> tuple[Table, Origin]:
    table = open_table(folder, version)
    schema = pa.schema(field.remove_metadata() for field in pa.schema(table.schema().to_arrow()))
    files = live_files(table, lambda name: (folder / name).is_file())

    def parts() -> Iterator[pa.Table]:
        for file in files:
            current().check_in()
            for part in read_parquet(folder / file.name, keep_int96=False)[1]:
                stored = dict(zip(part.column_names, part.columns, strict=True))
                columns = [_column(field, stored, file, len(part)) for field in schema]
                yield pa.Table.from_arrays(columns, schema=schema)

    partitions = table.metadata().partition_columns
    details = {"table_version": table.version()} | ({"partitions": partitions} if partitions else {})
    return Table.from_parts(schema, parts()), Origin("parquet", details)


def write_delta(table_file: Path, folder: Path, partitions: list[str]) -> int:
    """Replace the rows of the table in this folder, or start one, in one commit. Returns the new version."""
    stored, parts = read_parquet(table_file, is_input=False)
    are_instants = INT96 in (stored.metadata or {})  # as Spark reads them
    schema = pa.schema(pa.field(f.name, _delta_type(f.type, are_instants), f.nullable) for f in stored)
    if (folder / DELTA_LOG).exists():
        own = open_table(folder).metadata().partition_columns
        partitions = own if set(own) <= set(schema.names) else partitions
    fine, cut = [field.name for field in stored if is_in_nanoseconds(field.type)], set[str]()

    def batches() -> Iterator[pa.RecordBatch]:
        for part in parts:
            cut.update(with_nanoseconds(part, fine))
            yield from part.cast(schema, safe=False).to_batches()

    with _refusing("unwritable_column", "The result does not fit a Delta table there", folder):
        _overwrite(folder, pa.RecordBatchReader.from_batches(schema, batches()), partitions)
    warn_of_nanoseconds(cut)
    return open_table(folder).version()


def try_overwriting(copy: Path) -> None:
    """Empty a copy of a table, to learn whether `deltalake` may and can replace its rows."""
    with _refusing("invalid_destination", "The Delta table's rows cannot be replaced", copy):
        table = open_table(copy)
        _overwrite(copy, pa.schema(table.schema().to_arrow()).empty_table(), table.metadata().partition_columns)


def _overwrite(folder: Path, rows: pa.Table | pa.RecordBatchReader, partitions: list[str]) -> None:
    from deltalake import PostCommitHookProperties, write_deltalake

    commit_only = PostCommitHookProperties(create_checkpoint=False, cleanup_expired_logs=False)
    write_deltalake(
        folder,
        rows,
        mode="overwrite",
        schema_mode="overwrite",
        partition_by=partitions,
        post_commithook_properties=commit_only,
    )


@contextmanager
def _refusing(code: str, fact: str, folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, MemoryError):
        raise
    except Exception as error:  # `deltalake` reports a type that it lacks as a bare Exception.
        reason = shown(str(error).removesuffix(f". {_COPY_IT}").replace(str(folder), "the table"), 300)
        raise InvalidInputError(code, f"{fact}: {reason}. Name another destination.") from None


def _column(field: pa.Field, stored: dict[str, pa.ChunkedArray], file: LiveFile, rows: int) -> pa.ChunkedArray:
    """A file has no partition columns, nor those that the table gained after it was written."""
    if field.name in stored and field.name not in file.partition:
        return stored[field.name].cast(field.type)
    return pa.repeat(pa.scalar(file.partition.get(field.name), field.type), rows)


def _delta_type(kind: pa.DataType, are_instants: bool) -> pa.DataType:
    """Delta has no unsigned integers, half floats, categories or columns without a type."""
    if pa.types.is_dictionary(kind):
        return _delta_type(kind.value_type, are_instants)
    if are_instants and pa.types.is_timestamp(kind):
        return pa.timestamp("us", "UTC")
    if pa.types.is_null(kind):
        return pa.string()
    if pa.types.is_unsigned_integer(kind):
        return _SIGNED[kind]
    return pa.float32() if pa.types.is_float16(kind) else portable_type(kind)


def _within(uri: str) -> PurePath:
    name = PurePath(unquote(uri))
    if name.is_absolute() or ".." in name.parts or "\0" in str(name) or re.match("[A-Za-z][A-Za-z0-9+.-]*:", uri):
        raise _unsupported(f"names the file {shown(uri, 200)} by a path that is not within its folder, as a clone does")
    return name


def _check_sidecars(log: Path) -> None:
    """A checkpoint may name further files, which `deltalake` would open wherever they are."""
    with _log_errors(log.parent):
        for checkpoint in log.glob("*.checkpoint.*"):
            if checkpoint.suffix == ".parquet":
                with pq.ParquetFile(checkpoint) as file:
                    named = file.read(["sidecar"])
                actions = named.drop_null().to_pylist() if named.num_columns else []
            else:
                lines = checkpoint.read_bytes().splitlines() if checkpoint.suffix == ".json" else []
                actions = [json.loads(line) for line in lines if line.strip()]
            for uri in (action["sidecar"]["path"] for action in actions if action.get("sidecar")):
                if not re.fullmatch(r"\w[\w.-]*", uri):
                    raise _unsupported(f"has a checkpoint that names {shown(uri, 200)}, outside its log")


@contextmanager
def _log_errors(folder: Path) -> Iterator[None]:
    from deltalake.exceptions import DeltaError, DeltaProtocolError

    try:
        yield
    except DeltaProtocolError as error:
        raise _unsupported(f"uses a feature that is not read: {shown(error, 200)}") from None
    except (DeltaError, ValueError, KeyError, TypeError, AttributeError) as error:
        reason = shown(str(error).replace(str(folder), "the table"), 200)
        raise InvalidInputError(
            "invalid_folder",
            f"The Delta table's log cannot be read: {reason}. It is damaged, or no longer holds this table_version.",
        ) from None


def _unsupported(fact: str) -> InvalidInputError:
    return InvalidInputError("unsupported_table", f"The Delta table {fact}. {_COPY_IT}")
