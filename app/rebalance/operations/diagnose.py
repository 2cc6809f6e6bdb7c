"""The diagnose operation."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
from pydantic import Field

from rebalance.core.kernels.selection import select_kernel
from rebalance.core.runtime import stage, warnings_so_far
from rebalance.evaluation.diagnose import advise, find_duplicates, minority_types
from rebalance.evaluation.time_hints import warn_if_in_time_order
from rebalance.methods.method import Label, Params
from rebalance.methods.other.class_weight import balanced_weights
from rebalance.methods.under.kernel_grid import KernelGrid, kernels_of
from rebalance.operations.answering import answer_json
from rebalance.operations.describing import describe_table
from rebalance.operations.diagnostics import Part, TableReport
from rebalance.operations.operation import Answer, Operation
from rebalance.operations.preparing import prepare
from rebalance.tables.features.encoding import encode, fit_features
from rebalance.tables.features.leaks import without_leaks
from rebalance.tables.frame import NO_LABEL
from rebalance.tables.numbers.reading import Scale
from rebalance.tables.options import TableFields


class DiagnoseRequest(TableFields, Params):
    scale: Scale = Field("range", description="How numbers are scaled. Unless given, neighbours use standard.")
    kernel_grid: KernelGrid = None
    minority: Label | None = Field(None, description="The class to set against the rest. By default the smallest.")


class InputRows(Part):
    input: int
    unlabelled: int


class InputClassCounts(Part):
    before: dict[str, int]


class MinorityTypes(Part):
    """The minority's rows, by how many of their five nearest neighbours are of the minority too."""

    safe: int = Field(description="Four or five.")
    borderline: int = Field(description="Two or three.")
    rare: int = Field(description="One.")
    outlier: int = Field(description="None.")


class DuplicateRows(Part):
    rows: int = Field(description="Rows that repeat an earlier row's features.")
    conflicting_rows: int = Field(description="Rows whose features also occur with another label.")
    conflicting_minority_rows: int
    examples: list[list[int]] = Field(description="Up to five sets of conflicting rows, counted from 0.")


class Diagnosis(TableReport):
    rows: InputRows
    class_counts: InputClassCounts
    minority: str
    imbalance_ratio: float = Field(description="The largest class's rows ÷ the minority's.")
    minority_types: MinorityTypes
    duplicates: DuplicateRows
    class_weights: dict[str, float] = Field(description="Rows ÷ (classes × the class's rows).")
    priors: dict[str, float] = Field(description="Each class's share of the rows.")
    threshold: float = Field(description="θ, the minority's share: predict it, against the rest, above this score.")
    advice: list[str]


def _diagnose(source: Path, request: DiagnoseRequest, result: Path) -> Answer:
    kernels = kernels_of(request.kernel_grid)
    prepared = prepare(source, request)
    frame, roles, classes = prepared.frame, prepared.roles, prepared.frame.strata
    with stage("diagnose", until=1):
        if not request.time_column:
            warn_if_in_time_order(frame, roles)
        minority = classes.smallest() if request.minority is None else classes.find(request.minority, "minority")
        features = fit_features(frame, roles, request.scale)
        data = features.training_set(frame)
        data.require_features()
        described = describe_table(data, features, select_kernel(data, minority, kernels, request.seed))
        honest = without_leaks(roles)
        if "scale" not in request.model_fields_set or honest != roles:
            data = encode(frame, honest, request.scale if "scale" in request.model_fields_set else "standard")
        types, duplicates = minority_types(data, minority, request.seed), find_duplicates(data, minority)

    input_rows, priors = np.flatnonzero(frame.labels != NO_LABEL), classes.counts / len(data)
    leak_advice = [warning["message"] for warning in warnings_so_far() if warning["code"] == "label_leak"]
    report = {
        "rows": {"input": len(frame.labels), "unlabelled": frame.unlabelled},
        "class_counts": {"before": classes.by_name()},
        "minority": classes.names[minority],
        "imbalance_ratio": float(classes.counts.max() / classes.counts[minority]),
        "advice": [*leak_advice, *advise(classes, minority, types, duplicates)],
        "minority_types": types,
        "duplicates": asdict(duplicates) | {"examples": [input_rows[rows].tolist() for rows in duplicates.examples]},
        "class_weights": dict(zip(classes.names, balanced_weights(classes).tolist(), strict=True)),
        "priors": dict(zip(classes.names, priors.tolist(), strict=True)),
        "threshold": float(priors[minority]),
    }
    return answer_json(report | described | prepared.described(), prepared.origin, result)


DIAGNOSE = Operation(
    "diagnose",
    "Says how imbalanced and how separable a table is, and what to try.",
    DiagnoseRequest,
    _diagnose,
    response=Diagnosis,
)
