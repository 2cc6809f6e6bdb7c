"""Runs a scheduler or a worker in this process until it is told to stop."""

import asyncio
import logging
import os
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from distributed import Nanny, Scheduler

from rebalance.jobs.cluster import host
from rebalance.jobs.cluster.connection import configure_dask, security_of
from rebalance.jobs.logs import configure_logs, log
from rebalance.limits import GIB
from rebalance.process import resume_collecting
from rebalance.settings import Settings

# Dask always opens an HTTP port, by default on every interface.
NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
RETRY_SECONDS = 1


def run_node(node: Coroutine[Any, Any, None], settings: Settings, address: str) -> None:
    async def until_signalled() -> None:
        running = asyncio.create_task(node)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        with suppress(asyncio.CancelledError):
            await running

    os.umask(0o077)
    configure_logs(settings.log_level)
    configure_dask()
    if not (settings.tls_ca_file or address.startswith("127.") or address in ("localhost", "::1")):
        log("no_tls", logging.WARNING, detail="Anyone who can reach this address can run code here.")
    resume_collecting()
    asyncio.run(until_signalled())


async def scheduler(settings: Settings, address: str, port: int) -> None:
    protocol = "tls" if settings.tls_ca_file else "tcp"
    async with Scheduler(
        host=address, port=port, protocol=protocol, security=security_of(settings), **NO_DASHBOARD
    ) as running:
        print(f"Scheduler at {running.address}", flush=True)
        await running.finished()


async def worker(settings: Settings, address: str, threads: int, jobs: int) -> None:
    """Dask's nanny replaces a worker that dies, and this loop one that loses its scheduler."""
    while True:
        try:
            async with Nanny(
                settings.scheduler,
                host=address,
                nthreads=threads,
                resources={host.JOBS: jobs},
                # For the blocks in hand and the libraries. A job's own process has the server's limit.
                memory_limit=(settings.job_limits().max_job_memory_bytes or 0) + GIB,
                security=security_of(settings),
                preload=[host.__name__],
                silence_logs=logging.CRITICAL,
                **NO_DASHBOARD,
            ) as nanny:
                print(f"Worker at {nanny.worker_address}", flush=True)
                await nanny.finished()
            log("scheduler_lost", logging.WARNING)
        except (OSError, RuntimeError) as error:
            log("worker_did_not_start", logging.WARNING, reason=str(error.__cause__ or error))
        await asyncio.sleep(RETRY_SECONDS)
