"""Describes request bodies for OpenAPI. An operation's form and its JSON both come from its parameter model."""

import json
from collections import Counter
from typing import Any

from pydantic import BaseModel

from rebalance.api.job_requests import ServiceFields
from rebalance.api.transfers import transfer_fields
from rebalance.fields import Shape, field_shapes
from rebalance.jobs.job import Transfer
from rebalance.operations.operation import Operation

Schema = dict[str, Any]

BINARY = {"type": "string", "format": "binary"}
FILE_FIELD = BINARY | {"description": "The table. Its format is told from its content."}


def _object(fields: Schema, required: list[str]) -> Schema:
    return {"type": "object", "properties": fields, "required": required, "additionalProperties": False}


UPLOAD = {"required": True, "content": {"multipart/form-data": {"schema": _object({"file": FILE_FIELD}, ["file"])}}}


def operation_body(operation: Operation) -> Schema:
    own, transfer = _fields(ServiceFields), _fields(Transfer)
    fields = {"dataset": own.pop("dataset")} | _fields(operation.params)
    fields |= {name: transfer[name] for name in transfer_fields(operation)} | own
    required = [name for name, field in operation.params.model_fields.items() if field.is_required()]
    shapes = field_shapes(operation.params)
    spelled = {name: _form_field(field, shapes.get(name, "single")) for name, field in fields.items()}
    form = {
        "schema": _object({"file": FILE_FIELD} | spelled, required),
        # Or Swagger UI would join a list's items with commas.
        "encoding": {name: {"style": "form", "explode": True} for name in shapes if shapes[name] == "repeated"},
    }
    # Without an example, Swagger UI makes one that has every field.
    example = {"dataset": "the id from POST /v1/datasets"} | dict.fromkeys(required, "")
    as_json = {"schema": _object(fields, required), "example": example}
    return {"required": True, "content": {"multipart/form-data": form, "application/json": as_json}}


def share_fields(bodies: list[Schema]) -> Schema:
    """Replace each field's commonest schema by a reference, and return the schemas that those name."""
    shared = {}
    for prefix, media_type in (("form", "multipart/form-data"), ("json", "application/json")):
        forms = [body["content"][media_type]["schema"]["properties"] for body in bodies]
        uses = Counter((name, json.dumps(field)) for form in forms for name, field in form.items() if name != "file")
        commonest = {name: json.loads(text) for (name, text), count in reversed(uses.most_common()) if count > 1}
        for name, field in sorted(commonest.items()):
            shared[f"{prefix}.{name}"] = field
            for form in forms:
                if form.get(name) == field:
                    form[name] = reference("schemas", f"{prefix}.{name}")
    return shared


def reference(section: str, name: str) -> Schema:
    return {"$ref": f"#/components/{section}/{name}"}


def _fields(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema()
    fields = {name: _inline(field, schema.get("$defs", {})) for name, field in schema["properties"].items()}
    return {name: _without_default(field) for name, field in fields.items()}


def _without_default(field: Schema) -> Schema:
    """Swagger UI and generated clients send a `default`, and a field that is sent can mean more than one left out."""
    plain = {key: value for key, value in field.items() if key not in ("default", "title")}
    if (default := field.get("default")) not in (None, [], {}):
        plain["x-default"] = default
    return plain


def _form_field(schema: Schema, shape: Shape) -> Schema:
    """A model's field as a form spells it: never null, and as JSON text where it has structure."""
    options = [option for option in schema.get("anyOf", []) if option.get("type") != "null"]
    field = {key: value for key, value in schema.items() if key != "anyOf"}
    if shape == "repeated":  # Swagger UI offers the first. A generated client also takes one text, if the model does.
        options = [option for kind in ("array", "string") for option in options if option.get("type") == kind]
    if options:
        field = (options[0] if len(options) == 1 else {"anyOf": options}) | field
    if shape == "json":
        # Not `contentMediaType`, which makes Swagger UI ask for a file.
        description = field.pop("description", "")
        field = {"type": "string", "format": "json", "contentSchema": field, "description": description}
    if shape == "repeated" and "anyOf" in field.get("items", {}):
        field["items"] = {"type": "string"}
    # Swagger UI fills a field that has no example with "string" or 0, and then sends that.
    return {"example": [] if shape == "repeated" else ""} | field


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
