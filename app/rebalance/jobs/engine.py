"""The seam between the queue and whatever runs its jobs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from rebalance.core.runtime import Runtime
from rebalance.jobs import disk
from rebalance.jobs.fence import fenced
from rebalance.jobs.files import Files
from rebalance.jobs.job import INPUT, RESULT, SCRATCH, ResultFile, Transfer
from rebalance.jobs.lineage import LINEAGE, execute_traced
from rebalance.jobs.logs import trace_of
from rebalance.jobs.problems import problem_of
from rebalance.jobs.space import Allowance, DiskWatch
from rebalance.jobs.storage.places import Storage
from rebalance.jobs.storage.transfer import discard_unfinished, run_transfer
from rebalance.models.jobs import Lineage, Problem
from rebalance.operations import JOB_KINDS, diagnostics_header

OnProgress = Callable[[str, float], None]


@dataclass(frozen=True)
class WorkerTask:
    """One try at a job. A worker is handed the folder's path, never its bytes."""

    operation: str
    params: dict[str, Any]
    folder: str
    transfer: Transfer | None
    storage: Storage
    allowance: Allowance = field(default_factory=Allowance)
    # Of a stored job: where a later try, on any replica, looks for what this one has published.
    files: Files | None = None


@dataclass(frozen=True)
class Outcome:
    result: ResultFile | None = None
    diagnostics: dict[str, Any] | None = None
    lineage: Lineage | None = None
    error: Problem | None = None
    # For the log, when the error is a fault of ours.
    trace: dict[str, Any] | None = None


Runner = Callable[[WorkerTask, Runtime], Outcome]


class WorkerLostError(Exception):
    """The worker died under a task, which may be tried again. The message says how it died."""


class Engine(Protocol):
    @property
    def capacity(self) -> int:
        """How many tasks can run at once just now, counting those that do."""

    @property
    def ready(self) -> bool:
        """Whether it has warmed up and can take work."""

    async def serve(self, on_capacity: Callable[[], None]) -> None:
        """Keep workers alive until cancelled, calling `on_capacity` whenever there are more."""

    async def run(self, task: WorkerTask, on_progress: OnProgress) -> Outcome:
        """Run a task, or raise `WorkerLostError`. When cancelled, stop the work before returning."""


def run_task(task: WorkerTask, runtime: Runtime) -> Outcome:
    """What every engine's worker does with a task."""
    folder = Path(task.folder)
    result = folder / RESULT
    runtime.scratch = folder / SCRATCH
    watch = DiskWatch(folder, task.allowance, runtime.on_progress)
    has_destination = task.transfer and task.transfer.destination
    runtime.on_progress = fenced(folder, watch) if has_destination and task.files else watch
    operate = partial(execute_traced, task.operation, task.params, runtime=runtime)
    try:
        if task.transfer:
            version = task.params.get("table_version")
            answer = run_transfer(operate, folder, task.transfer, version, task.storage, runtime, task.files)
        else:
            answer = operate(folder / INPUT, result)
        if not has_destination:  # What is published has succeeded.
            watch.check()
        lineage = answer.diagnostics.pop(LINEAGE, None)
        is_table = JOB_KINDS[task.operation].response is None
        described = ResultFile(
            media_type=answer.media_type,
            extension=answer.extension,
            size=result.stat().st_size,
            diagnostics_header=diagnostics_header(answer.diagnostics) if is_table else None,
        )
        return Outcome(described, answer.diagnostics, lineage and Lineage(**lineage))
    except Exception as error:
        # A reader may have taken the watch's refusal for a fault in the file.
        return failure(watch.refusal or error)
    finally:
        if runtime.scratch.exists():
            disk.remove_folders(runtime.scratch)


def failure(error: Exception) -> Outcome:
    found = problem_of(error)
    return Outcome(error=found, trace=trace_of(error) if found.code == "internal_error" else None)


def clear_attempt(folder: Path) -> None:
    """Remove what a task that was cut short has written."""
    (folder / RESULT).unlink(missing_ok=True)
    disk.remove_folders(folder / SCRATCH)
    discard_unfinished(folder)
