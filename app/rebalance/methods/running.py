"""Runs a method on a frame: features, plan, table, and again for each further step."""

from dataclasses import dataclass
from typing import Any

from rebalance.core.dataset import Dataset
from rebalance.core.plan import Plan
from rebalance.methods.clean.cleaning import warn_if_flipped
from rebalance.methods.costs import check_memory
from rebalance.methods.method import SIZE_FIELDS, Step
from rebalance.tables.features.encoding import Features
from rebalance.tables.features.fitting import fit_features
from rebalance.tables.features.roles import Role
from rebalance.tables.frame import Frame
from rebalance.tables.results.added_columns import with_class_weights
from rebalance.tables.results.applying import apply_plan


@dataclass(frozen=True)
class Done:
    """One step that has run."""

    step: Step
    features: Features
    data: Dataset
    plan: Plan
    result: Frame

    def params(self) -> dict[str, Any]:
        """The values in effect, also those that were chosen automatically."""
        return params_in_effect(self.step) | self.plan.chosen


def params_in_effect(step: Step) -> dict[str, Any]:
    own = set(step.method.params.model_fields)
    values = step.params.model_dump(mode="json", include=own, exclude_none=True)
    return {"ratio": 1.0} | values if "ratio" in own and not values.keys() & set(SIZE_FIELDS) else values


def single_steps(step: Step) -> list[Step]:
    if step.method.steps is None:
        return [step]
    return [single for inner in step.method.steps(step.params) for single in single_steps(inner)]


def run(step: Step, frame: Frame, roles: dict[str, Role], real: Frame | None = None) -> list[Done]:
    """The last step's `result` is the rebalanced frame. Rules are learnt from `real`, which is `frame` by default."""
    done = []
    for single in single_steps(step):
        assert single.method.plan
        check_memory(single.method, len(frame.labels), roles)
        features, data = fit_features(frame, roles, single.params.scale)
        plan = single.method.plan(data, single.params)
        frame = apply_plan(frame, features, plan, getattr(single.params, "precision", None) == "full")
        if plan.weights is not None and (column := getattr(single.params, "weight_column", None)):
            frame = with_class_weights(frame, column, plan.weights)
        done.append(Done(single, features, data, plan, frame))
    resized = [each.step.method for each in done if each.plan.weights is None]
    if resized and resized[-1].family == "clean":
        warn_if_flipped(done[0].data.classes, frame.classes)
    return done
