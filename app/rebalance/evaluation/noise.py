"""Whether a difference between two candidates on the same folds is more than chance."""

from collections.abc import Sequence

import numpy as np

from rebalance.core.folds import Fold
from rebalance.core.points import Floats


def spread(values: Sequence[float] | Floats) -> dict[str, float]:
    return {"mean": float(np.mean(values)), "std": float(np.std(values, ddof=1)) if len(values) > 1 else 0.0}


def noise_margin(differences: Floats, folds: Sequence[Fold], rivals: int = 1) -> float:
    """The mean difference that chance exceeds one time in twenty, for the luckiest of so many rivals.

    Folds share training rows, so a plain t-test is too sure of itself. This is the corrected resampled
    t-test (Nadeau and Bengio, 2003), one-sided, with Bonferroni's correction.
    """
    from scipy.special import stdtrit

    if len(differences) < 2:
        return np.inf
    overlap = np.mean([fold.test.sum() / fold.train.sum() for fold in folds])
    error = np.sqrt(differences.var(ddof=1) * (1 / len(differences) + overlap))
    return float(stdtrit(len(differences) - 1, 1 - 0.05 / rivals) * error)
