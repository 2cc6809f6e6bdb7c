"""Runs a scheduler or a worker in this process until it is told to stop."""

import asyncio
import logging
import os
import signal
from collections.abc import Coroutine
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any

from distributed import Nanny, Scheduler

from rebalance.jobs.cluster import blocks
from rebalance.jobs.cluster.connection import BLOCKS, configure_dask, security_of
from rebalance.jobs.cluster.slots import Slot
from rebalance.jobs.logs import configure_logs, log
from rebalance.jobs.pool import LocalPool
from rebalance.limits import GIB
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
            await _work(settings, address, threads, jobs)
            log("scheduler_lost", logging.WARNING)
        except (OSError, RuntimeError) as error:
            log("worker_did_not_start", logging.WARNING, reason=str(error.__cause__ or error))
        await asyncio.sleep(RETRY_SECONDS)


async def _work(settings: Settings, address: str, threads: int, jobs: int) -> None:
    scheduler, security, limits = str(settings.scheduler), security_of(settings), settings.job_limits()
    options = {"host": address, "security": security, "silence_logs": logging.CRITICAL, **NO_DASHBOARD}
    async with AsyncExitStack() as held:
        # For the blocks in hand and the libraries. A job's own process has the server's limit.
        memory = (limits.max_job_memory_bytes or 0) + GIB
        for_blocks = {"nthreads": threads, "resources": {BLOCKS: threads}, "preload": [blocks.__name__]}
        nodes = [await held.enter_async_context(Nanny(scheduler, memory_limit=memory, **for_blocks, **options))]
        pool = LocalPool(jobs, limits, partial(blocks.run_on_cluster, scheduler, security, threads))
        serving = asyncio.create_task(pool.serve(lambda: None))
        held.push_async_callback(asyncio.wait, [serving])
        held.callback(serving.cancel)
        while not pool.ready:
            await asyncio.sleep(0.1)
        for _ in range(jobs):
            slot = Slot(scheduler, nthreads=1, memory_limit=0, **options)
            slot.pool = pool
            nodes.append(await held.enter_async_context(slot))
        print(f"Worker at {nodes[0].worker_address}", flush=True)
        await asyncio.wait([asyncio.create_task(each.finished()) for each in nodes], return_when="FIRST_COMPLETED")
