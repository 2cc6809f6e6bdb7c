"""Checks a `source`, and makes it a local file or folder for the readers."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePath

from rebalance.core.runtime import current
from rebalance.errors import InvalidInputError, TooLargeError, shown
from rebalance.jobs.storage.local import LocalPlace
from rebalance.jobs.storage.places import Place, PlaceField, Storage, locate, names_beside, reaching
from rebalance.jobs.storage.s3 import S3Place
from rebalance.tables.formats.lakes.delta import live_files, needed_log, open_table, require_deltalake
from rebalance.tables.formats.lakes.marks import DELTA_LOG, data_files, is_delta
from rebalance.tables.formats.parquet_folder import files_in, loose_files


@dataclass(frozen=True)
class SourceFile:
    name: PurePath  # within the source's folder; empty if the source is this file
    place: Place
    size: int


def check_source(source: str, storage: Storage, most_bytes: int) -> int | None:
    """Its size, or None for a Delta table."""
    with reaching("source", source):
        files = _files(locate(source, "source", storage), source, storage)
    return None if files is None else _size_within(files, most_bytes)


def fetch(source: str, version: int | None, storage: Storage, local: Path) -> None:
    """Put the source at `local`: links to the very files that were checked, or copies of those in S3."""
    place = locate(source, "source", storage)
    with reaching("source", source):
        files = _files(place, source, storage)
        if files is None:
            fetch_delta_log(place, version, "source", storage, local)
            files = _live_files(place, version, storage, local)
        _size_within(files, current().limits.max_decompressed_bytes)
        _copy(files, local)


def fetch_delta_log(table: Place, version: int | None, use: PlaceField, storage: Storage, local: Path) -> None:
    """`deltalake` sees only this copy, so it has no need of credentials and no way to other files."""
    log = table / DELTA_LOG
    if isinstance(log, S3Place):
        sizes = {PurePath(name): size for name, size in log.sizes().items()}
        files = [SourceFile(name, log / name, sizes[name]) for name in needed_log(sizes, version)]
    else:
        locate(str(log.path), use, storage)
        names = [*files_in(log.path), *(PurePath("_sidecars", name) for name in (log / "_sidecars").names())]
        files = [_on_disk(log, name, use, storage) for name in needed_log(names, version)]
    _size_within(files, current().limits.max_decompressed_bytes)
    (local / DELTA_LOG).mkdir(parents=True)
    _copy(files, local / DELTA_LOG)


def _files(place: Place, source: str, storage: Storage) -> list[SourceFile] | None:
    """Every file that a source stands for, each of them allowed. None for a Delta table, whose log says."""
    found = place.stat()
    # Some stores keep an empty object under a folder's own name.
    if found and (found.size or not place.is_folder()):
        is_local = isinstance(place, LocalPlace)
        return [
            _on_disk(place, PurePath(), "source", storage) if is_local else SourceFile(PurePath(), place, found.size)
        ]
    if not _is_folder(place):
        raise _not_found(source)
    if is_delta(place.path, names_beside(place)):
        require_deltalake()
        return None
    if isinstance(place, LocalPlace):
        files = [_on_disk(place, name, "source", storage) for name in loose_files(place.path)]
    else:
        files = _objects_under(place)
    if not files:
        raise InvalidInputError("empty_file", f"The folder {shown(source, 200)} holds no files.")
    return files


def _is_folder(place: Place) -> bool:
    try:
        return place.is_folder()
    except FileNotFoundError:  # Nor is its bucket there.
        return False


def _on_disk(folder: Place, name: PurePath, use: PlaceField, storage: Storage) -> SourceFile:
    """Any file may be a link that leads out."""
    text = str(folder.path / name)
    place = locate(text, use, storage)
    if not (found := place.stat()):
        raise _not_found(text)
    if not os.access(place.path, os.R_OK):
        raise PermissionError("the file's permissions forbid it")
    return SourceFile(name, place, found.size)


def _objects_under(place: S3Place) -> list[SourceFile]:
    listed = place.sizes()
    sizes = {PurePath(key): size for key, size in listed.items() if not key.endswith("/")}
    # A key may hold "..", but that counts as a hidden name, so no copy lands outside its folder.
    names = data_files(sizes, [PurePath(key) for key in listed if key.endswith("/")])
    if odd := next((name for name in names if name.is_absolute() or str(name) not in listed), None):
        raise InvalidInputError("invalid_folder", f"The key of {shown(odd, 200)} has an empty name in it. Rename it.")
    return [SourceFile(name, place / name, sizes[name]) for name in names]


def _live_files(table: Place, version: int | None, storage: Storage, local: Path) -> list[SourceFile]:
    log = open_table(local, version)
    if isinstance(table, S3Place):
        sizes = table.sizes()
        files = live_files(log, lambda name: str(name) in sizes)
        return [SourceFile(file.name, table / file.name, sizes[str(file.name)]) for file in files]
    files = live_files(log, lambda name: os.path.lexists(table.path / name))
    return [_on_disk(table, file.name, "source", storage) for file in files]


def _size_within(files: list[SourceFile], most_bytes: int) -> int:
    if (size := sum(file.size for file in files)) > most_bytes:
        raise TooLargeError(
            "decompressed_too_large",
            f"The source has {size:,} bytes, and the limit is {most_bytes:,} (REBALANCE_MAX_DECOMPRESSED_BYTES).",
        )
    return size


def _copy(files: list[SourceFile], local: Path) -> None:
    for file in files:
        path = local / file.name
        path.parent.mkdir(parents=True, exist_ok=True)
        # A log may name a file twice, and a copy must never be written through a link.
        if not os.path.lexists(path):
            file.place.copy_to(path)


def _not_found(text: str) -> InvalidInputError:
    return InvalidInputError("source_not_found", f"There is no file or folder at {shown(text, 200)}.")
