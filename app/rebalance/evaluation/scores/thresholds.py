"""Where to draw the line on a model's scores: from the priors, or by trying every line on labelled rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from rebalance.core.metrics import (
    DECISION_SCORES,
    ROUNDING,
    Cutoffs,
    Metric,
    confusion_matrix,
    precisions,
    ranked_counts,
    recalls,
)
from rebalance.core.points import Floats, Ints, Mask

# Of a stack of confusion matrices. Greater is better.
Objective = Callable[[Floats], Floats]
CUTS, MOST_PASSES = 100, 5


@dataclass(frozen=True)
class Sweep:
    """Ascending thresholds for one class, and the confusion matrix that each gives."""

    thresholds: Floats
    confusions: Floats


def middle_best(merits: Floats) -> int:
    """The middle one of those that tie, which is the farthest from a worse one."""
    tied = np.flatnonzero(merits >= merits.max() - 1e-12 * abs(merits.max()))
    return int(tied[len(tied) // 2])


def cost_threshold(cost_fp: float, cost_fn: float, trained: float, true: float) -> float:
    """The score above which a false alarm is the cheaper risk, for a model trained at another positive share."""
    odds = cost_fp / cost_fn * (trained / (1 - trained)) / (true / (1 - true))
    return odds / (1 + odds)


def sweep_two(is_positive: Mask, scores: Floats, weights: Floats) -> Sweep:
    """Every way to call the rows above a threshold positive (class 1), from all of them to none."""
    distinct, found, alarms = ranked_counts(is_positive, scores, weights)
    # Between neighbouring floats, the midpoint may round up to the greater one.
    between = np.minimum(distinct[:-1] / 2 + distinct[1:] / 2, np.nextafter(distinct[:-1], -np.inf))
    thresholds = np.concatenate([distinct[:1], between, np.nextafter(distinct[-1:], np.finfo(float).min)])
    found, alarms = np.append(0, found), np.append(0, alarms)
    # Laid out cell by cell, so that a sum over the classes adds whole arrays.
    confusions = np.moveaxis(np.array([[alarms[-1] - alarms, alarms], [found[-1] - found, found]]), -1, 0)
    return Sweep(thresholds[::-1], confusions[::-1])


def decide(probabilities: Floats, thresholds: Floats) -> Ints:
    return (probabilities / thresholds).argmax(axis=1)


def sweep_class(label: int, thresholds: Floats, probabilities: Floats, labels: Ints, weights: Floats) -> Sweep:
    """Moves one class's threshold, with the others' held."""
    rivals, classes = probabilities / thresholds, len(thresholds)
    rivals[:, label] = -1
    runner_up = rivals.argmax(axis=1)
    # A row goes to this class while the threshold is below this.
    limits = probabilities[:, label] / np.maximum(rivals.max(axis=1), 1e-100)
    # The class's own rows get half of the cuts, or a rare class would get none where they matter.
    cuts = [thresholds[[label]]]
    for distinct in map(np.unique, (limits, limits[labels == label])):
        picked = distinct[np.linspace(0, len(distinct) - 1, CUTS // 2).astype(np.int64)]
        cuts.append(picked[picked > 0] * (1 - 1e-6))
    tried = np.unique(np.concatenate(cuts))

    cells = (np.searchsorted(tried, limits) * classes + labels) * classes + runner_up
    lost = np.bincount(cells, weights, (len(tried) + 1) * classes**2).reshape(-1, classes, classes).cumsum(axis=0)
    confusions = lost[:-1]
    confusions[:, :, label] = (lost[-1] - confusions).sum(axis=2)
    return Sweep(tried, confusions)


def tune_thresholds(
    starts: Sequence[Floats], probabilities: Floats, labels: Ints, weights: Floats, objective: Objective, passes: int
) -> Floats:
    """From the best of `starts`, improves one class's threshold at a time until none gains."""

    def reached(thresholds: Floats) -> float:
        return float(objective(confusion_matrix(labels, decide(probabilities, thresholds), len(thresholds), weights)))

    best = max(starts, key=reached)
    most = reached(best)
    for _ in range(passes):
        before = best
        for label in np.unique(labels).tolist():
            sweep, moved = sweep_class(label, best, probabilities, labels, weights), best.copy()
            moved[label] = sweep.thresholds[middle_best(objective(sweep.confusions))]
            moved /= moved.sum()
            if (value := reached(moved)) > most + 1e-12:
                best, most = moved, value
        if best is before:
            break
    return best


@dataclass(frozen=True)
class Goal:
    metric: Metric
    positive: int | None  # of two classes
    cutoffs: Cutoffs = field(default_factory=Cutoffs)
    costs: Floats | None = None  # of deciding each row wrongly

    def value(self, confusions: Floats) -> Floats:
        """For a metric of decisions alone."""
        return DECISION_SCORES[self.metric](confusions, self.positive)

    def sweep(self, labels: Ints, scores: Floats, weights: Floats) -> tuple[Sweep, Floats, int]:
        """Every threshold on the positive class's scores, the metric at each, and the place of the best."""
        is_positive = labels == self.positive
        sweep = sweep_two(is_positive, scores, weights)
        if self.metric in DECISION_SCORES:
            values = merits = DECISION_SCORES[self.metric](sweep.confusions, 1)
        elif self.metric == "cost":
            assert self.costs is not None
            spent = sweep_two(is_positive, scores, weights * self.costs).confusions
            values = (spent[:, 0, 1] + spent[:, 1, 0]) / weights.sum()
            merits = -values
        else:
            values, merits = self._at_cutoff(sweep.confusions)
        by_label = sweep if self.positive == 1 else Sweep(sweep.thresholds, sweep.confusions[:, ::-1, ::-1])
        return by_label, values, middle_best(merits)

    def _at_cutoff(self, confusions: Floats) -> tuple[Floats, Floats]:
        """The recall or the precision, and merits by which a threshold past the cutoff loses."""
        recall, precision = recalls(confusions)[:, 1], precisions(confusions)[:, 1]
        if self.metric == "recall_at_fpr":
            rate = 1 - recalls(confusions)[:, 0]
            # Of those with the best recall, the one with the fewest false alarms.
            best = recall[rate <= self.cutoffs.max_fpr + ROUNDING].max()
            return recall, np.where(recall == best, -rate, -2)
        if self.metric == "precision_at_recall":
            return precision, np.where(recall >= self.cutoffs.min_recall - ROUNDING, precision, -1)
        flagged = confusions[:, :, 1].sum(axis=1)
        top = self.cutoffs.top_rows(confusions[0, 1].sum(), confusions[0].sum())
        return recall if self.metric == "recall_at_k" else precision, np.where(flagged <= top * (1 + 1e-9), flagged, -1)
