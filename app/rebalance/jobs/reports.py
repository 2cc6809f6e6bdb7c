"""A job's report. The first request for it has a worker draw it, and it is then kept beside the job's result."""

import asyncio
from contextlib import suppress

from rebalance.jobs import disk
from rebalance.jobs.job import INPUT, KEPT_REPORT, RESULT, Job
from rebalance.jobs.problems import problem
from rebalance.jobs.queue import JobQueue
from rebalance.jobs.store import JobStore
from rebalance.models.jobs import Problem
from rebalance.operations.report import REPORT, report_fields


class Reports:
    def __init__(self, store: JobStore, queue: JobQueue) -> None:
        self._store = store
        self._queue = queue
        self._being_drawn: dict[str, asyncio.Task[bytes | Problem]] = {}

    async def get(self, job: Job, request_id: str) -> bytes | Problem:
        """All who ask meanwhile wait for the same piece of work."""
        if job.id not in self._being_drawn:
            task = self._being_drawn[job.id] = asyncio.create_task(self._kept_or_drawn(job, request_id))
            task.add_done_callback(lambda _: self._being_drawn.pop(job.id))
        return await asyncio.shield(self._being_drawn[job.id])

    async def _kept_or_drawn(self, job: Job, request_id: str) -> bytes | Problem:
        files, name = self._store.files, job.file(KEPT_REPORT)
        with suppress(FileNotFoundError):
            return await asyncio.to_thread(lambda: b"".join(files.chunks(name, 0, files.size(name))))
        return await self._draw(job, request_id)

    async def _draw(self, job: Job, request_id: str) -> bytes | Problem:
        """Drawing is a waiting call of its own, under the same queue and limits. It leaves no record."""
        assert job.result
        store = self._store
        self._queue.check_room(job.owner)
        folder = store.replica.new_folder()
        drawing = Job(
            id=folder.name,
            owner=job.owner,
            request_id=request_id,
            operation=REPORT.name,
            params=report_fields(job.operation, job.params, job.diagnostics or {}, job.filename),
            durable=False,
            large=job.large,
        )
        try:
            await asyncio.to_thread(store.fetch_input, job.id, job.input_bytes, folder / INPUT)
            await self._queue.add_call(drawing).wait()
            if drawing.status != "succeeded":
                return drawing.error or problem("job_cancelled", "Drawing the report was cancelled.")
            html = (folder / RESULT).read_bytes()
            await store.records.charge(job.id, job.owner, job.input_bytes + job.result.size + len(html), None)
            await asyncio.to_thread(store.files.put, job.file(KEPT_REPORT), folder / RESULT)
            return html
        finally:
            await asyncio.to_thread(disk.remove_folders, folder)
