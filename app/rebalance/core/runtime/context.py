"""A job's settings and state, and the one context through which code finds them."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from rebalance.core.runtime.cores import one_thread, usable_cores
from rebalance.limits import Limits

Warnings = list[dict[str, str]]


class Cluster(Protocol):
    threads: int

    def submit(self, work: Callable[[Any], Any], item: Any) -> Future[Any]:
        """Have some machine call `run_block`."""


@dataclass
class Runtime:
    limits: Limits = field(default_factory=Limits)
    threads: int = field(default_factory=usable_cores)
    # Where blocks go once `limits.spill_bytes` are held. Without it they all stay in memory.
    scratch: Path | None = None
    # Called between blocks with the stage and the share of the job done. It may raise, to cancel.
    on_progress: Callable[[str, float], None] | None = None
    # Runs blocks in place of this process's threads.
    cluster: Cluster | None = None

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


@dataclass(frozen=True)
class Context:
    """Each block has its own, around the job's one runtime."""

    runtime: Runtime = field(default_factory=Runtime)
    warnings: Warnings = field(default_factory=list)
    inside_block: bool = False


_context: ContextVar[Context | None] = ContextVar("context", default=None)


def context() -> Context:
    """Outside a job, the defaults hold and warnings are dropped."""
    return _context.get() or Context()


def current() -> Runtime:
    return context().runtime


@contextmanager
def entered(inner: Context) -> Iterator[Context]:
    token = _context.set(inner)
    try:
        yield inner
    finally:
        _context.reset(token)


@contextmanager
def running(runtime: Runtime) -> Iterator[Runtime]:
    with entered(Context(runtime)), one_thread():
        yield runtime
