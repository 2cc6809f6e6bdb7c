"""Each query's greatest distances, which the nearest-neighbour search does not give."""

import numpy as np

from rebalance.core.compiled import compiled_sums
from rebalance.core.neighbors.ranking import Neighbors, offer
from rebalance.core.points import Floats, Ints, Points, squared_distance
from rebalance.core.runtime import map_blocks

QUERIES = 2048


def farthest_squared(queries: Points, points: Points, k: int) -> Floats:
    """Squared distances from each query to its k farthest points."""
    center = np.median(points.numbers, axis=0)
    radii = np.linalg.norm(points.numbers - center, axis=1)
    order = np.argsort(-radii, kind="stable")
    outermost, radii = points[order].by_row(), radii[order]

    def search(start: int) -> Floats:
        asking = queries[start : start + QUERIES].by_row()
        found = Neighbors.none_yet(np.full(len(asking), np.inf), min(k, len(points)))
        _rank_farthest(
            (asking.numbers, asking.codes, np.linalg.norm(asking.numbers - center, axis=1)),
            (outermost.numbers, outermost.codes, radii),
            (found.rows, found.squared),
            points.weight**2,
        )
        return -found.squared

    return np.concatenate(list(map_blocks(search, range(0, len(queries), QUERIES), local=True)))


@compiled_sums
def _rank_farthest(
    queries: tuple[Floats, Ints, Floats],
    points: tuple[Floats, Ints, Floats],
    found: tuple[Ints, Floats],
    mismatch: float,
) -> None:
    """Ranks by negated distance. Points come outermost first, so the triangle inequality ends a scan."""
    a, a_codes, a_radii = queries
    b, b_codes, b_radii = points
    rows, negated = found
    for i in range(len(a)):
        to_beat = -np.inf
        for j in range(len(b)):
            if ((a_radii[i] + b_radii[j]) ** 2 + mismatch * a_codes.shape[1]) * (1 + 1e-9) < to_beat:
                break
            distance = squared_distance(a, a_codes, i, b, b_codes, j, mismatch)
            if distance > to_beat:
                offer(rows, negated, i, j, -distance, np.uint64(0))
                to_beat = -negated[i, -1]
