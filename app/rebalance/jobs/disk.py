"""Private folders, the reserve of free disk, and writes that survive a crash."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rebalance.calls.saving import saving
from rebalance.jobs.problems import ServiceError


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def require_room(folder: Path, incoming_bytes: int, reserve: int) -> None:
    free = shutil.disk_usage(folder).free
    if free - incoming_bytes < reserve:
        raise ServiceError(
            "disk_full",
            f"The service's disk has {free:,} bytes free and keeps {reserve:,} in reserve "
            "(REBALANCE_MIN_FREE_DISK_BYTES). Delete jobs or datasets, or try later.",
        )


def share(source: Path, destination: Path, reserve: int) -> None:
    """Give a file a second name, so that deleting the first does not harm it."""
    destination.unlink(missing_ok=True)
    try:
        destination.hardlink_to(source)
    except FileNotFoundError:
        raise
    except OSError:  # It is on another volume, or on one that has no hard links.
        require_room(destination.parent, source.stat().st_size, reserve)
        shutil.copyfile(source, destination)


def remove_folders(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def flush(*paths: Path) -> None:
    """Wait until these files, or these folders' lists of names, are on the disk."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a name to write to. Even after a power cut, `path` is then wholly the old file or the new."""
    with saving(path, overwrite=True) as draft:
        yield draft
        flush(draft)
    flush(path.parent)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(text.encode())
