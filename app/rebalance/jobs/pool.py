"""The local engine: warm worker processes, each running one task at a time."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from subprocess import PIPE

import psutil

from rebalance.jobs import metrics, pipe
from rebalance.jobs.engine import OnProgress, Outcome, Runner, WorkerLostError, WorkerTask, run_task
from rebalance.jobs.logs import log
from rebalance.jobs.problems import problem
from rebalance.limits import Limits
from rebalance.process import ONE_HEAP, ONE_THREAD

POLL_SECONDS = 0.1
# A task that gives up by itself within this time saves warming up a new worker.
STOP_GRACE_SECONDS = 0.5
RESTART_PAUSE_SECONDS = 1


@dataclass(eq=False)
class Worker:
    process: asyncio.subprocess.Process
    warm_bytes: int = 0
    # Both are set while it has a task. The reply is None if it dies.
    reply: asyncio.Future[Outcome | None] | None = None
    on_progress: OnProgress | None = None
    out_of_memory: bool = False

    def send(self, message: object) -> None:
        assert self.process.stdin
        if not self.process.stdin.is_closing():
            self.process.stdin.write(pipe.encode(message))

    async def receive(self) -> object:
        assert self.process.stdout
        return await pipe.receive(self.process.stdout)

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            self.process.send_signal(number)

    def grown_bytes(self) -> int:
        """Memory taken since warming up. Mapped files do not count: the system can drop their pages."""
        try:
            memory = self._watched.memory_info()
        except psutil.Error:
            return 0
        return memory.rss - getattr(memory, "shared", 0) - self.warm_bytes

    @cached_property
    def _watched(self) -> psutil.Process:
        return psutil.Process(self.process.pid)

    def answer(self, outcome: Outcome | None) -> None:
        if self.reply:
            self.reply.set_result(outcome)
        self.reply = self.on_progress = None


class LocalPool:
    def __init__(self, size: int, limits: Limits, runner: Runner = run_task) -> None:
        self._runner = runner
        self._size = size
        self.limits = limits
        self._warm: list[Worker] = []
        self._was_full = False

    @property
    def capacity(self) -> int:
        return len(self._warm)

    @property
    def ready(self) -> bool:
        return self._was_full and bool(self._warm)

    @property
    def _memory_limit(self) -> int:
        return self.limits.max_job_memory_bytes or sys.maxsize

    async def serve(self, on_capacity: Callable[[], None]) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._watch_memory())
            for _ in range(self._size):
                group.create_task(self._keep_one_worker(on_capacity))

    async def run(self, task: WorkerTask, on_progress: OnProgress) -> Outcome:
        while not (worker := next((worker for worker in self._warm if worker.reply is None), None)):
            await asyncio.sleep(POLL_SECONDS)  # One is being replaced.
        worker.reply = reply = asyncio.get_running_loop().create_future()
        worker.on_progress = on_progress
        worker.send((task, self.limits))
        try:
            outcome = await asyncio.shield(reply)
        except asyncio.CancelledError:
            await self._stop_task(worker, reply)
            raise
        if outcome:
            return outcome
        if worker.out_of_memory:
            detail = (
                f"The job took more than {self._memory_limit:,} bytes of memory. "
                "Ask for less, or raise REBALANCE_MAX_JOB_MEMORY_BYTES."
            )
            return Outcome(error=problem("memory_limit", detail))
        raise WorkerLostError(_how_it_ended(worker.process.returncode))

    async def _stop_task(self, worker: Worker, reply: asyncio.Future[Outcome | None]) -> None:
        if not reply.done():
            worker.signal(signal.SIGUSR1)
            await asyncio.wait([reply], timeout=STOP_GRACE_SECONDS)
        if not reply.done():
            self._retire(worker)
            await asyncio.wait([reply])

    def _retire(self, worker: Worker) -> None:
        if worker in self._warm:
            self._warm.remove(worker)
        worker.signal(signal.SIGKILL)

    async def _keep_one_worker(self, on_capacity: Callable[[], None]) -> None:
        while True:
            try:
                await self._listen(Worker(await _start_process()), on_capacity)
            except (OSError, EOFError) as error:
                log("worker_did_not_start", logging.ERROR, exception=type(error).__name__, reason=str(error))
                await asyncio.sleep(RESTART_PAUSE_SECONDS)
            metrics.WORKER_RESTARTS.inc()

    async def _listen(self, worker: Worker, on_capacity: Callable[[], None]) -> None:
        """Follow one worker from its start to its end."""
        try:
            worker.send(self._runner)
            if cause := await worker.receive():
                raise ChildProcessError(cause)
            worker.warm_bytes = worker.grown_bytes()
            self._warm.append(worker)
            self._was_full |= len(self._warm) == self._size
            log("worker_ready", pid=worker.process.pid)
            on_capacity()
            with suppress(OSError, EOFError):
                while True:
                    match await worker.receive():
                        case Outcome() as outcome:
                            worker.answer(outcome)
                        case (str(stage), float(fraction)) if worker.on_progress:
                            worker.on_progress(stage, fraction)
        finally:
            self._retire(worker)
            log("worker_ended", pid=worker.process.pid, how=_how_it_ended(await worker.process.wait()))
            worker.answer(None)

    async def _watch_memory(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            for worker in list(self._warm):
                # What an idle worker still holds would count against its next job.
                allowed = self._memory_limit if worker.reply else self._memory_limit // 2
                if worker.grown_bytes() > allowed:
                    worker.out_of_memory = True
                    self._retire(worker)


async def _start_process() -> asyncio.subprocess.Process:
    environment = ONE_HEAP | os.environ | ONE_THREAD
    # A worker is sent all that it needs, and some settings are secrets.
    environment = {name: value for name, value in environment.items() if not name.upper().startswith("REBALANCE_")}
    # -P keeps the working folder off the import path. A session of its own keeps Ctrl-C
    # from the worker, so that the server can drain.
    command = [sys.executable, "-P", "-m", "rebalance.jobs.worker", str(os.getpid())]
    return await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, env=environment, start_new_session=True
    )


def _how_it_ended(returncode: int | None) -> str:
    if returncode is not None and returncode < 0:
        return f"was ended by signal {-returncode} ({signal.strsignal(-returncode)})"
    return f"exited with status {returncode}"
