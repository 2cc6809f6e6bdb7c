"""Heavy loops go through `map_blocks`, on this process's threads or on a cluster.

Results repeat whatever runs them, because blocks are fixed by row number and come back in order.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import lru_cache
from itertools import chain, islice
from typing import TypeVar

from rebalance.core.runtime.context import Context, Runtime, Warnings, context, current, entered
from rebalance.core.runtime.warning import warn

Item = TypeVar("Item")
Result = TypeVar("Result")
# Handing fewer cells than this to other threads costs more than it saves.
WORTH_THREADS = 100_000


def map_blocks(
    work: Callable[[Item], Result], items: Iterable[Item], *, local: bool = False, cells: int = WORTH_THREADS
) -> Iterator[Result]:
    """`map` in parallel and in order, with only a few results in hand at a time.

    On a cluster `work` is pickled, so it returns what it makes and changes nothing else.
    `local` keeps work in this process when its input or result is too bulky to send.
    A map inside a block runs in that block's thread, and so does one pass over few `cells`.
    """
    if cells < WORTH_THREADS or context().inside_block or (isinstance(items, Sized) and len(items) < 2):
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
    width = cluster.threads if cluster else runtime.threads
    if len(first) < 2 or width < 2:
        yield from map(work, chain(first, items))
        return
    # A cluster's threads need more in hand, to stay busy while blocks travel.
    ahead = (4 if cluster else 2) * width
    pending: deque[Future[tuple[Result, Warnings]]] = deque()
    try:
        for item in chain(first, items):
            if cluster:
                pending.append(cluster.submit(work, item))
            else:
                pending.append(_threads(width, os.getpid()).submit(copy_context().run, run_block, runtime, work, item))
            if len(pending) >= ahead:
                yield _with_warnings_passed_on(*pending.popleft().result())
        while pending:
            yield _with_warnings_passed_on(*pending.popleft().result())
    finally:
        # Blocks still running may write to the job's folder, which is about to be removed.
        wait([future for future in pending if not future.cancel()])


def run_block(runtime: Runtime, work: Callable[[Item], Result], item: Item) -> tuple[Result, Warnings]:
    """Warnings travel with the result, so that they arrive in the blocks' order from any thread or machine."""
    with entered(Context(runtime, inside_block=True)) as block:
        return work(item), block.warnings


def _with_warnings_passed_on(result: Result, warnings: Warnings) -> Result:
    for warning in warnings:
        warn(warning["code"], warning["message"])
    return result


@lru_cache(maxsize=4)
def _threads(count: int, _process: int) -> ThreadPoolExecutor:
    """Kept per process, since threads do not survive a fork."""
    return ThreadPoolExecutor(count, thread_name_prefix="block")
