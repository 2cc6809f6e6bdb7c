"""A result as one commit to a Delta table.

`deltalake` makes the commit on a copy of the log in the job's folder. Its data files are then published, which changes
nothing for the table's readers, and last the one file that commits them.
"""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from rebalance.errors import shown
from rebalance.jobs.problems import ServiceError
from rebalance.jobs.storage.destinations import Destination
from rebalance.jobs.storage.local import LocalPlace, rename_in
from rebalance.jobs.storage.places import Place, Storage, reaching
from rebalance.jobs.storage.publishing import fingerprint, publish_files, tidy_files
from rebalance.jobs.storage.sources import fetch_delta_log
from rebalance.tables.formats.lakes.delta import try_overwriting, write_delta
from rebalance.tables.formats.lakes.marks import DELTA_LOG


class Commit(BaseModel):
    version: int
    data_files: list[str]
    fingerprint: str | None

    @property
    def log_file(self) -> str:
        return _log_file(self.version)


def check_replaceable(destination: Destination, storage: Storage, copy: Path) -> None:
    if destination.exists:
        _copy_log(destination, storage, copy)
        try_overwriting(copy)


def prepare_commit(
    table_file: Path, partitions: list[str], destination: Destination, storage: Storage, copy: Path
) -> Commit:
    if destination.exists:
        _copy_log(destination, storage, copy)
    version = write_delta(table_file, copy, partitions)
    names = [file.relative_to(copy) for file in copy.rglob("*.parquet") if file.is_file()]
    return Commit(
        version=version,
        data_files=sorted(name.as_posix() for name in names if name.parts[0] != DELTA_LOG),
        fingerprint=fingerprint(LocalPlace(copy / _log_file(version))),
    )


def publish_commit(commit: Commit, copy: Path, destination: Destination, job_id: str) -> None:
    table = destination.place
    if isinstance(table, LocalPlace):
        _check_no_links(table, commit)
    publish_files({table / name: copy / name for name in commit.data_files}, False, job_id)
    entry = table / commit.log_file
    with suppress(FileExistsError):  # It may be our own, if the answer to an earlier try was lost.
        if isinstance(entry, LocalPlace):
            rename_in(copy / commit.log_file, entry.path, False, job_id)
        else:
            entry.create(copy / commit.log_file)
    if not is_committed(commit, table):
        raise ServiceError(
            "destination_exists",
            f"Another writer committed to {shown(destination.text, 200)} first, and its rows stay. "
            "Send the request again, with overwrite=true, to replace them.",
        )


def is_committed(commit: Commit, table: Place) -> bool:
    return fingerprint(table / commit.log_file) == commit.fingerprint


def tidy_commit(commit: Commit, table: Place, job_id: str) -> None:
    """Remove the data files of a commit that was not made."""
    tidy_files(table, [*commit.data_files, commit.log_file], job_id)
    if not is_committed(commit, table):
        if isinstance(table, LocalPlace):
            with suppress(OSError):  # It is empty only if this job made it.
                (table.path / DELTA_LOG).rmdir()
        table.remove(commit.data_files)


def _copy_log(destination: Destination, storage: Storage, copy: Path) -> None:
    with reaching("destination", destination.text):
        fetch_delta_log(destination.place, None, "destination", storage, copy)


def _check_no_links(table: LocalPlace, commit: Commit) -> None:
    for folder in {(table.path / name).parent for name in commit.data_files}:
        if folder.resolve() != folder:
            detail = f"The destination's subfolder {shown(folder.name)} is a link, which is not followed."
            raise ServiceError("destination_not_allowed", detail)


def _log_file(version: int) -> str:
    return f"{DELTA_LOG}/{version:020}.json"
