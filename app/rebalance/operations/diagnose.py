"""The diagnose operation."""

from typing import Any

import numpy as np
from pydantic import Field

from rebalance.core.kernels.kernel import Kernel
from rebalance.core.kernels.selection import select_kernel
from rebalance.core.runtime import stage, warnings_so_far
from rebalance.core.strata import Strata
from rebalance.evaluation.diagnose import (
    advise,
    advise_on_near_duplicates,
    find_duplicates,
    find_near_duplicates,
    minority_types,
)
from rebalance.evaluation.splits.time_hints import warn_if_in_time_order
from rebalance.evaluation.target_advice import advise_on_amounts, advise_on_labels, advise_on_subgroups
from rebalance.methods.method import Label, Params
from rebalance.methods.other.class_weight import balanced_weights
from rebalance.methods.under.kernel_grid import KernelGrid, kernels_of
from rebalance.models.answers import Diagnosis
from rebalance.operations.describing import describe_columns, describe_table
from rebalance.operations.describing_targets import describe_target
from rebalance.operations.operation import Operation, Source
from rebalance.operations.preparing import Prepared, prepare
from rebalance.tables.features.encoding import encode, fit_features
from rebalance.tables.features.leaks import without_leaks
from rebalance.tables.frame import NO_LABEL
from rebalance.tables.numbers.reading import Scale
from rebalance.tables.options import TableFields


class DiagnoseRequest(TableFields, Params):
    scale: Scale = Field("range", description="How numbers are scaled. Unless given, neighbours use standard.")
    kernel_grid: KernelGrid = None
    minority: Label | None = Field(None, description="The class to set against the rest. By default the smallest.")


def _diagnose(source: Source, request: DiagnoseRequest) -> Diagnosis:
    kernels = kernels_of(request.kernel_grid)
    prepared = prepare(source, request)
    frame, roles, counts = prepared.frame, prepared.roles, prepared.frame.counts()
    has_classes = frame.task == "classification"
    strata = frame.strata if has_classes else Strata(tuple(counts), np.array(list(counts.values())))
    with stage("diagnose", until=1):
        if not request.time_column:
            warn_if_in_time_order(frame, roles)
        if request.minority is not None:
            minority = strata.find(request.minority, "minority")
        else:
            minority = strata.smallest() if has_classes else min(strata.present(), key=lambda c: strata.counts[c])
        found = _of_classes(prepared, request, minority, kernels) if has_classes else _of_others(prepared, request)
    leaks = [warning["message"] for warning in warnings_so_far() if warning["code"] == "label_leak"]
    return Diagnosis(
        rows={"input": len(frame.labels), "unlabelled": frame.unlabelled},
        class_counts={"before": counts},
        minority=strata.names[minority],
        imbalance_ratio=strata.counts.max() / strata.counts[minority],
        advice=leaks + found.pop("advice"),
        **found,
        **describe_target(frame),
        **prepared.described(),
    )


def _of_classes(prepared: Prepared, request: DiagnoseRequest, minority: int, kernels: list[Kernel]) -> dict[str, Any]:
    frame, roles, classes = prepared.frame, prepared.roles, prepared.frame.strata
    features = fit_features(frame, roles, request.scale)
    data = features.training_set(frame)
    data.require_features()
    described = describe_table(data, features, select_kernel(data, minority, kernels, request.seed))
    honest = without_leaks(roles)
    if "scale" not in request.model_fields_set or honest != roles:
        data = encode(frame, honest, request.scale if "scale" in request.model_fields_set else "standard")
    types = minority_types(data, minority, request.seed)
    duplicates = find_duplicates(data, minority, np.flatnonzero(frame.labels != NO_LABEL))
    near, priors = find_near_duplicates(frame, honest, minority), classes.counts / len(data)
    advice = advise_on_near_duplicates(near, len(data)) + advise_on_subgroups(frame)
    return described | {
        "advice": advice + advise(classes, minority, types, duplicates),
        "minority_types": types,
        "duplicates": duplicates,
        "near_duplicates": near,
        "class_weights": dict(zip(classes.names, balanced_weights(classes), strict=True)),
        "priors": dict(zip(classes.names, priors, strict=True)),
        "threshold": priors[minority],
    }


def _of_others(prepared: Prepared, request: DiagnoseRequest) -> dict[str, Any]:
    """Of a numeric target, or of several labels."""
    frame = prepared.frame
    return {
        "advice": advise_on_amounts(frame) if frame.task == "regression" else advise_on_labels(frame.label_sets),
        "near_duplicates": find_near_duplicates(frame, without_leaks(prepared.roles), NO_LABEL),
        **dict.fromkeys(["minority_types", "duplicates", "class_weights", "priors", "threshold"]),
        **describe_columns(fit_features(frame, prepared.roles, request.scale)),
    }


SUMMARY = "Says how imbalanced and how separable a table is, and what to try."
DIAGNOSE = Operation("diagnose", SUMMARY, DiagnoseRequest, _diagnose, response=Diagnosis)
