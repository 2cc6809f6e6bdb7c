"""Candidates side by side: who leads, by which metric, and whether by more than noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rebalance.core.metrics import Metric, merit
from rebalance.core.points import Floats
from rebalance.core.runtime import warn
from rebalance.evaluation.bench import Bench
from rebalance.evaluation.candidates import Candidate
from rebalance.evaluation.goals import DEFAULT_METRIC
from rebalance.evaluation.noise import noise_margin
from rebalance.evaluation.trials import Trial

NEGLIGIBLE = 0.002
STAND_INS: tuple[Metric, ...] = ("balanced_accuracy", "pr_auc")


@dataclass(frozen=True)
class Standing:
    """A candidate, and its trials on the first so many folds."""

    candidate: Candidate
    trials: list[Trial]

    def values(self, metric: Metric) -> Floats:
        return np.array([trial.scored.scores[metric] for trial in self.trials])

    def merits(self, metric: Metric) -> Floats:
        return merit(metric, self.values(metric))


@dataclass(frozen=True)
class Lead:
    gain: float
    noise: float  # the gain that chance could give
    negligible: float  # the gain that is too small to matter

    @property
    def margin(self) -> float:
        return max(self.noise, self.negligible)


def ranked(standings: Sequence[Standing], metric: Metric) -> list[Standing]:
    """The best first. A tie keeps its order."""
    return sorted(standings, key=lambda standing: -standing.merits(metric).mean())


def lead(bench: Bench, ahead: Standing, behind: Standing, rivals: int = 1) -> Lead:
    """On the folds that both were tried on. `ahead` is the best of so many rivals."""
    shared = min(len(ahead.trials), len(behind.trials))
    differences = ahead.merits(bench.metric)[:shared] - behind.merits(bench.metric)[:shared]
    unit = float(behind.values("cost").mean()) if bench.metric == "cost" else 1.0
    return Lead(float(differences.mean()), noise_margin(differences, bench.folds[:shared], rivals), NEGLIGIBLE * unit)


def with_discriminating_metric(bench: Bench, standings: Sequence[Standing]) -> Bench:
    """If the default metric cannot tell the candidates apart, one that can. A metric that was asked for stays."""
    if bench.metric != DEFAULT_METRIC:
        return bench
    if all((each.values(DEFAULT_METRIC) == 0).mean() >= 0.5 for each in standings):
        reason = "is 0 for every entry in half of the folds or more, since some class is never found"
    elif not _differ(standings, DEFAULT_METRIC):
        reason = "is the same for every entry"
    else:
        return bench
    other = next((metric for metric in STAND_INS if _differ(standings, metric)), None)
    if other and bench.params.stated_metric:
        warn("metric_uninformative", f"{DEFAULT_METRIC} {reason}. metric={other} would tell the entries apart.")
    elif other:
        warn("metric_changed", f"Ranked by {other}: {DEFAULT_METRIC} {reason}.")
        return replace(bench, metric=other)
    return bench


def _differ(standings: Sequence[Standing], metric: Metric) -> bool:
    return bool(np.ptp([each.values(metric).mean() for each in standings]) > NEGLIGIBLE)
