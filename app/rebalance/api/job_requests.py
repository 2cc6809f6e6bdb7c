"""What a request asks for, whether it came as a form or as JSON."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from pydantic import Field
from pydantic_core import PydanticSerializationError

from rebalance.api.transfers import transfer_fields, valid_transfer, with_output
from rebalance.api.upload import RequestBody
from rebalance.errors import InvalidInputError, shown, suggestion
from rebalance.fields import ALIASES, Fields, field_shapes, parse_text, parse_values
from rebalance.jobs.job import Transfer
from rebalance.jobs.problems import ServiceError
from rebalance.operations.operation import Operation

# What a spreadsheet's cell can hold. No column's name or label is longer, and looking for a near one would be slow.
LONGEST_TEXT = 32_767

Model = TypeVar("Model", bound=Fields)


class ServiceFields(Fields):
    dataset: str | None = Field(None, description="The id of a stored upload, in place of `file`.")
    callback_url: str | None = Field(None, description="When the job has ended, it is posted here as JSON, signed.")


_NONE_GIVEN = ServiceFields.model_construct()


@dataclass(frozen=True)
class JobRequest:
    params: dict[str, Any]
    transfer: Transfer | None
    dataset: str | None
    callback_url: str | None


def parse_request(body: RequestBody, operation: Operation) -> JobRequest:
    is_json = body.values is not None
    pairs = list(body.values.items()) if body.values is not None else body.fields
    if any(name == "file" for name, _ in pairs):
        if is_json:
            raise ServiceError("input_required", "A JSON body names a 'dataset' or a 'source'. A file needs a form.")
        raise ServiceError("not_a_form", "A file needs multipart/form-data. With curl, use -F and not -d.")
    owners, given = _job_fields(operation), dict[type[Fields], list[tuple[str, Any]]]()
    for name, value in pairs:
        if value not in ("", None):  # A browser sends the inputs that were left empty, too.
            _check_name(name, operation)
            _check_length(name, value, operation)
            given.setdefault(owners.get(name, operation.params), []).append((name, value))

    def parse(model: type[Model]) -> Model:
        found = given.get(model, [])
        return parse_values(model, dict(found)) if is_json else parse_text(model, found)

    transfer = valid_transfer(parse(Transfer)) if Transfer in given else None
    own = parse(ServiceFields) if ServiceFields in given else _NONE_GIVEN
    try:
        params = json.loads(parse(operation.params).model_dump_json(exclude_unset=True))
    except PydanticSerializationError:
        raise InvalidInputError("invalid_field", "A JSON field holds an escape that is no character.") from None
    return JobRequest(with_output(params, transfer), transfer, own.dataset, own.callback_url)


def refuse_fields_in_url(names: Iterable[str], operation: Operation) -> None:
    """They would have no effect, and the result would not be the one that was asked for."""
    for name in names:
        if ALIASES.get(name, name) in _field_names(operation):
            raise InvalidInputError("invalid_field", f"Send {shown(name)} in the body, and not in the URL.")


def _check_name(name: str, operation: Operation) -> None:
    """The operation's own model cannot suggest a field of the job's."""
    names = _field_names(operation)
    if ALIASES.get(name, name) not in names and (hint := suggestion(name, names)):
        raise InvalidInputError("unknown_field", f"There is no field {shown(name)}.{hint}")


@cache
def _field_names(operation: Operation) -> list[str]:
    return [*operation.params.model_fields, *_job_fields(operation)]


@cache
def _job_fields(operation: Operation) -> dict[str, type[Fields]]:
    """The fields that are the job's and not the operation's, each with its model."""
    own: dict[str, type[Fields]] = dict.fromkeys(ServiceFields.model_fields, ServiceFields)
    return own | dict.fromkeys(transfer_fields(operation), Transfer)


def _check_length(name: str, value: Any, operation: Operation) -> None:
    texts = value if isinstance(value, list) else [value]
    is_long = any(isinstance(text, str) and len(text) > LONGEST_TEXT for text in texts)
    if is_long and field_shapes(operation.params).get(name) != "json":
        detail = f"The field {shown(name)} is over {LONGEST_TEXT:,} characters, which no name or label is."
        raise InvalidInputError("invalid_field", f"{detail} The table belongs in the field 'file'.")
