"""What a resampling does to a model: held-out scores without it and with it."""

from dataclasses import dataclass, field, replace
from typing import Any

from rebalance.core.metrics import Metric
from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError
from rebalance.evaluation.choosing.standings import standings_of
from rebalance.evaluation.trials.bench import Bench, TrialParams, make_bench
from rebalance.evaluation.trials.candidates import NONE, Candidate, candidate_of
from rebalance.evaluation.trials.epsilon import EpsilonCurve, is_untuned, tune, untunable
from rebalance.evaluation.trials.estimators import model_name
from rebalance.methods.method import Method, Step
from rebalance.methods.running import single_steps
from rebalance.models.diagnostics import Effect
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import Role

FIGURES: tuple[Metric, ...] = ("g_mean", "pr_auc", "roc_auc", "brier")
# What leaves a table with no folds or no model. A method may still run on it.
UNJUDGEABLE = ("too_few_rows", "cannot_split", "missing_time", "no_features")
# Past this, three folds hold enough of the minority to choose ε.
LARGE_MINORITY = 150


@dataclass(frozen=True)
class Choice:
    """The step to run, with every ε a number, and what was learnt in choosing it."""

    step: Step
    effect: Effect | None = None
    curves: dict[int, EpsilonCurve] = field(default_factory=dict)  # by the place of each step whose ε was chosen
    search: dict[str, Any] | None = None  # auto's method, params and details, in place of the step's


def settle(method: Method, frame: Frame, roles: dict[str, Role], request: Any) -> Choice:
    """The method that was asked for. Chooses any ε that is left to us, and measures the effect if it is wanted."""
    step = Step(method, request)
    steps = single_steps(step)
    chooses = any(map(is_untuned, steps))
    if not (chooses or request.effect):
        return Choice(step)
    params = TrialParams(model=request.model, seed=request.seed)
    if chooses and frame.strata.counts[frame.strata.smallest(warn_of_strays=False)] > LARGE_MINORITY:
        params = params.model_copy(update={"folds": 3})
    try:
        bench = make_bench(frame, roles, request, params)
    except InvalidInputError as error:
        if error.code not in UNJUDGEABLE:
            raise
        if not chooses:
            warn("effect_not_measured", f"The effect cannot be measured. {error}")
        tuned = untunable(steps, str(error))
        return Choice(made_of(step, tuned.steps), None, tuned.curves)
    if not chooses:
        return Choice(step, measure_effect(bench, step))
    choosing, judging = bench.split_for_choosing()
    tuned = tune(choosing, steps)
    return Choice(made_of(step, tuned.steps), measure_effect(judging, made_of(step, tuned.quick)), tuned.curves)


def measure_effect(bench: Bench, step: Step) -> Effect:
    candidates = [candidate_of(NONE, bench.params), Candidate(step.method.name, step, step.method.name)]
    before, after = (
        {name: float(each.values(name).mean()) for name in (*FIGURES, bench.metric)}
        for each in standings_of(bench, candidates)
    )
    return Effect(model=model_name(bench.params.model), folds=len(bench.folds), before=before, after=after)


def made_of(step: Step, singles: list[Step]) -> Step:
    """The same method, with these as its single steps."""
    return singles[0] if step.method.steps is None else Step(replace(step.method, steps=lambda _: singles), step.params)
