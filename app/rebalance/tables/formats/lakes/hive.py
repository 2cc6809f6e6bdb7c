"""Hive's partitions: a subfolder named `column=value` gives its files that column."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from rebalance.errors import InvalidInputError, shown
from rebalance.tables.parts import take_rows

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# Only where a number would be written back the same way: 007 stays text.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
# Hive's own list. Arrow would escape all that is not ASCII too, which Hive and Spark then decode byte by byte.
_ESCAPED = re.compile(r"""[\x00-\x1f"#%'*/:=?\\\x7f{\[\]^]""")


def partition_values(names: list[PurePath]) -> dict[str, pa.Array]:
    """Each partition column, with a value for each file."""
    columns = _columns_of(names[0])
    if odd := next((name for name in names if set(_columns_of(name)) != set(columns)), None):
        raise invalid_folder(f"{shown(names[0])} and {shown(odd)} are partitioned by different columns.")
    if not columns:
        return {}
    from pyarrow.dataset import HivePartitioning, get_partition_keys

    hive = HivePartitioning(pa.schema(dict.fromkeys(columns, pa.string())))
    try:
        found = [get_partition_keys(hive.parse(f"/{name.as_posix()}")) for name in names]
    except pa.ArrowInvalid as error:
        raise invalid_folder(f"a subfolder needs another name: {shown(error, 200)}.") from None
    return {column: _typed([values[column] for values in found]) for column in columns}


def partitioned(rows: pa.Table, columns: list[str]) -> Iterator[tuple[PurePath, pa.Table]]:
    """Each partition's subfolder and its rows, in their order and without these columns."""
    if not columns:
        yield PurePath(), rows
        return
    keys = [str(number) for number in range(len(columns))]
    texts = pa.table([*(rows[name].cast(pa.string()) for name in columns), np.arange(len(rows))], [*keys, "row"])
    groups, stored = texts.group_by(keys, use_threads=False).aggregate([("row", "list")]), rows.drop_columns(columns)
    for values, members in zip(groups.select(keys).to_pylist(), groups["row_list"], strict=True):
        yield PurePath(*map(_subfolder, columns, values.values())), take_rows(stored, members.values.to_numpy())


def invalid_folder(reason: str) -> InvalidInputError:
    return InvalidInputError("invalid_folder", f"The folder cannot be read as one table: {reason}")


def _columns_of(name: PurePath) -> list[str]:
    return [unquote(part.partition("=")[0]) for part in name.parent.parts if "=" in part]


def _typed(texts: list[str | None]) -> pa.Array:
    are_integers = all(text is None or _INTEGER.fullmatch(text) for text in texts)
    return pa.array(texts, pa.string()).cast(pa.int64() if are_integers else pa.string())


def _subfolder(column: str, value: str | None) -> str:
    """Hive has no name for empty text, and files it with the nulls."""
    return "=".join(
        _ESCAPED.sub(lambda found: f"%{ord(found[0]):02X}", text) for text in (column, value or NULL_PARTITION)
    )
