"""What the cleaning methods share: which classes they act on, and that none is emptied."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from rebalance.core.points import Ints, Mask
from rebalance.core.runtime import warn
from rebalance.core.strata import Strata
from rebalance.core.training_set import TrainingSet
from rebalance.errors import listed
from rebalance.methods.method import ClassParams
from rebalance.methods.searching import SearchParams

# Below this share of the old minority, a larger class has become a minority itself.
FLIPPED = 0.8


class CleaningParams(SearchParams, ClassParams):
    clean_minority: bool = Field(False, description="Removes rows of the smallest class too. classes overrides it.")


def cleaned_classes(strata: Strata, named: Sequence[str] | None, minority_too: bool = False) -> list[int]:
    """Those named, or else all but the smallest class and the stray ones."""
    if named:
        return strata.chosen(named)
    minority = strata.smallest()
    least = max(strata.counts[minority], 2)
    return [c for c in strata.present() if strata.counts[c] >= least and (minority_too or c != minority)]


def rows_in(data: TrainingSet, labels: Sequence[int]) -> Ints:
    return np.flatnonzero(np.isin(data.labels, labels))


def opposing_rows(data: TrainingSet, label: int) -> Ints:
    """What a class is thinned against: the minority, or for the minority itself all the rest."""
    minority = data.strata.smallest(warn_of_strays=False)
    return np.flatnonzero(data.labels != label) if label == minority else data.rows_of(minority)


def without(data: TrainingSet, doomed: Ints, keep: Mask | None = None) -> Mask:
    """The rows of `keep` (default: all) less the doomed ones, unless that is all that a class has."""
    before = np.ones(len(data), bool) if keep is None else keep
    after = before.copy()
    after[doomed] = False
    emptied = np.setdiff1d(data.strata.present(), np.flatnonzero(np.bincount(data.labels[after])))
    if len(emptied):
        names = listed(data.strata.names[label] for label in emptied)
        warn("class_spared", f"Cleaning would have removed every remaining row of {names}, so those rows stay.")
        after |= before & np.isin(data.labels, emptied)
    return after


def warn_if_flipped(before: Strata, after: Strata) -> None:
    minority = before.smallest(warn_of_strays=False)
    flipped = (before.counts > before.counts[minority]) & (after.counts < FLIPPED * after.counts[minority])
    if flipped.any():
        names = listed(before.names[label] for label in np.flatnonzero(flipped))
        warn(
            "imbalance_flipped",
            f"Cleaning left {names} with far fewer rows than {listed([before.names[minority]])}, the old minority, "
            f"which has {after.counts[minority]:,}. The classes may overlap too much for this method.",
        )
