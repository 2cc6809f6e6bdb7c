"""MLSMOTE (Charte, Rivera, del Jesus and Herrera, 2015): SMOTE among each rare label's rows, whose labels are voted."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from rebalance.core.label_sets import LabelSets
from rebalance.core.neighbors import neighbors_within
from rebalance.core.plan import NewRows, Offspring, Plan, class_rng, spread
from rebalance.core.points import Ints
from rebalance.core.runtime import warn
from rebalance.core.strata import check_result_rows, times
from rebalance.core.training_set import TrainingSet
from rebalance.core.voting import voted_donors
from rebalance.errors import listed, shown
from rebalance.methods.method import BlendParams, Method, warn_of_few_rows
from rebalance.methods.over.growth import PartnerCount
from rebalance.methods.searching import SearchParams


class MlsmoteParams(SearchParams, BlendParams):
    n: float = Field(1.0, gt=0, le=1e9, description="New rows for each row of a rare label. The paper's is 1.")
    k: PartnerCount = 5


def mlsmote(data: TrainingSet, sets: LabelSets, params: MlsmoteParams) -> Plan:
    rare = np.flatnonzero(sets.imbalance > sets.mean_ir).tolist()
    if single := [sets.names[label] for label in rare if sets.counts[label] == 1]:
        warn("single_row_classes", f"Left alone, having one row each: {listed(single)}. random-over repeats such rows.")
    added = {label: size for label in rare if sets.counts[label] > 1 and (size := times(sets.counts[label], params.n))}
    check_result_rows(len(data) + sum(added.values()))
    made = [_grown(data, sets, label, size, params) for label, size in added.items()]
    return Plan(
        new=[rows for rows, _ in made],
        details={"rare_labels": [sets.names[label] for label in rare]},
        new_labels=LabelSets.joined([labels for _, labels in made]) if made else None,
    )


def _grown(
    data: TrainingSet, sets: LabelSets, label: int, added: int, params: MlsmoteParams
) -> tuple[NewRows, LabelSets]:
    rows, rng = sets.rows_with(label), class_rng(params.seed, label)
    warn_of_few_rows(f"Label {shown(sets.names[label])}", len(rows), params.k)
    points, children = data.points(rows), spread(added, len(rows), rng)
    neighbors = neighbors_within(points, params.k, seed=params.seed).rows
    new = Offspring(np.arange(len(rows)), children, neighbors, int(rng.integers(2**63))).part(0, added)
    if points.codes.shape[1]:
        new = replace(new, donors=voted_donors(points.codes, neighbors, new.parent, rng))
    return new.renumbered(rows.take), _voted(sets.at(rows), neighbors).at(new.parent)


def _voted(sets: LabelSets, neighbors: Ints) -> LabelSets:
    """For each row, the labels that more than half of it and its neighbours have."""
    votes = sum((sets.members[column] for column in neighbors.T), sets.members)
    return replace(sets, members=(votes > (neighbors.shape[1] + 1) / 2).astype(np.int32))


METHOD = Method(
    "mlsmote",
    "over",
    "For several labels: adds rows between each rare label's rows, with the labels that most neighbours have.",
    MlsmoteParams,
    for_labels=mlsmote,
)
