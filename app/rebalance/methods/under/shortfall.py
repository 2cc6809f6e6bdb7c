"""What the methods that cut classes to a target share."""

import numpy as np

from rebalance.core.points import Ints
from rebalance.core.runtime import warn
from rebalance.errors import shown


def random_rest(name: str, rows: Ints, picked: Ints, final: int, rng: np.random.Generator, reason: str) -> Ints:
    """Random other rows of a class, as many as the picked ones fall short of its target."""
    short = final - len(picked)
    if not short:
        return rows[:0]
    warn("fell_back", f"Class {shown(name)} {reason}, so {short:,} of its {final:,} rows are chosen at random.")
    return rng.choice(np.setdiff1d(rows, picked, assume_unique=True), short, replace=False)
