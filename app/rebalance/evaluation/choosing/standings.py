"""Candidates side by side: who leads, by which metric, and whether by more than noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rebalance.core.folds import Fold
from rebalance.core.metrics import IN_OWN_UNITS, Metric, merit
from rebalance.core.points import Floats
from rebalance.core.runtime import warn, warnings_so_far
from rebalance.evaluation.goals import DEFAULT_METRIC
from rebalance.evaluation.trials.bench import Bench
from rebalance.evaluation.trials.candidates import Candidate
from rebalance.evaluation.trials.running import Trial, at_measured_cuts, run_trials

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
    negligible: float  # the gain that is too small to matter
    margin: float  # that, or the gain that chance could give


def standings_of(bench: Bench, candidates: Sequence[Candidate]) -> list[Standing]:
    """Each tried on every fold."""
    return with_more_folds(bench, [Standing(candidate, []) for candidate in candidates], len(bench.folds))


def with_more_folds(bench: Bench, standings: Sequence[Standing], more: int) -> list[Standing]:
    """All have been tried on the same folds so far."""
    seen = len(standings[0].trials)
    trials = run_trials(bench, [each.candidate for each in standings], range(seen, seen + more))
    return [
        replace(each, trials=at_measured_cuts(bench, each.trials + own))
        for each, own in zip(standings, trials, strict=True)
    ]


def ranked(standings: Sequence[Standing], *metrics: Metric) -> list[Standing]:
    """The best first, by the sum of the metrics. A tie keeps its order."""
    return sorted(standings, key=lambda standing: -sum(standing.merits(metric).mean() for metric in metrics))


def lead(bench: Bench, ahead: Standing, behind: Standing, rivals: int = 1) -> Lead:
    """On the folds that both were tried on. `ahead` is the best of so many rivals."""
    shared = min(len(ahead.trials), len(behind.trials))
    differences = ahead.merits(bench.metric)[:shared] - behind.merits(bench.metric)[:shared]
    unit = float(behind.values(bench.metric).mean()) if bench.metric in IN_OWN_UNITS else 1.0
    noise = noise_margin(differences, bench.folds[:shared], rivals)
    return Lead(float(differences.mean()), NEGLIGIBLE * unit, max(noise, NEGLIGIBLE * unit))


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


def figure(metric: Metric, value: float) -> str:
    return f"{value:,.4g}" if metric in IN_OWN_UNITS else f"{value:.3f}"


def spread(values: Sequence[float] | Floats) -> dict[str, float]:
    return {"mean": float(np.mean(values)), "std": float(np.std(values, ddof=1)) if len(values) > 1 else 0.0}


def noise_margin(differences: Floats, folds: Sequence[Fold], rivals: int = 1) -> float:
    """The mean difference that chance exceeds one time in twenty, for the luckiest of so many rivals.

    Folds share training rows, so a plain t-test is too sure of itself. This is the corrected resampled
    t-test (Nadeau and Bengio, 2003), one-sided, with Bonferroni's correction.
    """
    from scipy.special import stdtrit

    if len(differences) < 2:
        return np.inf
    overlap = np.mean([fold.test.sum() / fold.train.sum() for fold in folds])
    error = np.sqrt(differences.var(ddof=1) * (1 / len(differences) + overlap))
    return float(stdtrit(len(differences) - 1, 1 - 0.05 / rivals) * error)


def was_sampled() -> bool:
    """Whether any score so far is of a sample."""
    return any(warning["code"] in ("table_sampled", "fits_sampled") for warning in warnings_so_far())
