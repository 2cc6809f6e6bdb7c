"""Following, fetching, listing and cancelling jobs."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.sse import EventSourceResponse

from rebalance.api import spec
from rebalance.api.errors import documented_problems
from rebalance.api.gate import caller_of
from rebalance.api.results import result_response
from rebalance.api.views import job_state
from rebalance.jobs.job import Job
from rebalance.jobs.problems import ServiceError
from rebalance.jobs.service import Service
from rebalance.models.jobs import JobPage, JobState

MAX_WAIT_SECONDS = 300
EVENT_SECONDS = 0.1

router = APIRouter(tags=["jobs"], responses=documented_problems(404, 422))


def own_job(request: Request, job_id: str) -> tuple[Service, Job]:
    caller = caller_of(request)
    return caller.service, caller.service.jobs.get(job_id, caller.owner)


@router.get("/v1/jobs")
async def list_jobs(
    request: Request,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    after: Annotated[str, Query(description="The `next` of the page before.")] = "",
) -> JobPage:
    """The caller's jobs, newest first, without their diagnostics."""
    caller = caller_of(request)
    service = caller.service
    ids = [job_id for job_id in service.jobs.newest_first(caller.owner) if not after or job_id < after]
    page = JobPage(jobs=[], next=ids[limit - 1] if len(ids) > limit else None)
    for job_id in ids[:limit]:
        with suppress(ServiceError):  # It expired just now.
            page.jobs.append(job_state(service, service.jobs.get(job_id, caller.owner)))
    return page


@router.get("/v1/jobs/{id}")
async def get_job(
    request: Request,
    id: str,
    wait: Annotated[
        float,
        Query(ge=0, description=f"Seconds to wait for the job to end. At most {MAX_WAIT_SECONDS} are waited."),
    ] = 0,
) -> JobState:
    """A job's status and progress, and once it has ended its diagnostics or error."""
    service, job = own_job(request, id)
    if wait:
        await service.queue.wait(job, min(wait, MAX_WAIT_SECONDS))
    return job_state(service, job)


@router.delete("/v1/jobs/{id}", status_code=204)
async def delete_job(request: Request, id: str) -> None:
    """Cancel a job and delete its files. A job that has already ended is forgotten altogether."""
    service, job = own_job(request, id)
    if job.ended:
        await service.queue.wait(job)  # Its record may still be on its way to the disk.
        await service.jobs.remove(job.id)
    else:
        await service.queue.cancel(job)


@router.get("/v1/jobs/{id}/result", **spec.describe_result())
async def get_result(request: Request, id: str) -> Response:
    """What a waiting call would have answered. `Range` fetches a part of it."""
    service, job = own_job(request, id)
    require_result(job)
    return await result_response(service, job)


def require_result(job: Job) -> None:
    """Raise unless the job's input and result are both in its folder."""
    if job.error:
        raise ServiceError("job_failed", f"The job failed ({job.error.code}): {job.error.detail}")
    if job.status == "cancelled":
        raise ServiceError("job_cancelled", "The job was cancelled, so it has no result.")
    if not job.ended:
        raise ServiceError("not_ready", f"The job is {job.status}. Wait with GET /v1/jobs/{job.id}?wait=60.")
    if not job.durable:
        raise ServiceError(
            "result_gone", "A waiting call's result is not kept. To keep one, send 'Prefer: respond-async'."
        )


async def _followed(request: Request, id: str) -> Job:
    """A dependency, so that an unknown job is refused before the stream begins."""
    return own_job(request, id)[1]


@router.get("/v1/jobs/{id}/events", response_class=EventSourceResponse)
async def get_events(request: Request, job: Annotated[Job, Depends(_followed)]) -> AsyncIterator[JobState]:
    """Server-sent events: the job as JSON each time it changes, until it ends."""
    service, sent = caller_of(request).service, None
    while True:
        is_last = job.ended or (service.queue.draining and job.status == "queued")
        if (state := job_state(service, job)) != sent:
            yield (sent := state)
        if is_last:
            return
        await service.queue.wait(job, EVENT_SECONDS)
