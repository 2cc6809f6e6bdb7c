"""Thinning: of the rows that lie closest together, one goes, again and again.

So repeats go first, then near-repeats, then rows of crowded places, and a rare sort of row goes last.
"""

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.neighbors import neighbors_within
from rebalance.core.plan import Plan
from rebalance.core.points import Ints, Mask, Points
from rebalance.core.training_set import TrainingSet
from rebalance.methods import costs
from rebalance.methods.method import Method, SizeParams
from rebalance.methods.searching import SearchParams
from rebalance.methods.under.cuts import cuts, keeping

# Each row's neighbours are remembered, and it is searched for again only once all of them have gone.
REMEMBERED = 8


class ThinParams(SearchParams, SizeParams):
    pass


def thin(data: TrainingSet, params: ThinParams) -> Plan:
    cutting = cuts(data, params)
    if data.columns > costs.FEW_COLUMNS:
        pairs = sum(len(cut.rows) ** 2 for cut in cutting)
        costs.check_searched_pairs(data, pairs, costs.MOST_SEARCHED_PAIRS, "a class's rows, squared")
    picked = (cut.rows[_thinned(data.points(cut.rows), cut.final, cut.rng)] for cut in cutting)
    return Plan(keeping(data, cutting, picked))


def _thinned(points: Points, final: int, rng: np.random.Generator) -> Mask:
    kept, left = np.ones(len(points), bool), np.arange(len(points))
    nearest, squared = np.repeat(left[:, None], REMEMBERED, axis=1), np.zeros((len(points), REMEMBERED))
    lonely = left
    while len(left) > final:
        if len(lonely):
            found = neighbors_within(points[left], REMEMBERED, lonely, int(rng.integers(2**31)))
            padded = np.minimum(np.arange(REMEMBERED), found.rows.shape[1] - 1)
            nearest[left[lonely]], squared[left[lonely]] = left[found.rows[:, padded]], found.squared[:, padded]
        place = kept[nearest[left]].argmax(axis=1)
        # No more are tried than must go, so a row that is unlike all others never goes in place of a repeat.
        tried = np.lexsort((rng.random(len(left)), squared[left, place]))[: min(len(left) - final, len(left) // 2)]
        _drop(left[tried], nearest[left[tried], place[tried]], kept)
        left = np.flatnonzero(kept)
        lonely = np.flatnonzero(~kept[nearest[left]].any(axis=1))
    return kept


@compiled
def _drop(rows: Ints, nearest: Ints, kept: Mask) -> None:
    """A row goes if its neighbour is there to stand for it, and that one then stays for the round."""
    stands_in = np.zeros(len(kept), np.bool_)
    for place, row in enumerate(rows):
        if kept[nearest[place]] and not stands_in[row]:
            kept[row], stands_in[nearest[place]] = False, True


METHOD = Method(
    "thin",
    "under",
    "Drops the majority's repeats and near-repeats first, and keeps its variety. "
    f"Quadratic above {costs.FEW_COLUMNS} columns: a class's rows squared, up to {costs.MOST_SEARCHED_PAIRS:.0e}.",
    ThinParams,
    thin,
)
