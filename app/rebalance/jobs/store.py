"""Jobs as a whole: their records, their files, and what this replica last saw of everyone's."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from rebalance.errors import shown
from rebalance.jobs import ids
from rebalance.jobs.calls import WRITTEN_WITHIN_SECONDS, CallLog
from rebalance.jobs.files import Files
from rebalance.jobs.job import INPUT, Job
from rebalance.jobs.logs import log
from rebalance.jobs.problems import OutageError, ServiceError
from rebalance.jobs.records import Lease, Overview, PageFilter
from rebalance.jobs.records.sql import Records
from rebalance.jobs.replica import Replica
from rebalance.jobs.space import Space
from rebalance.settings import Settings

LOOK_AGAIN_SECONDS = 0.1


class JobStore:
    def __init__(self, records: Records, files: Files, replica: Replica, settings: Settings) -> None:
        self.records = records
        self.files = files
        self.replica = replica
        self.lease = Lease(replica.name, settings.lease_seconds)
        self.calls = CallLog(records, self.lease, replica.home)
        self.space = Space(settings, replica.work)
        self.overview = Overview()
        self.reachable_since = time.monotonic()
        self._outage: OutageError | None = None
        self._settings = settings
        self._refreshing = asyncio.Lock()

    async def refresh(self) -> None:
        async with self._refreshing:
            try:
                self.overview = await self.records.overview(self.lease)
            except OutageError as error:
                if self._outage is None:
                    log("database_lost", logging.ERROR, exception=type(error.__cause__).__name__)
                self._outage, self.reachable_since = error, time.monotonic()
                return
        if self._outage:
            log("database_back")
        self._outage, self.space.stored = None, self.overview.stored_bytes

    def require_database(self) -> None:
        if self._outage:
            raise OutageError(self._outage.code, self._outage.detail)

    def kept_since(self) -> float:
        return time.time() - self._settings.keep_seconds

    async def store_folder(self, id: str, owner: str, size: int, store_input: Callable[[str], None]) -> None:
        """The step before a record is added. `store_input` is given the name to store the input under."""
        await self.records.charge(id, owner, size, self.space.quota)
        try:
            if size:
                await asyncio.to_thread(store_input, f"{id}/{INPUT}")
        except Exception:
            await self.records.charge(id, owner, 0, None)
            raise

    def fetch_input(self, id: str, size: int, local: Path) -> None:
        if size:
            with suppress(FileNotFoundError):
                self.files.fetch(f"{id}/{INPUT}", local)
        else:
            local.touch()
        if not local.exists() or local.stat().st_size != size:
            raise ServiceError("input_lost", "The stored input is missing or cut short. Send it again.")

    async def get(self, id: str, owner: str) -> Job:
        job = await self._find(id) if ids.ID.fullmatch(id) else None
        if job is None or job.owner != owner or self._has_expired(job):
            raise ServiceError("unknown_job", f"There is no job {shown(id)}. It may have expired.")
        return job

    async def by_idempotency_key(self, keys: Sequence[str]) -> Job | None:
        await self.calls.write()
        job = await self.records.job_by_key(keys)
        if job and self._has_expired(job):
            await self.remove(job)
            return None
        return job

    async def page(self, page_filter: PageFilter) -> list[Job]:
        await self.calls.write(everything=True)
        return await self.records.jobs(page_filter)

    async def remove(self, job: Job) -> None:
        """Of a job that has ended."""
        await self.calls.write()
        await self.records.remove_job(job.id)
        if job.durable:
            await self.clear(job.id)

    async def clear(self, id: str) -> None:
        """Delete a folder that the records have discarded. What an outage leaves, a later sweep finds."""
        with suppress(OutageError):
            await self._clear([id])

    async def sweep(self) -> None:
        while await self.records.remove_expired(self.kept_since(), self._settings.max_kept_calls):
            pass
        while discarded := await self.records.discarded_folders():
            await self._clear(discarded)

    async def _clear(self, folder_ids: Sequence[str]) -> None:
        for id in folder_ids:
            await asyncio.to_thread(self.files.remove, id)
        await self.records.forget_folders(folder_ids)
        await self.refresh()

    async def _find(self, id: str) -> Job | None:
        while not (job := self.calls.get(id) or await self.records.job(id)):
            # It may be a call that another replica has only just answered. Their clocks may differ a little.
            if not self._settings.database_url or abs(ids.age_seconds(id)) > WRITTEN_WITHIN_SECONDS:
                return None
            await asyncio.sleep(LOOK_AGAIN_SECONDS)
        return job

    def _has_expired(self, job: Job) -> bool:
        return job.finished_at is not None and job.finished_at.timestamp() <= self.kept_since()
