"""A kernel, and its values on pairs of points."""

from dataclasses import dataclass
from math import comb
from typing import Any, Literal

import numpy as np

from rebalance.core.compiled import compiled, compiled_sums
from rebalance.core.points import Floats, Ints, Points

KernelName = Literal["linear", "rbf", "laplacian", "poly"]


@dataclass(frozen=True)
class Kernel:
    """x·y, exp(-γ‖x-y‖²), exp(-γ‖x-y‖₁) or (γ x·y + coef0)^degree.

    Values here leave out the kernel's constant term. It cancels in every distance and in
    an SVM, and with a small γ it would swallow all the digits that matter.
    """

    name: KernelName
    gamma: float | None = None
    coef0: float | None = None
    degree: int | None = None

    def described(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}

    def coefficients(self) -> Floats:
        """Of (x·y)¹, (x·y)², ... in a linear or polynomial kernel."""
        if self.name == "linear":
            return np.ones(1)
        gamma, coef0, degree = np.float64(self.gamma or 0), np.float64(self.coef0 or 0), self.degree or 1
        return np.array([comb(degree, p) * gamma**p * coef0 ** (degree - p) for p in range(1, degree + 1)])

    def matrix(self, a: Points, b: Points) -> Floats:
        if self.name in ("linear", "poly"):
            return self._of_products(inner_products(a, b))
        exponents = squared_distances(a, b) if self.name == "rbf" else city_distances(a, b)
        exponents *= -(self.gamma or 0)
        return np.expm1(exponents, out=exponents)

    def diagonal(self, points: Points) -> Floats:
        if self.name in ("linear", "poly"):
            return self._of_products(self_products(points))
        return np.zeros(len(points))

    def _of_products(self, products: Floats) -> Floats:
        values = np.zeros(products.shape)
        for coefficient in self.coefficients()[::-1]:
            values += coefficient
            values *= products
        return values


def self_products(points: Points) -> Floats:
    sparse = points.sparse
    lengths = np.einsum("ij,ij->i", points.numbers, points.numbers) if sparse is None else sparse.squared_lengths()
    return lengths + points.codes.shape[1] * points.weight**2 / 2


def inner_products(a: Points, b: Points) -> Floats:
    """A category is a one-hot vector of length weight ÷ √2, though none is ever built."""
    products = a.numbers @ b.numbers.T if a.sparse is None or b.sparse is None else a.sparse.products(b.sparse)
    return _with_categories(products, a, b, same=a.weight**2 / 2, different=0.0)


def squared_distances(a: Points, b: Points) -> Floats:
    """By products: with SciPy's cdist, the default grid takes 2.6 times as long on 2,000 columns."""
    if a.sparse is not None and b.sparse is not None:
        return _with_categories(a.sparse.distances(b.sparse, 2), a, b, same=0.0, different=a.weight**2)
    center = b.numbers[0]
    left, right = np.subtract(a.numbers, center, order="C"), np.subtract(b.numbers, center, order="C")
    squared = left @ right.T
    _products_to_distances(squared, left, right)
    return _with_categories(squared, a, b, same=0.0, different=a.weight**2)


def city_distances(a: Points, b: Points) -> Floats:
    from scipy.spatial.distance import cdist

    if a.sparse is not None and b.sparse is not None:
        return _with_categories(a.sparse.distances(b.sparse, 1), a, b, same=0.0, different=a.weight)
    return _with_categories(cdist(a.numbers, b.numbers, "cityblock"), a, b, same=0.0, different=a.weight)


def _with_categories(pairs: Floats, a: Points, b: Points, same: float, different: float) -> Floats:
    if a.codes.shape[1]:
        add_by_match(pairs, np.ascontiguousarray(a.codes), np.ascontiguousarray(b.codes.T), same, different)
    return pairs


@compiled
def add_by_match(pairs: Floats, codes: Ints, other_columns: Ints, same: float, different: float) -> None:
    """In NumPy, the default grid takes 2.3 times as long on a table of categories."""
    for i in range(len(pairs)):
        for column in range(codes.shape[1]):
            code = codes[i, column]
            for j in range(pairs.shape[1]):
                pairs[i, j] += same if other_columns[column, j] == code else different


@compiled_sums
def _products_to_distances(pairs: Floats, a: Floats, b: Floats) -> None:
    a_norms, b_norms = np.zeros(len(a)), np.zeros(len(b))
    for points, norms in ((a, a_norms), (b, b_norms)):
        for row in range(len(points)):
            for column in range(points.shape[1]):
                norms[row] += points[row, column] ** 2
    for i in range(len(a)):
        norm, cancelled = a_norms[i], False
        for j in range(len(b)):
            pairs[i, j] = norm + b_norms[j] - 2 * pairs[i, j]
            cancelled |= pairs[i, j] < 1e-5 * norm
        # Between close rows the subtraction has cancelled most digits: measure those directly.
        for j in range(len(b) if cancelled else 0):
            if pairs[i, j] < 1e-5 * norm:
                pairs[i, j] = 0.0
                for column in range(a.shape[1]):
                    pairs[i, j] += (a[i, column] - b[j, column]) ** 2
