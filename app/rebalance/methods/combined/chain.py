"""A chain: several methods in turn, each on the result of the one before."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import Field, model_validator

from rebalance.errors import InvalidInputError, unknown_method
from rebalance.fields import parse_values
from rebalance.methods.method import BagParams, Method, RuleParams, Step
from rebalance.methods.registry import METHODS
from rebalance.methods.searching import SearchParams

EXAMPLE = '[{"method": "random-under", "ratio": 0.1}, {"method": "smote"}]'


class ChainParams(SearchParams, BagParams, RuleParams):
    steps: list[dict[str, Any]] = Field(
        min_length=1,
        max_length=10,
        description=f"The methods to run in turn, each with its own fields, as JSON: {EXAMPLE}. "
        "A step takes the chain's scale, seed, search and rules unless it gives its own.",
    )

    @model_validator(mode="after")
    def _steps_can_run(self) -> Self:
        names = [step.get("method") for step in self.steps]
        if "chain" in names:
            raise ValueError("A step cannot be a chain: list its steps in this one")
        steps = chain(self)
        if early := [step.method.name for step in steps[:-1] if step.method.family == "other"]:
            raise ValueError(f"{early[0]} must be the last step, or later steps would make its weights wrong")
        if any("bags" in step for step in self.steps):
            raise ValueError("A step cannot have bags: give them to the chain")
        if not self.bags and any(step.bags for step in steps):
            raise ValueError("A step of this chain makes bags, so give the chain bags")
        if self.bags and not any(isinstance(step.params, BagParams) for step in steps):
            raise ValueError("No step draws at random, so all bags would be the same. Add one, such as random-under")
        return self


def chain(params: ChainParams) -> list[Step]:
    shared = params.model_dump(include={*RuleParams.model_fields, "search"}, exclude_unset=True)
    return parse_steps(params.steps, shared)


def parse_steps(
    written: Sequence[Mapping[str, Any]], defaults: Mapping[str, Any] | None = None, field: str = "steps"
) -> list[Step]:
    """From JSON objects that each name a method. An error says which item of `field` is at fault."""
    steps = []
    for number, values in enumerate(written, 1):
        try:
            steps.append(parse_step(values, defaults))
        except InvalidInputError as error:
            raise InvalidInputError(error.code, f"Item {number} of {field}: {error.detail}") from None
    return steps


def parse_step(values: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> Step:
    """From {"method": name} and that method's own fields. Defaults that it has no field for are passed over."""
    name = values.get("method")
    if not isinstance(name, str):
        raise InvalidInputError("invalid_field", f'It needs a "method" that is a name, as in {EXAMPLE}.')
    if name not in METHODS:
        raise unknown_method(name, METHODS)
    fields = {key: value for key, value in (defaults or {}).items() if key in METHODS[name].params.model_fields}
    fields |= {key: value for key, value in values.items() if key != "method"}
    return Step(METHODS[name], parse_values(METHODS[name].params, fields))


METHOD = Method("chain", "combined", "Runs several methods in turn.", ChainParams, steps=chain)
