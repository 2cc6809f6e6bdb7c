"""The parts of a job, for its progress and timings."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rebalance.core.runtime.context import current


@contextmanager
def stage(name: str, until: float) -> Iterator[None]:
    """Time a part of the job, which takes its progress up to `until`."""
    runtime, started = current(), time.perf_counter()
    runtime.stage, runtime.stage_end = name, until
    runtime.advance(runtime.done)
    yield
    runtime.timings[name] = round(runtime.timings.get(name, 0) + time.perf_counter() - started, 4)
    runtime.advance(until)
