"""One trial is one candidate on one fold. Whatever it tunes, it tunes on that fold's training rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rebalance.core.runtime import collecting_warnings, map_blocks, warn
from rebalance.evaluation.trials.baseline import tuned_decisions
from rebalance.evaluation.trials.bench import Bench
from rebalance.evaluation.trials.candidates import THRESHOLD, Candidate
from rebalance.evaluation.trials.epsilon import is_untuned, tune, untunable
from rebalance.evaluation.trials.scoring import Trial, class_shares, held_out, resampled, score
from rebalance.methods.running import single_steps


def run_trials(bench: Bench, candidates: Sequence[Candidate], folds: range) -> list[list[Trial]]:
    """For each candidate, its trials on the folds of these numbers."""
    asked = [(candidate, number) for candidate in candidates for number in folds]
    trials = list(map_blocks(partial(_trial, bench), asked, local=bench.is_bulky))
    if any(trial.sampled for trial in trials):
        warn(
            "fits_sampled",
            f"Each method ran on its whole training fold, but a model was fitted and tested on at most "
            f"{bench.fit_rows:,} random rows, weighted to keep the class shares.",
        )
    return [trials[place * len(folds) : (place + 1) * len(folds)] for place in range(len(candidates))]


def _trial(bench: Bench, asked: tuple[Candidate, int]) -> Trial:
    candidate, number = asked
    train, steps = bench.training_rows(number), single_steps(candidate.step)
    with collecting_warnings() as warnings:
        if any(map(is_untuned, steps)):
            inner = bench.inner(number)
            steps = (tune(inner, steps) if inner else untunable(steps, "A fold has too few rows to divide.")).quick
        bags = list(resampled(bench, steps, train, class_shares(bench, train), candidate.step.bags or 1))
    held = held_out(bench, number, bags)
    decided = held.prediction.labels
    if candidate.name == THRESHOLD:
        decided = tuned_decisions(bench, number, held.prediction.probabilities)
    return replace(score(bench, held, decided), warnings=warnings)
