"""One-sided selection (Kubat and Matwin, 1997): condense the majority in one go, then drop its Tomek links."""

import numpy as np

from rebalance.core.neighbors import neighbors_among
from rebalance.core.plan import Plan
from rebalance.core.training_set import TrainingSet
from rebalance.core.voting import winners
from rebalance.methods.clean.cleaning import cleaned_classes, without
from rebalance.methods.clean.condensed_nn import CondensingParams, first_store, in_turn
from rebalance.methods.clean.tomek import ends_in, tomek_links
from rebalance.methods.costs import SEARCH_COST, check_search
from rebalance.methods.method import Method


def one_sided_selection(data: TrainingSet, params: CondensingParams) -> Plan:
    check_search(data)
    points, keep = data.points(), np.ones(len(data), bool)
    cleaned = cleaned_classes(data.strata, params.classes)
    for label in cleaned:
        rows, stored = data.rows_of(label), first_store(data, label, in_turn(data, label, params.seed), params)
        voters = neighbors_among(points[rows], points[stored], params.k, params.seed).rows
        keep[rows] = stored[rows] | (winners(data.labels[stored][voters]) != label)

    left = np.flatnonzero(keep)
    links = left[tomek_links(TrainingSet.of(points[left], data.labels[left], data.strata.names), params.seed)]
    details = {"redundant": len(data) - len(left), "links": len(links)}
    return Plan(without(data, ends_in(links, data.labels, cleaned), keep), details=details)


METHOD = Method(
    "one-sided-selection",
    "clean",
    f"Drops majority rows far from the minority, then those in Tomek links. {SEARCH_COST}",
    CondensingParams,
    one_sided_selection,
)
