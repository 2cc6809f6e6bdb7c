"""The part of a Dask worker that runs whole jobs. The server calls the functions at the end."""

import asyncio
import time
import warnings
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from rebalance import __version__
from rebalance.errors import RebalanceError
from rebalance.evaluation.models import load_libraries
from rebalance.jobs.cluster.blocks import run_on_cluster
from rebalance.jobs.cluster.connection import configure_dask
from rebalance.jobs.engine import Outcome, Task, WorkerLostError
from rebalance.jobs.pool import LocalPool
from rebalance.limits import Limits
from rebalance.operations import warm_up
from rebalance.process import hide_pandas

# The Dask resource in which a worker states how many jobs it runs at once.
JOBS = "rebalance-jobs"
POLL_SECONDS = 0.2
# A job that no server has asked after for this long is stopped: it is being tried elsewhere, or will be.
LEASE_SECONDS = 60


@dataclass(frozen=True)
class Greeting:
    session: str  # New whenever a server connects.
    version: str
    limits: Limits
    data_dir: Path


@dataclass
class Attempt:
    running: asyncio.Task[Outcome] = field(init=False)
    progress: tuple[str, float] = ("read", 0)
    asked_at: float = field(default_factory=time.monotonic)

    def on_progress(self, stage: str, fraction: float) -> None:
        self.progress = stage, fraction


class Host:
    def __init__(self, worker: Any) -> None:
        self.attempts: dict[str, Attempt] = {}
        self._size = int(worker.state.total_resources.get(JOBS, 0))
        self._runner = partial(run_on_cluster, worker.scheduler.address, worker.security, worker.state.nthreads)
        self._greeting: Greeting | None = None
        self._pool: LocalPool | None = None
        self._serving: asyncio.Task[None] | None = None
        self._busy = 0

    async def greet(self, greeting: Greeting) -> int:
        before, self._greeting = self._greeting, greeting
        if before is None or before.limits != greeting.limits:
            await self.close()
            self._pool = LocalPool(self._size, greeting.limits, self._runner)
            self._serving = asyncio.create_task(self._serve(self._pool))
        if before and before.session != greeting.session:
            await asyncio.gather(*map(self.stop, list(self.attempts)))
        return self._pool.capacity if self._pool else 0

    def start(self, name: str, task: Task) -> None:
        attempt = self.attempts[name] = Attempt()
        attempt.running = asyncio.create_task(self._run(task, attempt))

    async def stop(self, name: str) -> None:
        if attempt := self.attempts.pop(name, None):
            attempt.running.cancel()
            await asyncio.gather(attempt.running, return_exceptions=True)

    async def close(self) -> None:
        if self._serving:
            self._serving.cancel()
            await asyncio.gather(self._serving, return_exceptions=True)

    async def _run(self, task: Task, attempt: Attempt) -> Outcome:
        assert self._pool
        # The server counts a process as free until it hears that it is being replaced.
        while self._pool.capacity <= self._busy:
            await asyncio.sleep(POLL_SECONDS)
        self._busy += 1
        try:
            return await self._pool.run(task, attempt.on_progress)
        finally:
            self._busy -= 1

    async def _serve(self, pool: LocalPool) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(pool.serve(lambda: None))
            while True:
                await asyncio.sleep(1)
                for name, attempt in list(self.attempts.items()):
                    if time.monotonic() - attempt.asked_at > LEASE_SECONDS:
                        await self.stop(name)


def dask_setup(_worker: Any) -> None:
    """Dask calls this as a worker starts, before any block's thread could import the same modules."""
    configure_dask()
    warnings.simplefilter("ignore")  # A library's complaint may quote a cell.
    hide_pandas()
    load_libraries()
    warm_up()


async def dask_teardown(worker: Any) -> None:
    await _host_of(worker).close()


_host_of = cache(Host)


async def greet(greeting: Greeting, dask_worker: Any) -> int:
    """How many jobs this worker can run just now, counting those that it does."""
    if greeting.version != __version__:
        raise RebalanceError("other_version", f"It runs version {__version__}, and the server {greeting.version}.")
    if not (greeting.data_dir / "jobs").is_dir():
        raise RebalanceError("data_dir_not_shared", f"It does not have the server's {greeting.data_dir}.")
    return await _host_of(dask_worker).greet(greeting)


async def start(name: str, task: Task, dask_worker: Any) -> None:
    _host_of(dask_worker).start(name, task)


async def follow(name: str, dask_worker: Any) -> Outcome | tuple[str, float]:
    """The outcome as soon as there is one, or else the progress after a moment."""
    attempts = _host_of(dask_worker).attempts
    if attempt := attempts.get(name):
        attempt.asked_at = time.monotonic()
        await asyncio.wait([attempt.running], timeout=POLL_SECONDS)
    if attempt is None or name not in attempts:
        raise WorkerLostError("gave the job up, having lost touch with the server")
    return attempts.pop(name).running.result() if attempt.running.done() else attempt.progress


async def stop(name: str, dask_worker: Any) -> None:
    await _host_of(dask_worker).stop(name)
