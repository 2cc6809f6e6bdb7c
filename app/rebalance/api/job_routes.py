"""Following, fetching, listing and cancelling jobs."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent

from rebalance.api import spec
from rebalance.api.errors import problem_response
from rebalance.api.gate import caller_of
from rebalance.api.listing import JobQuery
from rebalance.api.results import stored_result
from rebalance.jobs.job import Job
from rebalance.jobs.problems import ServiceError
from rebalance.jobs.service import Service
from rebalance.models.jobs import JobPage, JobState, Problem
from rebalance.report.page import report_policy

MAX_WAIT_SECONDS = 300
EVENT_SECONDS = 0.1
LAST_EVENT = "end"

router = APIRouter(tags=["jobs"], responses=spec.problems(404, 422, 503))


async def _own_job(request: Request, job_id: str) -> tuple[Service, Job]:
    caller = caller_of(request)
    return caller.service, await caller.service.store.get(job_id, caller.owner)


@router.get("/v1/jobs")
async def list_jobs(request: Request, query: Annotated[JobQuery, Query()]) -> JobPage:
    """The caller's jobs, newest first, without their diagnostics."""
    caller = caller_of(request)
    page_filter = replace(query.page_filter(caller), statuses=query.status, operations=query.operation)
    found = await caller.service.store.page(page_filter)
    states = await caller.service.states(found[: query.limit])
    return JobPage(jobs=list(states), next=query.next_after([job.id for job in found]))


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
    service, job = await _own_job(request, id)
    [state] = await service.states([await service.wait(job, min(wait, MAX_WAIT_SECONDS))])
    return state


@router.delete("/v1/jobs/{id}", status_code=204)
async def delete_job(request: Request, id: str) -> None:
    """Cancel a job and delete its files. A job that has already ended is forgotten altogether."""
    service, job = await _own_job(request, id)
    # It may also end by itself while it is being cancelled.
    if job.ended or (job := await service.cancel(job)).status != "cancelled":
        await service.store.remove(job)
    elif job.durable:
        await service.store.clear(job.id)


@router.get("/v1/jobs/{id}/result", **spec.describe_result())
async def get_result(request: Request, id: str) -> Response:
    """What a waiting call would have answered. `Range` fetches a part of it."""
    service, job = await _own_job(request, id)
    _require_result(job)
    return await stored_result(request, service, job)


@router.get("/v1/jobs/{id}/report", response_class=HTMLResponse, responses=spec.problems(*spec.REPORT_PROBLEMS))
async def get_report(request: Request, id: str) -> Response:
    """The job as one self-contained HTML file, for as long as its result is kept."""
    service, job = await _own_job(request, id)
    _require_result(job)
    report = await service.reports.get(job, caller_of(request).request_id)
    if isinstance(report, Problem):
        return problem_response(report)
    policy = f"{report_policy(report)}; frame-ancestors 'self'"
    return HTMLResponse(report, headers={"Content-Security-Policy": policy, "Cache-Control": "no-store"})


def _require_result(job: Job) -> None:
    """Raise unless the job's input and result are both stored."""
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


async def _followed(request: Request, id: str, last_event_id: Annotated[str, Header()] = "") -> Job:
    """A dependency, so that it can answer before the stream begins."""
    _, job = await _own_job(request, id)
    if job.ended and last_event_id == LAST_EVENT:
        raise HTTPException(204)  # An EventSource connects again and again until it is told this.
    return job


@router.get("/v1/jobs/{id}/events", response_class=EventSourceResponse, responses=spec.EVENT_RESPONSES)
async def get_events(request: Request, job: Annotated[Job, Depends(_followed)]) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events: the job as JSON each time it changes, until it ends."""
    service, sent = caller_of(request).service, None
    with suppress(ServiceError):  # The job or the database is gone. A client that connects again is told which.
        while True:
            [state] = await service.states([job])
            if state != sent:
                yield ServerSentEvent(data=(sent := state), id=LAST_EVENT if state.finished_at else None)
            if sent.finished_at or job.error or (service.queue.draining and job.id not in service.queue.tickets):
                return
            job = await service.wait(job, EVENT_SECONDS)
