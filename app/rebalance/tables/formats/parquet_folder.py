"""A folder of Parquet files as one table."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePath

import pyarrow as pa

from rebalance.core.runtime import current
from rebalance.errors import InvalidInputError, listed, shown
from rebalance.tables.blocks import expect_bytes
from rebalance.tables.formats.lakes.delta import read_delta
from rebalance.tables.formats.lakes.hive import invalid_folder, partition_values, partitioned
from rebalance.tables.formats.lakes.marks import data_files, is_delta, is_hidden, names_on_disk
from rebalance.tables.formats.origin import Origin
from rebalance.tables.formats.parquet import open_writer, read_parquet
from rebalance.tables.formats.parquet_types import INT96
from rebalance.tables.parts import batched
from rebalance.tables.table import Table

FILE_BYTES = 64 << 20


def files_in(folder: Path) -> list[PurePath]:
    """The paths of all files within a folder, but for those in hidden subfolders."""
    return _walk(folder)[0]


def loose_files(folder: Path) -> list[PurePath]:
    """The paths of the files to read, within a folder that is no Delta table."""
    return data_files(*_walk(folder))


def not_versioned() -> InvalidInputError:
    return InvalidInputError("invalid_field", "The field 'table_version' is only for a Delta table. Leave it out.")


def read_parquet_folder(folder: Path, version: int | None) -> tuple[Table, Origin]:
    expect_bytes(sum((folder / name).stat().st_size for name in files_in(folder)))
    if is_delta(folder.resolve(), names_on_disk):
        return read_delta(folder, version)
    if version is not None:
        raise not_versioned()
    names = loose_files(folder)
    if not names:
        raise InvalidInputError("empty_file", "The folder holds no files.")
    schemas = _schemas(folder, names, keep_int96=True)
    # One far date in one file decides for all of them.
    if len(int96 := {INT96 in (schema.metadata or {}) for schema in schemas}) > 1:
        schemas = _schemas(folder, names, keep_int96=False)
    stored = _common_schema(names, schemas)
    partitions = partition_values(names)
    added = {column: values for column, values in partitions.items() if column not in stored.names}
    schema = pa.schema([*stored, *((column, values.type) for column, values in added.items())], stored.metadata)

    def parts() -> Iterator[pa.Table]:
        for number, name in enumerate(names):
            for part in read_parquet(folder / name, keep_int96=all(int96))[1]:
                own = part.select(stored.names)
                own = own if own.schema == stored else own.cast(stored)
                repeated = [pa.repeat(values[number], len(part)) for values in added.values()]
                yield pa.Table.from_arrays([*own.columns, *repeated], schema=schema)

    return Table.from_parts(schema, parts()), Origin("parquet", {"partitions": list(partitions)} if partitions else {})


def write_parquet_folder(table_file: Path, folder: Path, partitions: list[str]) -> None:
    """Cut one Parquet file into a folder, holding a few row groups at a time."""
    schema, parts = read_parquet(table_file, is_input=False)
    for number, rows in enumerate(batched(parts, pa.Table.get_total_buffer_size, FILE_BYTES)):
        for subfolder, own in partitioned(rows.combine_chunks().replace_schema_metadata(schema.metadata), partitions):
            current().check_in()
            (folder / subfolder).mkdir(parents=True, exist_ok=True)
            with open_writer(folder / subfolder / f"part-{number:05}-0.parquet", own.schema) as writer:
                writer.write_table(own)


def _walk(folder: Path) -> tuple[list[PurePath], list[PurePath]]:
    """The files, and the hidden subfolders, which are not entered."""

    def fail(error: OSError) -> None:
        raise error  # By default a subfolder that cannot be listed is passed over, and its rows with it.

    files: list[PurePath] = []
    hidden: list[PurePath] = []
    for parent, subfolders, names in os.walk(folder, onerror=fail):
        within = Path(parent).relative_to(folder)
        hidden += [within / name for name in subfolders if is_hidden(name)]
        subfolders[:] = [name for name in subfolders if not is_hidden(name)]
        if link := next((name for name in subfolders if Path(parent, name).is_symlink()), None):
            raise invalid_folder(
                f"{shown(within / link)} is a link to a folder, which is not followed. Move its files in."
            )
        files += [within / name for name in names]
    return files, hidden


def _schemas(folder: Path, names: list[PurePath], keep_int96: bool) -> list[pa.Schema]:
    schemas: list[pa.Schema] = []
    for name in names:
        current().check_in()
        try:
            schema = read_parquet(folder / name, keep_int96=keep_int96)[0]
        except pa.ArrowInvalid:
            raise invalid_folder(
                f"{shown(name)} is not a whole Parquet file. Remove it, or begin its name with _."
            ) from None
        # Like schemas are held once, since a folder may have many files and each many columns.
        schemas.append(schemas[-1] if schemas and schemas[-1].equals(schema, check_metadata=True) else schema)
    return schemas


def _common_schema(names: list[PurePath], schemas: list[pa.Schema]) -> pa.Schema:
    common = schemas[0]
    for name, schema in zip(names, schemas, strict=True):
        if odd := set(schema.names) ^ set(common.names):
            raise invalid_folder(f"only one of {shown(names[0])} and {shown(name)} has {listed(sorted(odd))}.")
        try:
            common = pa.unify_schemas([common, schema], promote_options="permissive")
        except pa.ArrowException as error:
            raise invalid_folder(
                f"{shown(name)} differs in type from the files before it: {shown(error, 200)}."
            ) from None
    return common
