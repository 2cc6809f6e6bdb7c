"""Sends a job's result file."""

import asyncio
import logging
from collections.abc import Generator
from contextlib import suppress
from datetime import UTC
from email.utils import format_datetime
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from rebalance.api import conditions
from rebalance.api.errors import problem_response
from rebalance.jobs import disk
from rebalance.jobs.files import CHUNK_BYTES, FolderFiles
from rebalance.jobs.job import RESULT, Job
from rebalance.jobs.logs import log
from rebalance.jobs.problems import ServiceError, problem
from rebalance.jobs.service import Service


def answer_to_call(service: Service, call: Job) -> Response:
    """Of a waiting call that succeeded. Its files are deleted as it is answered."""
    assert call.result
    replica, size = service.store.replica, call.result.size
    folder = replica.work / call.id
    if call.large or size > CHUNK_BYTES:  # Reading or deleting its files would hold up other requests.
        chunks = FolderFiles(replica.work, 0).chunks(call.file(RESULT), 0, size)
        return StreamedResult(chunks, size, _headers(call), service.settings.stall_seconds, remove=folder)
    try:
        return Response((folder / RESULT).read_bytes(), headers=_headers(call))
    finally:
        replica.recycle(folder)


async def stored_result(request: Request, service: Service, job: Job) -> Response:
    assert job.result and job.finished_at
    await _require_whole(service, job)
    size, etag, modified = job.result.size, f'"{job.id}-{job.attempts}"', job.finished_at.replace(microsecond=0)
    validators = {"ETag": etag, "Last-Modified": format_datetime(modified.astimezone(UTC), usegmt=True)}
    headers, part = _headers(job) | validators | {"Accept-Ranges": "bytes"}, None
    if request.method != "POST":
        if conditions.is_ruled_out(request.headers, etag, modified):
            raise ServiceError("precondition_failed", f"The result is another than the one named. Its ETag is {etag}.")
        if conditions.is_unchanged(request.headers, etag, modified):
            return Response(status_code=304, headers=validators | {"Cache-Control": "no-store"})
        part = conditions.wanted_part(request.headers, etag, modified, size)
    if part is None:
        part = range(size)
    elif part:
        headers["Content-Range"] = f"bytes {part.start}-{part.stop - 1}/{size}"
    else:
        detail = f"The result has {size} bytes, and the Range {request.headers['range'][:60]!r} names none of them."
        return problem_response(problem("range_not_satisfiable", detail), {"Content-Range": f"bytes */{size}"})
    stop = part.start if request.method == "HEAD" else part.stop
    chunks = service.store.files.chunks(job.file(job.result.name), part.start, stop)
    return StreamedResult(chunks, len(part), headers, service.settings.stall_seconds)


async def _require_whole(service: Service, job: Job) -> None:
    assert job.result
    with suppress(FileNotFoundError):
        if await asyncio.to_thread(service.store.files.size, job.file(job.result.name)) == job.result.size:
            return
    await service.store.get(job.id, job.owner)  # If it has just been deleted, that is the thing to say.
    log("result_damaged", logging.ERROR, job=job.id)
    raise ServiceError("result_damaged", "The stored result is missing or cut short. Send the job again.")


def _headers(job: Job) -> dict[str, str]:
    assert job.result
    headers = {
        # Given as a header, since `media_type` would claim UTF-8 for a CSV file in any encoding.
        "Content-Type": job.result.media_type,
        "Cache-Control": "no-store",
        "X-Rebalance-Job": job.id,
    }
    if job.lineage:
        headers["X-Rebalance-Lineage"] = f"version={job.lineage.version}, input_sha256={job.lineage.input_sha256}"
    if job.result.diagnostics_header:
        name = f"{job.operation.rpartition('/')[2]}.{job.result.extension.lstrip('.')}"
        headers["Content-Disposition"] = f'attachment; filename="{name}"'
        headers["X-Rebalance-Diagnostics"] = job.result.diagnostics_header
    return headers


class StreamedResult(StreamingResponse):
    def __init__(
        self,
        chunks: Generator[bytes, None, None],
        size: int,
        headers: dict[str, str],
        stall_seconds: float,
        remove: Path | None = None,
    ) -> None:
        super().__init__(chunks, 206 if "Content-Range" in headers else 200, headers | {"Content-Length": str(size)})
        self._chunks = chunks
        self._stall_seconds = stall_seconds
        self._remove = remove

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            async with asyncio.timeout(self._stall_seconds):
                await send(message)

        try:
            # A client that stops reading loses its connection, and so cannot keep the files alive.
            with suppress(TimeoutError):
                await super().__call__(scope, receive, send_in_time)
        finally:
            if self._remove:
                await asyncio.to_thread(disk.remove_folders, self._remove)
            self._chunks.close()
