"""The support vectors of scikit-learn's RBF SVM, on mixed rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from rebalance.core.points import Mask, Points

# Sparse rows are about three times slower, so they serve only where one-hot columns would be nearly all zeros.
SPARSE_SHARE = 0.05
# Past this γ|x|², the rounding error in a distance could overflow the kernel.
NARROWEST = 1e14


def scale_gamma(points: Points) -> float:
    """scikit-learn's gamma="scale", with each category column adding its own variance."""
    variance = points.numbers.shape[1] * float(points.numbers.var()) if points.numbers.size else 0.0
    for codes in points.codes.T:
        variance += points.weight**2 / 2 * (1 - float(((np.bincount(codes) / len(codes)) ** 2).sum()))
    return 1 / variance if variance > 0 else 1.0


def support_vectors(points: Points, positive: Mask, gamma: float, c: float) -> Mask:
    """Which rows have a weight in the SVM that parts the positive rows from the rest."""
    from sklearn.svm import SVC

    # Identical rows of one side act as one row that may weigh as much as all of them.
    first, group = replace(points, codes=np.column_stack([points.codes, positive])).distinct()
    copies, weights, table = np.bincount(group), np.zeros(len(first)), _one_hot(points[first])
    gamma = min(gamma, NARROWEST / (np.median((table * table).sum(axis=1)) or 1))
    svm = SVC(C=c, gamma=gamma).fit(table, positive[first], sample_weight=copies)
    weights[svm.support_] = abs(svm.dual_coef_).sum(axis=0)
    # As few copies carry that weight as it takes, the earliest first.
    order, earlier = np.argsort(group, kind="stable"), np.empty(len(group))
    earlier[order] = np.arange(len(group)) - (np.cumsum(copies) - copies)[group[order]]
    return c * earlier < weights[group]


def _one_hot(points: Points) -> Any:
    """Centred, since the SVM finds distances from products. A category has length weight ÷ √2."""
    from scipy import sparse
    from sklearn.preprocessing import OneHotEncoder

    numbers = points.numbers - np.median(points.numbers, axis=0)
    if not points.codes.size:
        return numbers
    levels = OneHotEncoder().fit_transform(points.codes) * points.weight / np.sqrt(2)
    table = sparse.csr_array(sparse.hstack([sparse.csr_matrix(numbers), levels]))
    return table if points.columns < SPARSE_SHARE * table.shape[1] else table.toarray()
