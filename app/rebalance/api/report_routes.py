"""A job's report."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from rebalance.api import spec
from rebalance.api.errors import problem_response
from rebalance.api.gate import caller_of
from rebalance.api.job_routes import own_job, require_result
from rebalance.models.jobs import Problem
from rebalance.report.page import report_policy

router = APIRouter(tags=["jobs"], responses=spec.problems(404, 409, 410, 413, 422, 429, 500, 503, 504, 507))


@router.get("/v1/jobs/{id}/report", response_class=HTMLResponse)
async def get_report(request: Request, id: str) -> Response:
    """The job as one self-contained HTML file, for as long as its result is kept."""
    service, job = await own_job(request, id)
    require_result(job)
    report = await service.reports.get(job, caller_of(request).request_id)
    if isinstance(report, Problem):
        return problem_response(report)
    policy = f"{report_policy(report)}; frame-ancestors 'self'"
    return HTMLResponse(report, headers={"Content-Security-Policy": policy, "Cache-Control": "no-store"})
