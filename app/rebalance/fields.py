"""Turns the fields of a request, typed or as text, into a parameter model."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from rebalance.errors import InvalidInputError, listed, shown, suggestion

ALIASES = {"N": "n", "ε": "epsilon", "eps": "epsilon"}

Shape = Literal["single", "repeated", "json"]
Model = TypeVar("Model", bound=BaseModel)


class Fields(BaseModel):
    """Base of every parameter model. A model is the only statement of its fields."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


@cache
def field_shapes(model: type[BaseModel]) -> dict[str, Shape]:
    """How each field is spelled as text: once, repeated for a list, or as JSON."""
    return {name: _shape(schema) for name, schema in model.model_json_schema()["properties"].items()}


def _shape(schema: dict[str, Any]) -> Shape:
    for option in schema.get("anyOf", [schema]):
        if option.get("type") == "object":
            return "json"
        if option.get("type") == "array":
            items = option["items"].get("anyOf", [option["items"]])
            return "repeated" if any(item.get("type") not in (None, "object", "array") for item in items) else "json"
    return "single"


def parse_text(model: type[Model], pairs: Iterable[tuple[str, str]]) -> Model:
    """Validate (name, text) pairs, as a form or a command line gives them."""
    shapes = field_shapes(model)
    values: dict[str, Any] = {}
    for spelled, text in pairs:
        name = ALIASES.get(spelled, spelled)
        shape = shapes.get(name, "single")
        if shape == "repeated":
            values.setdefault(name, []).append(text)
        elif name in values:
            raise InvalidInputError("invalid_field", f"The field {shown(name)} is given more than once.")
        else:
            values[name] = decode_json(name, text) if shape == "json" else text
    return parse_values(model, values)


def decode_json(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(
            "invalid_field",
            f"The field {shown(name)} must be JSON, but is {shown(text)} ({error}). "
            "With curl, send it with --form-string.",
        ) from None


def parse_values(model: type[Model], values: Mapping[str, Any]) -> Model:
    """Validate typed values, as a Python caller or a stored request gives them."""
    named = {ALIASES.get(name, name): value for name, value in values.items()}
    for name in named:
        if name not in model.model_fields:
            hint = suggestion(name, model.model_fields) or f" The fields are {listed(model.model_fields, 40)}."
            raise InvalidInputError("unknown_field", f"There is no field {shown(name)}.{hint}")
    try:
        return model.model_validate(named)
    except ValidationError as error:
        # A lone value where a list is wanted is a list of one, as it is in a form.
        lone = [each["loc"] for each in error.errors() if each["type"] == "list_type"]
        plain = {name: value for name, value in named.items() if isinstance(value, str | int | float)}
        if wrapped := {name: [value] for name, value in plain.items() if (name,) in lone}:
            return parse_values(model, named | wrapped)
        raise InvalidInputError("invalid_field", " ".join(map(_explain, error.errors()[:4]))) from None


def _explain(problem: Mapping[str, Any]) -> str:
    # Pydantic puts the names of a union's members in the path; users never wrote those.
    path = ".".join(str(part) for part in problem["loc"] if not set(str(part)) & set("[-"))
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "missing":
        return f"The field {shown(path)} is required."
    return f"The field {shown(path)} is {shown(problem['input'])}: {message}." if path else f"{message}."
