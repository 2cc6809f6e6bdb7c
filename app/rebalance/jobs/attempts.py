"""One try at a job: fetch its input, run it on a worker within the time limit, and store its result."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

from rebalance.jobs import disk, metrics
from rebalance.jobs.engine import Engine, Outcome, WorkerLostError, WorkerTask, clear_attempt, failure
from rebalance.jobs.fence import is_surely_held, note_lease
from rebalance.jobs.job import INPUT, RESULT, Job
from rebalance.jobs.logs import log
from rebalance.jobs.problems import OutageError, problem
from rebalance.jobs.storage.places import Storage
from rebalance.jobs.storage.transfer import fetch_receipt
from rebalance.jobs.store import JobStore
from rebalance.settings import Settings

RETRY_SECONDS = 0.5

# "lost": the lease has ended, so another replica may have the job.
StopReason = Literal["cancel", "make_way", "shutdown", "lost"]
Value = TypeVar("Value")


@dataclass(eq=False)
class Ticket:
    """A job that this replica holds, and the means to wait for it or stop it."""

    job: Job
    # Set when this replica lets go of it.
    settled: asyncio.Event = field(default_factory=asyncio.Event)
    stop_reason: StopReason | None = None
    deadline: asyncio.Timeout | None = None
    # The try's folder, if it will publish to a destination.
    fenced_folder: Path | None = None

    def stop(self, reason: StopReason) -> None:
        if self.stop_reason not in ("cancel", "lost"):
            self.stop_reason = reason
        # Bringing the deadline forward interrupts the engine, and never a write to the store.
        if self.deadline and not self.deadline.expired():
            self.deadline.reschedule(0)

    def on_progress(self, stage: str, fraction: float) -> None:
        self.job.stage, self.job.progress = stage, round(fraction, 4)


async def retry_through_outage(call: Callable[[], Awaitable[Value]], may_give_up: Callable[[], object]) -> Value:
    """Wait out an outage."""
    is_logged = False
    while True:
        try:
            return await call()
        except OutageError as error:
            if may_give_up():
                raise
            if not is_logged:
                log("waiting_out_an_outage", logging.WARNING, code=error.code)
            is_logged = True
        await asyncio.sleep(RETRY_SECONDS)


class Attempts:
    def __init__(self, store: JobStore, engine: Engine, settings: Settings) -> None:
        self._store = store
        self._engine = engine
        self._settings = settings
        self._storage = Storage.of(settings)

    async def run(self, ticket: Ticket, on_worker_free: Callable[[], None]) -> Outcome | None:
        """None means that it was cut short, and the job has not failed."""
        job = ticket.job
        if not job.durable:
            return await self._on_worker(ticket, self._store.replica.work / job.id)
        folder = None
        try:
            folder = self._new_folder(job)
            if job.has_destination and job.started_at:
                ticket.fenced_folder = folder
                note_lease(folder, job.started_at.timestamp(), self._store.lease.seconds)
            fetch = partial(asyncio.to_thread, self._store.fetch_input, job.id, job.input_bytes, folder / INPUT)
            await retry_through_outage(fetch, lambda: ticket.stop_reason)
            outcome = await self._on_worker(ticket, folder)
            if outcome and outcome.error and outcome.error.code == "storage_unavailable":
                await asyncio.sleep(RETRY_SECONDS)
                return None
            if outcome and outcome.result:
                on_worker_free()
                outcome.result.name = name = f"{RESULT}-{job.attempts}"
                keep = partial(self._keep, job, name, folder / RESULT, job.input_bytes + outcome.result.size)
                await retry_through_outage(keep, lambda: ticket.stop_reason)
            return outcome
        except OutageError:
            return None
        except Exception as error:
            return failure(error)
        finally:
            if folder:
                await asyncio.to_thread(disk.remove_folders, folder.parent)

    def tidy_after_others(self, job: Job) -> None:
        """Remove what a dead replica's try left at the job's destination."""
        if job.has_destination:
            folder = self._new_folder(job)
            with suppress(OSError, OutageError):
                fetch_receipt(folder, self._store.files)
                clear_attempt(folder)
            disk.remove_folders(folder.parent)

    def _new_folder(self, job: Job) -> Path:
        """It has the job's name, inside one of its own, since an earlier try may not have let go yet."""
        return disk.private_folder(self._store.replica.new_folder() / job.id)

    async def _keep(self, job: Job, name: str, result: Path, size: int) -> None:
        quota = None if job.has_destination else self._store.space.quota
        await self._store.records.charge(job.id, job.owner, size, quota)
        await asyncio.to_thread(self._store.files.put, job.file(name), result)

    async def _on_worker(self, ticket: Ticket, folder: Path) -> Outcome | None:
        outcome = None if ticket.stop_reason else await self._within_limits(ticket, folder)
        # What a lost job has at its destination may by now be its next try's.
        is_held = not ticket.fenced_folder or is_surely_held(folder)
        if (outcome is None or outcome.error) and is_held and ticket.stop_reason != "lost":
            with suppress(OSError):
                await asyncio.to_thread(clear_attempt, folder)
        return outcome

    async def _within_limits(self, ticket: Ticket, folder: Path) -> Outcome | None:
        job, seconds, store = ticket.job, self._settings.max_job_seconds, self._store
        allowance, files = store.space.allowance(job.owner), store.files if job.durable else None
        task = WorkerTask(job.operation, job.params, str(folder), job.transfer, self._storage, allowance, files)
        started = time.perf_counter()
        try:
            async with asyncio.timeout(seconds) as ticket.deadline:
                return await self._engine.run(task, ticket.on_progress)
        except TimeoutError:
            detail = f"The job ran for over {seconds:g} seconds. Ask for less, or raise REBALANCE_MAX_JOB_SECONDS."
            return None if ticket.stop_reason else Outcome(error=problem("time_limit", detail))
        except WorkerLostError as error:
            job.worker_deaths += 1
            if job.worker_deaths < self._settings.max_attempts:
                return None
            detail = f"The job's worker died on each of {job.worker_deaths} tries. The last one {error}."
            return Outcome(error=problem("worker_crashed", detail))
        except Exception as error:
            return failure(error)
        finally:
            ticket.deadline = None
            metrics.JOB_SECONDS.labels(job.operation).observe(time.perf_counter() - started)
