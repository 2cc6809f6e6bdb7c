"""Sends jobs to replicas while they are killed and paused and the database restarts, and checks every outcome."""

import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.service.calls import ASYNC, smote, table
from tests.service.postgres import Postgres
from tests.service.receivers import Receiver, receiving
from tests.service.servers import RunningServer, running_server, until

CONTENT = table(500, 100)
SEEDS, CLIENTS = 20, 6


@dataclass(frozen=True)
class Findings:
    faults: dict[str, int]
    figures: dict[str, float]


class Fleet:
    def __init__(self, stack: ExitStack, folder: Path, size: int, settings: dict[str, object]) -> None:
        self._stack, self._folder, self._settings, self._started = stack, folder, settings, 0
        self.replicas = [self._start() for _ in range(size)]
        self.all = list(self.replicas)

    def _start(self) -> RunningServer:
        """With a new data folder, as a new container has. So its jobs come back by their leases alone."""
        self._started += 1
        return self._stack.enter_context(
            running_server(self._folder / str(self._started), warm=False, **self._settings)
        )

    def replace(self, victim: RunningServer) -> None:
        self.replicas[self.replicas.index(victim)] = new = self._start()
        self.all.append(new)

    def ask(self, send) -> httpx.Response:
        """As a client behind a load balancer would: again, anywhere, until the answer is final."""

        def once() -> httpx.Response | None:
            url = random.choice(self.replicas).url
            with suppress(httpx.TransportError), httpx.Client(base_url=url, trust_env=False, verify=False) as client:
                if (answer := send(client)).status_code not in (429, 503):
                    return answer
            time.sleep(0.2)
            return None

        return until(once)


def run_chaos(folder: Path, postgres: Postgres, jobs: int, replicas: int, rounds: int, **settings: object) -> Findings:
    settings |= {"database_url": postgres.new_database(), "storage_url": folder / "files", "max_queued_jobs": jobs}
    with receiving() as receiver, ExitStack() as stack, ThreadPoolExecutor(CLIENTS) as clients:
        fleet = Fleet(stack, folder, replicas, settings | receiver.settings)
        quiet = [smote(fleet.replicas[0].client, CONTENT, seed=seed).content for seed in range(SEEDS)]

        def send(number: int) -> str:
            fields = {"seed": number % SEEDS, "callback_url": f"{receiver.url}/hooks"}
            headers = ASYNC | {"Idempotency-Key": str(number)}
            return fleet.ask(lambda client: smote(client, CONTENT, headers, **fields)).json()["id"]

        ids, takeovers, harms = [], [], [_kill, _pause, _restart_database] * rounds
        for step, harm in enumerate(harms):
            victim = fleet.replicas[step // 3 % replicas]
            with victim.frozen_workers() as workers:  # So that it has a job in hand.
                sent = clients.map(send, range(jobs * step // len(harms), jobs * (step + 1) // len(harms)))
                until(lambda victim=victim: victim.metric("rebalance_jobs_running"))
                takeovers += harm(fleet, victim, workers, postgres)
            ids += sent
        return _findings(fleet, ids, quiet, receiver, max(takeovers))


def _until_taken_over(fleet: Fleet, harm) -> list[float]:
    def count() -> int:
        return sum(len(replica.logs(event="job_taken_over")) for replica in fleet.all)

    before, started = count(), time.monotonic()
    harm()
    until(lambda: time.sleep(0.2) or count() > before)
    return [time.monotonic() - started]


def _kill(fleet, victim, workers, postgres) -> list[float]:
    seconds = _until_taken_over(fleet, victim.process.kill)
    fleet.replace(victim)
    return seconds


def _pause(fleet, victim, workers, postgres) -> list[float]:
    def pause() -> None:
        victim.process.send_signal(signal.SIGSTOP)
        for worker in workers:  # They finish the job, and their replica finds its result on waking.
            worker.resume()

    try:
        return _until_taken_over(fleet, pause)
    finally:
        victim.process.send_signal(signal.SIGCONT)


def _restart_database(fleet, victim, workers, postgres) -> list[float]:
    for worker in workers:
        worker.resume()
    postgres.crash()
    time.sleep(1)
    postgres.start()
    return []


def _findings(fleet: Fleet, ids: list[str], quiet: list[bytes], receiver: Receiver, takeover: float) -> Findings:
    faults, rerun = Counter[str](), 0
    for number, id in enumerate(ids):
        job = until(lambda id=id: _if_settled(fleet.ask(lambda client: client.get(f"/v1/jobs/{id}?wait=2"))))
        content = fleet.ask(lambda client, id=id: client.get(f"/v1/jobs/{id}/result")).content
        told = {(each.job["attempts"], each.job["finished_at"], each.is_signed()) for each in receiver.about(id)}
        rerun += job.get("attempts", 0) > 1
        faults["lost or failed"] += job["status"] != "succeeded"
        faults["other bytes than a quiet run's"] += content != quiet[number % SEEDS]
        faults["no callback"] += not told
        faults["two results"] += len(told | {(job.get("attempts"), job.get("finished_at"), True)}) > 1
    ends = Counter(line["job"] for replica in fleet.all for line in replica.logs(event="job_ended"))
    faults["ended twice"] = sum(count > 1 for count in ends.values())
    faults["two jobs for one request"] = len({each.job["id"] for each in receiver.deliveries} - set(ids))
    figures = {
        "jobs": len(set(ids)),
        "started more than once": rerun,
        "late tries dropped": sum(len(replica.logs(event="late_try_dropped")) for replica in fleet.all),
        "callbacks": len(receiver.deliveries),
        "longest takeover, seconds": round(takeover, 1),
    }
    faults["errors logged"] = sum(
        len(replica.logs(event=event))
        for replica in fleet.all
        for event in ("request_failed", "chore_failed", "queue_failed")
    )
    return Findings(dict(+faults), figures)


def _if_settled(answer: httpx.Response) -> dict | None:
    job = answer.json()
    return job if answer.is_error or job["callback"]["status"] != "pending" else None
