"""SVM-SMOTE (Nguyen, Cooper and Kamei, 2011): the minority's support vectors become parents. Crowded ones
make rows towards their neighbours, and safe ones away from them, which widens the class.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from pydantic import Field

from rebalance.core.neighbors.neighborhoods import rival_shares
from rebalance.core.neighbors.spans import Spans
from rebalance.core.plan import NewRows, Offspring, Plan, class_rng
from rebalance.core.points import Ints, Mask, Points
from rebalance.core.runtime import warn
from rebalance.core.svm import scale_gamma, support_vectors
from rebalance.core.training_set import TrainingSet
from rebalance.methods.costs import check_class_pairs, class_pairs
from rebalance.methods.method import Method
from rebalance.methods.over.borderline_smote import BorderParams
from rebalance.methods.over.growth import Growth, fall_back, growths, in_danger, offspring

MOST_PAIRS = 3 * 10**10
# Past that limit, search=approximate fits the SVM to a sample with so many pairs.
SAMPLED_PAIRS, FEWEST_SAMPLED = 10**9, 1000


class SvmSmoteParams(BorderParams):
    out_step: float = Field(
        0.5, ge=0, le=10, description="How far a new row may lie beyond a safe parent, in distances to its neighbour."
    )
    c: float = Field(1.0, ge=1e-3, le=1e3, description="The SVM's penalty C.")
    gamma: float | None = Field(
        None, ge=1e-30, le=1e30, description="The RBF kernel's γ. By default 1 ÷ the table's total variance."
    )


def svm_smote(data: TrainingSet, params: SvmSmoteParams) -> Plan:
    check_class_pairs(data, MOST_PAIRS)
    growing, points, spans = growths(data, params), data.points(), Spans(data, params.seed)
    gamma = params.gamma or scale_gamma(points)
    supports = _supports(data, points, [growth.label for growth in growing], gamma, params)
    new: list[NewRows | Offspring] = []
    details: dict[str, dict[str, int]] = {"support_vectors": {}, "in_danger": {}, "safe": {}}
    for growth in growing:
        support, shares = supports[growth.rows], np.ones(len(growth.rows))
        shares[support] = rival_shares(spans, data.labels, growth.rows[support], params.m)
        danger, safe = in_danger(shares), shares < 0.5
        for counts, rows in zip(details.values(), (support, danger, safe), strict=True):
            counts[growth.name] = int(rows.sum())
        if not (danger.any() or safe.any()):
            new.append(fall_back(data, growth, params.k, "has only noise for support vectors"))
            continue
        # Half the new rows come from each kind of parent, where there are both.
        outward = 0 if not safe.any() else growth.added // 2 if danger.any() else growth.added
        if inward := growth.added - outward:
            new.append(offspring(data, growth.rows, growth.evenly(danger, inward), params.k, growth.rng))
        if outward:
            new.append(_extrapolated(data, points, growth, growth.evenly(safe, outward), params))
    return Plan(new=new, details=details, chosen={"gamma": gamma})


def _supports(data: TrainingSet, points: Points, labels: Sequence[int], gamma: float, params: SvmSmoteParams) -> Mask:
    """Support vectors of the SVMs between each of these classes and each other class."""
    supports = np.zeros(len(data), bool)
    members = {label: data.rows_of(label) for label in data.strata.present()}
    if (pairs := class_pairs(data)) > MOST_PAIRS:
        share = (SAMPLED_PAIRS / pairs) ** 0.5
        for label, own in members.items():
            size = max(int(share * len(own)), FEWEST_SAMPLED)
            members[label] = class_rng(params.seed, label).permutation(own)[:size]
        fitted = sum(map(len, members.values()))
        warn(
            "svm_sampled",
            f"The SVM is fitted to a random {fitted:,} of the {len(data):,} rows, so parents are among those.",
        )
    for one, other in combinations(members, 2):
        if one in labels or other in labels:
            # Shuffled, since the SVM takes the earliest of rows that serve it equally well.
            rows = class_rng(params.seed, one).permutation(np.concatenate([members[one], members[other]]))
            supports[rows] |= support_vectors(points[rows], data.labels[rows] == one, gamma, params.c)
    return supports


def _extrapolated(data: TrainingSet, points: Points, growth: Growth, children: Ints, params: SvmSmoteParams) -> NewRows:
    rows = offspring(data, growth.rows, children, params.k, growth.rng).part(0, int(children.sum()))
    parents = points.numbers[rows.parent]
    numbers = parents + params.out_step * rows.gap[:, None] * (parents - points.numbers[rows.neighbor])
    # With no gap, the cells that are not computed are the parent's.
    return replace(rows, gap=np.zeros(len(rows)), numbers=numbers)


METHOD = Method(
    "svm-smote",
    "over",
    "SMOTE from the minority's support vectors, also outwards. "
    f"Quadratic or worse: up to {MOST_PAIRS:.0e} pairs of rows of different classes.",
    SvmSmoteParams,
    svm_smote,
    slow=True,
)
