"""Reweighing (Kamiran and Calders, 2012): a row's weight is P(subgroup) × P(class) ÷ P(subgroup, class).

So weighted, the class is independent of the subgroup, and the classes' shares are as they were.
"""

import numpy as np
from pydantic import Field

from rebalance.core.plan import Plan
from rebalance.core.points import Floats
from rebalance.core.subgroups import Subgroups
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import WEIGHT_COLUMN, Method, Params
from rebalance.methods.subgroups import warn_of_left_whole


class ReweighingParams(Params):
    weight_column: str = Field("_weight", min_length=1, description=WEIGHT_COLUMN)


def reweighing(data: TrainingSet, subgroups: Subgroups, weights: Floats | None, params: ReweighingParams) -> Plan:
    """The shares count any weights that the rows have, so that it is the product that is independent."""
    classes, present = len(data.strata.names), np.flatnonzero(data.strata.counts)
    cells = subgroups.of_row.astype(np.int64) * classes + data.labels
    joint = np.bincount(cells, weights, len(subgroups.names) * classes).reshape(-1, classes)
    # No weight can give a subgroup a class that it lacks, so it has no part in the shares.
    full, by_cell = (joint[:, present] > 0).all(axis=1), np.ones(joint.shape)
    warn_of_left_whole([subgroups.names[group] for group in np.flatnonzero(~full & joint.any(axis=1))])
    if full.any():
        own = joint[np.ix_(np.flatnonzero(full), present)]
        by_cell[np.ix_(np.flatnonzero(full), present)] = np.outer(own.sum(axis=1), own.sum(axis=0)) / own.sum() / own
    described = {
        subgroups.names[group]: {data.strata.names[c]: float(by_cell[group, c]) for c in present}
        for group in np.flatnonzero(full)
    }
    return Plan(weights=by_cell.ravel()[cells], weight_column=params.weight_column, details={"weights": described})


METHOD = Method(
    "reweighing",
    "other",
    "With by: leaves the rows alone and gives weights that make the class independent of the subgroup.",
    ReweighingParams,
    across_subgroups=reweighing,
    streams=True,
)
