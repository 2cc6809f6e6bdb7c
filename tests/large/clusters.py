"""Starts real Dask schedulers and workers, on loopback."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tests.service.servers import PATIENCE_SECONDS, RunningServer, environment, running_server, until


@dataclass
class Node:
    process: subprocess.Popen[bytes]
    output: Path

    def address(self) -> str:
        """The last one that it announced."""

        def announced() -> list[str]:
            assert self.process.poll() is None, self.output.read_text()
            return re.findall(r"(?:Scheduler|Worker) at (\S+)\n", self.output.read_text())

        return until(announced)[-1]

    def processes(self) -> list[psutil.Process]:
        own = psutil.Process(self.process.pid)
        return [own, *own.children(recursive=True)]

    def job_processes(self) -> list[psutil.Process]:
        return self._started_with("rebalance.jobs.worker")

    def block_processes(self) -> list[psutil.Process]:
        return self._started_with("--multiprocessing-fork")

    def _started_with(self, argument: str) -> list[psutil.Process]:
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                found += [process] * (argument in process.cmdline())
        return found

    def kill(self) -> None:
        """As if its machine had gone."""
        if self.process.poll() is None:
            for process in self.processes():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait(PATIENCE_SECONDS)


@dataclass
class Cluster:
    folder: Path
    settings: dict[str, object]
    held: ExitStack
    scheduler: Node = field(init=False)
    server: RunningServer = field(init=False)
    workers: list[Node] = field(default_factory=list)

    def start_scheduler(self, port: object = 0) -> None:
        self.scheduler = self._start("scheduler", "--port", port)

    def start_worker(self) -> None:
        self.workers.append(self._start("worker", "--scheduler", self.scheduler.address(), "--threads", 1, "--jobs", 1))

    def start_server(self) -> None:
        server = running_server(self.folder, warm=False, scheduler=self.scheduler.address(), **self.settings)
        self.server = self.held.enter_context(server)

    def wait_until_warm(self) -> None:
        until(lambda: self.server.metric("rebalance_workers_ready") == len(self.workers))

    def _start(self, *arguments: object) -> Node:
        output = self.folder / f"{arguments[0]}-{len(list(self.folder.iterdir()))}.log"
        command = [sys.executable, "-m", "rebalance", *map(str, arguments)]
        with output.open("wb") as log:
            node = Node(subprocess.Popen(command, env=environment(**self.settings), stdout=log, stderr=log), output)
        self.held.callback(node.kill)
        return node


@contextmanager
def running_cluster(folder: Path, workers: int = 2, **settings: object) -> Iterator[Cluster]:
    """A scheduler, a server, and workers that each have one thread and run one job at a time."""
    with ExitStack() as held:
        cluster = Cluster(folder, settings, held)
        cluster.start_scheduler()
        for _ in range(workers):
            cluster.start_worker()
        cluster.start_server()
        cluster.wait_until_warm()
        yield cluster
