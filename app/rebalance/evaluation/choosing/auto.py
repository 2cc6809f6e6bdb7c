"""Chooses a method for a table by successive halving: all candidates on a few folds, the better half on more."""

from dataclasses import replace
from math import ceil, log2
from typing import Any

from pydantic import Field

from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError
from rebalance.evaluation.choosing.effect import Choice, measure_effect
from rebalance.evaluation.choosing.search_space import search_space
from rebalance.evaluation.choosing.standings import (
    Standing,
    any_sampled,
    lead,
    ranked,
    spread,
    with_discriminating_metric,
)
from rebalance.evaluation.trials.bench import Bench, TrialParams, make_bench
from rebalance.evaluation.trials.candidates import NONE, Candidate, candidate_of
from rebalance.evaluation.trials.running import run_trials
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import Role

# A small table's scores are noisier, and its fits cheaper.
SMALL_TABLE, SMALL_TABLE_BUDGET, BUDGET = 3_000, 80, 48


class AutoParams(TrialParams):
    repeats: int = Field(3, ge=1, le=20, description="How many times the folds may be drawn, as the budget allows.")
    budget: int | None = Field(
        None,
        ge=4,
        le=5_000,
        description=f"The most fits of the model in the search. {BUDGET} by default, or {SMALL_TABLE_BUDGET} up to "
        f"{SMALL_TABLE:,} rows.",
    )


def search(frame: Frame, roles: dict[str, Role], request: Any) -> Choice:
    """`request` holds both the TableFields and the AutoParams."""
    budget = request.budget or (SMALL_TABLE_BUDGET if frame.strata.counts.sum() <= SMALL_TABLE else BUDGET)
    try:
        bench, judging = make_bench(frame, roles, request, request).split_for_choosing()
    except InvalidInputError as error:
        if error.code != "too_few_rows":
            raise
        warn("not_searched", f"The table is left as it is, since no method can be judged on it. {error}")
        standings = list[Standing]()
        winner, metric, effect, sampled = candidate_of(NONE, request), request.goal, None, False
    else:
        specs = search_space(bench.frame.strata, len(bench.features))[: _breadth(budget)]
        bench, standings = halve(bench, [candidate_of(spec, request) for spec in specs], budget)
        winner, metric, sampled = _winner(bench, standings).candidate, bench.metric, any_sampled(bench, standings)
        effect = measure_effect(replace(judging, metric=metric), winner.step)

    params = request.model_dump(mode="json", include=set(AutoParams.model_fields), exclude_none=True)
    params |= {"budget": budget, "metric": metric, "winner": winner.title}
    details = {
        "winner": winner.described(),
        "leaderboard": [
            each.candidate.described() | {"score": spread(each.values(metric)), "folds": len(each.trials)}
            for each in standings
        ],
        "fits": sum(len(each.trials) for each in standings),
        "sampled": sampled,
    }
    return Choice(winner.step, effect, search={"method": "auto", "params": params, "details": details})


def _breadth(budget: int) -> int:
    """How many candidates to try. Past sixteen, more folds for each are worth more than more candidates."""
    return max(2, min(budget // 3, 16), budget // 6)


def halve(bench: Bench, candidates: list[Candidate], budget: int) -> tuple[Bench, list[Standing]]:
    """Those that lasted longest come first, and among them the best. Each round has an equal part of the budget."""
    alive, dropped = [Standing(candidate, []) for candidate in candidates], list[Standing]()
    for rounds_left in range(max(1, ceil(log2(len(candidates))) - 1), 0, -1):
        seen = len(alive[0].trials)
        more = min(max(1, round(budget / rounds_left / len(alive))), budget // len(alive), len(bench.folds) - seen)
        trials = run_trials(bench, [each.candidate for each in alive], range(seen, seen + more))
        budget -= more * len(alive)
        alive = [replace(each, trials=each.trials + own) for each, own in zip(alive, trials, strict=True)]
        bench = with_discriminating_metric(bench, alive + dropped)
        alive, kept = ranked(alive, bench.metric), ceil(len(alive) / 2) if rounds_left > 1 else len(alive)
        alive, dropped = alive[:kept], alive[kept:] + dropped
    return bench, alive + dropped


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
            f"{best.candidate.title} leads the table as it is by {ahead.gain:.3f} in {metric}, which is within noise.",
        )
    return best
