"""Runs a job in a worker's pool, with its blocks spread over the whole cluster."""

import uuid
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker, Security
from filelock import FileLock

from rebalance.core.runtime import Runtime, run_block, running
from rebalance.evaluation.trials.classifiers import load_libraries
from rebalance.jobs.cluster.connection import BLOCKS, configure_dask
from rebalance.jobs.engine import Outcome, WorkerTask, clear_attempt, run_task
from rebalance.jobs.job import SCRATCH
from rebalance.jobs.problems import problem
from rebalance.limits import Limits
from rebalance.operations import warm_up
from rebalance.process import hide_pandas


def run_on_cluster(scheduler: str, security: Security, threads: int, task: WorkerTask, runtime: Runtime) -> Outcome:
    """`threads` are for the work that stays in this process."""
    folder, client = Path(task.folder), _client(scheduler, security)
    # With every block on the shared disk, a block travels as its path.
    runtime.spill_everything()
    runtime.threads, runtime.cluster = threads, DaskCluster(client, folder / SCRATCH, runtime.limits)
    # An earlier try may still be running, on a worker that the server has lost touch with.
    with FileLock(folder / "lock"):
        clear_attempt(folder)
        outcome = run_task(task, runtime)
    if outcome.trace and outcome.trace["exception"] == KilledWorker.__name__:
        detail = "One block of the job killed each worker that ran it, most likely by its memory. Ask for less."
        return Outcome(error=problem("worker_crashed", detail))
    return outcome


@cache
def _client(scheduler: str, security: Security) -> Client:
    configure_dask()
    return Client(scheduler, security=security, set_as_default=False, direct_to_workers=True)


class DaskCluster:
    """A map's `work` can be large, so it goes once, through the disk."""

    def __init__(self, client: Client, scratch: Path, limits: Limits) -> None:
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        self.threads = sum(int(each["resources"].get(BLOCKS, 0)) for each in workers)
        self._dask = client.get_executor(pure=False, resources={BLOCKS: 1})
        self._scratch = scratch
        self._limits = limits
        self._last_work: object = None
        self._last_file = Path()

    def submit(self, work: Callable[[Any], Any], item: Any) -> Future[Any]:
        if work is not self._last_work:
            self._last_work, self._last_file = work, self._folder / f"{uuid.uuid4().hex}.pickle"
            self._last_file.write_bytes(cloudpickle.dumps((work, self._limits)))
        # As bytes, or Dask would search the item for tasks of its own.
        return self._dask.submit(run_sent_block, str(self._last_file), cloudpickle.dumps(item))

    @cached_property
    def _folder(self) -> Path:
        """Inside the scratch folder, so that a block that outlives its job cannot make that again."""
        self._scratch.mkdir(mode=0o700, exist_ok=True)
        (self._scratch / "blocks").mkdir(mode=0o700, exist_ok=True)
        return self._scratch / "blocks"


def dask_setup(_worker: object) -> None:
    """Dask calls this as a worker starts, before any block's thread could import the same modules."""
    configure_dask()
    warnings.simplefilter("ignore")  # A library's complaint may quote a cell.
    hide_pandas()
    load_libraries()
    warm_up()


def run_sent_block(work_file: str, item: bytes) -> Any:
    work, limits = _load_work(work_file)
    with running(Runtime(limits, threads=1, scratch=Path(work_file).parent)) as runtime:
        return run_block(runtime, work, cloudpickle.loads(item))


@lru_cache(maxsize=4)
def _load_work(work_file: str) -> Any:
    return cloudpickle.loads(Path(work_file).read_bytes())
