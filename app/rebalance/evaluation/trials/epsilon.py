"""Chooses kernel undersampling's ε by what it does to the user's kind of model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rebalance.core.runtime import collecting_warnings, map_blocks, warn
from rebalance.core.strata import SIZEABLE, times
from rebalance.core.training_set import TrainingSet
from rebalance.errors import shown
from rebalance.evaluation.trials.bench import Bench
from rebalance.evaluation.trials.scoring import class_shares, for_part, held_out, resampled, score
from rebalance.methods.method import Step
from rebalance.methods.under.kernel_grid import KernelFamily
from rebalance.methods.under.kernel_undersample import (
    KernelUndersampleParams,
    Queue,
    choose_kernel,
    kept,
    removal_queues,
)
from rebalance.tables.features.encoding import encode
from rebalance.tables.frame import Frame

# The rows nearest the minority go first, so on a skewed table the first hundredth already matters.
EPSILONS = (0, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 1)
# There too, every ε that nearly evens the classes crowds near 1, so these majority:minority ratios are tried.
FINAL_RATIOS = (3, 10, 50)
MOST_ROC_AUC_LOST = 0.01
# G-mean and the mean recall together fall so far by chance, and that is no turn.
DIP = 0.02
# A model of so many rows tells one ε from another, though one of more would score better at each.
MOST_ROWS = 8_000
# The curve of a smaller table is too ragged to bisect, and quick to draw whole.
FEWEST_BISECTED = 5_000
FIGURES = ("g_mean", "balanced_accuracy", "pr_auc", "roc_auc", "brier")

Point = dict[str, float]  # an ε, and its figures
EpsilonCurve = list[Point]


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
        grid = [KernelFamily.model_validate(selection.best.kernel.described())]
        quick[place], curves[place] = with_params(quick[place], kernel_grid=grid), []
        if (size := int(data.strata.counts[selection.minority])) < SIZEABLE:
            _warn_untuned(f"Class {minority} has {size} rows, and it takes {SIZEABLE}.")
        elif queues := removal_queues(data, selection, params):
            epsilons = _candidates(max(queue.surplus for queue in queues), size)
            point_at = _judge(replace(bench, most_rows=MOST_ROWS), quick, place)
            curves[place] = bisected(epsilons, point_at) if len(data) > FEWEST_BISECTED else [*map(point_at, epsilons)]
            for point in curves[place]:
                left = kept(len(data), queues, point["epsilon"]) & (data.labels != selection.minority)
                point["majority_rows"] = round(left.sum() / len(bench.frame.labels) * bench.strata.counts.sum())
            if not (epsilon := best_epsilon(curves[place])):
                warn("no_gain", f"No ε raised G-mean for class {minority} without lowering ROC AUC, so ε is 0.")
            fixed[place], quick[place] = (with_params(own[place], epsilon=epsilon) for own in (fixed, quick))
    return Tuned(fixed, quick, curves)


def bisected(epsilons: list[float], point_at: Callable[[float], Point]) -> EpsilonCurve:
    """The first and a few more. As ε grows G-mean rises, until it turns or the ranking suffers, and that is sought."""
    low, high, points = 0, len(epsilons), {0: point_at(epsilons[0])}
    while high - low > 1:
        middle = (low + high) // 2
        points[middle] = point = point_at(epsilons[middle])
        gains = _ranks_well(point, points[0]) and sum(_merit(point)) > sum(_merit(points[low])) - DIP
        low, high = (middle, high) if gains else (low, middle)
    return [points[place] for place in sorted(points)]


def best_epsilon(curve: EpsilonCurve) -> float:
    """A tie goes to the smaller ε."""
    return max((point for point in curve if _ranks_well(point, curve[0])), key=_merit)["epsilon"]


def _ranks_well(point: Point, untouched: Point) -> bool:
    return point["roc_auc"] >= untouched["roc_auc"] - MOST_ROC_AUC_LOST


def _merit(point: Point) -> tuple[float, float]:
    """Among many classes G-mean may be 0 throughout, and then the mean recall decides."""
    return point["g_mean"], point["balanced_accuracy"]


def _candidates(surplus: int, minority: int) -> list[float]:
    """Of those that remove the same number of rows, the smallest."""
    by_ratio = [round(1 - (ratio - 1) * minority / surplus, 8) for ratio in FINAL_RATIOS]
    tried = sorted([*EPSILONS, *(epsilon for epsilon in by_ratio if epsilon > 0.9)], reverse=True)
    return sorted({times(surplus, epsilon): float(epsilon) for epsilon in tried}.values())


def _judge(bench: Bench, steps: list[Step], place: int) -> Callable[[float], Point]:
    """Gives an ε's mean scores over the folds, whose rows are put in order once."""

    def in_order(number: int) -> tuple[int, Frame, list[Queue]]:
        with collecting_warnings():
            frame, data, params = _input_of_step(bench, steps, place, bench.training_rows(number))
            return number, frame, removal_queues(data, choose_kernel(data, params), params) if data.columns else []

    def point_at(epsilon: float) -> Point:
        by_fold = map_blocks(partial(_figures, bench, steps[place + 1 :], epsilon), folds, local=bench.is_bulky)
        return {"epsilon": epsilon} | dict(zip(FIGURES, np.mean(list(by_fold), axis=0).tolist(), strict=True))

    folds = list(map_blocks(in_order, range(len(bench.folds)), local=True))
    return point_at


def _figures(bench: Bench, later: list[Step], epsilon: float, fold: tuple[int, Frame, list[Queue]]) -> list[float]:
    number, frame, queues = fold
    left = frame.filter(kept(len(frame.labels), queues, epsilon))
    shares = class_shares(bench, bench.training_counts(number))
    with collecting_warnings():
        scores = score(bench, held_out(bench, number, resampled(bench, later, left, shares))).scores
    return [scores[name] for name in FIGURES]


def _input_of_step(
    bench: Bench, steps: list[Step], place: int, part: Frame
) -> tuple[Frame, TrainingSet, KernelUndersampleParams]:
    """The rows of a part as they reach the step at `place`, their points, and the step's parameters for them."""
    shares = class_shares(bench, part.strata.counts)
    [frame] = resampled(bench, steps[:place], part, shares)
    params = for_part(steps[place], bench.strata, frame.strata, shares).params
    assert isinstance(params, KernelUndersampleParams)
    if params.minority is not None and not frame.strata.counts[bench.strata.find(params.minority, "minority")]:
        params = params.model_copy(update={"minority": None})
    return frame, encode(frame, bench.roles, params.scale), params


def _zero_if_untuned(step: Step) -> Step:
    return with_params(step, epsilon=0.0) if is_untuned(step) else step


def with_params(step: Step, **changes: object) -> Step:
    return replace(step, params=step.params.model_copy(update=changes))
