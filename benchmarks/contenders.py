"""Us and the peer, behind each door that users come through. Each is started, and then times calls on files."""

import http.client
import json
import os
import select
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import httpx
import psutil

from benchmarks.workloads import TARGET, Workload
from tests.service.servers import running_server, until

REQUESTS_PER_CLIENT = 100


class FailedError(Exception):
    pass


@dataclass
class Contender:
    # (workload, its file, seconds of patience) -> the seconds that a call took. It may raise TimeoutError.
    call: Callable[[Workload, Path, float], float]
    processes: list[psutil.Process] = field(default_factory=list)
    # The peak of each process that has run and ended.
    ended_peaks: list[int] = field(default_factory=list)

    def peak_bytes(self) -> int | None:
        """Of its largest process. Linux alone records that for a running one."""
        statuses = [Path(f"/proc/{process.pid}/status") for process in self.processes]
        running = [int(s.read_text().split("VmHWM:")[1].split()[0]) * 1024 for s in statuses if s.exists()]
        return max(running + self.ended_peaks, default=None)

    def forget_peak(self) -> None:
        self.ended_peaks.clear()
        for process in self.processes:
            Path(f"/proc/{process.pid}/clear_refs").write_text("5")


def as_form(fields: dict) -> dict[str, str]:
    fields = {"target": TARGET} | fields | ({"score": fields["score"][0]} if "score" in fields else {})
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in fields.items()}


def _post(port: int, workload: Workload, source: Path, patience: float) -> float:
    """The body is built first and the client is the plainest there is, so that it takes little from the servers."""
    files = {"file": (source.name, source.read_bytes())}
    request = httpx.Request("POST", "http://localhost", data=as_form(workload.fields), files=files)
    body, headers = request.read(), {"Content-Type": request.headers["content-type"]}
    buffer = bytearray(1 << 20)

    def client(requests: int) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=patience)) as connection:
            for _ in range(requests):
                connection.request("POST", f"/v1/{workload.operation}", body, headers)
                response = connection.getresponse()
                if response.status != 200:
                    raise FailedError(response.read(300).decode())
                while response.readinto(buffer):
                    pass

    started = time.perf_counter()
    if workload.clients == 1:
        client(1)
        return time.perf_counter() - started
    with ThreadPoolExecutor(workload.clients) as pool:
        list(pool.map(client, [REQUESTS_PER_CLIENT] * workload.clients))
    return (time.perf_counter() - started) / (workload.clients * REQUESTS_PER_CLIENT)


@contextmanager
def our_server() -> Iterator[Contender]:
    from rebalance.settings import Settings

    with tempfile.TemporaryDirectory() as folder, running_server(Path(folder), workers=Settings().workers) as server:
        processes = [psutil.Process(server.process.pid), *server.workers()]
        yield Contender(partial(_post, httpx.URL(server.url).port), processes)


@contextmanager
def peer_server() -> Iterator[Contender]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, cores = probe.getsockname()[1], os.cpu_count()
    options = ["--factory", "--port", str(port), "--workers", str(cores), "--no-access-log"]
    options += ["--timeout-worker-healthcheck", "3600"]
    with tempfile.NamedTemporaryFile() as log:
        process = psutil.Popen([sys.executable, "-m", "uvicorn", "benchmarks.peer:make_app", *options], stderr=log)
        try:
            until(lambda: Path(log.name).read_text().count("startup complete") == cores)
            yield Contender(partial(_post, port), process.children(recursive=True))
        finally:
            _kill(process)
            process.wait()


def _kill(process: psutil.Process) -> None:
    for each in [process, *process.children(recursive=True)]:
        each.kill()


# A child's peak starts from its parent's size, so a small process stands between.
_LAUNCHER = (
    "import resource, subprocess, sys, time; started = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@contextmanager
def _command(arguments: Callable[[Workload, Path, Path], list]) -> Iterator[Contender]:
    def call(workload: Workload, source: Path, patience: float) -> float:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", *arguments(workload, source, Path(folder, source.name))]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": os.environ | {"TMPDIR": folder}}
            with psutil.Popen([sys.executable, "-S", "-c", _LAUNCHER, *command], text=True, **pipes) as process:
                try:
                    report, complaint = process.communicate(timeout=patience)
                except subprocess.TimeoutExpired:
                    _kill(process)
                    raise TimeoutError from None
        if not report:
            raise FailedError(complaint)
        seconds, kibibytes = report.split()
        contender.ended_peaks.append(int(kibibytes) * 1024)
        return float(seconds)

    contender = Contender(call)
    yield contender


def _our_arguments(workload: Workload, source: Path, result: Path) -> list:
    flags = [part for name, text in as_form(workload.fields).items() for part in (f"--{name.replace('_', '-')}", text)]
    return ["rebalance", *workload.operation.split("/"), source, "-o", result, *flags]


@contextmanager
def _caller(side: str) -> Iterator[Contender]:
    """A Python process of its own, so that its memory is its own and a long call can be stopped."""
    command = [sys.executable, "-m", "benchmarks.in_process", side]
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:

        def call(workload: Workload, source: Path, patience: float) -> float:
            process.stdin.write(json.dumps([workload.method, workload.fields, str(source)]).encode() + b"\n")
            process.stdout.readline()
            if not select.select([process.stdout], [], [], patience)[0]:
                raise TimeoutError
            if isinstance(answer := json.loads(process.stdout.readline()), str):
                raise FailedError(answer)
            return answer

        try:
            yield Contender(call, [process])
        finally:
            _kill(process)


DOORS = {
    "http": (our_server, peer_server),
    "command": (
        partial(_command, _our_arguments),
        partial(_command, lambda workload, *paths: ["benchmarks.peer", workload.method, *paths]),
    ),
    "call": (partial(_caller, "ours"), partial(_caller, "peer")),
}
