"""μ for a whole grid of kernels in one pass over the pairs of rows.

Each kernel is a weighted sum of a few terms: the powers of x·y give every polynomial by the
binomial theorem, and squaring an exponential doubles its γ. So the pass sums only those terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rebalance.core.compiled import compiled_sums
from rebalance.core.kernels.kernel import Kernel, inner_products, self_products
from rebalance.core.kernels.linear import LINEAR, centers
from rebalance.core.kernels.separability import Separability, total_variance
from rebalance.core.points import Floats, Points
from rebalance.core.runtime import map_blocks
from rebalance.core.training_set import TrainingSet

STRIP, TILE = 128, 512
# Below this share of K(x, x), a squared radius is only rounding error.
RESOLVABLE = 1e-11


@dataclass(frozen=True)
class _Terms:
    """The powers 1, 2, ... of x·y, then each ladder of exponentials whose γ doubles."""

    powers: int
    ladders: list[list[Kernel]]

    @classmethod
    def of(cls, kernels: Sequence[Kernel]) -> "_Terms":
        ladders: dict[Kernel, list[Kernel]] = {}
        for kernel in sorted((k for k in kernels if k.name in ("rbf", "laplacian")), key=lambda k: k.gamma or 0):
            ladders[kernel] = [*ladders.pop(replace(kernel, gamma=(kernel.gamma or 0) / 2), []), kernel]
        return cls(max(kernel.degree or 0 for kernel in kernels), list(ladders.values()))

    def __len__(self) -> int:
        return self.powers + sum(map(len, self.ladders))

    def weights(self, kernel: Kernel) -> tuple[slice, Floats]:
        if kernel.name == "poly":
            return slice(kernel.degree), kernel.coefficients()
        place = self.powers + [rung for ladder in self.ladders for rung in ladder].index(kernel)
        return slice(place, place + 1), np.ones(1)

    def diagonal(self, points: Points) -> Floats:
        diagonal = np.zeros((len(self), len(points)))
        diagonal[: self.powers] = self_products(points) ** np.arange(1, self.powers + 1)[:, None]
        return diagonal

    def sums(self, a: Points, b: Points) -> tuple[Floats, Floats]:
        """Each term summed along the rows and down the columns of a tile."""
        a_sums, b_sums = np.empty((len(self), len(a))), np.zeros((len(self), len(b)))
        if self.powers:
            _sum_terms(inner_products(a, b), False, a_sums[: self.powers], b_sums[: self.powers])
        place = self.powers
        for ladder in self.ladders:
            rungs = slice(place, place + len(ladder))
            _sum_terms(ladder[0].matrix(a, b), True, a_sums[rungs], b_sums[rungs])
            place += len(ladder)
        return a_sums, b_sums


@compiled_sums
def _sum_terms(tile: Floats, exponential: bool, a_sums: Floats, b_sums: Floats) -> None:
    """In NumPy, the default grid takes three times as long."""
    term = np.empty(tile.shape[1])
    for i in range(len(tile)):
        for j in range(len(term)):
            term[j] = tile[i, j]
        for step in range(len(a_sums)):
            total = 0.0
            for j in range(len(term)):
                value = term[j]
                total += value
                b_sums[step, j] += value
                # With e = exp(t) - 1, exp(2t) - 1 is e(e + 2).
                term[j] = value * (value + 2 if exponential else tile[i, j])
            a_sums[step, i] = total


def measure_grid(
    majority: Points, minority: Points, kernels: Sequence[Kernel], populations: tuple[int, int] | None = None
) -> list[Separability]:
    """`populations` gives the classes' full sizes, where the points are a sample of them."""
    sides = (majority.by_row(), minority.by_row())
    sizes = populations or (len(majority), len(minority))
    paired = [kernel for kernel in kernels if kernel != LINEAR]
    measured = {}
    with np.errstate(all="ignore"):
        if LINEAR in kernels:
            measured[LINEAR] = _summary(LINEAR, *_linear_distances(sides), sizes)
        if paired:
            terms = _Terms.of(paired)
            means = _term_means(terms, sides)
            diagonals = [terms.diagonal(side) for side in sides]
            own = [diagonals[s] - 2 * means[s][s] + means[s][s].mean(axis=1, keepdims=True) for s in (0, 1)]
            lean = [means[s][s] - means[s][1 - s] for s in (0, 1)]
            magnitude = np.maximum(*(diagonal.mean(axis=1) for diagonal in diagonals))
        for kernel in paired:
            run, weights = terms.weights(kernel)
            found = _summary(kernel, [weights @ o[run] for o in own], [weights @ v[run] for v in lean], sizes)
            resolved = (found.majority_radius + found.minority_radius) > np.sqrt(RESOLVABLE * weights @ magnitude[run])
            measured[kernel] = found if resolved else replace(found, majority_radius=0, minority_radius=0)
    return [measured[kernel] for kernel in kernels]


