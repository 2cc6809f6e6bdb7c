"""Relevance φ (Ribeiro, 2011): how much each value of a numeric target matters, from 0 to 1."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rebalance.core.points import Floats

Side = Literal["auto", "low", "high", "both"]
# A side that is asked for, and has no outliers, is fully relevant from this quantile on.
TAIL = 0.95
DENSITY_POINTS, DENSITY_SAMPLE = 32, 20_000


@dataclass(frozen=True)
class Relevance:
    """A cubic between each two control points, with slope 0 at both, and flat beyond the outer ones."""

    points: tuple[tuple[float, float], ...]  # (value, φ), ascending
    source: Literal["boxplot", "density", "given"]

    def __call__(self, values: Floats) -> Floats:
        at, heights = np.array(self.points).T
        place = np.interp(values, at, np.arange(len(at)))
        way = place % 1
        phi: Floats = np.interp(place - way + way**2 * (3 - 2 * way), np.arange(len(at)), heights)
        return phi


def relevance_of(ascending: Floats, side: Side) -> Relevance:
    """From the boxplot. A target with no outliers has its rare values where it is least dense."""
    median = float(np.median(ascending))
    low = _fully_relevant(-ascending[::-1], side != "auto") if side != "high" else None
    high = _fully_relevant(ascending, side != "auto") if side != "low" else None
    if low is None and high is None:
        return _by_density(ascending) if side == "auto" else Relevance(((median, 0.0),), "boxplot")
    points = [*([] if low is None else [(-low, 1.0)]), (median, 0.0), *([] if high is None else [(high, 1.0)])]
    return Relevance(tuple(points), "boxplot")


def _fully_relevant(ascending: Floats, asked: bool) -> float | None:
    """Where φ reaches 1 above the median, if it does."""
    first, median, third, tail = np.quantile(ascending, [0.25, 0.5, 0.75, TAIL])
    fence, above = third + 1.5 * (third - first), ascending[ascending.searchsorted(median, "right") :]
    if not len(above) or not (asked or above[-1] > fence):
        return None
    # Where most rows have one value, such as 0, the fence is at that value, and every other is rare.
    return float(max(fence if above[-1] > fence else tail, above[0]))


def _by_density(ascending: Floats) -> Relevance:
    """1 less the Gaussian kernel density, scaled from 0 to 1, as in DenseWeight (Steininger et al., 2021)."""
    span = ascending[-1] - ascending[0]
    places = ascending.searchsorted(np.linspace(ascending[0], ascending[-1], DENSITY_POINTS))
    at = np.unique(ascending.take(places, mode="clip"))
    sample = (ascending[:: len(ascending) // DENSITY_SAMPLE + 1] - ascending[0]) / span
    bandwidth = 1.06 * sample.std() * len(sample) ** -0.2  # Silverman's rule
    density = np.exp(-0.5 * (np.subtract.outer((at - ascending[0]) / span, sample) / bandwidth) ** 2).sum(axis=1)
    heights = (density.max() - density) / (np.ptp(density) or 1)
    return Relevance(tuple(zip(at.tolist(), heights.tolist(), strict=True)), "density")
