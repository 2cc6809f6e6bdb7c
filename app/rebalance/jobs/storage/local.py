"""A place on a mounted volume, and results that are renamed into one so that they show whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from rebalance.core.runtime import current
from rebalance.jobs import disk
from rebalance.jobs.storage.s3 import Stat
from rebalance.tables.formats.lakes.marks import names_on_disk


@dataclass(frozen=True)
class LocalPlace:
    """It answers as an `S3Place` does."""

    path: Path

    def __truediv__(self, name: str | PurePath) -> "LocalPlace":
        return LocalPlace(self.path / name)

    def at(self, path: PurePath) -> "LocalPlace":
        return LocalPlace(Path(path))

    def stat(self) -> Stat | None:
        if not self.path.is_file():  # Reading a pipe or a device might never end.
            return None
        found = self.path.stat()
        return Stat(found.st_size, found.st_mtime_ns)

    def is_folder(self) -> bool:
        return self.path.is_dir()

    def names(self) -> Iterator[str]:
        return iter(names_on_disk(self.path))

    def read(self, start: int, length: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(length)

    def copy_to(self, local: Path) -> None:
        local.symlink_to(self.path)

    def remove(self, names: list[str]) -> None:
        """Delete these from a folder, and any folder that they leave empty, up to this one."""
        for name in names:
            (self.path / name).unlink(missing_ok=True)
            with suppress(OSError):
                for parent in PurePath(name).parents:
                    (self.path / parent).rmdir()

    def check_writable(self) -> None:
        parent = next(folder for folder in self.path.parents if folder.exists())
        if not parent.is_dir():
            raise NotADirectoryError
        if not os.access(parent, os.W_OK):
            raise PermissionError("its folder is not writable")


def rename_in(result: Path, path: Path, overwrite: bool, job_id: str) -> None:
    """Move a file or a folder beside its place under a hidden name, and then rename it."""
    draft, replaced = _hidden_names(path, job_id)
    made = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(result, draft)
    # The service's own files are private. These are for others, as far as the folder above lets them in.
    for each in [*made, draft, *(draft.rglob("*") if draft.is_dir() else [])]:
        each.chmod(0o755 if each.is_dir() else 0o644)
        disk.flush(each)

    current().check_in()
    if draft.is_dir():
        if overwrite and path.exists():
            path.rename(replaced)
        if path.exists() and any(path.iterdir()):
            raise FileExistsError
    elif not overwrite:
        try:
            # Unlike a rename, a link fails if another writer has got there first.
            path.hardlink_to(draft)
            draft.unlink()
        except OSError:  # Or the volume has no hard links.
            if path.exists():
                raise FileExistsError from None
    if draft.exists():
        draft.replace(path)
    disk.flush(path.parent)
    disk.remove_folders(replaced)


def undo_rename(path: Path, job_id: str) -> None:
    """Remove what a `rename_in` that was cut short left, and put back what it had moved aside."""
    draft, replaced = _hidden_names(path, job_id)
    if replaced.exists() and not path.exists():
        replaced.rename(path)
    disk.remove_folders(draft, replaced)
    draft.unlink(missing_ok=True)


def _hidden_names(path: Path, job_id: str) -> tuple[Path, Path]:
    return path.with_name(f".{job_id}.draft"), path.with_name(f".{job_id}.replaced")
