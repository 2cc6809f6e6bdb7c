"""All that is said to S3. Its failures leave here as OSError, as those of a disk do."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from rebalance.core.runtime import current

PART_BYTES, MOST_PARTS, UPLOADS_AT_ONCE = 16 << 20, 10_000, 4

_ERRORS = {403: PermissionError, 404: FileNotFoundError, 409: FileExistsError, 412: FileExistsError}
_session_lock = threading.Lock()


@dataclass(frozen=True)
class Stat:
    size: int
    mtime_ns: int


def connect(endpoint: str | None, region: str | None, attempts: int) -> Any:
    """A client for one use, since a client that has seen many failures stops trying again."""
    from botocore.config import Config

    config = Config(
        connect_timeout=10,
        read_timeout=60,
        retries={"mode": "standard", "total_max_attempts": attempts},  # with exponential backoff and jitter
        # Many stores other than Amazon's lack the newer checksums.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    with _session_lock, _as_os_errors():
        region = region or os.environ.get("AWS_REGION")
        return _session().client("s3", endpoint_url=endpoint, region_name=region, config=config)


@cache
def _session() -> Any:
    import boto3

    return boto3.Session()


@dataclass(frozen=True)
class S3Place:
    """An object, or the folder that the keys under it make."""

    path: PurePosixPath  # bucket/key
    client: Any = field(compare=False)

    @property
    def key(self) -> str:
        return "/".join(self.path.parts[1:])

    def __truediv__(self, name: str | PurePath) -> "S3Place":
        return self.at(self.path / name)

    def at(self, path: PurePath) -> "S3Place":
        return replace(self, path=PurePosixPath(path))

    def stat(self) -> Stat | None:
        """Of a file, and None if there is none."""
        if self.key:
            with suppress(FileNotFoundError):
                found = self._call("head_object", Key=self.key)
                return Stat(found["ContentLength"], int(found["LastModified"].timestamp()) * 10**9)
        return None

    def is_folder(self) -> bool:
        """A bucket that does not exist is a FileNotFoundError."""
        return bool(self._call("list_objects_v2", Prefix=self._prefix, MaxKeys=1).get("Contents"))

    def names(self) -> Iterator[str]:
        """What lies directly in a folder."""
        for page in self._pages("list_objects_v2", Prefix=self._prefix, Delimiter="/"):
            keys = [each["Key"] for each in page.get("Contents", [])]
            keys += [each["Prefix"] for each in page.get("CommonPrefixes", [])]
            yield from (name for key in keys if (name := key.removeprefix(self._prefix).removesuffix("/")))

    def sizes(self) -> dict[str, int]:
        """Of all objects under a folder, by the rest of their keys. One that ends in a slash stands for a subfolder."""
        pages = self._pages("list_objects_v2", Prefix=self._prefix)
        found = {each["Key"]: each["Size"] for page in pages for each in page.get("Contents", [])}
        return {key.removeprefix(self._prefix): size for key, size in found.items() if key != self._prefix}

    def read(self, start: int, length: int) -> bytes:
        with _as_os_errors():
            return self._call("get_object", Key=self.key, Range=f"bytes={start}-{start + length - 1}")["Body"].read()

    def copy_to(self, local: Path) -> None:
        """A download that breaks off is taken up again."""
        from boto3.s3.transfer import TransferConfig

        config = TransferConfig(use_threads=False, multipart_chunksize=PART_BYTES)
        with _as_os_errors(), local.open("wb") as copy:
            self.client.download_fileobj(
                self.path.parts[0], self.key, copy, Config=config, Callback=lambda _: current().check_in()
            )

    def copy_from(self, other: "S3Place") -> None:
        """Within the store, with no download."""
        with _as_os_errors():
            self.client.copy({"Bucket": other.path.parts[0], "Key": other.key}, self.path.parts[0], self.key)

    def upload(self, local: Path) -> None:
        with _as_os_errors():
            self.client.upload_file(local, self.path.parts[0], self.key)

    def write(self, content: bytes) -> None:
        self._call("put_object", Key=self.key, Body=content)

    def create(self, file: Path) -> None:
        """Put a small file here, or raise FileExistsError if another writer has got there first."""
        self._call("put_object", Key=self.key, Body=file.read_bytes(), IfNoneMatch="*")

    def remove(self, names: list[str]) -> None:
        """Delete these from a folder, if they are there."""
        with ThreadPoolExecutor(UPLOADS_AT_ONCE) as pool:
            list(pool.map(lambda name: self._call("delete_object", Key=self._prefix + name), names))

    def check_writable(self) -> None:
        """An upload that is begun and given up needs the right to write, and leaves nothing."""
        MultipartUpload.begin(self).abort()

    def abort_uploads(self, is_ours: Callable[[str], bool]) -> None:
        """Give up the open uploads, of this key or under it, that a killed worker left."""
        with suppress(PermissionError):  # Listing them is a right of its own.
            for page in list(self._pages("list_multipart_uploads", Prefix=self.key)):
                for each in page.get("Uploads", []):
                    if is_ours(each["Key"]):
                        MultipartUpload(self.at(PurePath(self.path.parts[0], each["Key"])), each["UploadId"]).abort()

    @property
    def _prefix(self) -> str:
        return f"{self.key}/" if self.key else ""

    def _call(self, action: str, **arguments: object) -> Any:
        with _as_os_errors():
            return getattr(self.client, action)(Bucket=self.path.parts[0], **arguments)

    def _pages(self, action: str, **arguments: object) -> Iterator[Any]:
        with _as_os_errors():
            yield from self.client.get_paginator(action).paginate(Bucket=self.path.parts[0], **arguments)


@dataclass(frozen=True)
class MultipartUpload:
    """A multipart upload, of which nothing shows until it is completed."""

    place: S3Place
    id: str
    etags: dict[int, str] = field(default_factory=dict)

    @classmethod
    def begin(cls, place: S3Place) -> "MultipartUpload":
        return cls(place, place._call("create_multipart_upload", Key=place.key)["UploadId"])

    def send(self, file: Path, start: int, length: int) -> None:
        with file.open("rb") as content:
            content.seek(start)
            number = start // length + 1
            self.etags[number] = self._call("upload_part", PartNumber=number, Body=content.read(length))["ETag"]

    def complete(self) -> None:
        parts = [{"PartNumber": number, "ETag": etag} for number, etag in sorted(self.etags.items())]
        self._call("complete_multipart_upload", MultipartUpload={"Parts": parts})

    def abort(self) -> None:
        with suppress(FileNotFoundError, PermissionError):
            self._call("abort_multipart_upload")

    def _call(self, action: str, **arguments: object) -> Any:
        return self.place._call(action, Key=self.place.key, UploadId=self.id, **arguments)


@contextmanager
def uploading(files: Mapping[S3Place, Path]) -> Iterator[None]:
    """Send every byte, run the block, and only then let the files show. Any failure aborts the uploads."""
    uploads: dict[S3Place, MultipartUpload] = {}

    def begin(place: S3Place) -> None:
        uploads[place] = MultipartUpload.begin(place)

    def send(place: S3Place, start: int, length: int) -> None:
        uploads[place].send(files[place], start, length)

    def complete(place: S3Place) -> None:
        uploads[place].complete()
        del uploads[place]

    try:
        _side_by_side(begin, [(place,) for place in files])
        _side_by_side(send, [(place, *part) for place, file in files.items() for part in _parts(file)])
        yield
        _side_by_side(complete, [(place,) for place in files], may_cancel=False)
    except Exception:
        with suppress(OSError):  # The first failure is the one to report.
            _side_by_side(MultipartUpload.abort, [(upload,) for upload in uploads.values()], may_cancel=False)
        raise


def _parts(file: Path) -> list[tuple[int, int]]:
    size = file.stat().st_size
    length = max(PART_BYTES, -(-size // MOST_PARTS))
    return [(start, length) for start in range(0, size or 1, length)]


def _side_by_side(work: Callable[..., None], calls: list[tuple[Any, ...]], may_cancel: bool = True) -> None:
    pool = ThreadPoolExecutor(UPLOADS_AT_ONCE)
    try:
        for _ in pool.map(lambda arguments: work(*arguments), calls):
            if may_cancel:
                current().check_in()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    from boto3.exceptions import Boto3Error
    from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
    from s3transfer.exceptions import RetriesExceededError, S3DownloadFailedError  # type: ignore[import-untyped]

    try:
        yield
    except ClientError as error:
        status, said = error.response["ResponseMetadata"].get("HTTPStatusCode"), error.response.get("Error", {})
        raise _ERRORS.get(status, OSError)(f"S3 answered {said.get('Code')}: {said.get('Message')}") from None
    except NoCredentialsError:
        raise PermissionError("it has no S3 credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY") from None
    except (BotoCoreError, Boto3Error, RetriesExceededError, S3DownloadFailedError) as error:
        # Their own words hold the endpoint, which is the operator's business.
        raise OSError(f"the exchange with S3 failed with {type(error).__name__}") from None
