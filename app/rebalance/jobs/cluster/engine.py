"""The server's side of a cluster: each job is a future, which Dask places on a free slot."""

import asyncio
import logging
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from distributed import Client

from rebalance import __version__
from rebalance.errors import RebalanceError
from rebalance.jobs.cluster import slots
from rebalance.jobs.cluster.connection import SILENCE_SECONDS, configure_dask, security_of
from rebalance.jobs.engine import OnProgress, Outcome, WorkerLostError, WorkerTask
from rebalance.jobs.logs import log
from rebalance.settings import Settings

POLL_SECONDS = 0.2
CONNECT_SECONDS = 5


@dataclass
class Watch:
    on_progress: OnProgress
    # Where the job may be: any slot until it starts, and then only that one.
    slots: set[str]
    running_on: set[str] = field(default_factory=set)


class ClusterEngine:
    def __init__(self, settings: Settings) -> None:
        configure_dask()
        self._settings = settings
        self._client: Any = None
        self._slots: set[str] = set()
        self._watches: dict[str, Watch] = {}

    @property
    def capacity(self) -> int:
        return len(self._slots)

    @property
    def ready(self) -> bool:
        return self.capacity > 0

    async def serve(self, on_capacity: Callable[[], None]) -> None:
        """Jobs stay queued in the server while there is no scheduler, so its death loses none."""
        address, security = self._settings.scheduler, security_of(self._settings)
        while True:
            self._client = Client(address, security=security, asynchronous=True, set_as_default=False)
            try:
                await self._follow_workers(await _within(CONNECT_SECONDS, self._client), on_capacity)
            except Exception as error:  # Dask has many ways to say that the other end has gone.
                log("scheduler_unreachable", logging.WARNING, exception=type(error).__name__)
            finally:
                self._slots = set()
                with suppress(Exception):
                    await _within(CONNECT_SECONDS, self._client.close())
            await asyncio.sleep(1)

    async def run(self, task: WorkerTask, on_progress: OnProgress) -> Outcome:
        key, limits = f"job-{uuid.uuid4().hex}", self._settings.job_limits()
        if not self._slots:
            raise WorkerLostError("left as the job was handed to it")
        future = self._client.submit(slots.run_job, key, task, limits, key=key, workers=list(self._slots))
        watch = self._watches[key] = Watch(on_progress, set(self._slots))
        result = asyncio.create_task(_within(None, future.result()))
        try:
            # A job that has lost its slot goes back to the queue, which counts its tries and times each afresh.
            while watch.slots & self._slots and not result.done():
                await asyncio.wait([result], timeout=POLL_SECONDS)
            outcome: Outcome = result.result()
            return outcome
        except WorkerLostError:
            raise
        except Exception as error:
            raise WorkerLostError("could not be reached") from error
        finally:
            result.cancel()
            future.release()
            if not (watch.running_on or result.done()):
                await asyncio.sleep(POLL_SECONDS)  # It may be starting just now.
            while watch.running_on & self._slots:
                await asyncio.sleep(0.01)
            del self._watches[key]

    async def _follow_workers(self, client: Any, on_capacity: Callable[[], None]) -> None:
        log("scheduler_connected")
        client.subscribe_topic(slots.PROGRESS, self._on_event)
        is_slot: dict[str, bool] = {}
        # Dask would reconnect by itself, but without the subscription.
        stream = client.scheduler_comm
        while client.status == "running" and client.scheduler_comm is stream:
            workers = await _within(SILENCE_SECONDS, client.nthreads())
            for worker in workers.keys() - is_slot.keys():
                ask = client.run(slots.is_slot, __version__, self._settings.data_dir.absolute(), workers=[worker])
                try:
                    is_slot |= await _within(CONNECT_SECONDS, ask)
                except RebalanceError as error:
                    is_slot[worker] = False
                    log("worker_unusable", logging.ERROR, worker=worker, reason=error.detail)
                except Exception as error:
                    log("worker_unreachable", logging.WARNING, worker=worker, exception=type(error).__name__)
            self._slots = set(filter(is_slot.get, workers))
            on_capacity()
            await asyncio.sleep(POLL_SECONDS)

    def _on_event(self, event: tuple[float, tuple[str, str, str | None, float]]) -> None:
        _, (key, slot, stage, fraction) = event
        if watch := self._watches.get(key):
            watch.slots &= {slot}
            watch.running_on = {slot} if stage else set()
            if stage:
                watch.on_progress(stage, fraction)


async def _within(seconds: float | None, call: Awaitable[Any]) -> Any:
    """Await Dask in a task of its own, since it can swallow a cancel, or raise one that nobody asked for."""
    task = asyncio.ensure_future(call)
    task.add_done_callback(lambda _: task.cancelled() or task.exception())  # Or a late failure would be logged.
    try:
        await asyncio.wait([task], timeout=seconds)
        if not task.done() or task.cancelled():
            raise TimeoutError
        return task.result()
    finally:
        task.cancel()
