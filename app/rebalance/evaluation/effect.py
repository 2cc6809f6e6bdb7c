"""What a resampling does to a model: held-out scores without it and with it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError
from rebalance.evaluation.bench import Bench, TrialParams, make_bench
from rebalance.evaluation.candidates import NONE, Candidate, candidate_of
from rebalance.evaluation.epsilon import Curve, is_untuned, tune, untunable
from rebalance.evaluation.estimators import model_name
from rebalance.evaluation.trials import run_trials
from rebalance.methods.method import Step
from rebalance.methods.running import single_steps
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import Role
from rebalance.tables.options import TableFields

FIGURES = ("g_mean", "pr_auc", "roc_auc", "brier")
# What leaves a table with no folds or no model. A method may still run on it.
UNJUDGEABLE = ("too_few_rows", "cannot_split", "missing_time", "no_features")
# Past this, three folds hold enough of the minority to choose ε.
LARGE_MINORITY = 150


@dataclass(frozen=True)
class Judged:
    step: Step  # with every ε a number
    curves: dict[int, Curve]  # by the place of each single step whose ε was chosen
    effect: dict[str, Any] | None


def judge(step: Step, frame: Frame, roles: dict[str, Role], fields: TableFields, params: TrialParams) -> Judged:
    """Chooses any ε that is left to us, and measures the effect."""
    steps = single_steps(step)
    chooses = any(map(is_untuned, steps))
    if chooses and frame.strata.counts[frame.strata.smallest(warn_of_strays=False)] > LARGE_MINORITY:
        params = params.model_copy(update={"folds": 3})
    try:
        bench = make_bench(frame, roles, fields, params)
    except InvalidInputError as error:
        if error.code not in UNJUDGEABLE:
            raise
        if not chooses:
            warn("effect_not_measured", f"The effect cannot be measured. {error}")
        tuned = untunable(steps, str(error))
        return Judged(_made_of(step, tuned.steps), tuned.curves, None)
    if not chooses:
        return Judged(step, {}, measure_effect(bench, step))
    choosing, judging = bench.split_for_choosing()
    tuned = tune(choosing, steps)
    return Judged(_made_of(step, tuned.steps), tuned.curves, measure_effect(judging, _made_of(step, tuned.quick)))


def measure_effect(bench: Bench, step: Step) -> dict[str, Any]:
    candidates = [candidate_of(NONE, bench.params), Candidate(step.method.name, step, step.method.name)]
    before, after = (
        {
            name: float(np.mean([trial.scored.scores[name] for trial in trials]))
            for name in dict.fromkeys([*FIGURES, bench.metric])
        }
        for trials in run_trials(bench, candidates, range(len(bench.folds)))
    )
    return {"model": model_name(bench.params.model), "folds": len(bench.folds), "before": before, "after": after}


def _made_of(step: Step, singles: list[Step]) -> Step:
    """The same method, with these as its single steps."""
    return (
        singles[0] if step.method.steps is None else replace(step, method=replace(step.method, steps=lambda _: singles))
    )