def _term_means(terms: _Terms, sides: tuple[Points, Points]) -> list[list[Floats]]:
    """[s][t] holds, for each row of side s, each term's mean over side t."""
    sums = [[np.zeros((len(terms), len(side))) for _ in sides] for side in sides]
    strips = [(s, t, start) for s, t in ((0, 0), (0, 1), (1, 1)) for start in range(0, len(sides[s]), STRIP)]
    for (s, t, start), (along, down) in zip(strips, map_blocks(partial(_strip, terms, sides), strips), strict=True):
        sums[s][t][:, start : start + STRIP] += along
        sums[t][s][:, len(sides[t]) - down.shape[1] :] += down
    return [[sums[s][t] / len(sides[t]) for t in (0, 1)] for s in (0, 1)]


def _strip(terms: _Terms, sides: tuple[Points, Points], strip: tuple[int, int, int]) -> tuple[Floats, Floats]:
    """Within a class, a strip meets only itself and later rows, and counts those pairs for both ends."""
    s, t, start = strip
    rows = sides[s][start : start + STRIP]
    others = sides[t][start + STRIP :] if s == t else sides[t]
    down = np.empty((len(terms), len(others)))
    with np.errstate(all="ignore"):
        along = terms.sums(rows, rows)[0] if s == t else np.zeros((len(terms), len(rows)))
        for other in range(0, len(others), TILE):
            tile_along, down[:, other : other + TILE] = terms.sums(rows, others[other : other + TILE])
            along += tile_along
    return along, down


def _linear_distances(sides: tuple[Points, Points]) -> tuple[list[Floats], list[Floats]]:
    marks = [np.full(len(side), s, np.uint8) for s, side in enumerate(sides)]
    found = centers(
        TrainingSet.of(Points.concatenate(sides), np.concatenate(marks), ("majority", "minority")), minority=1
    )
    own = [found.squared_distances(sides[s], marks[s]) for s in (0, 1)]
    return own, [(found.squared_distances(sides[s], 1 - marks[s]) - own[s]) / 2 for s in (0, 1)]


def _summary(kernel: Kernel, own: list[Floats], lean: list[Floats], sizes: tuple[int, int]) -> Separability:
    """From each row's squared distance to its own centre, and its mean K with its class less the other's."""
    distance = np.sqrt(max(lean[0].mean() + lean[1].mean(), 0))
    radii = [np.sqrt(np.maximum(squared, 0)) for squared in own]
    majority_radius, minority_radius = radii[0].mean(), radii[1].mean()
    variance = total_variance((sizes[0], own[0].mean()), (sizes[1], own[1].mean()), distance)
    error = None
    if sizes != (len(own[0]), len(own[1])):
        # The delta method: how much each sampled row moves D and its radius, and so μ.
        both = majority_radius + minority_radius
        pulls = [(lean[s] / distance - radii[s] * distance / both) / both for s in (0, 1)]
        error = float(np.sqrt(sum(pulls[s].var() * (1 / len(own[s]) - 1 / sizes[s]) for s in (0, 1))))
    return Separability(kernel, float(distance), float(majority_radius), float(minority_radius), float(variance), error)
