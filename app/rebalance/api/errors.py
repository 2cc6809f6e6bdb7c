"""Every error leaves as application/problem+json."""

from collections.abc import Mapping

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import compile_path
from starlette.types import Scope

from rebalance.errors import shown, unknown_method
from rebalance.jobs.problems import problem
from rebalance.models.jobs import Problem
from rebalance.operations.resample import RESAMPLERS

PROBLEM_JSON = "application/problem+json"
HEADERS_BY_STATUS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


def problem_response(found: Problem, headers: Mapping[str, str] | None = None) -> Response:
    every_header = {**HEADERS_BY_STATUS.get(found.status, {}), **(headers or {})}
    return Response(found.model_dump_json(), found.status, every_header, PROBLEM_JSON)


def route_path(scope: Scope) -> str:
    """Uvicorn puts REBALANCE_ROOT_PATH before every path."""
    return scope["path"].removeprefix(scope["root_path"])


async def on_routing_error(request: Request, error: HTTPException) -> Response:
    path = route_path(request.scope)
    if error.status_code == 204:
        return Response(status_code=204)
    if error.status_code == 405:
        allowed = _allowed_methods(request) or (error.headers or {}).get("Allow", "GET, HEAD")
        detail = f"{shown(path)} takes {allowed}, not {request.method}."
        return problem_response(problem("method_not_allowed", detail), {"Allow": allowed})
    if error.status_code != 404:
        return problem_response(problem("malformed_request", error.detail, error.status_code))
    prefix, _, name = path.rpartition("/")
    if prefix == "/v1/resample":
        return problem_response(problem("unknown_method", unknown_method(name, RESAMPLERS).detail))
    return problem_response(problem("not_found", f"There is nothing at {shown(path)}. See /docs."))


def _allowed_methods(request: Request) -> str:
    """The router names only the first route that fits the path, and a job or dataset has two."""
    for template, operations in request.app.openapi()["paths"].items():
        if compile_path(template)[0].match(route_path(request.scope)):
            return ", ".join(method.upper() for method in operations)
    return ""


async def on_invalid_parameter(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    name = shown(first["loc"][1])
    if first["type"] == "extra_forbidden":
        return problem_response(problem("unknown_field", f"There is no parameter {name}. /docs lists them.", 422))
    detail = f"The parameter {name} is {shown(first['input'])}: {first['msg'].removeprefix('Value error, ')}."
    return problem_response(problem("invalid_field", detail, 422))
