"""Describes the routes for OpenAPI."""

from typing import Any

from fastapi import Response

from rebalance.api.access import needs_key
from rebalance.api.bodies import BINARY, Schema, operation_body
from rebalance.api.errors import documented_problems
from rebalance.models.jobs import JobState, Problem
from rebalance.operations import Diagnostics
from rebalance.operations.operation import Operation

UPLOAD_PROBLEMS = (400, 408, 413, 415, 507)
JOB_PROBLEMS = (404, 409, 422, 429, 500, 502, 503, 504)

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
        "diagnostics": {"$ref": "#/components/schemas/Diagnostics"},
        "rows": {"type": "array", "items": {"type": "object"}},
    },
    "required": ["diagnostics", "rows"],
}
_JOB_AS_TEXT = {
    "type": "string",
    "contentMediaType": "application/json",
    "contentSchema": {"$ref": "#/components/schemas/JobState"},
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
REQUEST_HEADERS = [
    {"name": "Prefer", "in": "header"} | _header("`respond-async` answers 202 at once, with the job."),
    {"name": "Idempotency-Key", "in": "header"} | _header("Repeating a request with its key makes no new job."),
]


def describe_operation(operation: Operation) -> dict[str, Any]:
    """The arguments of an operation's route."""
    done: Schema = {"description": "The table.", "content": TABLE_CONTENT, "headers": TABLE_HEADERS}
    if operation.response:
        done = {"description": "The answer.", "model": operation.response, "headers": JOB_HEADER}
    elif operation.family:
        # The rows, or with a destination the diagnostics alone.
        either = [{"$ref": f"#/components/schemas/{name}"} for name in ("ResampledRows", "Diagnostics")]
        with_diagnostics = {"application/json": {"schema": {"anyOf": either}}}
        done["content"] = TABLE_CONTENT | with_diagnostics
    accepted = {
        "description": "The queued job.",
        "model": JobState,
        "headers": {"Location": _header("The job.")},
    }
    return {
        "name": operation.name.replace("/", "_").replace("-", "_"),
        "summary": operation.summary,
        "tags": ["resample" if operation.family else "evaluate"],
        "response_class": Response,
        "responses": {200: done, 202: accepted} | documented_problems(*UPLOAD_PROBLEMS, *JOB_PROBLEMS),
        "openapi_extra": {"parameters": REQUEST_HEADERS, "requestBody": operation_body(operation)},
    }


def describe_result() -> dict[str, Any]:
    whole = {"description": "The result.", "content": TABLE_CONTENT, "headers": TABLE_HEADERS}
    unchanged = {"description": "`If-None-Match` or `If-Modified-Since` says that the caller has it."}
    part = {
        "description": "The part that `Range` named.",
        "content": {"application/octet-stream": {"schema": BINARY}, "*/*": {}},
    }
    return {
        "response_class": Response,
        "responses": {200: whole, 206: part, 304: unchanged} | documented_problems(409, 410, 412, 416, 500),
    }


def complete(spec: Schema) -> Schema:
    """Add what no single route says: shared schemas, and the refusals that come before routing."""
    schemas = spec["components"]["schemas"]
    for model in (Problem, Diagnostics):
        schema = model.model_json_schema(ref_template="#/components/schemas/{model}", mode="serialization")
        for name, definition in (schema.pop("$defs", {}) | {model.__name__: schema}).items():
            schemas.setdefault(name, definition)
    schemas["ResampledRows"] = RESAMPLED_ROWS
    spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in spec["paths"].items():
        for operation in operations.values():
            refusals = documented_problems(401, 403) if needs_key(path) else documented_problems(403)
            for status, response in refusals.items():
                operation["responses"][str(status)] = response
            if needs_key(path):
                # The empty choice is a service that has no keys.
                operation["security"] = [{"key": []}, {}]
    return spec
