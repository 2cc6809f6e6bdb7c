"""Takes jobs from acceptance to their end: turns, leases, retries, cancelling and draining.

A stored job waits in the database until a replica with a free worker claims it. A waiting call is held from the start
by the replica that has its connection. Both take their turn here, and run in the same way.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rebalance.jobs import disk, metrics
from rebalance.jobs.attempts import Attempts, StopReason, Ticket, retry_through_outage
from rebalance.jobs.endings import SHUTTING_DOWN, after_server_death, conclude, report_end
from rebalance.jobs.engine import Engine, Outcome
from rebalance.jobs.fence import note_lease
from rebalance.jobs.job import Job, now
from rebalance.jobs.logs import log, trace_of
from rebalance.jobs.problems import OutageError, ServiceError
from rebalance.jobs.records import Lane
from rebalance.jobs.shares import Turns
from rebalance.jobs.store import JobStore
from rebalance.settings import Settings


class JobQueue:
    def __init__(self, store: JobStore, engine: Engine, settings: Settings) -> None:
        self._store = store
        self._engine = engine
        self._settings = settings
        self._attempts = Attempts(store, engine, settings)
        self._turns = Turns()
        self.tickets: dict[str, Ticket] = {}
        self.waiting_calls: dict[str, Job] = {}
        self._running: list[Ticket] = []
        # Each has a worker set aside for it.
        self._claims: dict[asyncio.Task[None], Lane] = {}
        self._being_stored = Counter[str]()
        self._most_workers = 0
        self._tasks: set[asyncio.Task[None]] = set()
        self.draining = self._leaving = False
        store.calls.on_cancel = self.cancel_if_held
        metrics.JOBS_QUEUED.set_function(self._queued)
        metrics.JOBS_RUNNING.set_function(lambda: len(self._running))
        metrics.WORKERS_READY.set_function(lambda: engine.capacity)

    def check_open(self) -> None:
        if self.draining:
            raise ServiceError(SHUTTING_DOWN.code, SHUTTING_DOWN.detail)
        self._store.require_database()

    def check_room(self, owner: str) -> None:
        self.check_open()
        if (queued := self._queued(owner) + self._being_stored[owner]) >= self._settings.max_queued_jobs:
            detail = f"This key's share of the queue is full, with {queued} waiting (REBALANCE_MAX_QUEUED_JOBS)."
            raise ServiceError("queue_full", f"{detail} Try later.")

    @contextmanager
    def place_for(self, owner: str) -> Iterator[None]:
        """Keep a place while a job is being stored."""
        self.check_room(owner)
        self._being_stored[owner] += 1
        try:
            yield
        finally:
            self._being_stored[owner] -= 1

    def add_call(self, call: Job) -> asyncio.Event:
        """Its input is in the replica's work folder, under its id. The event is set once it has ended."""
        self.check_room(call.owner)
        self.tickets[call.id], self.waiting_calls[call.id] = Ticket(call), call
        self._store.calls.begin(call)
        self.dispatch()
        return self.tickets[call.id].settled

    async def claim_what_may_start(self) -> None:
        self.dispatch()
        if self._claims:
            await asyncio.wait(self._claims)

    def dispatch(self) -> None:
        overview, capacity = self._store.overview, self._engine.capacity
        while (self.waiting_calls or overview.lanes) and len(self._running) + len(self._claims) < capacity:
            claimed = [(lane.owner, lane.large) for lane in self._claims.values()]
            lanes = [lane for lane in overview.lanes if lane.count > claimed.count((lane.owner, lane.large))]
            waiting: list[Job | Lane] = [*self.waiting_calls.values(), *([] if self.draining else lanes)]
            running: list[Job | Lane] = [*(ticket.job for ticket in self._running), *self._claims.values()]
            match self._turns.take(waiting, running, overview.running_elsewhere, capacity):
                case Lane() as lane:
                    self._claims[self._spawn(self._claim(lane))] = lane
                case Job() as call:
                    del self.waiting_calls[call.id]
                    call.status, call.started_at, call.attempts = "running", now(), call.attempts + 1
                    self._start(self.tickets[call.id])
                case None:
                    return

    def cancel_if_held(self, id: str) -> None:
        if ticket := self.tickets.get(id):
            self._stop(ticket, "cancel")

    async def ask_to_cancel(self, job: Job) -> None:
        is_own_call = not job.durable and job.id in self.tickets
        if not is_own_call and (queued := await self._store.records.ask_to_cancel(job.id, self._store.lease)):
            self._spawn(self._settle(self._hold(queued), None))
        self.cancel_if_held(job.id)

    async def renew_leases(self) -> None:
        """One heartbeat writes progress, keeps the leases, and learns of cancels."""
        held, started = [ticket for ticket in self.tickets.values() if ticket.job.durable], time.time()
        if not held:
            return
        found = await self._store.records.renew([ticket.job for ticket in held], self._store.lease)
        for ticket in held:
            cancel_asked = found.get((ticket.job.id, ticket.job.attempts))
            if ticket.fenced_folder and cancel_asked is not None:
                note_lease(ticket.fenced_folder, started, self._store.lease.seconds)
            if cancel_asked is not False:
                ticket.stop("cancel" if cancel_asked else "lost")

    async def take_over(self, restarted: bool = False) -> None:
        # After an outage every lease has run out, and the holders need a moment to renew theirs.
        if not restarted and time.monotonic() - self._store.reachable_since < self._store.lease.seconds / 3:
            return
        for job in await self._store.records.take_over(self._store.lease, restarted):
            if job.id not in self.tickets or self.tickets[job.id].job.attempts != job.attempts:
                log("job_taken_over", logging.WARNING, job=job.id)
                self._spawn(self._recover(self._hold(job)))

    async def drain(self) -> None:
        """Give running jobs and waiting calls time to finish. Other jobs are left to another replica or run."""
        self.draining = True
        deadline = time.monotonic() + self._settings.drain_seconds
        while time.monotonic() < deadline and (self._tasks or self.waiting_calls):
            await asyncio.sleep(0.05)
        self._leaving = True
        for ticket in list(self.tickets.values()):
            self._stop(ticket, "shutdown")
        while self._tasks:
            await asyncio.wait(self._tasks)

    def make_way_for_small_jobs(self) -> None:
        """A small file can make a long job. If such jobs hold every worker, the newest starts over."""
        moment, running = now(), [ticket.job for ticket in self._running]
        for job in running:
            if job.started_at and (moment - job.started_at).total_seconds() > self._settings.small_job_seconds:
                job.large = True
        # Against the most workers seen, so that one being replaced costs no job its work.
        self._most_workers = max(self._most_workers, self._engine.capacity)
        if sum(job.large for job in running) >= max(self._most_workers, 2):
            newest = self._running[-1]
            newest.stop(newest.stop_reason or "make_way")

    def _queued(self, owner: str | None = None) -> int:
        overview = self._store.overview
        counts = [(call.owner, 1) for call in self.waiting_calls.values()]
        counts += [*((lane.owner, lane.count) for lane in overview.lanes), *overview.queued_elsewhere.items()]
        return sum(count for whose, count in counts if owner in (None, whose))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log("queue_failed", logging.ERROR, **trace_of(error))

    def _hold(self, job: Job) -> Ticket:
        if earlier := self.tickets.get(job.id):
            earlier.stop("lost")
        self.tickets[job.id] = ticket = Ticket(job)
        if job.cancel_asked or self._leaving:
            ticket.stop("cancel" if job.cancel_asked else "shutdown")
        return ticket

    def _stop(self, ticket: Ticket, reason: StopReason) -> None:
        ticket.stop(reason)
        if self.waiting_calls.pop(ticket.job.id, None):
            self._spawn(self._settle(ticket, None))

    def _start(self, ticket: Ticket) -> None:
        self._running.append(ticket)
        self._spawn(self._run(ticket))

    async def _claim(self, lane: Lane) -> None:
        job = None
        try:
            with suppress(OutageError):
                job = await self._store.records.claim(lane, self._store.lease)
        finally:
            del self._claims[asyncio.current_task()]  # type: ignore[arg-type]
            for seen in self._store.overview.lanes:
                if (seen.owner, seen.large) == (lane.owner, lane.large):
                    seen.count = seen.count - 1 if job else 0
        if job:
            self._start(self._hold(job))
        self.dispatch()

    async def _run(self, ticket: Ticket) -> None:
        await self._settle(ticket, await self._attempts.run(ticket, lambda: self._free_worker(ticket)))

    def _free_worker(self, ticket: Ticket) -> None:
        if ticket in self._running:
            self._running.remove(ticket)
        self.dispatch()

    async def _recover(self, ticket: Ticket) -> None:
        await asyncio.to_thread(self._attempts.tidy_after_others, ticket.job)
        await self._settle(ticket, after_server_death(ticket.job))

    async def _settle(self, ticket: Ticket, outcome: Outcome | None) -> None:
        job, counted = ticket.job, True
        conclude(job, outcome, ticket.stop_reason)
        if not job.durable and not job.ended:
            ticket.stop_reason, self.waiting_calls[job.id] = None, job
            return self._free_worker(ticket)
        try:
            if job.durable:
                counted = await self._release(ticket)
            else:
                self._free_worker(ticket)
                await self._store.calls.end(job)
                if job.status != "succeeded":  # Otherwise whoever sends the result removes it.
                    await asyncio.to_thread(disk.remove_folders, self._store.replica.work / job.id)
        finally:
            if self.tickets.get(job.id) is ticket:
                del self.tickets[job.id]
            ticket.settled.set()
            self._free_worker(ticket)
        if counted and job.ended:
            report_end(job, outcome)

    async def _release(self, ticket: Ticket) -> bool:
        job, store = ticket.job, self._store
        with suppress(OutageError):  # The server is leaving, and the job is taken over once its lease ends.
            if not await retry_through_outage(lambda: store.records.release(job, store.lease), lambda: self._leaving):
                log("late_try_dropped", logging.WARNING, job=job.id, attempt=job.attempts)
                if job.result:
                    await asyncio.to_thread(store.files.remove, job.file(job.result.name))
                return False
            await (store.clear(job.id) if job.status in ("failed", "cancelled") else store.refresh())
            return True
        return False
