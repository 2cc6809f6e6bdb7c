"""Builds an operation's command, with a flag for each field of its model."""

from collections.abc import Iterator
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from rebalance.cli.exits import exit_on_error
from rebalance.cli.invocation import Invocation
from rebalance.cli.running import run
from rebalance.fields import ALIASES, Shape, field_shapes
from rebalance.operations import Operation
from rebalance.operations.registry import find_operation

METAVARS = {"integer": "INTEGER", "number": "NUMBER", "string": "TEXT"}


def command_for(name: str) -> Any:
    with exit_on_error():
        operation = find_operation(name)
    own = dict(signature(Invocation).parameters)
    fields = [flag for flag in _field_flags(operation) if flag.name not in own]

    def command(**values: Any) -> None:
        invocation = Invocation(**{name: values.pop(name) for name in own})
        with exit_on_error(invocation.as_json):
            run(operation, list(_as_text(values)), invocation)

    # Typer reads a command's flags from its function's signature.
    parameters = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in (*fields, *own.values())]
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(help=operation.summary, no_args_is_help=True)(command)
    return typer.main.get_command(app)


def _field_flags(operation: Operation) -> list[Parameter]:
    schema, shapes = operation.params.model_json_schema(), field_shapes(operation.params)
    required = schema.get("required", [])
    names = sorted(shapes, key=lambda name: name not in required)
    return [_flag(name, schema["properties"][name], shapes[name], name in required) for name in names]


def _flag(name: str, schema: dict[str, Any], shape: Shape, required: bool) -> Parameter:
    """Values stay text, so that the model checks them just as it does a form's."""
    options = [option for option in schema.get("anyOf", [schema]) if option.get("type") != "null"]
    flag = name.replace("_", "-")
    spellings = [f"--{flag}", *(f"--{alias}" for alias, meant in ALIASES.items() if meant == name and alias.isascii())]
    help_text = schema.get("description", "") + (" May be repeated." if shape == "repeated" else "")
    kind: Any = list[str]  # Also for a single value, so that a second is refused and does not replace the first.
    metavar: str | None = "JSON" if shape == "json" else "|".join(map(_metavar, options))
    if options[0].get("type") == "boolean":
        kind, spellings, metavar = bool, [f"--{flag}/--no-{flag}"], None
    elif schema.get("default") is not None:
        help_text += f"  [default: {schema['default']}]"
    option = typer.Option(*spellings, help=help_text, metavar=metavar, show_default=False)
    default = Parameter.empty if required else None
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind | None, option])


def _metavar(option: dict[str, Any]) -> str:
    choices = option.get("enum") or ([option["const"]] if "const" in option else [])
    return "|".join(map(str, choices)) or METAVARS.get(option.get("type", ""), "TEXT")


def _as_text(values: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        for item in value if isinstance(value, list) else [value]:
            if item not in (None, ""):
                yield name, str(item)
