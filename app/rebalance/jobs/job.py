"""What is recorded of a job, and the names of the files in its folder."""

from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel, Field

from rebalance.fields import Fields
from rebalance.models.jobs import Callback, JobState, Lineage, Problem, Status

INPUT = "input"
RESULT = "result"
SCRATCH = "scratch"
KEPT_REPORT = "report.html"
RECEIPT = "receipt.json"

UNFINISHED = ("queued", "running")


def now() -> datetime:
    return datetime.now(UTC)


class ResultFile(BaseModel):
    media_type: str
    extension: str
    size: int
    diagnostics_header: str | None
    # Each try stores its own, so that one that ends late cannot replace the one that counted.
    name: str = RESULT


class Idempotency(BaseModel):
    key: str  # A digest of the owner and the Idempotency-Key.
    request: str  # A digest of the operation, its fields and its input.


class Transfer(Fields):
    source: str | None = Field(
        None,
        description="In place of `file`: an allowed path or s3:// URI, of a file, a folder of Parquet files "
        "or a Delta table.",
    )
    destination: str | None = Field(
        None,
        description="Write the result to this allowed path or s3:// URI, and answer with the diagnostics. "
        "End it with / for a folder of Parquet files or a Delta table.",
    )
    overwrite: bool = Field(False, description="Replace the destination if it exists.")
    destination_format: Literal["parquet", "delta"] | None = Field(
        None,
        description="What a destination that ends in / is. By default Parquet files, unless it is a Delta table now.",
        exclude_if=lambda value: value is None,  # so that a stored request's digest still matches
    )


class Job(BaseModel):
    """It is stored as JSON. A change that older records cannot be read under needs a migration."""

    id: str
    owner: str
    request_id: str
    operation: str
    params: dict[str, Any]
    transfer: Transfer | None = None
    idempotency: Idempotency | None = None
    input_bytes: int = 0
    filename: str | None = None  # for the report
    # It is stored, and any replica may run it. Otherwise it is a waiting call, which lives with its connection.
    durable: bool
    # Its caller did not ask for a 202.
    awaited: bool = False
    # It may not take the last worker.
    large: bool

    status: Status = "queued"
    attempts: int = 0
    worker_deaths: int = 0
    server_deaths: int = 0
    created_at: datetime = Field(default_factory=now)
    started_at: datetime | None = None
    finished_at: datetime | None = None
    progress: float = 0
    stage: str | None = None
    cancel_asked: bool = False

    result: ResultFile | None = None
    diagnostics: dict[str, Any] | None = None
    lineage: Lineage | None = None
    error: Problem | None = None
    callback: Callback | None = None

    @property
    def ended(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def has_destination(self) -> bool:
        return bool(self.transfer and self.transfer.destination)

    def state(self, keep_seconds: float, queue_position: int | None = None) -> JobState:
        """As its caller sees it."""
        expires_at = self.finished_at + timedelta(seconds=keep_seconds) if self.finished_at else None
        return JobState(**dict(self), queue_position=queue_position, expires_at=expires_at)

    def file(self, name: str) -> str:
        """The name under which one of its files is stored."""
        return f"{self.id}/{name}"
