"""A job slot: a Dask worker of one thread, whose task runs a job in its machine's pool."""

import asyncio
from pathlib import Path

from distributed import Worker, get_worker

from rebalance import __version__
from rebalance.errors import RebalanceError
from rebalance.jobs.engine import Outcome, WorkerLostError, WorkerTask
from rebalance.jobs.pool import LocalPool
from rebalance.limits import Limits

# The topic of the Dask events that give a job's key, its slot, its stage (None once it has stopped) and the share done.
PROGRESS = "rebalance-progress"
POLL_SECONDS = 0.1


class Slot(Worker):  # type: ignore[misc]
    pool: LocalPool


def is_slot(version: str, data_dir: Path, dask_worker: Worker) -> bool:
    """Raises if the worker could not run this server's jobs."""
    if version != __version__:
        raise RebalanceError("other_version", f"It runs version {__version__}, and the server {version}.")
    if not (data_dir / "lock").exists():
        raise RebalanceError("data_dir_not_shared", f"It does not have the server's {data_dir}.")
    return isinstance(dask_worker, Slot)


async def run_job(task_key: str, task: WorkerTask, limits: Limits) -> Outcome:
    def on_progress(stage: str, fraction: float) -> None:
        slot.log_event(PROGRESS, (task_key, slot.address, stage, fraction))

    slot = get_worker()
    slot.pool.limits = limits
    running = asyncio.create_task(slot.pool.run(task, on_progress))
    try:
        on_progress("read", 0)
        # Dask marks a task that nobody wants any more, but lets it run on.
        while slot.state.tasks[task_key].state != "cancelled":
            if (await asyncio.wait([running], timeout=POLL_SECONDS))[0]:
                return running.result()
        raise WorkerLostError("gave the job up")
    finally:
        running.cancel()
        await asyncio.wait([running])
        slot.log_event(PROGRESS, (task_key, slot.address, None, 0))
