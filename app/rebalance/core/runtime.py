"""What surrounds a running job: its threads or cluster, limits, progress and warnings.

Heavy loops go through `map_blocks`. Results repeat whatever runs them, because blocks are
fixed by row number and come back in order.
"""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from rebalance.limits import Limits
from rebalance.process import ONE_THREAD

Item = TypeVar("Item")
Result = TypeVar("Result")
# Handing fewer cells than this to other threads costs more than it saves.
WORTH_THREADS = 100_000
_STARTED_ON_ONE_THREAD = all(os.environ.get(name) == "1" for name in ONE_THREAD)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass
class Runtime:
    limits: Limits = field(default_factory=Limits)
    threads: int = field(default_factory=usable_cores)
    # Where blocks go once `limits.spill_bytes` are held. Without it they all stay in memory.
    scratch: Path | None = None
    # Called between blocks with the stage and the share of the job done. It may raise, to cancel.
    on_progress: Callable[[str, float], None] | None = None
    # Runs blocks in place of this process's threads, and how many it runs at once.
    cluster: Executor | None = None
    cluster_threads: int = 0

    timings: dict[str, float] = field(default_factory=dict)
    held_bytes: int = 0
    stage: str = "read"
    done: float = 0.0
    stage_end: float = 1.0

    def advance(self, done: float) -> None:
        self.done = max(self.done, done)
        if self.on_progress:
            self.on_progress(self.stage, self.done)

    def spill_everything(self) -> None:
        self.limits = self.limits.model_copy(update={"spill_bytes": 0})

    def check_in(self) -> None:
        """Let a cancel take effect, in a loop that is not a map."""
        self.advance(self.done)


_runtime: ContextVar[Runtime | None] = ContextVar("runtime", default=None)
_inside_block: ContextVar[bool] = ContextVar("inside_block", default=False)
_warnings: ContextVar[list[dict[str, str]] | None] = ContextVar("warnings", default=None)


@contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def current() -> Runtime:
    return _runtime.get() or Runtime()


@contextmanager
def running(runtime: Runtime) -> Iterator[Runtime]:
    with _setting(_runtime, runtime), collecting_warnings(), one_thread():
        yield runtime


@contextmanager
def stage(name: str, until: float) -> Iterator[None]:
    """Time a part of the job, which takes its progress up to `until`."""
    runtime, started = current(), time.perf_counter()
    runtime.stage, runtime.stage_end = name, until
    runtime.advance(runtime.done)
    yield
    runtime.timings[name] = round(runtime.timings.get(name, 0) + time.perf_counter() - started, 4)
    runtime.advance(until)


def warn(code: str, message: str, *, first: bool = False) -> None:
    found, warning = _warnings.get(), {"code": code, "message": message}
    if found is not None and warning not in found:
        found.insert(0 if first else len(found), warning)


def warnings_so_far() -> list[dict[str, str]]:
    return list(_warnings.get() or [])


@contextmanager
def collecting_warnings() -> Iterator[list[dict[str, str]]]:
    """Gather the warnings given inside, and keep them from any outer collector."""
    found: list[dict[str, str]] = []
    with _setting(_warnings, found):
        yield found


def one_thread() -> AbstractContextManager[Any]:
    """Hold BLAS and OpenMP to one thread, so that their sums repeat and our threads own the cores.

    OpenMP's limit is per thread: enter this around a scikit-learn fit, after importing it.
    """
    if _STARTED_ON_ONE_THREAD:
        return nullcontext()
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(_modules_loaded: int) -> Any:
    """Finding the libraries takes milliseconds, and only an import can add one."""
    import scipy.linalg.cython_blas  # noqa: F401  (compiled loops call this BLAS)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def map_blocks(
    work: Callable[[Item], Result], items: Iterable[Item], *, local: bool = False, cells: int = WORTH_THREADS
) -> Iterator[Result]:
    """`map` in parallel and in order, with only a few results in hand at a time.

    On a cluster `work` is pickled, so it returns what it makes and changes nothing else.
    `local` keeps work in this process when its input or result is too bulky to send.
    A map inside a block runs in that block's thread, and so does one pass over few `cells`.
    """
    if cells < WORTH_THREADS or _inside_block.get() or (isinstance(items, Sized) and len(items) < 2):
        return map(work, items)
    return _map_with_progress(work, items, local)


def _map_with_progress(work: Callable[[Item], Result], items: Iterable[Item], local: bool) -> Iterator[Result]:
    runtime = current()
    total = len(items) if isinstance(items, Sized) else None
    # A stage does not know how many maps it will run, so each takes a part of what is left.
    start, share = runtime.done, max(runtime.stage_end - runtime.done, 0) / 2
    for finished, result in enumerate(_map_ahead(runtime, work, iter(items), local), 1):
        runtime.advance(start + share * finished / (total or finished + 16))
        yield result


def _map_ahead(
    runtime: Runtime, work: Callable[[Item], Result], items: Iterator[Item], local: bool
) -> Iterator[Result]:
    first = list(islice(items, 2))
    cluster = None if local else runtime.cluster
    width = runtime.cluster_threads if cluster else runtime.threads
    if len(first) < 2 or width < 2:
        yield from map(work, chain(first, items))
        return
    # A cluster's threads need more in hand, to stay busy while blocks travel.
    ahead = (4 if cluster else 2) * width
    pending: deque[Future[tuple[Result, list[dict[str, str]]]]] = deque()
    try:
        for item in chain(first, items):
            if cluster:
                pending.append(cluster.submit(run_block, work, item))
            else:
                pending.append(_threads(width, os.getpid()).submit(copy_context().run, run_block, work, item))
            if len(pending) >= ahead:
                yield _with_warnings_passed_on(*pending.popleft().result())
        while pending:
            yield _with_warnings_passed_on(*pending.popleft().result())
    finally:
        # Blocks still running may write to the job's folder, which is about to be removed.
        wait([future for future in pending if not future.cancel()])


def run_block(work: Callable[[Item], Result], item: Item) -> tuple[Result, list[dict[str, str]]]:
    """Warnings travel with the result, so that they arrive in the blocks' order from any thread or machine."""
    with _setting(_inside_block, True), collecting_warnings() as warnings:
        return work(item), warnings


def _with_warnings_passed_on(result: Result, warnings: list[dict[str, str]]) -> Result:
    for warning in warnings:
        warn(warning["code"], warning["message"])
    return result


@lru_cache(maxsize=4)
def _threads(count: int, _process: int) -> ThreadPoolExecutor:
    """Kept per process, since threads do not survive a fork."""
    return ThreadPoolExecutor(count, thread_name_prefix="block")
