"""Runs a method on a frame: features, plan, table, and again for each further step and each bag."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rebalance.core.plan import Plan
from rebalance.core.points import Ints
from rebalance.core.strata import check_result_rows
from rebalance.core.training_set import TrainingSet
from rebalance.methods.clean.cleaning import warn_if_flipped
from rebalance.methods.costs import check_memory
from rebalance.methods.foresight import foreseen_rows
from rebalance.methods.method import SIZE_FIELDS, Step
from rebalance.methods.planning import plans
from rebalance.methods.suiting import check_suits
from rebalance.methods.synthesis import RuleLearner
from rebalance.tables.features.encoding import Features, fit_features
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import Role
from rebalance.tables.results.added_columns import with_weights
from rebalance.tables.results.applying import apply_plan
from rebalance.tables.rules.rulebook import Rulebook
from rebalance.tables.targets.ranges import with_blended_target


@dataclass(frozen=True)
class StepResult:
    """One step that has run."""

    step: Step
    features: Features
    data: TrainingSet
    plan: Plan
    result: Frame
    rulebook: Rulebook
    cells_changed: Ints  # by each of its rules

    @property
    def added(self) -> int:
        return sum(map(len, self.plan.new))

    def params(self) -> dict[str, Any]:
        """The values in effect, also those that were chosen automatically."""
        return params_in_effect(self.step) | self.plan.chosen


@dataclass(frozen=True)
class Bag:
    """The little that is kept of a run, once its points are dropped."""

    frame: Frame
    added: int

    @classmethod
    def of(cls, done: list[StepResult]) -> "Bag":
        return cls(done[-1].result, sum(each.added for each in done))


def params_in_effect(step: Step) -> dict[str, Any]:
    own = set(step.method.params.model_fields)
    values = step.params.model_dump(mode="json", include=own, exclude_none=True)
    return {"ratio": 1.0} | values if "ratio" in own and not values.keys() & set(SIZE_FIELDS) else values


def single_steps(step: Step) -> list[Step]:
    if step.method.steps is None:
        return [step]
    return [single for inner in step.method.steps(step.params) for single in single_steps(inner)]


def run(steps: Sequence[Step], bags: int, frame: Frame, roles: dict[str, Role]) -> Iterator[list[StepResult]]:
    """For each bag, what its single steps did. The last one's `result` is the rebalanced frame."""
    for step in steps:
        check_suits(step, frame)
    if frame.is_plain:
        foreseen_rows(steps, bags, frame.strata)
    rows = 0
    for done in _Run(roles, bags, RuleLearner(frame, roles)).onwards(steps, frame, None):
        check_result_rows(rows := rows + len(done[-1].result.labels))
        resized = [each.step.method for each in done if each.step.method.family != "other"]
        if resized and resized[-1].family == "clean":
            warn_if_flipped(done[0].data.strata, done[-1].result.strata)
        yield done


@dataclass(frozen=True)
class _Run:
    roles: dict[str, Role]
    bags: int
    learner: RuleLearner

    def onwards(self, steps: Sequence[Step], frame: Frame, bag: int | None) -> Iterator[list[StepResult]]:
        """The bags share all up to the first step that draws at random. Until then `bag` is None."""
        if not steps:
            yield []
            return
        step = steps[0]
        features = fit_features(frame, self.roles, step.params.scale)
        check_memory(step.method, len(frame.labels), features.point_bytes)
        data = features.training_set(frame)
        made = with_blended_target(features, frame)
        for own_bag, plan in plans(step, frame, data, bag, self.bags):
            synthesis = self.learner.synthesis(step.params, plan, data, made if frame is self.learner.real else None)
            result, changed = apply_plan(
                frame if plan.weights is None else frame.weighed(plan.weights), made, plan, synthesis
            )
            if plan.weight_column:
                result = with_weights(result, plan.weight_column)
            done = StepResult(step, features, data, plan, result, synthesis.rulebook, changed)
            yield from ([done, *later] for later in self.onwards(steps[1:], result, own_bag))
