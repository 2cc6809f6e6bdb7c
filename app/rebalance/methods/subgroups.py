"""`by`: a method plans for each subgroup as if it were the table, and the plans are merged."""

import numpy as np

from rebalance.core.label_sets import LabelSets
from rebalance.core.plan import Plan
from rebalance.core.points import Ints
from rebalance.core.runtime import warn
from rebalance.errors import listed
from rebalance.methods.method import Params
from rebalance.tables.frame import Frame


def lacks_class(frame: Frame, rows: Ints) -> bool:
    """Of a frame whose rows all have labels. With ranges it is enough to have a rare and a usual one."""
    held = np.bincount(frame.labels[rows], minlength=len(frame.names)) > 0
    if frame.task == "regression":
        return len(set(np.array(frame.amounts.rare)[held])) < 2
    return frame.task == "classification" and bool((held < (frame.strata.counts > 0)).any())


def balanceable(frame: Frame) -> dict[str, Ints]:
    """The rows of each subgroup that can be balanced."""
    assert frame.subgroups
    parts = frame.subgroups.rows()
    lacking = [name for name, rows in parts.items() if lacks_class(frame, rows)]
    warn_of_left_whole(lacking)
    return {name: rows for name, rows in parts.items() if name not in lacking}


def warn_of_left_whole(names: list[str]) -> None:
    if names:
        warn("subgroups_left_whole", f"Left whole, since each lacks a class or a range: {listed(names)}.")


def merged(count: int, parts: dict[str, Ints], plans: list[Plan], params: Params) -> Plan:
    """One plan for so many rows, of which any that are in no part stay as they are."""
    column = getattr(params, "weight_column", None)
    keep = np.ones(count, bool) if any(plan.keep is not None for plan in plans) else None
    weights = np.ones(count) if column or any(plan.weights is not None for plan in plans) else None
    new = []
    for rows, plan in zip(parts.values(), plans, strict=True):
        if keep is not None and plan.keep is not None:
            keep[rows] = plan.keep
        if weights is not None and plan.weights is not None:
            weights[rows] = plan.weights
        new += [batch.renumbered(rows.take) for batch in plan.new]
    details = {name: own for name, plan in zip(parts, plans, strict=True) if (own := plan.details | plan.chosen)}
    labels = [plan.new_labels for plan in plans if plan.new_labels is not None]
    return Plan(
        keep,
        new,
        details={"subgroups": details} if details else {},
        weights=weights,
        weight_column=next((plan.weight_column for plan in plans), column),
        new_labels=LabelSets.joined(labels) if labels else None,
    )
