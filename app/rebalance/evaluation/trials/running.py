"""One trial is one candidate on one fold. Whatever it tunes, it tunes without that fold's test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from rebalance.core.points import Floats
from rebalance.core.runtime import collecting_warnings, map_blocks
from rebalance.evaluation.goals import DEFAULT_METRIC
from rebalance.evaluation.priors import Measured, shares_mislead
from rebalance.evaluation.trials.baseline import tuned_decisions
from rebalance.evaluation.trials.bench import Bench
from rebalance.evaluation.trials.candidates import THRESHOLD, Candidate
from rebalance.evaluation.trials.cuts import decided, measured_factors, measured_thresholds
from rebalance.evaluation.trials.epsilon import is_untuned, tune, untunable
from rebalance.evaluation.trials.judges import HeldOut, Scored
from rebalance.evaluation.trials.scoring import class_shares, held_out, resampled, score
from rebalance.methods.running import single_steps


@dataclass(frozen=True)
class Trial:
    scored: Scored
    uncut: Scored  # of the same model, where it takes the likeliest class
    warnings: Sequence[dict[str, str]]
    held: HeldOut | None  # where the cut is measured on it


def run_trials(bench: Bench, candidates: Sequence[Candidate], folds: range) -> list[list[Trial]]:
    """For each candidate, its trials on the folds of these numbers."""
    asked = [(candidate, number) for candidate in candidates for number in folds]
    trials = list(map_blocks(partial(_trial, bench), asked, local=bench.is_bulky))
    return [trials[place * len(folds) : (place + 1) * len(folds)] for place in range(len(candidates))]


def at_measured_cuts(bench: Bench, trials: list[Trial]) -> list[Trial]:
    """One candidate's trials. Where its cut is measured, each is cut where the others say, or a lone one by itself."""
    held = [trial.held for trial in trials if trial.held]

    def recut(trial: Trial, own: HeldOut) -> Trial:
        thresholds = _thresholds(bench, [each for each in held if each is not own] or held)
        return replace(trial, scored=_score_at(bench, own, thresholds))

    return list(map(recut, trials, held)) if held else trials


def measured_on(bench: Bench, trials: list[Trial]) -> Measured | None:
    held = [trial.held for trial in trials if trial.held]
    return Measured(_thresholds(bench, held), measured_factors(bench, held)) if held else None


def _thresholds(bench: Bench, held: list[HeldOut]) -> Floats:
    return measured_thresholds(bench, held, bench.metric if bench.tunes_cuts else DEFAULT_METRIC)


def _trial(bench: Bench, asked: tuple[Candidate, int]) -> Trial:
    candidate, number = asked
    train, steps = bench.training_rows(number), single_steps(candidate.step)
    with collecting_warnings() as warnings:
        if any(map(is_untuned, steps)):
            inner = bench.inner(number)
            steps = (tune(inner, steps) if inner else untunable(steps, "A fold has too few rows to divide.")).quick
        bags = resampled(bench, steps, train, class_shares(bench, train.strata.counts), bench.bags_for(candidate.step))
    held = held_out(bench, number, bags)
    scored = uncut = score(bench, held)
    is_measured = False
    if candidate.name == THRESHOLD:
        scored = score(bench, replace(held, decisions=tuned_decisions(bench, number, held.outputs)))
    elif candidate.step.bags and bench.has_classes:
        scored = _score_at(bench, held, held.thresholds)
        is_measured = bench.tunes_cuts or shares_mislead(steps, bench.params.model)
    return Trial(scored, uncut, warnings, held if is_measured else None)


def _score_at(bench: Bench, held: HeldOut, thresholds: Floats) -> Scored:
    return score(bench, replace(held, decisions=decided(bench, held.outputs, thresholds)))
