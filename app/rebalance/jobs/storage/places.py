"""Which paths and S3 keys a request may name. Every source and destination is found through here."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath
from typing import Literal

from rebalance.errors import InvalidInputError, RebalanceError, shown
from rebalance.jobs.problems import NO_ROOM, ServiceError
from rebalance.jobs.storage.local import LocalPlace
from rebalance.jobs.storage.s3 import S3Place, connect
from rebalance.settings import S3_ATTEMPTS, Settings
from rebalance.tables.formats.lakes.marks import NamesIn

S3 = "s3://"
PlaceField = Literal["source", "destination"]
# A path with no links left in it, or a bucket and key.
Place = LocalPlace | S3Place

_BUCKET = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")
LONGEST_NAME, LONGEST_PATH = 255, 1000


@dataclass(frozen=True)
class Storage:
    """What the operator allows. A request has no say in any of it."""

    sources: tuple[str, ...]
    destinations: tuple[str, ...]
    data_dir: Path
    s3_endpoint: str | None
    s3_region: str | None
    s3_attempts: int = S3_ATTEMPTS
    storage_url: str | None = None  # Like `data_dir`, it holds every key's files.

    @classmethod
    def of(cls, settings: Settings) -> "Storage":
        prefixes = tuple(settings.allowed_sources), tuple(settings.allowed_destinations)
        return cls(
            *prefixes,
            settings.data_dir.absolute(),
            settings.s3_endpoint,
            settings.s3_region,
            settings.s3_attempts,
            settings.storage_url,
        )

    def __post_init__(self) -> None:
        for prefix in (*self.sources, *self.destinations):
            try:
                real_path(prefix)
            except ValueError as error:
                raise RebalanceError(
                    "invalid_setting", f"The allowed prefix is {shown(prefix, 200)}: {error}."
                ) from None


def locate(text: str, use: PlaceField, storage: Storage) -> Place:
    """The place that a field names, if it is allowed. A refusal does not tell whether it exists."""
    prefixes = storage.sources if use == "source" else storage.destinations
    setting = f"REBALANCE_ALLOWED_{use.upper()}S"
    if not prefixes:
        raise ServiceError(f"{use}_not_allowed", f"The field {use!r} is off until the operator sets {setting}.")
    try:
        path = real_path(text)
    except ValueError as error:
        raise InvalidInputError("invalid_field", f"The field {use!r} is {shown(text, 200)}: {error}.") from None
    # Whole names are compared, so /data/in does not allow /data/inbox. A key never matches a path, which has a root.
    allowed = any(path.is_relative_to(real_path(prefix)) for prefix in prefixes)
    own = [PurePosixPath(os.path.realpath(storage.data_dir))]
    own += [real_path(storage.storage_url)] if storage.storage_url else []
    if not allowed or any(path.is_relative_to(folder) or folder.is_relative_to(path) for folder in own):
        raise ServiceError(
            f"{use}_not_allowed",
            f"The {use} {shown(text, 200)} is not allowed. With its links followed, it must be under a prefix in "
            f"{setting}, and apart from the service's own data.",
        )
    if path.is_absolute():
        return LocalPlace(Path(path))
    with reaching(use, text):
        return S3Place(path, connect(storage.s3_endpoint, storage.s3_region, storage.s3_attempts))


def real_path(text: str) -> PurePosixPath:
    """An absolute path with its links followed, or bucket/key. Raises ValueError for anything else."""
    names = text.removeprefix(S3).removesuffix("/").split("/")
    if not text.startswith((S3, "/")):
        raise ValueError("give an absolute path or s3://bucket/key")
    if not text.isprintable():
        raise ValueError("it holds a character that cannot be printed")
    if len(text.encode()) > LONGEST_PATH or any(len(name.encode()) > LONGEST_NAME for name in names):
        raise ValueError(f"it may have {LONGEST_PATH:,} bytes, and each name in it {LONGEST_NAME}")
    if ".." in names:
        raise ValueError("give it without '..'")
    if not text.startswith(S3):
        return PurePosixPath(os.path.realpath(text))
    if not _BUCKET.fullmatch(names[0]) or {"", "."} & set(names) or set("?#\\") & set(text):
        raise ValueError("give a plain s3://bucket/key, since the endpoint and credentials are the operator's")
    return PurePosixPath(*names)


def names_beside(place: Place) -> NamesIn:
    """Lists other folders in this place's storage. Those above an allowed prefix may be closed to the service."""

    def names_in(folder: PurePath) -> Iterator[str]:
        with suppress(PermissionError):
            yield from place.at(folder).names()

    return names_in


@contextmanager
def reaching(use: PlaceField, text: str) -> Iterator[None]:
    """Turn the storage's own failures into answers."""
    try:
        yield
    except InterruptedError:  # A cancel.
        raise
    except OSError as error:
        if error.errno in NO_ROOM and use == "source":  # The disk that is full is then the service's own.
            raise
        reason = os.strerror(error.errno) if error.errno else shown(error, 300)
        raise ServiceError(
            "storage_denied" if isinstance(error, PermissionError) else "storage_failed",
            f"The service cannot {'read' if use == 'source' else 'write'} {shown(text, 200)}: {reason}.",
        ) from None
