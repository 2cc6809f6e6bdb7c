"""Describes the routes for OpenAPI."""

from typing import Any

from fastapi import Response

from rebalance.api.access import needs_key
from rebalance.api.bodies import BINARY, Schema, operation_body, reference, share_fields
from rebalance.api.errors import PROBLEM_JSON
from rebalance.models.jobs import Problem
from rebalance.operations import OPERATIONS, Diagnostics
from rebalance.operations.operation import Operation

UPLOAD_PROBLEMS = (400, 408, 413, 415, 507)
JOB_PROBLEMS = (404, 409, 422, 429, 500, 502, 503, 504)
REPORT_PROBLEMS = (409, 410, 413, 429, 500, 504, 507)

# The generic type comes first because client generators take the first one that they know.
TABLE_CONTENT: Schema = {
    "application/octet-stream": {"schema": BINARY},
    "text/csv": {"schema": BINARY},
    "application/json": {"schema": {"type": "object"}},
    "*/*": {"schema": BINARY},
}
RESAMPLED_ROWS = {
    "type": "object",
    "description": "A resampled table, as `output=json` gives it.",
    "properties": {
        "diagnostics": reference("schemas", "Diagnostics"),
        "rows": {"type": "array", "items": {"type": "object"}},
    },
    "required": ["diagnostics", "rows"],
}
_JOB_AS_TEXT = {
    "type": "string",
    "contentMediaType": "application/json",
    "contentSchema": reference("schemas", "JobState"),
}
EVENT_RESPONSES: dict[int | str, Schema] = {
    200: {"content": {"text/event-stream": {"itemSchema": {"properties": {"data": _JOB_AS_TEXT}}}}},
    204: {"description": "`Last-Event-ID` says that the caller has had the last event."},
}


def _header(description: str) -> Schema:
    return {"description": description, "schema": {"type": "string"}}


JOB_HEADER = {
    "X-Rebalance-Job": _header("The job's id."),
    "X-Rebalance-Lineage": _header("The version, and the input's SHA-256."),
}
TABLE_HEADERS = JOB_HEADER | {"X-Rebalance-Diagnostics": _header("The main diagnostics, as a line of JSON.")}
REQUEST_HEADERS = {
    "Prefer": "`respond-async` answers 202 at once, with the job.",
    "Idempotency-Key": "Repeating a request with its key makes no new job.",
}
# The rows, or with a destination the diagnostics alone.
_RESAMPLED_JSON = {"schema": {"anyOf": [reference("schemas", name) for name in ("ResampledRows", "Diagnostics")]}}
SHARED_RESPONSES = {
    "Result": {"description": "The result.", "content": TABLE_CONTENT, "headers": TABLE_HEADERS},
    "Resampled": {
        "description": "The table.",
        "content": TABLE_CONTENT | {"application/json": _RESAMPLED_JSON},
        "headers": TABLE_HEADERS,
    },
    "Queued": {
        "description": "The queued job.",
        "content": {"application/json": {"schema": reference("schemas", "JobState")}},
        "headers": {"Location": _header("The job.")},
    },
    "Problem": {"description": "A problem.", "content": {PROBLEM_JSON: {"schema": reference("schemas", "Problem")}}},
}


def problems(*statuses: int) -> dict[int | str, Schema]:
    """These statuses, as a route's `responses`."""
    return {status: reference("responses", "Problem") for status in statuses}


def describe_operation(operation: Operation) -> dict[str, Any]:
    """The arguments of an operation's route. Its body takes long to describe, and is left to `complete`."""
    done = reference("responses", "Resampled" if operation.family else "Result")
    if operation.response:
        done = {"description": "The answer.", "model": operation.response, "headers": JOB_HEADER}
    return {
        "name": operation.name.replace("/", "_").replace("-", "_"),
        "summary": operation.summary,
        "tags": ["resample" if operation.family else "evaluate"],
        "response_class": Response,
        "responses": {200: done, 202: reference("responses", "Queued")} | problems(*UPLOAD_PROBLEMS, *JOB_PROBLEMS),
        "openapi_extra": {"parameters": [reference("parameters", name) for name in REQUEST_HEADERS]},
    }


def describe_result() -> dict[str, Any]:
    whole = reference("responses", "Result")
    unchanged = {"description": "`If-None-Match` or `If-Modified-Since` says that the caller has it."}
    part = {
        "description": "The part that `Range` named.",
        "content": {"application/octet-stream": {"schema": BINARY}, "*/*": {}},
    }
    return {
        "response_class": Response,
        "responses": {200: whole, 206: part, 304: unchanged} | problems(409, 410, 412, 416, 500),
    }


def complete(spec: Schema) -> Schema:
    """Add the operations' bodies, all that routes share, and the refusals that come before routing."""
    bodies = {name: operation_body(operation) for name, operation in OPERATIONS.items()}
    for name, body in bodies.items():
        spec["paths"][f"/v1/{name}"]["post"]["requestBody"] = body
    schemas = spec["components"]["schemas"]
    for model in (Problem, Diagnostics):
        schema = model.model_json_schema(ref_template="#/components/schemas/{model}", mode="serialization")
        for name, definition in (schema.pop("$defs", {}) | {model.__name__: schema}).items():
            schemas.setdefault(name, definition)
    schemas |= {"ResampledRows": RESAMPLED_ROWS} | share_fields(list(bodies.values()))
    spec["components"] |= {
        "responses": SHARED_RESPONSES,
        "parameters": {name: {"name": name, "in": "header"} | _header(text) for name, text in REQUEST_HEADERS.items()},
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
    }
    for path, operations in spec["paths"].items():
        for operation in operations.values():
            refusals = problems(401, 403) if needs_key(path) else problems(403)
            operation["responses"] |= {str(status): response for status, response in refusals.items()}
            if needs_key(path):
                # The empty choice is a service that has no keys.
                operation["security"] = [{"key": []}, {}]
    return spec
