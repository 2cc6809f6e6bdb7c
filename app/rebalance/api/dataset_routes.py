"""Storing an upload, to use it in several jobs."""

import asyncio

from fastapi import APIRouter, Request, Response

from rebalance.api import spec
from rebalance.api.errors import documented_problems
from rebalance.api.gate import caller_of
from rebalance.api.upload import check_before_reading, read_form
from rebalance.errors import InvalidInputError, shown
from rebalance.jobs import disk
from rebalance.jobs.job import INPUT
from rebalance.jobs.problems import ServiceError
from rebalance.models.jobs import Dataset

router = APIRouter(tags=["datasets"], responses=documented_problems(404, 422))


@router.post(
    "/v1/datasets",
    status_code=201,
    responses=documented_problems(*spec.UPLOAD_PROBLEMS),
    openapi_extra={"requestBody": spec.form_body({"file": spec.FILE_FIELD}, ["file"])},
)
async def create_dataset(request: Request, response: Response) -> Dataset:
    """Store a file. It is not parsed until a job uses it."""
    caller = caller_of(request)
    service = caller.service
    check_before_reading(request, service)
    folder = disk.new_folder(service.datasets.root)
    try:
        form = await read_form(request, folder / INPUT, service.settings)
        if not form.file_bytes:
            raise ServiceError("input_required", "The field 'file' is missing or empty.")
        if form.fields:
            detail = f"There is no field {shown(form.fields[0][0])}. A dataset takes only 'file'."
            raise InvalidInputError("unknown_field", detail)
        dataset = await service.datasets.add(folder, caller.owner, form.filename)
    except BaseException:
        await asyncio.to_thread(disk.remove_folders, folder)
        raise
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.get("/v1/datasets/{id}")
async def get_dataset(request: Request, id: str) -> Dataset:
    """A dataset's name, size and expiry."""
    caller = caller_of(request)
    return caller.service.datasets.get(id, caller.owner)


@router.delete("/v1/datasets/{id}", status_code=204)
async def delete_dataset(request: Request, id: str) -> None:
    """Delete a dataset. Jobs that already use it are not harmed."""
    await caller_of(request).service.datasets.remove(await get_dataset(request, id))
