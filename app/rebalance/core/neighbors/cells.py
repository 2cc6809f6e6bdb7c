"""The cells of the approximate search: faiss's k-means, on float32 stand-ins for the points."""

from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np

from rebalance.core.hashing import row_hashes
from rebalance.core.points import Floats, Ints, Points, Singles
from rebalance.core.runtime import map_blocks, one_thread
from rebalance.errors import import_extra

FITTED_PER_CELL, ROUNDS = 32, 6
CATEGORY_AXES = 64  # one for each bit of a hash
FARTHEST = 1e4  # in typical offsets. Past it a row would overflow float32, or drown the others' digits.
RUN = 8192  # Fixed, so that sums are the same on any number of threads.


def load_faiss() -> Any:
    return import_extra("faiss", "approximate", "search=approximate", "Or use search=exact.")


@dataclass(frozen=True)
class Cells:
    origin: Floats
    unit: float
    centers: Singles

    @classmethod
    def of(cls, points: Points, count: int, rng: np.random.Generator) -> "Cells":
        sample = points[np.sort(rng.choice(len(points), count * FITTED_PER_CELL, replace=False))]
        few = sample.numbers[:: len(sample) // 256 + 1]
        origin = np.median(few, axis=0)
        unit = float(np.median(np.abs(few - origin).max(axis=1, initial=0))) or points.weight
        rows = _stand_ins(sample, origin, unit)
        seed = int(rng.integers(2**31))
        kmeans = load_faiss().Kmeans(rows.shape[1], count, niter=ROUNDS, seed=seed, min_points_per_centroid=1)
        with one_thread():
            kmeans.train(rows)
        return cls(origin, unit, kmeans.centroids)

    def __len__(self) -> int:
        return len(self.centers)

    def nearest(self, points: Points, count: int) -> Ints:
        """points × count, the nearest cell first."""

        def search(start: int) -> Ints:
            rows = _stand_ins(points[start : start + RUN], self.origin, self.unit)
            with one_thread():
                return np.asarray(load_faiss().knn(rows, self.centers, count)[1], np.uint16)

        return np.concatenate(list(map_blocks(search, range(0, len(points), RUN), local=True)))


def _stand_ins(points: Points, origin: Floats, unit: float) -> Singles:
    """Each category is a vector of random signs, so two that differ are about `weight` apart, however many exist."""
    rows = points.numbers - origin
    if points.codes.size:
        levels, places = np.unique(points.codes, return_inverse=True)
        bits = np.unpackbits(row_hashes(np.array([levels, levels], np.int32)).view(np.uint8)).reshape(-1, CATEGORY_AXES)
        signs = 2 * bits.astype(np.float32) - 1
        summed = sum(signs[column] for column in places.reshape(points.codes.shape).T)
        rows = np.hstack([rows, summed * np.float64(points.weight / sqrt(2 * CATEGORY_AXES))])
    rows *= 1 / unit
    return np.ascontiguousarray(rows.clip(-FARTHEST, FARTHEST, out=rows), np.float32)
