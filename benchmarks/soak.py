"""Soak a real server with mixed requests while killing its workers. Run it from the checkout:

    python -m benchmarks.soak [--requests 10000] [--clients 32]

It exits with 1 if a job is lost or wrong, if memory, descriptors or disk grow, or if /healthz is slow.
"""

import argparse
import http.client
import json
import random
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import httpx
import psutil

from tests.service import calls
from tests.service.servers import RunningServer, running_server, until

ROUNDS = 5
KEEP_SECONDS = 10
KILL_EVERY_SECONDS = 5
ALLOWED_GROWTH_MIB = 32
SMALL, LARGE = calls.table(500, 268), calls.table(80_000, 2_000)


@dataclass(frozen=True)
class Load:
    """The kinds of request. Each says whether the service did right by it."""

    client: httpx.Client
    expected: dict[bytes, bytes]

    def waiting_call(self) -> bool:
        return calls.smote(self.client, SMALL).content == self.expected[SMALL]

    def job(self) -> bool:
        return calls.result(self.client, calls.submit(self.client, SMALL)) == self.expected[SMALL]

    def large_job(self) -> bool:
        return calls.result(self.client, calls.submit(self.client, LARGE)) == self.expected[LARGE]

    def cancelled_job(self) -> bool:
        return self.client.delete(f"/v1/jobs/{calls.submit(self.client, SMALL)}").status_code == 204

    def dataset(self) -> bool:
        stored = self.client.post("/v1/datasets", files={"file": ("a.csv", SMALL)})
        response = self.client.post(calls.SMOTE, data={"dataset": stored.json()["id"], "target": "label"})
        return response.content == self.expected[SMALL]

    def bad_request(self) -> bool:
        return calls.smote(self.client, SMALL, target="nothing").status_code == 422


MIX = {
    Load.waiting_call: 60,
    Load.job: 20,
    Load.large_job: 1,
    Load.cancelled_job: 6,
    Load.dataset: 6,
    Load.bad_request: 7,
}


def send_round(url: str, expected: dict[bytes, bytes], count: int, clients: int, seed: int) -> Counter[str]:
    """Count the requests that went wrong, by kind."""
    kinds = random.Random(seed).choices(list(MIX), list(MIX.values()), k=count)

    def one_client(own: list[Callable[[Load], bool]]) -> Counter[str]:
        wrong: Counter[str] = Counter()
        with httpx.Client(base_url=url, timeout=300, trust_env=False, verify=False) as client:
            for kind in own:
                try:
                    wrong[kind.__name__] += not kind(Load(client, expected))
                except (AssertionError, KeyError, httpx.HTTPError) as error:
                    wrong[f"{kind.__name__}: {type(error).__name__}"] += 1
        return wrong

    with ThreadPoolExecutor(clients) as threads:
        return sum(threads.map(one_client, [kinds[start::clients] for start in range(clients)]), Counter())


def probe_health(server: RunningServer, is_over: Callable[[], bool]) -> list[float]:
    seconds = []
    with closing(http.client.HTTPConnection(server.url.removeprefix("http://"))) as connection:
        while not is_over():
            started = time.perf_counter()
            connection.request("GET", "/healthz")
            connection.getresponse().read()
            seconds.append(time.perf_counter() - started)
            time.sleep(0.02)
    return seconds


def kill_workers(server: RunningServer, over: threading.Event) -> None:
    pause = 0.1
    while not over.wait(pause):
        with suppress(IndexError, psutil.NoSuchProcess):
            random.choice(server.workers()).kill()
        pause = KILL_EVERY_SECONDS


def at_rest(server: RunningServer) -> dict[str, int]:
    """What the service holds once everything has expired."""
    time.sleep(KEEP_SECONDS * 1.5 + 1)
    server.wait_until_warm()
    process = psutil.Process(server.process.pid)
    return {
        "server MiB": process.memory_info().rss >> 20,
        "largest worker MiB": max(worker.memory_info().rss for worker in server.workers()) >> 20,
        "descriptors": sum(each.num_fds() for each in [process, *server.workers()]),
        "folders": len(server.folders()),
    }


def soak(server: RunningServer, requests: int, clients: int) -> dict[str, bool]:
    expected = {table: calls.smote(server.client, table).raise_for_status().content for table in (SMALL, LARGE)}
    wrong: Counter[str] = Counter()
    health, held = [], []
    # The clients get a process of their own, so that their threads do not delay the probe.
    with ProcessPoolExecutor(1, get_context("spawn")) as sender:
        for seed in range(ROUNDS):
            over = threading.Event()
            sent = sender.submit(send_round, server.url, expected, requests // ROUNDS, clients, seed)
            sent.add_done_callback(lambda _, over=over: over.set())
            until(lambda sent=sent: server.metric("rebalance_jobs_running") or sent.done())
            threading.Thread(target=kill_workers, args=[server, over]).start()
            health += probe_health(server, sent.done)
            wrong += sent.result()
            held.append(at_rest(server))
            print(f"After round {seed + 1}: {json.dumps(held[-1])}", flush=True)

    slowest = statistics.quantiles(health, n=100, method="inclusive")[-1] * 1000
    print(f"Workers replaced: {server.metric('rebalance_worker_restarts_total'):.0f}")
    print(f"Requests that went wrong: {dict(wrong) or 'none'}")
    print(f"/healthz at the 99th percentile of {len(health)} probes: {slowest:.1f} ms")
    first, last = held[0], held[-1]
    return {
        "no job lost or wrong": not wrong,
        "server memory flat": last["server MiB"] <= first["server MiB"] + ALLOWED_GROWTH_MIB,
        # A worker's size depends on whether it has yet met a large job.
        "worker memory flat": last["largest worker MiB"] <= first["largest worker MiB"] * 1.5,
        "descriptors flat": last["descriptors"] <= first["descriptors"],
        "disk flat": last["folders"] == 0,
        "/healthz under 100 ms": slowest < 100,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--requests", type=int, default=10_000)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--workers", type=int, default=3)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(Path(folder), workers=options.workers, keep_seconds=KEEP_SECONDS) as server,
    ):
        verdicts = soak(server, options.requests, options.clients)
    for claim, holds in verdicts.items():
        print("ok    " if holds else "FAILED", claim)
    sys.exit(not all(verdicts.values()))


if __name__ == "__main__":
    main()
