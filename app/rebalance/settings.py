"""Every setting of the service. Each is read from the environment as REBALANCE_<NAME>."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import unquote

import psutil
from pydantic import BeforeValidator, Field, FilePath, PositiveFloat, PositiveInt, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from rebalance.core.runtime import usable_cores
from rebalance.limits import GIB, Limits

MIB = 1 << 20
S3_ATTEMPTS = 10
CONTAINER_MEMORY_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


CommaSeparated = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "rebalance"


def _default_workers() -> int:
    # One more than the cores, since one worker is kept for small jobs.
    return min(usable_cores() + 1, 8)


def _machine_memory() -> int:
    sizes = [psutil.virtual_memory().total]
    for name in CONTAINER_MEMORY_FILES:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(name).read_text()))
    return min(sizes)


def key_digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


class Settings(BaseSettings, Limits):
    """docs/deploying.md describes each of these."""

    model_config = SettingsConfigDict(env_prefix="REBALANCE_", env_ignore_empty=True)

    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8000, ge=0, le=65535)
    root_path: str = ""
    workers: PositiveInt = Field(default_factory=_default_workers)
    data_dir: Path = Field(default_factory=_default_data_dir)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    api_keys: CommaSeparated = Field([], repr=False)
    named_keys: CommaSeparated = Field([], repr=False)
    no_auth: bool = False
    allowed_hosts: CommaSeparated = []

    database_url: str | None = Field(None, repr=False)
    storage_url: str | None = None
    lease_seconds: float = Field(15, ge=2)

    allowed_callbacks: CommaSeparated = []
    webhook_secret: str | None = Field(None, repr=False)

    allowed_sources: CommaSeparated = []
    allowed_destinations: CommaSeparated = []
    s3_endpoint: str | None = Field(None, pattern="^https?://")
    s3_region: str | None = None
    s3_attempts: PositiveInt = S3_ATTEMPTS

    scheduler: str | None = None
    tls_ca_file: FilePath | None = None
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None

    max_upload_bytes: PositiveInt = 2 * GIB
    min_free_disk_bytes: int = Field(64 * MIB, ge=0)
    quota_bytes: PositiveInt | None = None
    stall_seconds: PositiveFloat = 60

    max_queued_jobs: PositiveInt = 64
    max_job_seconds: PositiveFloat = 3600
    max_attempts: PositiveInt = 3
    small_job_bytes: int = Field(MIB, ge=0)
    small_job_seconds: PositiveFloat = 5
    drain_seconds: float = Field(25, ge=0)

    keep_seconds: PositiveFloat = 24 * 3600
    max_kept_calls: int = Field(50_000, ge=0)

    @field_validator("root_path")
    @classmethod
    def _plain_prefix(cls, path: str) -> str:
        if not re.fullmatch(r"(/[\w.~@:-]+)*/?", path, re.ASCII):
            raise ValueError("give the proxy's prefix as a path, such as /ml/rebalance")
        return path.removesuffix("/")

    @field_validator("storage_url")
    @classmethod
    def _folder_or_bucket(cls, url: str | None) -> str | None:
        if url is None or re.fullmatch(r"s3://[A-Za-z0-9][\w.-]*(/[^/?#]+)*/?", url):
            return url
        path = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
        if "://" in path:
            raise ValueError("give a folder, or s3://bucket/prefix")
        return os.path.realpath(path)

    @field_validator("named_keys")
    @classmethod
    def _names_and_keys(cls, entries: list[str]) -> list[str]:
        if not all(re.fullmatch(r"[\w.-]{1,40}:\S.*", entry, re.ASCII) for entry in entries):
            raise ValueError("give each as name:key, with a name of up to 40 letters, digits, dots and dashes")
        if len({entry.partition(":")[2] for entry in entries}) < len(set(entries)):
            raise ValueError("one key is given two names")
        return entries

    @model_validator(mode="after")
    def _keys_or_none(self) -> Self:
        if self.no_auth and self.owners():
            raise ValueError("--no-auth and the keys that are set contradict each other; give one of them")
        return self

    @model_validator(mode="after")
    def _callbacks_are_signed(self) -> Self:
        if self.allowed_callbacks and not self.webhook_secret:
            raise ValueError("REBALANCE_ALLOWED_CALLBACKS needs REBALANCE_WEBHOOK_SECRET, to sign them with")
        return self

    @model_validator(mode="after")
    def _tls_or_none(self) -> Self:
        files = [self.tls_ca_file, self.tls_cert, self.tls_key]
        if any(files) != all(files):
            raise ValueError("TLS needs all of REBALANCE_TLS_CA_FILE, REBALANCE_TLS_CERT and REBALANCE_TLS_KEY")
        if self.scheduler and not re.fullmatch("(tcp|tls)://.+:[0-9]+", self.scheduler):
            raise ValueError("Give the scheduler as tcp://host:port or tls://host:port")
        if self.scheduler and self.scheduler.startswith("tls://") != all(files):
            raise ValueError("A tls:// scheduler needs the REBALANCE_TLS_ files, and with them it must be tls://")
        return self

    def owners(self) -> dict[str, str]:
        """By each key's digest, what its jobs and datasets are kept under: its name, or else that digest."""
        digests = [key_digest(key.encode()) for key in self.api_keys]
        named = [entry.split(":", 1) for entry in self.named_keys]
        return {digest: digest for digest in digests} | {key_digest(key.encode()): name for name, key in named}

    def files_url(self) -> str:
        return self.storage_url or str(self.data_dir.absolute() / "files")

    def job_limits(self) -> Limits:
        values = self.model_dump(include=set(Limits.model_fields))
        values["max_job_memory_bytes"] = self.max_job_memory_bytes or _machine_memory() // 2
        return Limits(**values)
