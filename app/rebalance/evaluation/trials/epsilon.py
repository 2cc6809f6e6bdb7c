"""Chooses kernel undersampling's ε by what it does to the user's kind of model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rebalance.core.kernels.kernel import Kernel
from rebalance.core.runtime import collecting_warnings, map_blocks, warn
from rebalance.core.strata import SIZEABLE, times
from rebalance.core.training_set import TrainingSet
from rebalance.errors import shown
from rebalance.evaluation.trials.bench import Bench
from rebalance.evaluation.trials.scoring import class_shares, for_part, held_out, resampled, score
from rebalance.methods.method import Step
from rebalance.methods.under.kernel_grid import KernelFamily
from rebalance.methods.under.kernel_undersample import KernelUndersampleParams, choose_kernel, kept, removal_queues
from rebalance.tables.features.encoding import encode
from rebalance.tables.frame import Frame

# The rows nearest the minority go first, so on a skewed table the first hundredth already matters.
EPSILONS = (0, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 1)
# There too, every ε that nearly evens the classes crowds near 1, so these majority:minority ratios are tried.
FINAL_RATIOS = (3, 10, 50)
MOST_ROC_AUC_LOST = 0.01
FIGURES = ("g_mean", "balanced_accuracy", "pr_auc", "roc_auc", "brier")

EpsilonCurve = list[dict[str, float]]


@dataclass(frozen=True)
class Tuned:
    """Single steps in which every ε is a number."""

    steps: list[Step]
    # The same with each chosen kernel as its whole grid, which saves choosing it again in every fold.
    quick: list[Step]
    curves: dict[int, EpsilonCurve]  # by the step's place


def is_untuned(step: Step) -> bool:
    return isinstance(step.params, KernelUndersampleParams) and step.params.epsilon == "auto"


def untunable(steps: Sequence[Step], reason: str) -> Tuned:
    if any(map(is_untuned, steps)):
        _warn_untuned(reason)
    fixed = [_zero_if_untuned(step) for step in steps]
    return Tuned(fixed, fixed, {place: [] for place, step in enumerate(steps) if is_untuned(step)})


def _warn_untuned(reason: str) -> None:
    warn("epsilon_not_tuned", f"ε is 0, since no other can be judged. {reason} Give epsilon to remove rows.")


def tune(bench: Bench, steps: Sequence[Step]) -> Tuned:
    """Each ε is judged by what all the steps together do. Several are chosen in turn."""
    fixed, curves = [_zero_if_untuned(step) for step in steps], dict[int, EpsilonCurve]()
    quick = fixed.copy()
    for place in (place for place, step in enumerate(steps) if is_untuned(step)):
        with collecting_warnings():  # The run itself gives them.
            _, data, params = _input_of_step(bench, quick, place, bench.frame)
            selection = choose_kernel(data, params)
        minority = shown(data.strata.names[selection.minority])
        quick[place] = with_params(quick[place], kernel_grid=_grid_of(selection.best.kernel))
        if (size := int(data.strata.counts[selection.minority])) < SIZEABLE:
            curves[place] = []
            _warn_untuned(f"Class {minority} has {size} rows, and it takes {SIZEABLE}.")
            continue
        queues = removal_queues(data, selection, params)
        curves[place] = _curve(bench, quick, place, _candidates(max((q.surplus for q in queues), default=0), size))
        for point in curves[place]:
            left = kept(len(data), queues, point["epsilon"]) & (data.labels != selection.minority)
            point["majority_rows"] = round(int(left.sum()) / len(bench.frame.labels) * int(bench.strata.counts.sum()))
        epsilon = best_epsilon(curves[place])
        if queues and not epsilon:
            warn(
                "no_gain",
                f"No ε raised G-mean for class {minority} without lowering ROC AUC, so ε is 0.",
            )
        fixed[place], quick[place] = (
            with_params(fixed[place], epsilon=epsilon),
            with_params(quick[place], epsilon=epsilon),
        )
    return Tuned(fixed, quick, curves)


def best_epsilon(curve: EpsilonCurve) -> float:
    """The best G-mean among those that rank the rows nearly as well as ε = 0.

    Among many classes it may be 0 throughout, so a tie goes to the better mean recall, and then to the smaller ε.
    """
    allowed = [point for point in curve if point["roc_auc"] >= curve[0]["roc_auc"] - MOST_ROC_AUC_LOST]
    return max(allowed, key=lambda point: (point["g_mean"], point["balanced_accuracy"]))["epsilon"] if curve else 0.0


def _candidates(surplus: int, minority: int) -> list[float]:
    """Of those that remove the same number of rows, the smallest."""
    if not surplus:
        return []
    by_ratio = [round(1 - (ratio - 1) * minority / surplus, 8) for ratio in FINAL_RATIOS]
    tried = sorted([*EPSILONS, *(epsilon for epsilon in by_ratio if epsilon > 0.9)], reverse=True)
    return sorted({times(surplus, epsilon): float(epsilon) for epsilon in tried}.values())


def _curve(bench: Bench, steps: list[Step], place: int, epsilons: list[float]) -> EpsilonCurve:
    if not epsilons:
        return []
    by_fold = map_blocks(
        partial(_fold_figures, bench, steps, place, epsilons), range(len(bench.folds)), local=bench.is_bulky
    )
    means = np.mean(list(by_fold), axis=0).tolist()
    return [{"epsilon": e} | dict(zip(FIGURES, row, strict=True)) for e, row in zip(epsilons, means, strict=True)]


def _fold_figures(bench: Bench, steps: list[Step], place: int, epsilons: list[float], number: int) -> list[list[float]]:
    """The rows are put in order once, for every ε."""
    train, figures = bench.training_rows(number), []
    with collecting_warnings():
        frame, data, params = _input_of_step(bench, steps, place, train)
        queues = removal_queues(data, choose_kernel(data, params), params) if data.columns else []
        for epsilon in epsilons:
            left = frame.filter(kept(len(data), queues, epsilon))
            held = held_out(bench, number, resampled(bench, steps[place + 1 :], left, class_shares(bench, train)))
            scores = score(bench, held).scores
            figures.append([scores[name] for name in FIGURES])
    return figures


def _input_of_step(
    bench: Bench, steps: list[Step], place: int, part: Frame
) -> tuple[Frame, TrainingSet, KernelUndersampleParams]:
    """The rows of a part as they reach the step at `place`, their points, and the step's parameters for them."""
    shares = class_shares(bench, part)
    [frame] = resampled(bench, steps[:place], part, shares)
    params = for_part(steps[place], bench.strata, frame.strata, shares).params
    assert isinstance(params, KernelUndersampleParams)
    if params.minority is not None and not frame.strata.counts[bench.strata.find(params.minority, "minority")]:
        params = params.model_copy(update={"minority": None})
    return frame, encode(frame, bench.roles, params.scale), params


def _grid_of(kernel: Kernel) -> list[KernelFamily]:
    return [KernelFamily.model_validate(kernel.described())]


def _zero_if_untuned(step: Step) -> Step:
    return with_params(step, epsilon=0.0) if is_untuned(step) else step


def with_params(step: Step, **changes: object) -> Step:
    return replace(step, params=step.params.model_copy(update=changes))
