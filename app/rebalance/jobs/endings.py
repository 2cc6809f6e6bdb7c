"""How a try leaves its job: ended, or queued again."""

import logging

from rebalance.jobs import metrics
from rebalance.jobs.engine import Outcome
from rebalance.jobs.job import Job, now
from rebalance.jobs.logs import log
from rebalance.jobs.problems import problem

# Generous, since a server is mostly killed for reasons that are not the job's.
MAX_SERVER_DEATHS = 10
SHUTTING_DOWN = problem("shutting_down", "The service is shutting down. Send the request again.")


def conclude(job: Job, outcome: Outcome | None, stop_reason: str | None) -> None:
    """Without an outcome, the try was cut short."""
    if outcome is None and stop_reason == "shutdown" and not job.durable:
        outcome = Outcome(error=SHUTTING_DOWN)
    job.stage = None
    if stop_reason == "cancel":
        job.status = "cancelled"
    elif outcome is None:
        job.status, job.started_at, job.progress = "queued", None, 0
        return
    elif outcome.error:
        job.status, job.error = "failed", outcome.error
    else:
        job.status, job.progress = "succeeded", 1
        job.result, job.diagnostics, job.lineage = outcome.result, outcome.diagnostics, outcome.lineage
    job.finished_at = now()
    if job.callback:
        job.callback.next_attempt_at = job.finished_at


def after_server_death(job: Job) -> Outcome | None:
    job.server_deaths += job.status == "running"
    if job.server_deaths < MAX_SERVER_DEATHS:
        return None
    return Outcome(
        error=problem("worker_crashed", f"The service died {job.server_deaths} times while it ran this job.")
    )


def report_end(job: Job, outcome: Outcome | None) -> None:
    metrics.JOBS.labels(job.operation, job.status).inc()
    trace = outcome.trace if outcome else None
    log(
        "job_ended",
        logging.ERROR if trace else logging.INFO,
        request_id=job.request_id,
        job=job.id,
        operation=job.operation,
        status=job.status,
        code=job.error.code if job.error else None,
        attempts=job.attempts,
        **trace or {},
    )
