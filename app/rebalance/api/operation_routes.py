"""One POST route for each operation. Every call becomes a job, which is awaited unless asked otherwise."""

import asyncio
import hashlib
import io
import json
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic_core import PydanticSerializationError

from rebalance.api import spec
from rebalance.api.errors import problem_response
from rebalance.api.gate import Caller, caller_of
from rebalance.api.results import result_response
from rebalance.api.transfers import check_transfer, parse_transfer, transfer_fields, with_output
from rebalance.api.upload import RequestBody, check_before_reading, read_form
from rebalance.api.views import job_state
from rebalance.errors import InvalidInputError
from rebalance.fields import parse_text
from rebalance.jobs import disk
from rebalance.jobs.job import INPUT, Idempotency, Job, Transfer
from rebalance.jobs.problems import ServiceError, problem
from rebalance.jobs.queue import SHUTTING_DOWN
from rebalance.jobs.service import Service
from rebalance.operations import OPERATIONS
from rebalance.operations.operation import Operation

RESPOND_ASYNC = re.compile(r"(^|,)\s*respond-async\s*($|[,;])", re.IGNORECASE)


def add_operation_routes(app: FastAPI) -> None:
    for operation in OPERATIONS.values():
        app.post(f"/v1/{operation.name}", **spec.describe_operation(operation))(_endpoint(operation))


def _endpoint(operation: Operation) -> Callable[[Request], Awaitable[Response]]:
    async def run_operation(request: Request) -> Response:
        caller = caller_of(request)
        respond_async = bool(RESPOND_ASYNC.search(",".join(request.headers.getlist("prefer"))))
        job = await _accept(request, caller, operation, durable=respond_async)
        if respond_async:
            return _accepted(caller.service, job)
        return await _answer_when_done(request, caller.service, job)

    return run_operation


async def _accept(request: Request, caller: Caller, operation: Operation, *, durable: bool) -> Job:
    service, settings = caller.service, caller.service.settings
    key = _idempotency_key(request, caller.owner)
    # A repeated request needs no place in the queue.
    if not (key and service.jobs.by_idempotency_key(key, caller.owner)):
        service.queue.check_room()
    check_before_reading(request, service)

    folder, accepted = disk.new_folder(service.jobs.root), None
    try:
        source = folder / INPUT
        form = await read_form(request, source, settings)
        transfer = parse_transfer(form.fields, operation)
        params = with_output(_params(form, operation), transfer)
        dataset_ids = [text for name, text in form.fields if name == "dataset" and text]
        # A repeated request may have outlived its dataset, and would find its own destination in the way.
        earlier = service.jobs.by_idempotency_key(key, caller.owner) if key else None
        size = 0 if earlier and earlier.durable else await _place_input(form, dataset_ids, transfer, source, caller)
        if transfer and not earlier:
            size += await asyncio.to_thread(check_transfer, transfer, settings)
        job = Job(
            id=folder.name,
            owner=caller.owner,
            request_id=caller.request_id,
            operation=operation.name,
            params=params,
            transfer=transfer,
            durable=durable,
            large=operation.slow or size > settings.small_job_bytes,
        )
        if key:
            upload = source if form.has_file else None
            digest = await disk.off_loop_if(
                form.file_bytes > settings.small_job_bytes, _digest, job, upload, dataset_ids
            )
            job.idempotency = Idempotency(key=key, request=digest)
        accepted = await service.submit(job)
        return accepted
    finally:
        if accepted is None or accepted.id != folder.name:
            await asyncio.to_thread(disk.remove_folders, folder)


def _params(form: RequestBody, operation: Operation) -> dict[str, Any]:
    if any(name == "file" for name, _ in form.fields):
        raise ServiceError("not_a_form", "A file needs multipart/form-data. With curl, use -F and not -d.")
    # A browser sends the inputs that were left empty, too.
    given = [
        (name, text) for name, text in form.fields if text and name not in ("dataset", *transfer_fields(operation))
    ]
    params = parse_text(operation.params, given)
    try:
        return json.loads(params.model_dump_json(exclude_unset=True))
    except PydanticSerializationError:
        raise InvalidInputError("invalid_field", "A JSON field holds an escape that is no character.") from None


async def _place_input(
    form: RequestBody, dataset_ids: list[str], transfer: Transfer | None, source: Path, caller: Caller
) -> int:
    """See that the job's input is in its folder, and return its size."""
    elsewhere = transfer and transfer.source
    if form.has_file + len(dataset_ids) + bool(elsewhere) != 1:
        raise ServiceError("input_required", "Give exactly one of the fields 'file', 'dataset' and 'source'.")
    if elsewhere:
        source.touch()  # It stays empty, but a job with no input counts as ended.
        return 0
    if form.has_file:
        return form.file_bytes
    dataset = caller.service.datasets.get(dataset_ids[0], caller.owner)
    await caller.service.datasets.lend(dataset, source)
    return dataset.size


def _idempotency_key(request: Request, owner: str) -> str | None:
    given = request.headers.get("idempotency-key")
    return hashlib.sha256(f"{owner} {given}".encode()).hexdigest() if given else None


def _digest(job: Job, upload: Path | None, dataset_ids: list[str]) -> str:
    with upload.open("rb") if upload else io.BytesIO(" ".join(dataset_ids).encode()) as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps([job.operation, job.params], sort_keys=True).encode())
    if job.transfer:
        digest.update(job.transfer.model_dump_json().encode())
    return digest.hexdigest()


def _accepted(service: Service, job: Job) -> Response:
    headers = {
        "Location": f"/v1/jobs/{job.id}",
        "Preference-Applied": "respond-async",
        "X-Rebalance-Job": job.id,
    }
    return Response(job_state(service, job).model_dump_json(), 202, headers, "application/json")


async def _answer_when_done(request: Request, service: Service, job: Job) -> Response:
    watcher = asyncio.create_task(_cancel_on_hang_up(request, service, job))
    try:
        await service.queue.wait(job)
    finally:
        watcher.cancel()
    if job.status == "succeeded":
        return await result_response(service, job)
    unfinished = problem("job_cancelled", "The job was cancelled.") if job.ended else SHUTTING_DOWN
    return problem_response(job.error or unfinished, {"X-Rebalance-Job": job.id})


async def _cancel_on_hang_up(request: Request, service: Service, job: Job) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    # A durable job, reached again by its Idempotency-Key, does not depend on this connection.
    if not job.durable:
        await service.queue.cancel(job)
