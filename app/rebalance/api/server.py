"""Runs the service in this process until it is told to stop."""

import asyncio
import gc
import os
import signal
import socket

import uvicorn

from rebalance.api.access import is_loopback, own_key
from rebalance.api.app import create_app
from rebalance.api.connections import impatient_protocol
from rebalance.errors import RebalanceError
from rebalance.jobs.engine import Engine
from rebalance.jobs.logs import configure_logs, log
from rebalance.jobs.pool import LocalPool
from rebalance.jobs.replica import holding_a_place
from rebalance.jobs.service import Service
from rebalance.settings import Settings

# After the jobs have drained, for the last answers to be sent.
LAST_ANSWER_SECONDS = 3
# Longer than most proxies and clients keep an idle connection, so that they close it first.
KEEP_ALIVE_SECONDS = 75


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        config = uvicorn.Config(
            create_app(service),
            lifespan="off",
            ws="none",
            http=impatient_protocol(service.settings.stall_seconds),
            root_path=service.settings.root_path,
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=int(service.settings.drain_seconds) + LAST_ANSWER_SECONDS,
        )
        super().__init__(config)
        self._service = service

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        async with self._service.running():
            assert sockets
            gc.freeze()  # Going over the libraries' objects would hold up every request in hand, and the exit.
            gc.enable()
            _announce(sockets[0], self._service.settings)
            await super().serve(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log("draining")
        await asyncio.gather(self._service.queue.drain(), super().shutdown(sockets))


def serve(settings: Settings) -> None:
    os.umask(0o077)
    configure_logs(settings.log_level)
    needs_own_key = not (settings.owners() or settings.no_auth or is_loopback(settings.host))
    if needs_own_key and settings.database_url:
        detail = "Replicas cannot each make their own key. Set REBALANCE_API_KEYS or REBALANCE_NAMED_KEYS."
        raise RebalanceError("invalid_setting", detail)
    with holding_a_place(settings) as replica, _listen(settings) as listener:
        service = Service(settings, _engine(settings), replica)
        if needs_own_key:
            settings.api_keys = [own_key(settings.data_dir)]
            print(f"No key is set, so the service made one: {settings.api_keys[0]}", flush=True)

        server = Server(service)
        # After draining, uvicorn raises the signal again. With this handler the exit status is then 0.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        server.run([listener])


def _engine(settings: Settings) -> Engine:
    if settings.scheduler is None:
        return LocalPool(settings.workers, settings.job_limits())
    from rebalance.jobs.cluster.engine import ClusterEngine

    return ClusterEngine(settings)


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        detail = f"Cannot listen there: {error.strerror}. Choose another --host or --port."
        raise RebalanceError("cannot_listen", detail) from None
    # Connections inherit it. Headers and body are written apart, and must not wait for each other.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(listener: socket.socket, settings: Settings) -> None:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    url = f"http://{host}:{listener.getsockname()[1]}"
    print(f"Serving on {url} (API docs at {url}/docs)", flush=True)
    log("started", url=url, workers=settings.workers, data_dir=str(settings.data_dir))
