"""What every request passes through: its id, the access check, errors, the log line and metrics."""

import asyncio
import logging
import re
import secrets
import time
from dataclasses import dataclass

from fastapi import Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rebalance.api.access import Access
from rebalance.api.errors import problem_response, route_path
from rebalance.jobs import metrics
from rebalance.jobs.endings import SHUTTING_DOWN
from rebalance.jobs.logs import log, trace_of
from rebalance.jobs.problems import problem_of
from rebalance.jobs.service import Service

PLAIN_REQUEST_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
PROBES = ("/healthz", "/readyz", "/metrics")


@dataclass(frozen=True)
class Caller:
    service: Service
    owner: str
    request_id: str


def caller_of(request: Request) -> Caller:
    """For the routes that need a key."""
    return Caller(request.app.state.service, request.scope["owner"], request.scope["request_id"])


def public_path(request: Request, path: str) -> str:
    """With the prefix that a proxy strips."""
    return request.scope["root_path"] + path


class Gate:
    """Plain ASGI middleware. It runs before any of the body is read."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, headers = time.perf_counter(), Headers(scope=scope)
        given_id = headers.get("x-request-id", "")
        request_id = given_id if PLAIN_REQUEST_ID.fullmatch(given_id) else secrets.token_hex(8)
        scope["request_id"] = request_id
        status, code = 0, None

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                ours = [(b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message["headers"], *ours]
            await send(message)

        try:
            if owner := self._access.owner(route_path(scope), headers):
                scope["owner"] = owner
            await self._app(scope, receive, send_with_headers)
        except asyncio.CancelledError:  # The server is leaving, and has waited for this request long enough.
            if not status:
                await problem_response(SHUTTING_DOWN)(scope, receive, send_with_headers)
            raise
        except Exception as error:
            found = problem_of(error)
            code = found.code
            if code == "internal_error":
                log("request_failed", logging.ERROR, request_id=request_id, **trace_of(error))
            if not status:
                await problem_response(found)(scope, receive, send_with_headers)
        finally:
            _record(scope, status, code, time.perf_counter() - started)


def _record(scope: Scope, status: int, code: str | None, seconds: float) -> None:
    # The route's pattern, not the path: a caller's text belongs in neither a log nor a label.
    route = getattr(scope.get("route"), "path", "other")
    metrics.REQUESTS.labels(scope["method"], route, status).inc()
    metrics.REQUEST_SECONDS.labels(route).observe(seconds)
    log(
        "request",
        logging.DEBUG if route in PROBES else logging.INFO,
        request_id=scope["request_id"],
        method=scope["method"],
        route=route,
        status=status,
        code=code,
        seconds=round(seconds, 4),
    )
