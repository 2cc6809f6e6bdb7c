"""Storing an upload, to use it in several jobs."""

import asyncio
from contextlib import closing
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from rebalance.api import bodies, spec
from rebalance.api.gate import caller_of, public_path
from rebalance.api.listing import PageQuery
from rebalance.api.upload import check_before_reading, read_body
from rebalance.errors import InvalidInputError, shown
from rebalance.jobs import disk
from rebalance.jobs.job import INPUT
from rebalance.jobs.problems import ServiceError
from rebalance.jobs.space import UploadMeter
from rebalance.models.jobs import Dataset, DatasetPage

router = APIRouter(tags=["datasets"], responses=spec.problems(404, 422, 503))


@router.post(
    "/v1/datasets",
    status_code=201,
    responses=spec.problems(*spec.UPLOAD_PROBLEMS),
    openapi_extra={"requestBody": bodies.UPLOAD},
)
async def create_dataset(request: Request, response: Response) -> Dataset:
    """Store a file. It is not parsed until a job uses it."""
    caller = caller_of(request)
    service = caller.service
    service.queue.check_open()
    meter = UploadMeter(service.store.space, caller.owner)
    check_before_reading(request, service.settings, meter)
    folder = service.store.replica.new_folder()
    try:
        with closing(meter):
            body = await read_body(request, folder / INPUT, service.settings, meter)
        if body.values is not None:
            raise ServiceError("not_a_form", "A dataset is a file. Send it as multipart/form-data, in 'file'.")
        if not body.file_bytes:
            raise ServiceError("input_required", "The field 'file' is missing or empty.")
        if body.fields:
            detail = f"There is no field {shown(body.fields[0][0])}. A dataset takes only 'file'."
            raise InvalidInputError("unknown_field", detail)
        dataset = await service.datasets.add(folder / INPUT, caller.owner, body.filename)
    finally:
        await asyncio.to_thread(disk.remove_folders, folder)
    response.headers["Location"] = public_path(request, f"/v1/datasets/{dataset.id}")
    return dataset


@router.get("/v1/datasets")
async def list_datasets(request: Request, query: Annotated[PageQuery, Query()]) -> DatasetPage:
    """The caller's datasets, newest first."""
    caller = caller_of(request)
    found = await caller.service.store.records.datasets(query.page_filter(caller))
    return DatasetPage(datasets=found[: query.limit], next=query.next_after([dataset.id for dataset in found]))


@router.get("/v1/datasets/{id}")
async def get_dataset(request: Request, id: str) -> Dataset:
    """A dataset's name, size and expiry."""
    caller = caller_of(request)
    return await caller.service.datasets.get(id, caller.owner)


@router.delete("/v1/datasets/{id}", status_code=204)
async def delete_dataset(request: Request, id: str) -> None:
    """Delete a dataset. Jobs that already use it are not harmed."""
    await caller_of(request).service.datasets.remove(await get_dataset(request, id))
