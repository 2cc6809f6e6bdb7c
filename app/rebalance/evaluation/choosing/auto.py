"""Chooses a method for a table by successive halving: all candidates on a few folds, the better half on more."""

from dataclasses import replace
from math import ceil, log2
from typing import Any

import numpy as np
from pydantic import Field

from rebalance.core.metrics import Metric, merit
from rebalance.core.runtime import warn
from rebalance.core.strata import Strata
from rebalance.errors import InvalidInputError, TooLargeError
from rebalance.evaluation.choosing.effect import Choice, figures, judged
from rebalance.evaluation.choosing.search_space import amount_space, bag_space, label_space, search_space, usual_bags
from rebalance.evaluation.choosing.standings import (
    Standing,
    figure,
    lead,
    ranked,
    spread,
    standings_of,
    was_sampled,
    with_discriminating_metric,
    with_more_folds,
)
from rebalance.evaluation.trials.bench import FEW_BAGS, Bench, TrialParams, make_bench
from rebalance.evaluation.trials.candidates import NONE, Candidate, candidate_of
from rebalance.methods.foresight import foreseen_rows
from rebalance.methods.method import BagParams
from rebalance.methods.running import single_steps
from rebalance.models.diagnostics import Effect
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import Role

# A small table's scores are noisier, and its fits cheaper.
SMALL_TABLE, SMALL_TABLE_BUDGET, BUDGET = 3_000, 80, 48
LABELS_BUDGET = 24  # A fit is then one for each label.
BAGS_BUDGET, JUDGED_BAGS = 96, 5
NOTABLE = 0.01


class AutoParams(TrialParams, BagParams):
    repeats: int = Field(3, ge=1, le=20, description="How many times the folds may be drawn, as the budget allows.")
    budget: int | None = Field(
        None,
        ge=4,
        le=5_000,
        description=f"The most fits of the model in the search. {BUDGET} by default, or {SMALL_TABLE_BUDGET} up to "
        f"{SMALL_TABLE:,} rows; {BAGS_BUDGET} with bags, and {LABELS_BUDGET} for several labels.",
    )


