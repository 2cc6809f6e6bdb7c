"""The charts of a numeric target and of subgroups. Each is None where the job has nothing for it."""

from dataclasses import dataclass

import numpy as np

from rebalance.core.relevance import Relevance
from rebalance.report.wording import Found, distinct_figures, outer_subgroups, rarest_classes

MOST_SUBGROUPS, MOST_CLASSES = 30, 4
CURVE_POINTS = 201


@dataclass(frozen=True)
class TargetHistogram:
    # Heights, with the tallest of both at 1.
    before: list[float]
    after: list[float] | None
    relevance: list[float]  # at even steps from the first edge to the last
    labels: list[str]  # of the first edge, the middle and the last


def target_histogram(found: Found) -> TargetHistogram | None:
    if not (relevance := found.get("relevance")):
        return None
    histogram = relevance["histogram"]
    before, after = histogram["before"], histogram.get("after")
    low, high = histogram["edges"][0], histogram["edges"][-1]
    tallest = max(before + (after or []))
    phi = Relevance(tuple(map(tuple, relevance["points"])), relevance["source"])

    def heights(counts: list[int]) -> list[float]:
        """By the square root, or a rare tail would be too low to see."""
        return [(count / tallest) ** 0.5 for count in counts]

    labels = distinct_figures([low, low / 2 + high / 2, high], within=high / 500 - low / 500)
    curve = phi(np.linspace(low, high, CURVE_POINTS)).tolist()
    return TargetHistogram(heights(before), heights(after) if after else None, curve, labels)


@dataclass(frozen=True)
class SubgroupRates:
    by: list[str]
    groups: list[Found]
    classes: list[str]
    highest: float
    left_out: int


def subgroup_rates(found: Found) -> SubgroupRates | None:
    if not (subgroups := found.get("subgroups")):
        return None
    groups, classes = outer_subgroups(found, MOST_SUBGROUPS), rarest_classes(found, MOST_CLASSES)
    stages = [group[when] for group in groups for when in ("before", "after") if group.get(when)]
    highest = max(stage["rates"].get(name, 0) for stage in stages for name in classes)
    return SubgroupRates(subgroups["by"], groups, classes, highest or 1, len(subgroups["groups"]) - len(groups))
