"""Kernel-selected undersampling (Ding Fuli and Sun Limin): in the kernel that best separates the
classes, drop the majority rows nearest the minority's centre.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from rebalance.core.kernels.selection import Selection, distances_to_minority, select_kernel
from rebalance.core.neighbors.ranking import rounded
from rebalance.core.plan import Plan
from rebalance.core.points import Ints, Mask
from rebalance.core.runtime import warn
from rebalance.core.strata import times
from rebalance.core.training_set import TrainingSet
from rebalance.errors import listed, shown
from rebalance.methods.method import ClassParams, Label, Method
from rebalance.methods.under.kernel_grid import KernelGrid, kernels_of
from rebalance.tables.numbers.reading import Scale


class KernelUndersampleParams(ClassParams):
    epsilon: Annotated[float, Field(ge=0, le=1)] | Literal["auto"] = Field(
        "auto",
        description="The share of the majority's surplus to remove: 0 is none, 1 evens the classes. auto takes what "
        "is best for model.",
    )
    kernel_grid: KernelGrid = None
    minority: Label | None = Field(None, description="Sets this class against all the rest together.")
    scale: Scale = Field("range", description="How numeric columns are scaled for the kernels.")


@dataclass(frozen=True)
class Queue:
    rows: Ints  # in the order that they go
    surplus: int  # how many ε = 1 removes


def kernel_undersample(data: TrainingSet, params: KernelUndersampleParams) -> Plan:
    assert params.epsilon != "auto", "evaluation chooses ε before the method runs"
    selection = choose_kernel(data, params)
    queues = removal_queues(data, selection, params)
    if not queues and params.minority is not None:
        warn("nothing_to_remove", f"{shown(params.minority)} has no fewer rows than the rest, so none is removed.")
    if any(times(queue.surplus, params.epsilon) > len(queue.rows) for queue in queues):
        names = listed(data.strata.names[label] for label in _majority(data, selection, params))
        warn("last_rows_kept", f"Fewer rows are removed than ε asks, since each of {names} keeps its last row.")
    details = {"minority": data.strata.names[selection.minority]}
    return Plan(kept(len(data), queues, params.epsilon), details=details, selection=selection)


def choose_kernel(data: TrainingSet, params: KernelUndersampleParams) -> Selection:
    kernels, strata = kernels_of(params.kernel_grid), data.strata
    minority = strata.smallest() if params.minority is None else strata.find(params.minority, "minority")
    return select_kernel(data, minority, kernels, params.seed)


def removal_queues(data: TrainingSet, selection: Selection, params: KernelUndersampleParams) -> list[Queue]:
    """One for each larger class, or with `minority` one for all the rest together."""
    size, allowed = int(data.strata.counts[selection.minority]), _majority(data, selection, params)
    distances = distances_to_minority(data, selection.minority, selection.best.kernel)
    queues = []
    for labels in [allowed] if params.minority is not None else [[label] for label in allowed]:
        # Shuffled, so that equally near rows go by lot and not by position.
        rows = np.random.default_rng(params.seed).permutation(np.flatnonzero(np.isin(data.labels, labels)))
        if len(rows) > size:
            rows = rows[np.argsort(rounded(distances[rows]), kind="stable")]
            spared = _sparing_last_rows(rows, data.labels[rows]) if len(labels) > 1 else rows
            queues.append(Queue(spared, len(rows) - size))
    return queues


def kept(rows: int, queues: list[Queue], epsilon: float) -> Mask:
    keep = np.ones(rows, bool)
    for queue in queues:
        keep[queue.rows[: times(queue.surplus, epsilon)]] = False
    return keep


def _majority(data: TrainingSet, selection: Selection, params: KernelUndersampleParams) -> list[int]:
    return [label for label in data.strata.chosen(params.classes) if label != selection.minority]


def _sparing_last_rows(queue: Ints, labels: Ints) -> Ints:
    from_end = np.unique(labels[::-1], return_index=True)[1]
    return np.delete(queue, len(queue) - 1 - from_end)


METHOD = Method(
    "kernel-undersample",
    "under",
    "Picks the kernel that best separates the classes, then drops the majority rows nearest the minority.",
    KernelUndersampleParams,
    kernel_undersample,
    streams=True,
    slow=True,
)
