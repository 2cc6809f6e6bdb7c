"""The stores, the queue and the engine, started and stopped together."""

import asyncio
import hashlib
import logging
import time
from bisect import bisect_left
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, closing, suppress

from rebalance.jobs import calls
from rebalance.jobs.callbacks import Callbacks
from rebalance.jobs.datasets import DatasetStore
from rebalance.jobs.engine import Engine
from rebalance.jobs.files import open_files
from rebalance.jobs.job import Job
from rebalance.jobs.logs import log, trace_of
from rebalance.jobs.problems import OutageError
from rebalance.jobs.queue import JobQueue
from rebalance.jobs.records.database import Database
from rebalance.jobs.records.sql import Records
from rebalance.jobs.replica import Replica
from rebalance.jobs.reports import Reports
from rebalance.jobs.starting import open_store
from rebalance.jobs.store import JobStore
from rebalance.models.jobs import JobState
from rebalance.settings import Settings

# How soon a replica learns what the others have done.
LOOK_SECONDS = 0.25
HEARTBEAT_SECONDS = 0.5
LAST_CALLBACK_SECONDS = 1


class Service:
    def __init__(self, settings: Settings, engine: Engine, replica: Replica) -> None:
        self.settings = settings
        self.engine = engine
        self._database = Database(settings.database_url, settings.data_dir)
        self.store = JobStore(Records(self._database), open_files(settings), replica, settings)
        self.datasets = DatasetStore(self.store, settings.keep_seconds)
        self.queue = JobQueue(self.store, engine, settings)
        self.reports = Reports(self.store, self.queue)
        self.callbacks = Callbacks(self.store, settings)
        self._names: dict[str, str] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with closing(self._database):
            await open_store(self.store, self.settings)
            await self._name_owners()
            await self.queue.take_over(restarted=True)
            await self.store.refresh()
            sweep_seconds = min(self.settings.keep_seconds / 2, 30)
            chores = [
                (LOOK_SECONDS, self._look_around),
                (calls.WRITE_SECONDS, self.store.calls.write),
                (HEARTBEAT_SECONDS, self.queue.renew_leases),
                (self.settings.lease_seconds / 10, self.queue.take_over),
                (sweep_seconds, self.store.sweep),
                (sweep_seconds, self._name_owners),
            ]
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(_every(*chore)) for chore in chores]
                tasks.append(group.create_task(self.engine.serve(self.queue.dispatch)))
                yield
                for task in tasks:
                    task.cancel()
            with suppress(OutageError):
                await self.store.calls.write()
            await self.callbacks.finish(LAST_CALLBACK_SECONDS)

    def idempotency_keys(self, owner: str, given: str) -> list[str]:
        """The digest to store, and then those that it had before the owner's keys were named."""
        owners = [owner, *(digest for digest, name in self._names.items() if name == owner)]
        return [hashlib.sha256(f"{each} {given}".encode()).hexdigest() for each in owners]

    async def submit(self, job: Job, store_input: Callable[[str], None]) -> bool:
        """Store a job and queue it. False if its idempotency key has just been taken."""
        with self.queue.place_for(job.owner):
            await self.store.store_folder(job.id, job.owner, job.input_bytes, store_input)
            is_new = await self.store.records.add_job(job)
            await (self.store.refresh() if is_new else self.store.clear(job.id))
        await self.queue.claim_what_may_start()
        return is_new

    async def wait(self, job: Job, seconds: float) -> Job:
        """The job once it has ended, the time is up, or this server is leaving it to another."""
        deadline = time.monotonic() + seconds
        while (ticket := self.queue.tickets.get(job.id)) or not (job.ended or self.queue.draining):
            if (left := deadline - time.monotonic()) <= 0:
                break
            if ticket:
                with suppress(TimeoutError):
                    await asyncio.wait_for(ticket.settled.wait(), min(left, self.settings.lease_seconds))
            else:
                await asyncio.sleep(min(left, LOOK_SECONDS / 2))
            job = await self.store.get(job.id, job.owner)
        return job

    async def cancel(self, job: Job) -> Job:
        """Returns once the work has stopped, which on a dead replica is when its lease ends."""
        while not job.ended:
            await self.queue.ask_to_cancel(job)
            job = await self.wait(await self.store.get(job.id, job.owner), HEARTBEAT_SECONDS)
            if not job.ended and job.id not in self.queue.tickets:
                self.queue.check_open()
        return await self.wait(job, self.settings.stall_seconds)

    async def states(self, jobs: Sequence[Job]) -> list[JobState]:
        """One owner's jobs as it sees them."""
        queued: list[str] = []
        if owner := next((job.owner for job in jobs if job.status == "queued"), None):
            held = [call.id for call in self.queue.waiting_calls.values() if call.owner == owner]
            queued = sorted({*held, *await self.store.records.queued_ids(owner)})
        for job in jobs:
            ticket = self.queue.tickets.get(job.id)
            if ticket and job.status == ticket.job.status == "running":  # It is newer than the last heartbeat.
                job.progress, job.stage = ticket.job.progress, ticket.job.stage
        keep = self.settings.keep_seconds
        return [job.state(keep, bisect_left(queued, job.id) + 1 if job.status == "queued" else None) for job in jobs]

    async def _look_around(self) -> None:
        self.queue.make_way_for_small_jobs()
        await self.store.refresh()
        self.store.require_database()
        self.queue.dispatch()
        await self.callbacks.send_due()

    async def _name_owners(self) -> None:
        """Again and again, since a replica that has yet to learn a name may still be adding jobs."""
        if names := {digest: name for digest, name in self.settings.owners().items() if digest != name}:
            self._names = await self.store.records.name_owners(names)


async def _every(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await chore()
        except OutageError:
            pass  # The store logs when one begins and ends.
        except Exception as error:
            log("chore_failed", logging.ERROR, **trace_of(error))
        await asyncio.sleep(seconds)
