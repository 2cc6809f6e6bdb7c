"""A job as a row, and back."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Row

from rebalance.jobs import ids
from rebalance.jobs.job import Job
from rebalance.jobs.logs import log
from rebalance.jobs.problems import problem
from rebalance.models.jobs import Callback

FINDINGS = {"diagnostics", "lineage"}
# These change without the record being written again.
KEPT_IN_COLUMNS = ("owner", "progress", "stage", "cancel_asked")
DAMAGED = problem("record_damaged", "The job's record is damaged, and is kept for the operator. Send the job again.")


def row_of(job: Job) -> dict[str, Any]:
    return {"id": job.id, "owner": job.owner, "cancel_asked": job.cancel_asked} | state_of(job)


def state_of(job: Job) -> dict[str, Any]:
    """The columns that a job's holder may write."""
    return {
        "operation": job.operation,
        "status": job.status,
        "durable": job.durable,
        "large": job.large,
        "idempotency_key": job.idempotency.key if job.idempotency and not _frees_its_key(job) else None,
        "attempts": job.attempts,
        "progress": job.progress,
        "stage": job.stage,
        "finished_at": job.finished_at.timestamp() if job.finished_at else None,
        "callback_due": due(job.callback),
        "record": job.model_dump_json(exclude=FINDINGS),
        "findings": job.model_dump_json(include=FINDINGS),
    }


def _frees_its_key(job: Job) -> bool:
    """Repeating a waiting call that failed runs it again."""
    return job.durable and job.awaited and job.status in ("failed", "cancelled")


def due(callback: Callback | None) -> float | None:
    return callback.next_attempt_at.timestamp() if callback and callback.next_attempt_at else None


def job_of(row: Row[Any]) -> Job:
    """A damaged record reads as a failed job, so that it can be listed and deleted like any other."""
    columns = row._mapping
    try:
        stored = json.loads(row.record) | json.loads(columns.get("findings", "{}"))
        return Job.model_validate(stored | {name: columns[name] for name in KEPT_IN_COLUMNS})
    except (ValueError, TypeError):
        log("record_damaged", logging.ERROR, job=row.id)
    return Job(
        **{name: columns[name] for name in ("id", "owner", "operation", "durable", "large", "attempts")},
        request_id="",
        params={},
        status="failed",
        error=DAMAGED,
        created_at=ids.made_at(row.id),
        finished_at=datetime.fromtimestamp(row.finished_at, UTC) if row.finished_at else None,
    )
