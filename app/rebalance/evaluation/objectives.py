"""What a threshold is chosen for."""

from dataclasses import dataclass, field

import numpy as np

from rebalance.core.metrics import DECISION_SCORES, ROUNDING, Cutoffs, Metric, precisions, recalls
from rebalance.core.points import Floats, Ints
from rebalance.evaluation.thresholds import Sweep, middle_best, sweep_two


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
        flagged, top = (
            confusions[:, :, 1].sum(axis=1),
            self.cutoffs.top_rows(confusions[0, 1].sum(), confusions[0].sum()),
        )
        return recall if self.metric == "recall_at_k" else precision, np.where(flagged <= top * (1 + 1e-9), flagged, -1)
