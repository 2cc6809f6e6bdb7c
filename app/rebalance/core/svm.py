"""The support vectors of an RBF SVM on mixed rows.

The worst-placed few hundred rows are optimised together, and then matrix products tell all the
other rows what changed. So no kernel matrix is held, and categories need no one-hot columns.
With scikit-learn's SVC, which cannot be cancelled either, svm-smote takes up to 1.4 times imbalanced-learn's time.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.kernels.kernel import add_by_match
from rebalance.core.points import Floats, Ints, Mask, Points, Singles
from rebalance.core.runtime import current, map_blocks

TOLERANCE = 1e-3  # scikit-learn's
WORKING_ROWS = 512
MOST_ROUNDS = 20_000
MOST_STEPS = 100 * WORKING_ROWS
TILE_ROWS = 256
BLOCK_ROWS = 6 * TILE_ROWS

# Up to this γ|x|², float32 products are far more exact than the tolerance.
SMALL_NORM = 16


def scale_gamma(points: Points) -> float:
    """scikit-learn's gamma="scale", with each category column adding its own variance."""
    variance = points.numbers.shape[1] * float(points.numbers.var()) if points.numbers.size else 0.0
    for codes in points.codes.T:
        variance += points.weight**2 / 2 * (1 - float(((np.bincount(codes) / len(codes)) ** 2).sum()))
    return 1 / variance if variance > 0 else 1.0


@dataclass(frozen=True)
class _Rbf:
    """Rows (2γx, -γ|x|², 1) and (y, 1, -γ|y|²), whose product is -γ|x - y|²."""

    left: Floats
    right: Floats
    codes: Ints  # columns × rows
    mismatch: float

    @classmethod
    def of(cls, points: Points, gamma: float) -> "_Rbf":
        x = (points.numbers - points.numbers.mean(axis=0)) * np.sqrt(gamma)
        norms, ones = -np.einsum("ij,ij->i", x, x), np.ones(len(x))
        left, right = np.column_stack([2 * x, norms, ones]), np.column_stack([x, ones, norms])
        if -norms.min() <= SMALL_NORM:
            left, right = left.astype(np.float32), right.astype(np.float32)
        return cls(left, right, np.ascontiguousarray(points.codes.T), gamma * points.weight**2)

    def of_rows(self, rows: Ints) -> tuple[Floats, Ints]:
        return self.left[rows], np.ascontiguousarray(self.codes[:, rows].T)

    def between(self, rows: tuple[Floats, Ints], others: Ints | slice) -> Singles:
        products = rows[0] @ self.right[others].T
        add_by_match(products, rows[1], np.ascontiguousarray(self.codes[:, others]), 0.0, -self.mismatch)
        # Smaller kernel values change nothing and are slow to compute with; only rounding gives one above 1.
        exponents = products.clip(-40, 0, out=products).astype(np.float32, copy=False)
        return np.exp(exponents, out=exponents)

    def pull(self, rows: tuple[Floats, Ints], weights: Singles, start: int) -> Singles:
        """What these weighted rows add to the decision value of a block of rows."""
        tiles = range(start, min(start + BLOCK_ROWS, len(self.right)), TILE_ROWS)
        return np.concatenate([weights @ self.between(rows, slice(at, at + TILE_ROWS)) for at in tiles])


def support_vectors(points: Points, positive: Mask, gamma: float, c: float) -> Mask:
    """Which rows have a weight in the SVM that parts the positive rows from the rest."""
    # Identical rows of one side act as one row that may weigh as much as all of them.
    first, group = replace(points, codes=np.column_stack([points.codes, positive])).distinct()
    copies = np.bincount(group)
    weights = _weights(points[first], positive[first], gamma, c * copies.astype(np.float64))
    # As few copies carry that weight as it takes, the earliest first.
    order, earlier = np.argsort(group, kind="stable"), np.empty(len(group))
    earlier[order] = np.arange(len(group)) - (np.cumsum(copies) - copies)[group[order]]
    return c * earlier < np.abs(weights)[group]


def _weights(points: Points, positive: Mask, gamma: float, most: Floats) -> Floats:
    kernel = _Rbf.of(points, gamma)
    high = np.where(positive, most, 0.0)
    low, weights = high - most, np.zeros(len(points))
    errors = np.where(positive, -1.0, 1.0)  # decision value, without its intercept, less the label
    recent: Ints = np.empty(0, np.int64)
    small = len(points) <= WORKING_ROWS
    for _ in range(MOST_ROUNDS):
        may_rise, may_fall = np.where(weights < high, errors, np.inf), np.where(weights > low, -errors, np.inf)
        gap = -may_fall.min() - may_rise.min()
        if gap < TOLERANCE:
            break
        worst = np.arange(len(points)) if small else np.union1d(_least(may_rise), _least(may_fall))
        # The last round's rows stay in, or the rounds would undo each other.
        rows, recent = np.union1d(worst, recent), worst
        solved, enough = weights[rows], TOLERANCE / 2 if small else max(TOLERANCE / 2, gap / 10)
        _optimise(kernel.between(kernel.of_rows(rows), rows), solved, errors[rows], low[rows], high[rows], enough)
        change = solved - weights[rows]
        weights[rows] = solved
        pull = partial(kernel.pull, kernel.of_rows(rows[change != 0]), change[change != 0].astype(np.float32))
        errors += np.concatenate(list(map_blocks(pull, range(0, len(points), BLOCK_ROWS), local=True)))
        current().check_in()
    return weights


def _least(values: Floats) -> Ints:
    return np.argpartition(values, WORKING_ROWS // 4)[: WORKING_ROWS // 4]


@compiled
def _optimise(kernel: Singles, weights: Floats, errors: Floats, low: Floats, high: Floats, enough: float) -> None:
    """Sequential minimal optimisation: moves weight between the two rows that gain most by it."""
    for _ in range(MOST_STEPS):
        rising, least = 0, np.inf
        for row in range(len(weights)):
            if errors[row] < least and weights[row] < high[row]:
                rising, least = row, errors[row]
        falling, best_gain, widest, step = 0, 0.0, 0.0, 0.0
        for row in range(len(weights)):
            gap = errors[row] - least if weights[row] > low[row] else 0.0
            curvature = max(2.0 - 2.0 * kernel[rising, row], 1e-6)
            widest = max(widest, gap)
            if gap * abs(gap) > best_gain * curvature:
                falling, best_gain, step = row, gap * gap / curvature, gap / curvature
        if widest < enough:
            return
        room_up, room_down = high[rising] - weights[rising], weights[falling] - low[falling]
        step = min(step, room_up, room_down)
        # A weight that reaches its bound is set to it exactly, since zero means "not a support vector".
        weights[rising] = high[rising] if step == room_up else weights[rising] + step
        weights[falling] = low[falling] if step == room_down else weights[falling] - step
        for row in range(len(weights)):
            errors[row] += step * (kernel[rising, row] - kernel[falling, row])
