"""Which methods, and which of their fields, suit which kind of target."""

from rebalance.errors import InvalidInputError
from rebalance.methods.method import Step
from rebalance.methods.registry import METHODS
from rebalance.tables.frame import Frame
from rebalance.tables.options import Task

WEIGHTS_FOR: dict[Task, str] = {
    "classification": "class-weight",
    "regression": "relevance-weight",
    "multilabel": "class-weight",
}
IN_WORDS: dict[Task, str] = {
    "classification": "a column of classes",
    "regression": "a numeric target (task=regression)",
    "multilabel": "several labels",
}
# Fields that mean nothing for a kind of target, and what to give in their place.
UNSUITED: dict[Task, dict[str, str]] = {
    "classification": {"budget": "ratio or counts"},
    "regression": {"budget": "ratio or counts"},
    "multilabel": dict.fromkeys(["counts", "classes", "replacement"], "budget or ratio"),
}


def check_suits(step: Step, frame: Frame) -> None:
    method, target = step.method, IN_WORDS[frame.task]
    if frame.task not in method.tasks:
        suited = ", ".join(name for name, other in METHODS.items() if frame.task in other.tasks)
        raise InvalidInputError(
            "unsuitable_method",
            f"{method.name} is for {' or '.join(IN_WORDS[task] for task in method.tasks)}, and this is {target}. "
            f"The methods that suit it are {suited}.",
        )
    if method.across_subgroups and not frame.subgroups:
        raise InvalidInputError("invalid_field", f"{method.name} needs by, the columns that make the subgroups.")
    for field, instead in UNSUITED[frame.task].items():
        if getattr(step.params, field, None):
            raise InvalidInputError("invalid_field", f"{field} does not apply to {target}. Give {instead}.")
    if frame.subgroups and getattr(step.params, "counts", None):
        raise InvalidInputError("invalid_field", "counts are of the whole table, and by balances parts. Give ratio.")
    for inner in method.steps(step.params) if method.steps else ():
        check_suits(inner, frame)
