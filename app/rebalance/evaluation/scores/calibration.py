"""Turns the scores of a model trained on rebalanced rows back into true probabilities."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from rebalance.core.points import Floats, Ints
from rebalance.core.runtime import map_blocks
from rebalance.evaluation.scores.reading import Scores

# Holds the slope finite where the labelled rows are perfectly separated. Other fits hardly feel it.
RIDGE = 0.01
# Summing in blocks that fit the processor's cache takes two fifths off a call on 285,000 rows.
BLOCK_ROWS = 1 << 15


@dataclass(frozen=True)
class Correction:
    """softmax(slope × logit + intercept). With two classes this is Platt scaling."""

    slope: float
    intercepts: Floats

    def apply(self, logits: Floats) -> Floats:
        from scipy.special import softmax

        return softmax(self.slope * np.asfortranarray(logits) + self.intercepts, axis=1)


def by_priors(probabilities: Floats, factors: Floats) -> Floats:
    corrected = probabilities * factors
    return corrected / corrected.sum(axis=1, keepdims=True)


def logits_of(scores: Scores) -> tuple[Floats, float | None]:
    """The probabilities' logarithms, and what a 0 counted as. Other scores, such as margins, stay as they are."""
    if not scores.are_probabilities:
        values = scores.values
        return (np.hstack([np.zeros_like(values), values]) if values.shape[1] == 1 else values), None
    probabilities = scores.probabilities()
    # A forest's 0 means "under one vote", not "impossible".
    floor = max(min(float(probabilities[probabilities > 0].min()) / 2, 0.01), 1e-300)
    return np.log(np.maximum(probabilities, floor)), floor


def log_loss(probabilities: Floats, labels: Ints, weights: Floats | None = None) -> float:
    own = probabilities[np.arange(len(labels)), labels]
    return float(np.average(-np.log(np.maximum(own, 1e-15)), weights=weights))


def fit_correction(logits: Floats, labels: Ints, weights: Floats) -> Correction:
    """The most likely one. The first class's intercept is 0."""
    from scipy.optimize import minimize

    # Centred and scaled, so that the search takes the same steps whatever the scores' unit.
    # They are classes × rows here, so that a sum over the classes adds whole arrays.
    columns, rows = np.ascontiguousarray(logits.T), len(labels)
    center, size = columns.mean(axis=1), float(np.abs(columns).max()) or 1.0
    unit = size * float((columns / size).std(axis=1).max()) or 1.0
    scaled = (columns - center[:, None]) / unit
    # What the labels bring to the likelihood does not change from step to step.
    own = np.append(weights @ scaled[labels, np.arange(rows)], np.bincount(labels, weights, len(columns)))

    def expected(values: Floats, start: int) -> Floats:
        """Over a block of rows, the weighted sums of the log partition and of its gradient."""
        part, counted = scaled[:, start : start + BLOCK_ROWS], weights[start : start + BLOCK_ROWS]
        exponents = values[0] * part + values[1:, None]
        greatest = exponents.max(axis=0)
        shares = np.exp(exponents - greatest)
        totals = shares.sum(axis=0)
        shares *= counted / totals
        return np.array([counted @ (greatest + np.log(totals)), np.vdot(shares, part), *shares.sum(axis=1)])

    def loss(values: Floats) -> tuple[float, Floats]:
        sums = np.sum(list(map_blocks(partial(expected, values), range(0, rows, BLOCK_ROWS), local=True)), axis=0)
        gradient = sums[1:] - own
        gradient[0] += RIDGE * values[0]
        return (RIDGE * values[0] ** 2 / 2 + sums[0] - values @ own) / rows, gradient / rows

    start = np.append(0, np.log(np.bincount(labels, weights) / weights.sum()))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-14, "gtol": 1e-10}).x
    slope = float(found[0] / unit)
    intercepts = found[1:] - slope * center
    return Correction(slope, intercepts - intercepts[0])


def fits_better(fitted: Floats, plain: Floats, labels: Ints, weights: Floats) -> bool:
    """Whether the fit beats a correction that never saw the labels by more than chance would, 1 time in 100."""
    from scipy.special import chdtri

    effective_rows = weights.sum() ** 2 / (weights**2).sum()
    gain = log_loss(plain, labels, weights) - log_loss(fitted, labels, weights)
    return bool(2 * effective_rows * gain > chdtri(fitted.shape[1], 0.01))
