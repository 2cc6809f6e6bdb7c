"""A job as its caller sees it."""

from datetime import timedelta

from rebalance.jobs.job import Job
from rebalance.jobs.service import Service
from rebalance.models.jobs import JobState


def job_state(service: Service, job: Job) -> JobState:
    lifetime = timedelta(seconds=service.settings.keep_seconds)
    return JobState(
        **dict(job),
        queue_position=service.queue.position(job),
        expires_at=job.finished_at + lifetime if job.finished_at else None,
    )
