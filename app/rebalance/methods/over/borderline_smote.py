"""Borderline-SMOTE (Han, Wang and Mao, 2005): only minority rows near the border become parents."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from rebalance.core.neighbors.neighborhoods import rival_shares
from rebalance.core.neighbors.spans import Spans
from rebalance.core.plan import NewRows, Offspring, Plan
from rebalance.core.points import Ints
from rebalance.core.training_set import TrainingSet
from rebalance.methods.costs import SEARCH_COST, check_search
from rebalance.methods.method import Method, NeighborCount, SynthesisParams
from rebalance.methods.over.growth import Growth, PartnerCount, fall_back, growths, in_danger, offspring
from rebalance.methods.searching import SearchParams


class BorderParams(SearchParams, SynthesisParams):
    k: PartnerCount = 5
    m: NeighborCount = Field(10, description="How many neighbours decide whether a row is safe, in danger or noise.")


class BorderlineSmoteParams(BorderParams):
    version: int = Field(
        1, ge=1, le=2, description="With 2, new rows also go up to halfway towards neighbours of other classes."
    )


def borderline_smote(data: TrainingSet, params: BorderlineSmoteParams) -> Plan:
    check_search(data)
    spans, danger_counts, noise_counts = Spans(data, params.seed), {}, {}
    new: list[NewRows | Offspring] = []
    for growth in growths(data, params):
        shares = rival_shares(spans, data.labels, growth.rows, params.m)
        danger = in_danger(shares)
        danger_counts[growth.name], noise_counts[growth.name] = int(danger.sum()), int((shares == 1).sum())
        if not danger.any():
            new.append(fall_back(data, growth, params.k, "has no row on the border"))
        elif params.version == 1:
            new.append(offspring(data, growth.rows, growth.evenly(danger), params.k, growth.rng))
        else:
            new.append(_towards_any_class(spans, data.labels, growth, growth.evenly(danger), params.k))
    return Plan(new=new, details={"in_danger": danger_counts, "noise": noise_counts})


def _towards_any_class(spans: Spans, labels: Ints, growth: Growth, children: Ints, k: int) -> NewRows:
    parents, seed = growth.rows[children > 0], int(growth.rng.integers(2**63))
    rows = Offspring(parents, children[children > 0], spans.neighbors(parents, k), seed).part(0, growth.added)
    return replace(rows, gap=np.where(labels[rows.neighbor] == growth.label, rows.gap, rows.gap / 2))


METHOD = Method(
    "borderline-smote",
    "over",
    f"SMOTE from the minority rows that lie on the border with other classes. {SEARCH_COST}",
    BorderlineSmoteParams,
    borderline_smote,
    streams=True,
)
