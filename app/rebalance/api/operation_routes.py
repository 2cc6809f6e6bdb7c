"""One POST route for each operation. Every call becomes a job, which is awaited unless asked otherwise."""

import asyncio
import math
import re
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import closing
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute

from rebalance.api import spec
from rebalance.api.accepting import accept
from rebalance.api.errors import problem_response
from rebalance.api.gate import caller_of, public_path
from rebalance.api.results import answer_to_call, stored_result
from rebalance.jobs.endings import SHUTTING_DOWN
from rebalance.jobs.job import Job
from rebalance.jobs.problems import OutageError, problem
from rebalance.jobs.service import Service
from rebalance.jobs.space import UploadMeter
from rebalance.operations import OPERATIONS
from rebalance.operations.operation import Operation

RESPOND_ASYNC = re.compile(r"(^|,)\s*respond-async\s*($|[,;])", re.IGNORECASE)


class PlainRoute(APIRoute):
    """Its endpoint takes the request and gives the response, so there is nothing for FastAPI to work out."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


def add_operation_routes(app: FastAPI) -> None:
    for operation in OPERATIONS.values():
        path, described = f"/v1/{operation.name}", spec.describe_operation(operation)
        app.router.add_api_route(
            path, _endpoint(operation), methods=["POST"], route_class_override=PlainRoute, **described
        )


def _endpoint(operation: Operation) -> Callable[[Request], Awaitable[Response]]:
    async def run_operation(request: Request) -> Response:
        caller = caller_of(request)
        service = caller.service
        respond_async = bool(RESPOND_ASYNC.search(",".join(request.headers.getlist("prefer"))))
        with closing(UploadMeter(service.store.space, caller.owner)) as meter:
            job = await accept(request, caller, operation, meter, awaited=not respond_async)
            if not job.durable:
                await _await_call(request, service, job)
        if respond_async:
            return await _accepted(request, service, job)
        if job.durable:  # It does not depend on this connection.
            job = await service.wait(job, math.inf)
        if job.status == "succeeded":
            return await stored_result(request, service, job) if job.durable else answer_to_call(service, job)
        unfinished = problem("job_cancelled", "The job was cancelled.") if job.ended else SHUTTING_DOWN
        return problem_response(job.error or unfinished, {"X-Rebalance-Job": job.id})

    return run_operation


async def _accepted(request: Request, service: Service, job: Job) -> Response:
    headers = {
        "Location": public_path(request, f"/v1/jobs/{job.id}"),
        "Preference-Applied": "respond-async",
        "X-Rebalance-Job": job.id,
    }
    try:
        [state] = await service.states([job])
    except OutageError:  # The job is stored all the same, and its caller must learn that.
        state = job.state(service.settings.keep_seconds)
    return Response(state.model_dump_json(), 202, headers, "application/json")


async def _await_call(request: Request, service: Service, call: Job) -> None:
    async def cancel_on_hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        service.queue.cancel_if_held(call.id)

    watcher = asyncio.create_task(cancel_on_hang_up())
    try:
        await service.queue.tickets[call.id].settled.wait()
    finally:
        watcher.cancel()
