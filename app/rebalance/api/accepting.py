"""From a request to a queued job, or to the earlier job that its Idempotency-Key stands for."""

import asyncio
import hashlib
import io
import json
from functools import partial
from pathlib import Path, PurePosixPath

from fastapi import Request

from rebalance.api.gate import Caller
from rebalance.api.job_requests import JobRequest, parse_request, refuse_fields_in_url
from rebalance.api.transfers import check_transfer
from rebalance.api.upload import RequestBody, check_before_reading, read_body
from rebalance.jobs import disk, ids
from rebalance.jobs.job import INPUT, Idempotency, Job
from rebalance.jobs.problems import ServiceError
from rebalance.jobs.service import Service
from rebalance.jobs.space import UploadMeter
from rebalance.models.jobs import Callback, Dataset
from rebalance.operations.operation import Operation


async def accept(request: Request, caller: Caller, operation: Operation, meter: UploadMeter, *, awaited: bool) -> Job:
    service, settings = caller.service, caller.service.settings
    given_key = request.headers.get("idempotency-key")
    keys = service.idempotency_keys(caller.owner, given_key) if given_key else []
    service.queue.check_open()
    if request.scope["query_string"]:
        refuse_fields_in_url(request.query_params, operation)
    # A repeated request needs no place in the queue, and none in the quota.
    if keys and (earlier := await service.store.by_idempotency_key(keys)) and earlier.durable:
        meter.is_exempt = True
    else:
        service.queue.check_room(caller.owner)
    check_before_reading(request, settings, meter)

    folder, is_held = service.store.replica.new_folder(), False
    try:
        upload = folder / INPUT
        body = await read_body(request, upload, settings, meter)
        asked = parse_request(body, operation)
        job = _new_job(folder.name, caller, operation, asked, awaited, is_keyed=bool(keys))
        if keys:
            digest = await asyncio.to_thread(_digest, operation, asked, upload if body.has_file else None)
            job.idempotency = Idempotency(key=keys[0], request=digest)
            # Before the checks: it may have outlived its dataset, and would find its own destination in the way.
            if earlier := await _repeated(service, job, keys):
                return earlier
        dataset = await _check_input(job, body, asked, service)
        if job.durable:
            meter.close()  # From here on the records count it.
            put = partial(service.datasets.copy, dataset) if dataset else partial(service.store.files.put, local=upload)
            while not await service.submit(job, put):
                if earlier := await _repeated(service, job, keys):
                    return earlier
            return job
        if dataset:
            await service.datasets.fetch(dataset, caller.owner, upload)
        elif not body.has_file:
            upload.touch()
        service.queue.add_call(job)
        is_held = True
        return job
    finally:
        if not is_held:
            await asyncio.to_thread(disk.remove_folders, folder)


def _new_job(id: str, caller: Caller, operation: Operation, asked: JobRequest, awaited: bool, is_keyed: bool) -> Job:
    # Running it again would find its destination taken, so such a call's answer is kept.
    is_published_once = is_keyed and bool(asked.transfer and asked.transfer.destination)
    return Job(
        id=id,
        created_at=ids.made_at(id),
        owner=caller.owner,
        request_id=caller.request_id,
        operation=operation.name,
        params=asked.params,
        transfer=asked.transfer,
        callback=Callback(url=asked.callback_url) if asked.callback_url else None,
        durable=not awaited or is_published_once,
        awaited=awaited,
        large=operation.slow,
    )


async def _check_input(job: Job, body: RequestBody, asked: JobRequest, service: Service) -> Dataset | None:
    """Refuse now what would fail later, and note the input's name and size."""
    if body.has_file + bool(asked.dataset) + bool(asked.transfer and asked.transfer.source) != 1:
        raise ServiceError("input_required", "Give exactly one of the fields 'file', 'dataset' and 'source'.")
    if asked.callback_url:
        service.callbacks.check(asked.callback_url)
    dataset = await service.datasets.get(asked.dataset, job.owner) if asked.dataset else None
    size = job.input_bytes = dataset.size if dataset else body.file_bytes
    job.filename = dataset.filename if dataset else body.filename
    if asked.transfer:
        job.filename = job.filename or PurePosixPath(asked.transfer.source or "").name or None
        size += await asyncio.to_thread(check_transfer, asked.transfer, service.settings)
    job.large |= size > service.settings.small_job_bytes
    return dataset


async def _repeated(service: Service, job: Job, keys: list[str]) -> Job | None:
    earlier = await service.store.by_idempotency_key(keys)
    assert job.idempotency
    if earlier and earlier.idempotency and earlier.idempotency.request != job.idempotency.request:
        detail = f"This Idempotency-Key was used for another request, job {earlier.id}. Send a new key."
        raise ServiceError("idempotency_key_reused", detail)
    # A waiting call's result is not kept. Running it again gives the same one.
    return earlier if earlier and earlier.durable else None


def _digest(operation: Operation, asked: JobRequest, upload: Path | None) -> str:
    """Stored jobs hold these, so the same request must always give the same one."""
    with upload.open("rb") if upload else io.BytesIO((asked.dataset or "").encode()) as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps([operation.name, asked.params], sort_keys=True).encode())
    if asked.transfer:
        digest.update(asked.transfer.model_dump_json().encode())
    digest.update((asked.callback_url or "").encode())
    return digest.hexdigest()
