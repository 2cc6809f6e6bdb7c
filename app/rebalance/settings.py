"""Every setting of the service. Each is read from the environment as REBALANCE_<NAME>."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, Self

import psutil
from pydantic import BeforeValidator, Field, FilePath, PositiveFloat, PositiveInt, model_validator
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


class Settings(BaseSettings, Limits):
    """docs/deploying.md describes each of these."""

    model_config = SettingsConfigDict(env_prefix="REBALANCE_", env_ignore_empty=True)

    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8000, ge=0, le=65535)
    workers: PositiveInt = Field(default_factory=_default_workers)
    data_dir: Path = Field(default_factory=_default_data_dir)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    api_keys: CommaSeparated = Field([], repr=False)
    no_auth: bool = False
    allowed_hosts: CommaSeparated = []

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
    stall_seconds: PositiveFloat = 60

    max_queued_jobs: PositiveInt = 64
    max_job_seconds: PositiveFloat = 3600
    max_attempts: PositiveInt = 3
    small_job_bytes: int = Field(MIB, ge=0)
    small_job_seconds: PositiveFloat = 5
    drain_seconds: float = Field(25, ge=0)

    keep_seconds: PositiveFloat = 24 * 3600
    max_kept_calls: int = Field(50_000, ge=0)

    @model_validator(mode="after")
    def _keys_or_none(self) -> Self:
        if self.no_auth and self.api_keys:
            raise ValueError("--no-auth and REBALANCE_API_KEYS contradict each other; give one of them")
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

    def job_limits(self) -> Limits:
        values = self.model_dump(include=set(Limits.model_fields))
        values["max_job_memory_bytes"] = self.max_job_memory_bytes or _machine_memory() // 2
        return Limits(**values)
