"""Starts real servers, and looks at them from outside."""

import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

# Long enough for the very first start, which compiles the inner loops.
PATIENCE_SECONDS = 180

Value = TypeVar("Value")


def until(probe: Callable[[], Value]) -> Value:
    """Poll until `probe` gives something true, and return that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := probe()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return found


def is_gone(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@dataclass
class RunningServer:
    process: subprocess.Popen[bytes]
    folder: Path
    url: str
    # It sends the server's first key, if there is one.
    client: httpx.Client

    @property
    def data_dir(self) -> Path:
        return self.folder / "data"

    def printed(self) -> str:
        return (self.folder / "stdout").read_text()

    def log_text(self) -> str:
        return (self.folder / "stderr").read_text()

    def logs(self, **wanted: object) -> list[dict[str, Any]]:
        lines = map(json.loads, self.log_text().split("\n")[:-1])
        return [line for line in lines if wanted.items() <= line.items()]

    def files(self, job_id: str) -> set[str]:
        """What a job has in the default storage, and in the folders of the work in hand."""
        return {name for folder, _, names in os.walk(self.data_dir) if job_id in folder for name in names}

    def folders(self) -> set[str]:
        """The ids of all that has a folder in either."""
        found = [*self.data_dir.glob("files/*"), *self.data_dir.glob("replicas/*/work/*")]
        return {path.name for path in found} - {"marks"}

    def sql(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        """On the default database."""
        with closing(sqlite3.connect(self.data_dir / "records.db", timeout=PATIENCE_SECONDS)) as db, db:
            return db.execute(statement, values).fetchall()

    def metric(self, name: str, **labels: str) -> float:
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def workers(self) -> list[psutil.Process]:
        return [child for child in psutil.Process(self.process.pid).children() if not is_gone(child)]

    def wait_until_warm(self) -> None:
        [started] = self.logs(event="started")
        until(lambda: self.metric("rebalance_workers_ready") == len(self.workers()) == started["workers"])

    def wait_until_idle(self) -> None:
        """On the default database."""
        until(lambda: not self.sql("SELECT id FROM jobs WHERE status IN ('queued', 'running')"))
        until(lambda: not list(self.data_dir.glob("replicas/*/work/*")))

    @contextmanager
    def frozen_workers(self) -> Iterator[list[psutil.Process]]:
        """Suspend the workers, so that a job stays running for as long as a test needs it to."""
        self.wait_until_warm()
        workers = self.workers()
        for worker in workers:
            worker.suspend()
        try:
            yield workers
        finally:
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.resume()

    def connect(self) -> socket.socket:
        address = httpx.URL(self.url)
        return socket.create_connection((address.host, address.port), timeout=PATIENCE_SECONDS)


def serve_command(folder: Path) -> list[str]:
    return [sys.executable, "-m", "rebalance", "serve", "--port", "0", "--data-dir", str(folder / "data")]


def environment(**settings: object) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("REBALANCE_")}
    return inherited | {f"REBALANCE_{name.upper()}": str(value) for name, value in settings.items()}


@contextmanager
def running_server(folder: Path, *, warm: bool = True, **settings: object) -> Iterator[RunningServer]:
    """Run `rebalance serve` with these settings, and one worker unless they say otherwise.

    Its data and output go in `folder`. To restart a server, give the same folder again.
    """
    folder.mkdir(exist_ok=True)
    variables = environment(**{"workers": 1, "drain_seconds": 0} | settings)
    with (folder / "stdout").open("wb") as stdout, (folder / "stderr").open("wb") as stderr:
        process = subprocess.Popen(serve_command(folder), env=variables, stdout=stdout, stderr=stderr)

    def port() -> re.Match[str] | None:
        assert process.poll() is None, (folder / "stderr").read_text()
        return re.search(r"Serving on http://\S+:(\d+) ", (folder / "stdout").read_text())

    try:
        url = f"http://127.0.0.1:{until(port)[1]}"
        key = str(settings.get("api_keys") or settings.get("named_keys", "")).split(",")[0].rpartition(":")[2]
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        with httpx.Client(base_url=url, headers=headers, timeout=PATIENCE_SECONDS, trust_env=False) as client:
            until(lambda: client.get("/readyz" if warm else "/healthz").is_success)
            yield RunningServer(process, folder, url, client)
    finally:
        process.terminate()
        try:
            process.wait(PATIENCE_SECONDS)
        finally:
            process.kill()
