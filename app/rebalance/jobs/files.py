"""Where inputs and results are kept: a folder or a bucket that every replica reaches.

A name is `<id>/<file>`. A file that is not there is a FileNotFoundError.
"""

import errno
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Protocol

from rebalance.errors import shown
from rebalance.jobs import disk
from rebalance.jobs.problems import NO_ROOM, OutageError
from rebalance.jobs.storage.s3 import S3Place, connect
from rebalance.settings import MIB, Settings

CHUNK_BYTES = 2 * MIB
S3_READ_BYTES = 4 * CHUNK_BYTES
# Few, since a caller may be waiting. Where none is, the queue tries again.
STORAGE_ATTEMPTS = 3


class Files(Protocol):
    def put(self, name: str, local: Path) -> None:
        """Store a file, which shows whole or not at all, and outlives a power cut."""

    def fetch(self, name: str, local: Path) -> None: ...

    def copy(self, name: str, new_name: str) -> None: ...

    def size(self, name: str) -> int: ...

    def chunks(self, name: str, start: int, stop: int) -> Generator[bytes, None, None]: ...

    def remove(self, name: str) -> None:
        """Delete a file, or all that an id has, if it is there."""


def open_files(settings: Settings) -> Files:
    url, reserve = settings.files_url(), settings.min_free_disk_bytes
    if url.startswith("s3://"):
        return BucketFiles(PurePosixPath(url.removeprefix("s3://")), settings.s3_endpoint, settings.s3_region, reserve)
    return FolderFiles(disk.private_folder(Path(url)), reserve)


@dataclass(frozen=True)
class FolderFiles:
    root: Path
    reserve: int

    def put(self, name: str, local: Path) -> None:
        path = self.root / name
        with _reaching():
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with disk.replacing(path) as draft:
                disk.share(local, draft, self.reserve)
            disk.flush(self.root)

    def fetch(self, name: str, local: Path) -> None:
        with _reaching():
            disk.share(self.root / name, local, self.reserve)

    def copy(self, name: str, new_name: str) -> None:
        self.put(new_name, self.root / name)

    def size(self, name: str) -> int:
        with _reaching():
            return (self.root / name).stat().st_size

    def chunks(self, name: str, start: int, stop: int) -> Generator[bytes, None, None]:
        with _reaching(), (self.root / name).open("rb") as file:
            file.seek(start)
            while chunk := file.read(min(CHUNK_BYTES, stop - file.tell())):
                yield chunk

    def remove(self, name: str) -> None:
        path = self.root / name
        with _reaching():
            if path.is_dir():
                disk.remove_folders(path)
            else:
                path.unlink(missing_ok=True)


@dataclass(frozen=True)
class BucketFiles:
    prefix: PurePosixPath
    endpoint: str | None
    region: str | None
    reserve: int

    def put(self, name: str, local: Path) -> None:
        with _reaching():
            self._place(name).upload(local)

    def fetch(self, name: str, local: Path) -> None:
        disk.require_room(local.parent, self.size(name), self.reserve)
        with _reaching():
            self._place(name).copy_to(local)

    def copy(self, name: str, new_name: str) -> None:
        with _reaching():
            self._place(new_name).copy_from(self._place(name))

    def size(self, name: str) -> int:
        with _reaching():
            if found := self._place(name).stat():
                return found.size
        raise FileNotFoundError(errno.ENOENT, name)

    def chunks(self, name: str, start: int, stop: int) -> Generator[bytes, None, None]:
        for offset in range(start, stop, S3_READ_BYTES):
            with _reaching():
                content = self._place(name).read(offset, min(S3_READ_BYTES, stop - offset))
            yield from (content[at : at + CHUNK_BYTES] for at in range(0, len(content), CHUNK_BYTES))

    def remove(self, name: str) -> None:
        with _reaching():
            folder, _, file = name.partition("/")
            place = self._place(folder)
            place.remove([file] if file else list(place.sizes()))

    def _place(self, name: str) -> S3Place:
        return S3Place(self.prefix / name, _client(self.endpoint, self.region, STORAGE_ATTEMPTS))


_client = cache(connect)


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, FileNotFoundError | InterruptedError) or error.errno in NO_ROOM:
            raise
        detail = f"The service cannot reach its own storage: {shown(error.strerror or error, 200)}. Try later."
        raise OutageError("storage_unavailable", detail) from None
