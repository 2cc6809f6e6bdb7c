"""The leaderboard of compare, or of the search that auto made."""

from dataclasses import dataclass

from rebalance.evaluation.trials.candidates import BASELINES
from rebalance.report.axes import Axis, bounds_of
from rebalance.report.wording import Found, compared_metrics, figure

MOST_ENTRIES = 50


@dataclass(frozen=True)
class Entry:
    title: str
    score: dict[str, float]
    others: list[str]
    is_chosen: bool
    is_baseline: bool


@dataclass(frozen=True)
class Leaderboard:
    metric: str
    other_names: list[str]
    entries: list[Entry]
    left_out: int
    axis: Axis


def standings(found: Found) -> Leaderboard | None:
    if "recommendation" in found:
        (metric, *names), chosen = compared_metrics(found), found["recommendation"]["title"]
        rows = [
            (each, each["scores"][metric], [figure(each["scores"][name]["mean"]) for name in names])
            for each in found["results"]
        ]
    elif board := found.get("details", {}).get("leaderboard"):
        metric, chosen, names = found["params"]["metric"], found["details"]["winner"]["title"], ["folds"]
        rows = [(each, each["score"], [str(each["folds"])]) for each in board]
    else:
        return None
    entries = [
        Entry(each["title"], score, others, each["title"] == chosen, each["method"] in BASELINES)
        for each, score, others in rows
    ]
    shown = [each for place, each in enumerate(entries) if place < MOST_ENTRIES or each.is_chosen or each.is_baseline]
    ends = [each.score["mean"] + side * each.score["std"] for each in shown for side in (-1, 1)]
    return Leaderboard(metric, names, shown, len(entries) - len(shown), Axis.around(ends, bounds_of(metric)))