def search(frame: Frame, roles: dict[str, Role], request: Any) -> Choice:
    """`request` holds both the TableFields and the AutoParams."""
    budget = request.budget or _usual_budget(frame, request)
    if request.bags and frame.is_plain:  # Refuses at once if even the smallest are too many rows.
        foreseen_rows([candidate_of("random-under", request).step], request.bags, frame.strata)
    try:
        bench = replace(make_bench(frame, roles, request, request), tunes_cuts=True)
        bench, judging = bench.split_for_choosing()
    except InvalidInputError as error:
        if error.code != "too_few_rows":
            raise
        done = "The bags are drawn at random" if request.bags else "The table is left as it is"
        warn("not_searched", f"{done}, since no method can be judged on it. {error}")
        drawn = usual_bags(frame.strata) if frame.task == "classification" else "random-under"
        winner = candidate_of(drawn if request.bags else NONE, request)
        choice, metric, standings = Choice(winner.step), request.goal_for(frame.task), list[Standing]()
        fits, sampled = 0, False
    else:
        bench = replace(bench, most_bags=min(FEW_BAGS, request.bags or 1, budget // 4))
        trials = budget // bench.most_bags
        bench, standings = halve(bench, _candidates(bench, frame, request)[: _breadth(trials)], trials)
        winner = (standings[0] if request.bags else _winner(bench, standings)).candidate
        metric, sampled = bench.metric, was_sampled()
        fits = sum(len(each.trials) for each in standings) * bench.most_bags
        judging = replace(judging, metric=metric, most_bags=JUDGED_BAGS)
        choice = judged(judging, winner.step)
        if choice.effect and bench.has_classes and not request.bags:
            _advise_bags(judging, choice.effect)

    params = request.model_dump(mode="json", include=set(AutoParams.model_fields), exclude_none=True)
    params |= {"budget": budget, "metric": metric, "winner": winner.title}
    details = {
        "winner": winner.described(),
        "leaderboard": [
            each.candidate.described() | {"score": spread(each.values(metric)), "folds": len(each.trials)}
            for each in standings
        ],
        "fits": fits,
        "sampled": sampled,
    }
    return replace(choice, search={"method": "auto", "params": params, "details": details})


def _usual_budget(frame: Frame, request: AutoParams) -> int:
    if frame.task == "multilabel":
        return LABELS_BUDGET
    return BAGS_BUDGET if request.bags else SMALL_TABLE_BUDGET if frame.strata.counts.sum() <= SMALL_TABLE else BUDGET


def _candidates(bench: Bench, frame: Frame, request: AutoParams) -> list[Candidate]:
    if not bench.has_classes:
        space = amount_space if frame.task == "regression" else label_space
        specs = [*([] if request.bags else [NONE]), *space(len(bench.frame.labels), bench.width)]
    elif request.bags:
        specs = bag_space(bench.strata, bench.width)
    else:
        specs = search_space(bench.frame.strata, bench.width)
    candidates = [candidate_of(spec, request) for spec in specs]
    if not (request.bags and frame.is_plain):
        return candidates
    return [each for each in candidates if _fits_limit(each, frame.strata)] or [candidate_of("random-under", request)]


def _fits_limit(candidate: Candidate, classes: Strata) -> bool:
    try:
        foreseen_rows(single_steps(candidate.step), candidate.step.bags or 1, classes)
    except TooLargeError:
        return False
    return True


def _breadth(budget: int) -> int:
    """How many candidates to try. Past sixteen, more folds for each are worth more than more candidates."""
    return max(2, min(budget // 3, 16), budget // 6)


def halve(bench: Bench, candidates: list[Candidate], budget: int) -> tuple[Bench, list[Standing]]:
    """Those that lasted longest come first, and among them the best. Each round has an equal part of the budget."""
    alive, dropped = [Standing(candidate, []) for candidate in candidates], list[Standing]()
    for rounds_left in range(max(1, ceil(log2(len(candidates))) - 1), 0, -1):
        unseen = len(bench.folds) - len(alive[0].trials)
        more = min(max(1, round(budget / rounds_left / len(alive))), budget // len(alive), unseen)
        alive, budget = with_more_folds(bench, alive, more), budget - more * len(alive)
        bench = with_discriminating_metric(bench, alive + dropped)
        alive, kept = ranked(alive, *_goals(bench, alive)), ceil(len(alive) / 2) if rounds_left > 1 else len(alive)
        alive, dropped = alive[:kept], alive[kept:] + dropped
    return bench, alive + dropped


def _goals(bench: Bench, standings: list[Standing]) -> list[Metric]:
    """Bags are for recall that costs no ranking quality, so that counts as much, unless a metric was asked for."""
    is_ensemble = bench.has_classes and standings[0].candidate.step.bags and not bench.params.stated_metric
    return [bench.metric, "pr_auc"] if is_ensemble else [bench.metric]


def _advise_bags(bench: Bench, effect: Effect) -> None:
    """Where the winner ranks the rows worse than the table as it is, tries whether bags would not."""
    before, after, metric = effect.before.model_dump(), effect.after.model_dump(), bench.metric
    if after["pr_auc"] > before["pr_auc"] - NOTABLE:
        return
    candidate = candidate_of(usual_bags(bench.frame.strata) | {"bags": FEW_BAGS}, bench.params)
    bagged = figures(bench, *standings_of(bench, [candidate]))
    behind = merit(metric, np.array(after[metric] - bagged[metric]))
    if bagged["pr_auc"] > after["pr_auc"] + NOTABLE and behind < NOTABLE:
        warn(
            "bags_would_help",
            f"This table lowers pr_auc from {before['pr_auc']:.3f} to {after['pr_auc']:.3f}. The mean of models of "
            f"just {FEW_BAGS} bags had {bagged['pr_auc']:.3f}, with a {metric} of {bagged[metric]:.3f} against "
            f"{after[metric]:.3f}. Send bags=10, and train a model on each.",
        )


def _winner(bench: Bench, standings: list[Standing]) -> Standing:
    """The best, unless leaving the table alone came through every round and is level with it."""
    best, metric = standings[0], bench.metric
    [alone] = [each for each in standings if each.candidate.name == NONE]
    if len(alone.trials) < len(best.trials):
        return best
    ahead = lead(bench, best, alone)
    if ahead.gain <= ahead.negligible:
        warn("no_gain", f"No method had a better {metric} than the table as it is, so it is left alone.")
        return alone
    if ahead.gain <= ahead.margin:
        warn(
            "gain_within_noise",
            f"{best.candidate.title} leads the table as it is by {figure(metric, ahead.gain)} in {metric}, which is "
            "within noise.",
        )
    return best
