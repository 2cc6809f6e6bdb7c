"""Describes the routes for OpenAPI. An operation's form comes from its parameter model."""

from typing import Any

from fastapi import Response

from rebalance.api.access import needs_key
from rebalance.api.errors import documented_problems
from rebalance.api.transfers import transfer_fields
from rebalance.fields import Shape, field_shapes
from rebalance.jobs.job import Transfer
from rebalance.models.jobs import JobState, Problem
from rebalance.operations import Diagnostics
from rebalance.operations.operation import Operation

Schema = dict[str, Any]

UPLOAD_PROBLEMS = (400, 408, 413, 415, 507)
JOB_PROBLEMS = (404, 409, 422, 429, 500, 502, 503, 504)

BINARY = {"type": "string", "format": "binary"}
FILE_FIELD = BINARY | {"description": "The table. Its format is told from its content."}
DATASET_FIELD = {"type": "string", "description": "The id of a stored upload, in place of `file`."}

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


def _header(description: str) -> Schema:
    return {"description": description, "schema": {"type": "string"}}


JOB_HEADER = {"X-Rebalance-Job": _header("The job's id.")}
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
        "openapi_extra": {"parameters": REQUEST_HEADERS, "requestBody": _operation_form(operation)},
    }


def describe_result() -> dict[str, Any]:
    whole = {"description": "The result.", "content": TABLE_CONTENT, "headers": TABLE_HEADERS}
    part = {
        "description": "The part that `Range` named.",
        "content": {"application/octet-stream": {"schema": BINARY}, "*/*": {}},
    }
    return {
        "response_class": Response,
        "responses": {200: whole, 206: part} | documented_problems(409, 410, 416),
    }


def form_body(fields: Schema, required: list[str]) -> Schema:
    schema = {"type": "object", "properties": fields, "required": required, "additionalProperties": False}
    return {"required": True, "content": {"multipart/form-data": {"schema": schema}}}


def _operation_form(operation: Operation) -> Schema:
    model = operation.params.model_json_schema()
    fields = {
        name: _form_field(_inline(model["properties"][name], model.get("$defs", {})), shape)
        for name, shape in field_shapes(operation.params).items()
    }
    transfer = Transfer.model_json_schema()["properties"]
    fields |= {name: _form_field(transfer[name], "single") for name in transfer_fields(operation)}
    fields = {"dataset": DATASET_FIELD} | fields
    # Swagger UI fills a field that has no example with "string" or 0, and then sends that.
    blank = {name: {"example": [] if field.get("type") == "array" else ""} | field for name, field in fields.items()}
    return form_body({"file": FILE_FIELD} | blank, model.get("required", []))


def _form_field(schema: Schema, shape: Shape) -> Schema:
    """A model's field as a form spells it: never null, and as JSON text where it has structure."""
    options = [option for option in schema.get("anyOf", []) if option.get("type") != "null"]
    field = {key: value for key, value in schema.items() if key not in ("anyOf", "title") and value is not None}
    if options:
        field = (options[0] if len(options) == 1 else {"anyOf": options}) | field
    if shape == "json":
        # Not `contentMediaType`, which makes Swagger UI ask for a file.
        description = field.pop("description", "")
        return {"type": "string", "format": "json", "contentSchema": field, "description": description}
    if shape == "repeated" and "anyOf" in field.get("items", {}):
        field["items"] = {"type": "string"}
    return field


def _inline(schema: Any, definitions: Schema, within: tuple[str, ...] = ()) -> Any:
    """A schema with its references replaced by what they name."""
    if isinstance(schema, list):
        return [_inline(item, definitions, within) for item in schema]
    if not isinstance(schema, dict):
        return schema
    # A discriminator names definitions, which are no longer there.
    rest = {
        key: _inline(value, definitions, within)
        for key, value in schema.items()
        if key not in ("$ref", "discriminator")
    }
    name = schema.get("$ref", "").rpartition("/")[2]
    if not name or name in within:
        return rest
    named = _inline(definitions[name], definitions, (*within, name))
    return {key: value for key, value in named.items() if key != "title"} | rest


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
