"""A job's report. The first request for it has a worker draw it, and it is then kept beside the job's result."""

import asyncio
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from rebalance.api.errors import documented_problems, problem_response
from rebalance.api.gate import caller_of
from rebalance.api.job_routes import own_job, require_result
from rebalance.jobs import disk
from rebalance.jobs.job import INPUT, RESULT, Job
from rebalance.jobs.problems import ServiceError, problem
from rebalance.jobs.service import Service
from rebalance.models.jobs import Problem
from rebalance.operations.report import REPORT, report_fields
from rebalance.report.page import report_policy

KEPT_REPORT = "report.html"

router = APIRouter(tags=["jobs"], responses=documented_problems(404, 409, 410, 413, 422, 429, 500, 503, 504))


@router.get("/v1/jobs/{id}/report", response_class=HTMLResponse)
async def get_report(request: Request, id: str) -> Response:
    """The job as one self-contained HTML file, for as long as its result is kept."""
    service, job = own_job(request, id)
    require_result(job)
    kept = service.jobs.folder(job) / KEPT_REPORT
    try:
        if not kept.exists() and (failure := await _draw(request, service, job, kept)):
            return problem_response(failure)
        html = await asyncio.to_thread(kept.read_bytes)
    except FileNotFoundError:
        raise ServiceError("unknown_job", "The job has just been deleted.") from None
    policy = f"{report_policy()}; frame-ancestors 'self'"
    return HTMLResponse(html, headers={"Content-Security-Policy": policy, "Cache-Control": "no-store"})


async def _draw(request: Request, service: Service, job: Job, kept: Path) -> Problem | None:
    """Drawing is a job of its own, under the same queue and limits. It leaves no record."""
    folder = disk.new_folder(service.jobs.root)
    drawing = Job(
        id=folder.name,
        owner=job.owner,
        request_id=caller_of(request).request_id,
        operation=REPORT.name,
        params=report_fields(job.operation, job.params, job.diagnostics or {}),
        durable=False,
        large=job.large,
    )
    try:
        await asyncio.to_thread(disk.share, service.jobs.folder(job) / INPUT, folder / INPUT)
        await service.submit(drawing)
        await service.queue.wait(drawing)
        if drawing.status != "succeeded":
            return drawing.error or problem("job_cancelled", "Drawing the report was cancelled.")
        (folder / RESULT).replace(kept)
        return None
    finally:
        await service.jobs.remove(drawing.id)
