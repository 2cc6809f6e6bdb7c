"""Says how a step's new rows are made: under which rules, and with which digits and identifiers."""

from dataclasses import dataclass, field

import numpy as np

from rebalance.core.plan import Plan
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import BlendParams, Params, RuleParams
from rebalance.tables.features.encoding import Features, fit_features
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import Role
from rebalance.tables.results.applying import Synthesis
from rebalance.tables.rules.learning import NONE, learn_rules
from rebalance.tables.rules.rulebook import Rulebook
from rebalance.tables.targets.ranges import with_blended_target


@dataclass(frozen=True)
class RuleLearner:
    """Learns each set of rules once, however many steps and bags ask for it."""

    real: Frame  # the rows that rules are learnt from
    roles: dict[str, Role]
    rulebooks: dict[str, Rulebook] = field(default_factory=dict)

    def synthesis(self, params: Params, plan: Plan, data: TrainingSet, fitted: Features | None) -> Synthesis:
        """`fitted` are the features of the real rows, if they are at hand."""
        if not isinstance(params, RuleParams):
            return Synthesis(Rulebook(), all_digits=False, emptied=[])
        made = [batch for batch in plan.new if len(batch) and any(batch.recipe)]
        growing = {
            label for batch in made for label in np.flatnonzero(np.bincount(data.labels[batch.sources()[0]])).tolist()
        }
        placed = any(batch.recipe.has_coordinates for batch in made)
        asked = sorted(growing), placed, params.rules or [], params.skip_rules or []
        if repr(asked) not in self.rulebooks and params.rules != [NONE] and (growing or params.rules):
            features = fitted or _ruled_features(self.real, self.roles)
            self.rulebooks[repr(asked)] = _learnt(self.real, features, *asked)
        identifiers = [name for name, role in self.roles.items() if role.reason in ("identifier", "row counter")]
        all_digits = isinstance(params, BlendParams) and params.precision == "full"
        emptied = identifiers if params.new_ids == "empty" else []
        return Synthesis(self.rulebooks.get(repr(asked), Rulebook()), all_digits, emptied)


def _ruled_features(frame: Frame, roles: dict[str, Role]) -> Features:
    return with_blended_target(fit_features(frame, roles, "none"), frame)


def _learnt(
    frame: Frame, features: Features, growing: list[int], placed: bool, asked: list[str], skipped: list[str]
) -> Rulebook:
    if frame.task != "multilabel":
        return learn_rules(frame, features, growing, placed, asked, skipped)
    # Rows of two label sets are blended, so only what holds in the whole table holds for the blend.
    found = learn_rules(frame, features, growing[:1], placed, asked, skipped)
    return Rulebook.of([entry for entry in found.entries if entry.label is None], growing)


def check_own_rules(params: RuleParams, frame: Frame, roles: dict[str, Role]) -> None:
    """Refuses a user's rule that cannot be read, or that one of these rows breaks."""
    if any(text != NONE for text in params.rules or []):
        learn_rules(frame, _ruled_features(frame, roles), [], False, params.rules or [], [])
