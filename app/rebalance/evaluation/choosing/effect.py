"""What a resampling does to a model: held-out scores without it and with it."""

from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any

from rebalance.core.runtime import collecting_warnings, warn
from rebalance.errors import InvalidInputError
from rebalance.evaluation.choosing.standings import Standing, standings_of
from rebalance.evaluation.priors import Measured, shares_mislead
from rebalance.evaluation.trials.bench import FEW_BAGS, FOLDS, Bench, TrialParams, make_bench
from rebalance.evaluation.trials.candidates import NONE, Candidate, candidate_of
from rebalance.evaluation.trials.epsilon import EpsilonCurve, is_untuned, tune, untunable
from rebalance.evaluation.trials.estimators import model_name
from rebalance.evaluation.trials.judges import JUDGES
from rebalance.evaluation.trials.running import measured_on, run_trials
from rebalance.methods.method import Method, Step
from rebalance.methods.running import single_steps
from rebalance.models.diagnostics import Effect
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import Role

# What leaves a table with no folds or no model. A method may still run on it.
UNJUDGEABLE = ("too_few_rows", "cannot_split", "missing_time", "no_features")
# Past this, three folds hold enough of the minority to choose ε.
LARGE_MINORITY = 150
# Past both, so do two, since half of the table is more than a model is fitted to.
HUGE_MINORITY, HUGE_TABLE = 1_000, 40_000
# So many held-out rows of the minority are enough to place a cut.
ROWS_FOR_A_CUT = 150


@dataclass(frozen=True)
class Choice:
    """The step to run, with every ε a number, and what was learnt in choosing it."""

    step: Step
    effect: Effect | None = None
    curves: dict[int, EpsilonCurve] = field(default_factory=dict)  # by the place of each step whose ε was chosen
    search: dict[str, Any] | None = None  # auto's method, params and details, in place of the step's
    measured: Measured | None = None  # where the bags' class shares do not tell the cut


def settle(method: Method, frame: Frame, roles: dict[str, Role], request: Any) -> Choice:
    """The method that was asked for. Chooses any ε that is left to us, and measures the effect if it is wanted."""
    step = Step(method, request)
    steps = single_steps(step)
    chooses = any(map(is_untuned, steps))
    if not (chooses or request.effect):
        return Choice(step, measured=_measure_cut(step, frame, roles, request))
    folds = _folds_for_epsilon(frame, request) if chooses else FOLDS
    params = TrialParams(model=request.model, seed=request.seed, folds=folds)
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
        return judged(bench, step)
    choosing, judging = bench.split_for_choosing()
    tuned = tune(choosing, steps)
    return replace(judged(judging, made_of(step, tuned.quick)), step=made_of(step, tuned.steps), curves=tuned.curves)


def _folds_for_epsilon(frame: Frame, request: Any) -> int:
    minority = frame.strata.counts[frame.strata.smallest(warn_of_strays=False)]
    if minority > HUGE_MINORITY and len(frame.labels) > HUGE_TABLE and not request.time_column:
        return 2
    return 3 if minority > LARGE_MINORITY else FOLDS


def judged(bench: Bench, step: Step) -> Choice:
    """The step with its effect."""
    alone, resampled = standings_of(bench, [candidate_of(NONE, bench.params), _candidate(step)])
    before, after = (figures(bench, each) for each in (alone, resampled))
    effect = Effect(model=model_name(bench.params.model), folds=len(bench.folds), before=before, after=after)
    return Choice(step, effect, measured=measured_on(bench, resampled.trials))


def figures(bench: Bench, standing: Standing) -> dict[str, float]:
    return {name: float(standing.values(name).mean()) for name in (*JUDGES[bench.frame.task].figures, bench.metric)}


def _measure_cut(step: Step, frame: Frame, roles: dict[str, Role], request: Any) -> Measured | None:
    """If it must be measured, then on no more folds and bags than it takes."""
    if not (step.bags and frame.task == "classification" and shares_mislead(single_steps(step), request.model)):
        return None
    params = TrialParams(model=request.model, seed=request.seed, folds=3)
    try:
        with collecting_warnings():  # They are about scores, and none is given.
            bench = make_bench(frame, roles, request, params)
            minority = bench.frame.strata.counts[bench.strata.smallest(warn_of_strays=False)]
            folds = range(len(bench.folds))[-ceil(ROWS_FOR_A_CUT * params.folds / minority) :]
            # Models of large bags differ less, so two of them do.
            bench = replace(bench, most_bags=FEW_BAGS if len(folds) > 1 else 2)
            return measured_on(bench, *run_trials(bench, [_candidate(step)], folds))
    except InvalidInputError as error:
        if error.code not in UNJUDGEABLE:
            raise
        warn("threshold_not_measured", f"threshold is only the class's share of the bags, so tune your own. {error}")
        return None


def _candidate(step: Step) -> Candidate:
    return Candidate(step.method.name, step, step.method.name)


def made_of(step: Step, singles: list[Step]) -> Step:
    """The same method, with these as its single steps."""
    return singles[0] if step.method.steps is None else Step(replace(step.method, steps=lambda _: singles), step.params)
