"""What the service remembers, which all replicas share. `sql.Records` lists all that can be asked of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field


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
class PageFilter:
    """An owner's newest records, with ids between `above` and `below`, that are still kept."""

    owner: str
    limit: int
    kept_since: float
    below: str | None = None
    above: str | None = None
    statuses: Sequence[str] = ()
    operations: Sequence[str] = ()
