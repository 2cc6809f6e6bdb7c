"""Kernel-selected undersampling (Ding Fuli and Sun Limin): in the kernel that best separates the
classes, drop the majority rows nearest the minority's centre.
"""

from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from rebalance.core.classes import SIZEABLE, times
from rebalance.core.dataset import Dataset
from rebalance.core.kernels.epsilon import candidate_epsilons, epsilon_curve
from rebalance.core.kernels.selection import Selection, distances_to_minority, select_kernel
from rebalance.core.plan import Plan
from rebalance.core.points import Ints, Mask
from rebalance.core.runtime import warn
from rebalance.errors import listed, shown
from rebalance.methods.method import ClassParams, Label, Method
from rebalance.methods.under.kernel_grid import KernelGrid, kernels_of
from rebalance.tables.features.encoding import Scale


class KernelUndersampleParams(ClassParams):
    epsilon: Annotated[float, Field(ge=0, le=1)] | Literal["auto"] = Field(
        "auto", description="The share of the majority's surplus to remove: 0 is none, 1 evens the classes."
    )
    kernel_grid: KernelGrid = None
    minority: Label | None = Field(None, description="Sets this class against all the rest together.")
    scale: Scale = Field("range", description="How numeric columns are scaled for the kernels.")


def kernel_undersample(data: Dataset, params: KernelUndersampleParams) -> Plan:
    kernels = kernels_of(params.kernel_grid)
    classes = data.classes
    minority = classes.smallest() if params.minority is None else classes.find(params.minority, "minority")
    size = int(classes.counts[minority])
    allowed = [label for label in classes.chosen(params.classes) if label != minority]
    selection = select_kernel(data, minority, kernels, params.seed)
    distances = distances_to_minority(data, minority, selection.best.kernel)

    # Each queue holds rows in the order that they go, with how many ε = 1 removes.
    queues: list[tuple[Ints, int]] = []
    for labels in [allowed] if params.minority is not None else [[label] for label in allowed]:
        rows = np.flatnonzero(np.isin(data.labels, labels))
        if len(rows) > size:
            rows = rows[np.argsort(distances[rows], kind="stable")]
            queues.append((_sparing_last_rows(rows, data.labels[rows]) if len(labels) > 1 else rows, len(rows) - size))
    del distances

    def kept(epsilon: float) -> Mask:
        keep = np.ones(len(data), bool)
        for queue, surplus in queues:
            keep[queue[: times(surplus, epsilon)]] = False
        return keep

    details: dict[str, object] = {"minority": classes.names[minority]}
    if params.epsilon == "auto":
        surplus = max((surplus for _, surplus in queues), default=0)
        epsilon, details["epsilon_curve"] = _best_epsilon(data, selection, surplus, kept, params.seed)
    else:
        epsilon = params.epsilon
    if not queues and params.minority is not None:
        warn(
            "nothing_to_remove",
            f"{shown(params.minority)} has no fewer rows than the rest, so none is removed.",
        )
    if any(times(surplus, epsilon) > len(queue) for queue, surplus in queues):
        names = listed(classes.names[label] for label in allowed)
        warn("last_rows_kept", f"Fewer rows are removed than ε asks, since each of {names} keeps its last row.")
    return Plan(kept(epsilon), details=details, chosen={"epsilon": epsilon}, selection=selection)


def _sparing_last_rows(queue: Ints, labels: Ints) -> Ints:
    from_end = np.unique(labels[::-1], return_index=True)[1]
    return np.delete(queue, len(queue) - 1 - from_end)


def _best_epsilon(
    data: Dataset, selection: Selection, surplus: int, kept: Callable[[float], Mask], seed: int
) -> tuple[float, list[dict[str, float]]]:
    size, name = int(data.classes.counts[selection.minority]), shown(data.classes.names[selection.minority])
    if not surplus:
        return 0.0, []
    if size < SIZEABLE:
        warn(
            "epsilon_not_tuned",
            f"Class {name} has {size} rows, and choosing ε takes {SIZEABLE}, so ε is 0. Give epsilon to remove rows.",
        )
        return 0.0, []
    epsilons = candidate_epsilons(size + surplus, size)
    curve = epsilon_curve(data, selection.minority, selection.best.kernel, epsilons, kept, seed)
    best = max(curve, key=lambda trial: trial.g_mean)
    if not best.epsilon:
        warn("no_gain", f"No ε scored better for class {name} than leaving the table alone, so ε is 0.")
    return best.epsilon, [asdict(trial) for trial in curve]


METHOD = Method(
    "kernel-undersample",
    "under",
    "Picks the kernel that best separates the classes, then drops the majority rows nearest the minority.",
    KernelUndersampleParams,
    kernel_undersample,
    streams=True,
    slow=True,
)
