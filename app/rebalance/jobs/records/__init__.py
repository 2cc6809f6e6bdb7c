"""What the service remembers, which all replicas share. `sql.py` keeps it in SQLite or PostgreSQL.

Each call is one transaction. It raises OutageError if the database does not answer, and may then have happened or not.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from rebalance.jobs.job import Job
from rebalance.models.jobs import Callback, Dataset


@dataclass(frozen=True)
class Lease:
    """A replica holds a job for as long as it keeps renewing this, by the database's clock."""

    replica: str
    seconds: float


@dataclass(eq=False)
class Lane:
    """One owner's large or small jobs that wait for any replica."""

    owner: str
    large: bool
    count: int
    oldest: str


@dataclass(frozen=True)
class Overview:
    lanes: list[Lane] = field(default_factory=list)
    # By owner: the jobs that other replicas hold, and the bytes that are stored.
    queued_elsewhere: dict[str, int] = field(default_factory=dict)
    running_elsewhere: dict[str, int] = field(default_factory=dict)
    stored_bytes: dict[str, int] = field(default_factory=dict)
    has_callbacks_due: bool = False


@dataclass(frozen=True)
class Selection:
    """An owner's newest records, with ids between `above` and `below`, that are still kept."""

    owner: str
    limit: int
    kept_since: float
    below: str | None = None
    above: str | None = None
    statuses: Sequence[str] = ()
    operations: Sequence[str] = ()


class Records(Protocol):
    async def add_job(self, job: Job) -> bool:
        """Queue a job and keep its folder. False if its idempotency key already stands for a stored job."""

    async def job(self, id: str) -> Job | None: ...

    async def job_by_key(self, keys: Sequence[str]) -> Job | None: ...

    async def jobs(self, selection: Selection) -> list[Job]:
        """Without their diagnostics and lineage."""

    async def queued_ids(self, owner: str) -> list[str]: ...

    async def save_calls(self, calls: Sequence[Job], lease: Lease) -> list[str]:
        """Record waiting calls, and return the ids of those that someone has asked to cancel."""

    async def remove_job(self, id: str) -> None: ...

    async def remove_expired(self, kept_since: float, most_calls: int) -> bool:
        """Remove a batch of jobs and datasets, and tell whether there may be more."""

    async def overview(self, lease: Lease) -> Overview: ...

    async def claim(self, lane: Lane, lease: Lease) -> Job | None:
        """Start a new try at the lane's oldest job."""

    async def renew(self, held: Sequence[Job], lease: Lease) -> dict[tuple[str, int], bool]:
        """Write progress. For each try that is still held, by id and number: whether to cancel it."""

    async def release(self, job: Job, lease: Lease) -> bool:
        """Write a job's end, or queue it again. False, with nothing written, if that try is no longer held."""

    async def take_over(self, lease: Lease, restarted: bool) -> list[Job]:
        """Hold the jobs whose lease has run out, or after a restart those that this replica had."""

    async def ask_to_cancel(self, id: str, lease: Lease) -> Job | None:
        """Tell a job's holder. If it has none, hold it and return it."""

    async def claim_callbacks(self, most: int, seconds: float) -> list[Job]:
        """Jobs whose callback is due. It falls due again after `seconds`, should no outcome be saved."""

    async def save_callback(self, id: str, callback: Callback) -> None: ...

    async def add_dataset(self, dataset: Dataset, owner: str) -> None: ...

    async def dataset(self, id: str, owner: str) -> Dataset | None: ...

    async def datasets(self, selection: Selection) -> list[Dataset]: ...

    async def remove_dataset(self, id: str) -> None: ...

    async def charge(self, id: str, owner: str, size: int, quota: int | None) -> None:
        """Count a folder as this large, before it is written. One that no record comes to keep is discarded."""

    async def discarded_folders(self) -> list[str]: ...

    async def forget_folders(self, ids: Sequence[str]) -> None: ...

    async def name_owners(self, names: Mapping[str, str]) -> dict[str, str]:
        """Move records from these keys' digests to their names. Returns the names of all digests ever moved."""

    async def storage_id(self, proposed: str | None) -> str | None:
        """The mark of the storage that belongs with these records. The first that is proposed stays."""

    async def import_jobs(self, imported: Sequence[Job]) -> None:
        """Add jobs in any state, passing over those that are there already."""
