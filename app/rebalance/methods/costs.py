"""Refuses work that would take too long or hold too much, before any of it starts."""

import numpy as np

from rebalance.core.neighbors.approximate import is_approximate
from rebalance.core.runtime import current
from rebalance.core.training_set import TrainingSet
from rebalance.errors import TooLargeError
from rebalance.methods.method import Method
from rebalance.methods.registry import METHODS

MOST_SEARCHED_PAIRS = 2 * 10**12
# Up to this many columns a tree finds neighbours without measuring every pair.
FEW_COLUMNS = 8
SEARCH_COST = (
    f"Quadratic above {FEW_COLUMNS} columns: up to {MOST_SEARCHED_PAIRS:.0e} pairs of rows of different classes, "
    "or more with search=approximate."
)
# The points, the blocks that they are joined from, and a search's own arrangement of them.
COPIES = 3
# For its neighbours, their distances and the like.
ROW_BYTES = 100


def check_pairs(pairs: int, limit: int, what: str, advice: str = "Use") -> None:
    if pairs > limit:
        raise TooLargeError(
            "too_many_pairs",
            f"This method would compare {pairs:,} pairs ({what}), and its limit is {limit:,}. {advice} random-under "
            "or smote instead, or shrink the table first with random-under in a chain.",
        )


def class_pairs(data: TrainingSet) -> int:
    return (len(data) ** 2 - sum(int(count) ** 2 for count in data.strata.counts)) // 2


def check_searched_pairs(
    data: TrainingSet, pairs: int, limit: int, what: str, *, has_approximation: bool = True
) -> None:
    """The limit is for an exact search, which that of sparse rows always is."""
    if pairs > limit:
        has_approximation = has_approximation and data.points(np.arange(1)).sparse is None
        if not (has_approximation and is_approximate()):
            check_pairs(pairs, limit, what, "Send search=approximate, use" if has_approximation else "Use")


def check_class_pairs(data: TrainingSet, limit: int, *, has_approximation: bool = True) -> None:
    what = "rows of different classes"
    check_searched_pairs(data, class_pairs(data), limit, what, has_approximation=has_approximation)


def check_search(data: TrainingSet) -> None:
    """For a method that looks for neighbours across classes."""
    if data.columns > FEW_COLUMNS:
        check_class_pairs(data, MOST_SEARCHED_PAIRS)


def check_memory(method: Method, rows: int, point_bytes: int) -> None:
    """The estimate is rough. A job that passes it is still stopped at the limit."""
    limit = current().limits.max_job_memory_bytes
    needed = rows * (COPIES * point_bytes + ROW_BYTES)
    if limit and needed > limit and not method.streams:
        streaming = ", ".join(name for name, other in METHODS.items() if other.streams)
        raise TooLargeError(
            "too_large_for_method",
            f"{method.name} holds the whole table, about {needed:,} bytes for these {rows:,} rows, and a job may use "
            f"{limit:,} (REBALANCE_MAX_JOB_MEMORY_BYTES). Shrink it first with random-under in a chain, or use a "
            f"method that streams: {streaming}.",
        )
