"""Scores candidates on the same folds, and says which to use."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rebalance.errors import InvalidInputError, listed
from rebalance.evaluation.choosing.standings import (
    Standing,
    figure,
    lead,
    noise_margin,
    ranked,
    spread,
    standings_of,
    with_discriminating_metric,
)
from rebalance.evaluation.trials.bench import Bench
from rebalance.evaluation.trials.candidates import BASELINES, NONE, THRESHOLD, Candidate, Spec, candidate_of
from rebalance.methods.method import Params
from rebalance.methods.suiting import WEIGHTS_FOR, check_suits
from rebalance.tables.frame import Frame
from rebalance.tables.options import Task

DEFAULT_METHODS: dict[Task, list[Spec]] = {
    "classification": ["random-under", "smote", {"method": "kernel-undersample", "epsilon": 0.5}],
    "regression": ["random-under", "smogn", "wercs"],
    "multilabel": ["random-over", "random-under", "mlsmote"],
}


def with_baselines(specs: Sequence[Spec] | None, params: Params, frame: Frame) -> list[Candidate]:
    """Refuses any that does not suit the target."""
    has_threshold = frame.task != "regression"
    baselines = [NONE, *[THRESHOLD] * has_threshold, WEIGHTS_FOR[frame.task], *["reweighing"] * bool(frame.subgroups)]
    candidates: list[Candidate] = []
    for candidate in (candidate_of(spec, params) for spec in (*baselines, *(specs or DEFAULT_METHODS[frame.task]))):
        if candidate.name == THRESHOLD and not has_threshold:
            raise InvalidInputError("unsuitable_method", "A numeric target has no threshold. Take it out of methods.")
        check_suits(candidate.step, frame)
        if all((candidate.name, candidate.step) != (other.name, other.step) for other in candidates):
            candidates.append(candidate)
    return candidates


def compare(bench: Bench, candidates: Sequence[Candidate]) -> tuple[Bench, list[Standing]]:
    """The bench with the metric that ranked them, and the best first. `candidates` begin with the baselines."""
    untouched, tuned, *_ = candidates
    if tuned.name == THRESHOLD:  # Its models are those of the untouched table.
        standings = standings_of(bench, candidates[1:])
        standings.insert(0, Standing(untouched, [replace(trial, scored=trial.uncut) for trial in standings[0].trials]))
    else:
        standings = standings_of(bench, candidates)
    ranking = with_discriminating_metric(bench, standings)
    if ranking is not bench:  # The threshold was tuned for the other metric.
        standings = [standings_of(ranking, [s.candidate])[0] if s.candidate.name == THRESHOLD else s for s in standings]
    return ranking, ranked(standings, ranking.metric)


def describe_standing(standing: Standing) -> dict[str, Any]:
    scored = [trial.scored for trial in standing.trials]
    per_class = {
        name: np.array([each.per_class[name] for each in scored if name in each.per_class]).T
        for name in dict.fromkeys(name for each in scored for name in each.per_class)
    }
    # Folds give the same warning with different figures, so one stands for all.
    warnings = {warning["code"]: warning for trial in standing.trials for warning in trial.warnings}
    return standing.candidate.described() | {
        "scores": {name: spread([each.scores[name] for each in scored]) for name in scored[0].scores},
        "per_class": {name: {"recall": spread(own[0]), "precision": spread(own[1])} for name, own in per_class.items()},
        "warnings": list(warnings.values()),
    }


def recommend(bench: Bench, standings: Sequence[Standing]) -> dict[str, Any]:
    """The best, unless a way of not resampling is as good. `standings` are ranked."""
    metric, best = bench.metric, standings[0]
    rivals = max(1, sum(each.candidate.name not in BASELINES for each in standings))

    def is_close(other: Standing) -> bool:
        ahead = lead(bench, best, other, rivals)
        return ahead.gain <= ahead.margin

    def named(standing: Standing) -> str:
        return f"{standing.candidate.title} ({figure(metric, standing.values(metric).mean())})"

    baselines = [each for each in standings if each.candidate.name in BASELINES]
    level = [each for each in baselines if (behind := lead(bench, baselines[0], each)).gain <= behind.negligible]
    baseline = min(level, key=lambda each: BASELINES.index(each.candidate.name))
    learns = not bench.has_classes or _beats_chance(bench, best)
    helps = learns and best.candidate.name not in BASELINES and not any(map(is_close, baselines))
    chosen = best if helps else baseline
    close = [each for each in standings[1:] if is_close(each)]
    ahead = lead(bench, best, baseline, rivals)
    gain = figure(metric, ahead.gain)

    if helps:
        message = (
            f"Use {named(best)}. Its {metric} beats the best way of not resampling, {named(baseline)}, by {gain}, "
            "which is more than noise."
        )
    elif not learns:
        message = (
            f"Do not resample. {named(best)} has the best {metric}, but its roc_auc of "
            f"{best.values('roc_auc').mean():.3f} is within noise of guessing, as far as these folds can tell."
        )
    elif best.candidate.name in BASELINES:
        message = f"Do not resample: no method has a better {metric} than {named(best)}."
    else:
        message = (
            f"Not resampling is as good, as far as these folds can tell. {named(best)} has the best {metric}, but its "
            f"lead of {gain} over {named(baseline)} is within noise."
        )
    if metric != bench.params.goal_for(bench.frame.task):
        message = f"Ranked by {metric}, since {bench.params.goal} cannot tell the entries apart. {message}"
    if leaks := [name for name, role in bench.roles.items() if role.leaks and name not in bench.features]:
        message = f"Scored without {listed(leaks)}, which would give the label away. {message}"
    if not helps:
        message += f" {_HOW[chosen.candidate.name]}"
    if close:
        message += f" Within noise of the best: {', '.join(map(named, close))}."
    return chosen.candidate.described() | {
        "metric": metric,
        "best": best.candidate.title,
        "resampling_helps": helps,
        "gain": ahead.gain,
        "noise": ahead.margin,
        "within_noise": [each.candidate.title for each in close],
        "message": message,
    }


def _beats_chance(bench: Bench, standing: Standing) -> bool:
    """Even classes make a model that knows nothing guess evenly, which raises its G-mean and helps nobody."""
    above = standing.values("roc_auc") - 0.5
    return bool(above.mean() > noise_margin(above, bench.folds))


_HOW = {
    NONE: "Train on the table as it is.",
    THRESHOLD: "Train on the table as it is, and tune the threshold on held-out scores.",
    "class-weight": "Train on the table as it is, with class weights.",
    "relevance-weight": "Train on the table as it is, with relevance weights.",
    "reweighing": "Train on the table as it is, with the weights of reweighing.",
}
