"""Runs a method on a frame: features, plan, table, and again for each further step."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rebalance.core.plan import Plan
from rebalance.core.points import Ints
from rebalance.core.training_set import TrainingSet
from rebalance.methods.clean.cleaning import warn_if_flipped
from rebalance.methods.costs import check_memory
from rebalance.methods.method import SIZE_FIELDS, Params, RuleParams, Step, SynthesisParams
from rebalance.tables.features.encoding import Features, fit_features
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import Role
from rebalance.tables.results.added_columns import with_class_weights
from rebalance.tables.results.applying import Synthesis, apply_plan
from rebalance.tables.rules.learning import NONE, learn_rules
from rebalance.tables.rules.rulebook import Rulebook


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


def params_in_effect(step: Step) -> dict[str, Any]:
    own = set(step.method.params.model_fields)
    values = step.params.model_dump(mode="json", include=own, exclude_none=True)
    return {"ratio": 1.0} | values if "ratio" in own and not values.keys() & set(SIZE_FIELDS) else values


def single_steps(step: Step) -> list[Step]:
    if step.method.steps is None:
        return [step]
    return [single for inner in step.method.steps(step.params) for single in single_steps(inner)]


def run(step: Step, frame: Frame, roles: dict[str, Role], real: Frame | None = None) -> list[StepResult]:
    """The last step's `result` is the rebalanced frame. Rules are learnt from `real`, which is `frame` by default."""
    done, real = [], real or frame
    for single in single_steps(step):
        assert single.method.plan
        features = fit_features(frame, roles, single.params.scale)
        check_memory(single.method, len(frame.labels), features.point_bytes)
        data = features.training_set(frame)
        plan = single.method.plan(data, single.params)
        synthesis = _synthesis(single.params, plan, data, roles, real, features if frame is real else None)
        frame, changed = apply_plan(frame, features, plan, synthesis)
        if plan.weights is not None and plan.weight_column:
            frame = with_class_weights(frame, plan.weight_column, plan.weights)
        done.append(StepResult(single, features, data, plan, frame, synthesis.rulebook, changed))
    resized = [each.step.method for each in done if each.plan.weights is None]
    if resized and resized[-1].family == "clean":
        warn_if_flipped(done[0].data.strata, frame.strata)
    return done


def check_own_rules(params: RuleParams, frame: Frame, roles: dict[str, Role]) -> None:
    """Refuses a user's rule that cannot be read, or that one of these rows breaks."""
    if any(text != NONE for text in params.rules or []):
        learn_rules(frame, fit_features(frame, roles, "none"), [], False, params.rules or [], [])


def _synthesis(
    params: Params, plan: Plan, data: TrainingSet, roles: dict[str, Role], real: Frame, fitted: Features | None
) -> Synthesis:
    """`fitted` are the features of the `real` rows, if they are at hand."""
    if not isinstance(params, RuleParams):
        return Synthesis(Rulebook(), all_digits=False, emptied=[])
    made = [batch for batch in plan.new if len(batch) and any(batch.recipe)]
    growing = {
        label for batch in made for label in np.flatnonzero(np.bincount(data.labels[batch.sources()[0]])).tolist()
    }
    rulebook = Rulebook()
    if params.rules != [NONE] and (growing or params.rules):
        features = fitted or fit_features(real, roles, "none")
        placed = any(batch.recipe.has_coordinates for batch in made)
        rulebook = learn_rules(real, features, sorted(growing), placed, params.rules or [], params.skip_rules or [])
    identifiers = [name for name, role in roles.items() if role.reason in ("identifier", "row counter")]
    all_digits = isinstance(params, SynthesisParams) and params.precision == "full"
    return Synthesis(rulebook, all_digits, identifiers if params.new_ids == "empty" else [])
