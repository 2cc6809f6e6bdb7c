"""What can be compared: a method with its parameters, or a way of not resampling."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from rebalance.core.plan import Plan
from rebalance.errors import InvalidInputError, shown
from rebalance.fields import decode_json
from rebalance.methods.combined.chain import parse_step
from rebalance.methods.method import Method, Params, RuleParams, Step
from rebalance.methods.running import params_in_effect

NONE, THRESHOLD = "none", "threshold"
BASELINES = (NONE, THRESHOLD, "class-weight", "relevance-weight", "reweighing")  # the simplest first


def _no_plan(*_: object) -> Plan:
    return Plan()


LEAVE_ALONE = Method(
    NONE, "other", "Leaves the table as it is.", Params, _no_plan, for_amounts=_no_plan, for_labels=_no_plan
)

Spec = str | dict[str, Any]


def _decoded(specs: object) -> object:
    """A form gives each as text, and one JSON list may hold several."""
    found: list[object] = []
    for spec in specs if isinstance(specs, list | tuple) else [specs]:
        value = decode_json("methods", spec) if isinstance(spec, str) and spec.lstrip()[:1] in ("[", "{") else spec
        found += value if isinstance(value, list) else [value]
    return found


Specs = Annotated[list[Spec], Field(min_length=1, max_length=50), BeforeValidator(_decoded)]


@dataclass(frozen=True)
class Candidate:
    name: str
    step: Step
    title: str  # tells it from the same method with other parameters

    def described(self) -> dict[str, Any]:
        """`params` are the fields that make the method do just this."""
        params = {} if self.step.method is LEAVE_ALONE else params_in_effect(self.step)
        if "steps" in params and "scale" not in self.step.params.model_fields_set:
            del params["scale"]  # Stating a chain's scale would override its steps' own defaults.
        return {"method": self.name, "title": self.title, "params": params}


def candidate_of(spec: Spec, outer: Params) -> Candidate:
    """It takes the request's seed, and its scale, rules and bags if given, unless it has its own."""
    values = {"method": spec.strip()} if isinstance(spec, str) else spec
    if values in ({"method": NONE}, {"method": THRESHOLD}):
        return Candidate(values["method"], Step(LEAVE_ALONE, Params()), values["method"])
    given = {*RuleParams.model_fields, "bags"} & outer.model_fields_set
    shared = outer.model_dump(include={"seed"} | given, exclude_none=True)
    try:
        step = parse_step(values, shared)
    except InvalidInputError as error:
        hint = " Repeat the field to name several. none and threshold take no parameters."
        detail = f"In methods, {shown(spec)}: {error}{hint if error.code == 'unknown_method' else ''}"
        raise InvalidInputError(error.code, detail) from None
    return Candidate(step.method.name, step, _title(values))


def _title(spec: Mapping[str, Any]) -> str:
    if "steps" in spec:
        return " + ".join(map(_title, spec["steps"]))
    given = ", ".join(f"{name}={value}" for name, value in spec.items() if name != "method")
    return f"{spec['method']}({given})" if given else spec["method"]
