"""Axes with round ticks, whose labels differ at any size of number."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, inf, log10

from rebalance.core.metrics import LOWER_IS_BETTER
from rebalance.report.wording import distinct_figures

Bounds = tuple[float, float]
UNBOUNDED, SHARES = (-inf, inf), (0.0, 1.0)
# A span narrower than this share of its values is rounding error.
FINEST = 1e-12


def bounds_of(metric: str) -> Bounds:
    """The values that a score can take."""
    return (0.0, inf) if metric in LOWER_IS_BETTER else (-1.0, 1.0) if metric == "mcc" else SHARES


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    labels: list[str]

    @classmethod
    def around(cls, values: Sequence[float], bounds: Bounds = UNBOUNDED) -> "Axis":
        """From a round number to a round number, in about five steps."""
        low, high = max(min(values), bounds[0]), min(max(values), bounds[1])
        if high - low <= FINEST * abs(high):
            slack = abs(high) / 10 or 0.1
            low, high = max(low - slack, bounds[0]), min(high + slack, bounds[1])
        rough = high / 5 - low / 5
        step = next(step for times in (1, 2, 5, 10) if (step := times * 10.0 ** floor(log10(rough))) >= rough)
        ticks = [steps * step for steps in range(floor(round(low / step, 6)), ceil(round(high / step, 6)) + 1)]
        return cls(ticks, distinct_figures(ticks, within=step / 100))

    def share(self, value: float) -> float:
        """How far along the axis a value lies. What lies beyond is drawn at the end."""
        return min(max((value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 0), 1)

    @property
    def letters(self) -> int:
        return max(map(len, self.labels))
