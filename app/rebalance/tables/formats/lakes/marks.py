"""Which files of a folder are a table's rows, and when no list of files can say.

These judge names alone, so that they serve a disk and S3 alike.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from rebalance.errors import InvalidInputError, shown

DELTA, DELTA_LOG = "Delta", "_delta_log"
# The mark by which readers know a finished folder, and ours, which a job's id follows. polars needs both empty.
FINISHED, WRITTEN_BY = "_SUCCESS", "_rebalance"

# A table format keeps replaced files beside the live ones. Each is known by a subfolder, and a name in that.
_FORMATS = {
    DELTA: (DELTA_LOG, "*"),
    "Iceberg": ("metadata", "*.metadata.json*"),
    "Hudi": (".hoodie", "*"),
    "Spark streaming": ("_spark_metadata", "*"),
}
_DRAFTS = re.compile(r"_temporary|__magic(_job-.*)?|\.spark-staging-.*|\.hive-staging.*")

NamesIn = Callable[[PurePath], Iterable[str]]


def names_on_disk(folder: PurePath) -> list[str]:
    return [path.name for path in Path(folder).glob("*")] if os.access(folder, os.R_OK) else []


def table_format(folder: PurePath, names_in: NamesIn) -> str | None:
    """The format whose table this very folder is."""
    for name, (subfolder, pattern) in _FORMATS.items():
        if any(fnmatchcase(found, pattern) for found in names_in(folder / subfolder)):
            return name
    return None


def enclosing_table(path: PurePath, names_in: NamesIn) -> tuple[str, PurePath] | None:
    """The format and the folder of a table that this path lies inside."""
    return next(((name, up) for up in path.parents if up.name and (name := table_format(up, names_in))), None)


def is_delta(folder: PurePath, names_in: NamesIn) -> bool:
    """Whether it is a Delta table rather than loose files. Any other table, or a part of one, is refused."""
    own = table_format(folder, names_in)
    if own == DELTA:
        return True
    if own:
        raise _not_loose(f"holds a table in the {own} format", own, "")
    if found := enclosing_table(folder, names_in):
        raise _not_loose(f"lies inside the {found[0]} table {shown(found[1].name)}", found[0], found[1].name)
    return False


def data_files(files: Collection[PurePath], hidden_folders: Collection[PurePath] = ()) -> list[PurePath]:
    """Of all that a folder holds, the files to read, in order. A folder that is not whole is refused."""
    entries = [*files, *hidden_folders]
    for entry in entries:
        _check_entry(entry)
    _check_marks(set(entries))
    folders = {parent for name in files for parent in name.parents}  # Some stores keep an object for each.
    return sorted((name for name in files if name not in folders and not any(map(is_hidden, name.parts))), key=_order)


def is_hidden(name: str) -> bool:
    """Writers keep their markers, checksums and drafts under such names."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or name.endswith("_$folder$")


def is_our_mark(name: str) -> bool:
    return bool(re.fullmatch(f"{WRITTEN_BY}(_[0-9a-z]+)?", name))


def _order(name: PurePath) -> list[list[str]]:
    """By name, with numbers by value, so that part-2 comes before part-10."""
    return [[re.sub("[0-9]+", lambda digits: digits[0].zfill(20), part), part] for part in name.parts]


def _check_entry(entry: PurePath) -> None:
    for depth, part in enumerate(entry.parts):
        if _DRAFTS.fullmatch(part):
            raise _unfinished(f"it holds {shown(PurePath(*entry.parts[: depth + 1]))}")
        for name, (subfolder, pattern) in _FORMATS.items():
            if part == subfolder and fnmatchcase(entry.name, pattern):
                within = "/".join(entry.parts[:depth]) or "."
                raise _not_loose(f"holds the {name} table {shown(within)}", name, within)
        if is_hidden(part):
            return


def _check_marks(entries: set[PurePath]) -> None:
    ours = [entry.parent for entry in entries if is_our_mark(entry.name)]
    if len(set(ours)) < len(ours) or any(folder / FINISHED not in entries for folder in ours):
        raise _unfinished(f"it lacks {FINISHED}, or holds more than one {WRITTEN_BY} file")
    for entry in entries:  # Databricks opens and closes each write with a file.
        closing = entry.name.replace("_started_", "_committed_", 1)
        if entry.name.startswith("_started_") and entry.with_name(closing) not in entries:
            raise _unfinished(f"it holds {shown(entry)} but no {shown(closing)}")


def _unfinished(sign: str) -> InvalidInputError:
    return InvalidInputError(
        "unfinished_folder",
        f"The folder is still being written, or its writer failed: {sign}. Wait for the writer or run it again. "
        "If you know that the files are whole, remove what it left.",
    )


def _not_loose(fact: str, kind: str, table: str) -> InvalidInputError:
    remedy = (
        f"Name the table's own folder, {shown(table)}."
        if kind == DELTA
        else "Export its current rows to Parquet or Delta in another folder, with an engine that reads the format."
    )
    return InvalidInputError(
        "unsupported_table",
        f"The folder {fact}, whose files cannot be read one by one: they may hold deleted and replaced rows. {remedy}",
    )
