"""Holds uploads and running jobs to the disk's reserve and to each key's quota."""

import os
import shutil
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rebalance.jobs import disk
from rebalance.jobs.job import INPUT
from rebalance.jobs.problems import ServiceError
from rebalance.settings import Settings

# The disk is not looked at more often than this, nor for more than a twentieth of a job's time.
WATCH_SECONDS, WATCH_SHARE = 0.002, 1 / 20
# A small job is over by then, and is looked at once, at its end.
FIRST_LOOK_SECONDS = 0.02


@dataclass(frozen=True)
class Allowance:
    reserve: int = 0
    quota: int | None = None
    used: int = 0  # of the quota, when the job started

    def check_quota(self, more_bytes: int) -> None:
        if self.quota is not None and self.used + more_bytes > self.quota:
            raise over_quota(self.quota)


class Space:
    """The server's side."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self.folder = folder
        self.reserve = settings.min_free_disk_bytes
        self.quota = settings.quota_bytes or _equal_share(settings)
        # By owner: what the records count, and the uploads in this replica's hands.
        self.stored: Mapping[str, int] = {}
        self.uploading = Counter[str]()

    def allowance(self, owner: str) -> Allowance:
        return Allowance(self.reserve, self.quota, self.stored.get(owner, 0) + self.uploading[owner])


@dataclass
class UploadMeter:
    """Counts one upload as its owner's, until it is closed."""

    space: Space
    owner: str
    is_exempt: bool = False  # from the quota
    size: int = 0

    def check(self, incoming_bytes: int) -> None:
        disk.require_room(self.space.folder, incoming_bytes, self.space.reserve)
        if not self.is_exempt:
            self.space.allowance(self.owner).check_quota(incoming_bytes)

    def admit(self, size: int) -> None:
        """Before each write, since uploads come side by side and need not say how long they are."""
        self.check(size)
        self.size += size
        self.space.uploading[self.owner] += size

    def close(self) -> None:
        self.space.uploading[self.owner] -= self.size
        self.size = 0


class DiskWatch:
    """The worker's side. A job reports progress between blocks, and so before each one that it writes."""

    def __init__(self, folder: Path, allowance: Allowance, on_progress: Callable[[str, float], None] | None) -> None:
        self._folder = folder
        self._allowance = allowance
        self._on_progress = on_progress
        self._next_look = time.monotonic() + FIRST_LOOK_SECONDS
        self._written = self._longest_step = 0
        self.refusal: ServiceError | None = None

    def __call__(self, stage: str, fraction: float) -> None:
        if self._on_progress:
            self._on_progress(stage, fraction)
        if (started := time.monotonic()) >= self._next_look:
            self.check(expect_more=True)
            self._next_look = started + max(WATCH_SECONDS, (time.monotonic() - started) / WATCH_SHARE)

    def check(self, expect_more: bool = False) -> None:
        before, self._written = self._written, _bytes_in(self._folder, but=INPUT)
        self._longest_step = max(self._longest_step, self._written - before)
        allowance = self._allowance
        try:
            if self._written:  # A job that writes nothing is not the one to stop.
                disk.require_room(self._folder, self._longest_step * expect_more, allowance.reserve)
                allowance.check_quota(self._written)
        except ServiceError as error:
            self.refusal = error
            raise


def over_quota(quota: int) -> ServiceError:
    return ServiceError(
        "quota_exceeded",
        f"This would take the key's data past its quota of {quota:,} bytes (REBALANCE_QUOTA_BYTES). "
        "Delete jobs or datasets, or ask for less.",
    )


def _equal_share(settings: Settings) -> int | None:
    owners, url = set(settings.owners().values()), settings.files_url()
    if len(owners) < 2 or url.startswith("s3://"):
        return None
    return shutil.disk_usage(url).total // len(owners)


def _bytes_in(folder: Path | str, but: str = "") -> int:
    total = 0
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                if entry.is_dir(follow_symlinks=False):
                    total += _bytes_in(entry.path)
                elif entry.name != but:
                    total += entry.stat(follow_symlinks=False).st_size
    return total
