"""What is recorded of a job, and the names of the files in its folder."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from rebalance.fields import Fields
from rebalance.models.jobs import Problem, Status

INPUT = "input"
RESULT = "result"
SCRATCH = "scratch"
RECORD = "job.json"
RECEIPT = "receipt.json"


def now() -> datetime:
    return datetime.now(UTC)


class ResultFile(BaseModel):
    media_type: str
    extension: str
    size: int
    diagnostics_header: str | None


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
    """The stored format. A change that older records cannot be read under needs a new `format`."""

    format: Literal[1] = 1
    id: str
    owner: str
    request_id: str
    operation: str
    params: dict[str, Any]
    transfer: Transfer | None = None
    idempotency: Idempotency | None = None
    # It got a 202, so it outlives the server. Otherwise its caller is waiting on the line.
    durable: bool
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

    result: ResultFile | None = None
    diagnostics: dict[str, Any] | None = None
    error: Problem | None = None

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")
