"""Builds the diagnostics of a table and of a resampling."""

from math import isfinite
from typing import Any

from rebalance.core.kernels.linear import before_and_after
from rebalance.core.kernels.selection import Selection, select_kernel
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import Step
from rebalance.methods.new_rows import describe_rules
from rebalance.methods.running import StepResult, params_in_effect
from rebalance.tables.features.encoding import Features
from rebalance.tables.frame import Frame


def _finite(value: float | None) -> float | None:
    return value if value is not None and isfinite(value) else None


def describe_table(data: TrainingSet, features: Features, selection: Selection) -> dict[str, Any]:
    best = selection.best
    return {
        "mu": best.mu,
        "kernel": best.kernel.described() | {"normalizer": _finite(best.variance)},
        "separability": {
            "minority": data.strata.names[selection.minority],
            "distance": _finite(best.distance),
            "majority_radius": _finite(best.majority_radius),
            "minority_radius": _finite(best.minority_radius),
            "sampled": selection.sampled,
            "standard_error": _finite(best.standard_error),
            "candidates": [each.kernel.described() | {"mu": each.mu} for each in selection.candidates],
        },
        "columns": features.columns,
        "category_weight": features.weight,
    }


def describe_resampling(step: Step, frame: Frame, done: list[StepResult]) -> dict[str, Any]:
    first, result = done[0], done[-1].result
    data = first.data
    if result.table is not frame.table:
        # After one step, the result begins with the rows that it kept, whose points are known.
        data = first.features.training_set(result, data.loaders(first.plan.keep) if len(done) == 1 else ())
    if selection := first.plan.selection:
        kernels = [selection.best.kernel]
        after = (
            selection.best
            if data is first.data
            else select_kernel(data, selection.minority, kernels, step.params.seed).best
        )
    else:
        minority = frame.strata.smallest(warn_of_strays=False)
        before, after = before_and_after(first.data, data, minority)
        selection = Selection.only(minority, before)
    added = sum(each.added for each in done)
    rows_in, rows_out = len(frame.labels), len(result.labels)
    single = step.method.steps is None
    report = {
        "method": step.method.name,
        "params": first.params() if single else params_in_effect(step),
        "rows": {
            "input": rows_in,
            "output": rows_out,
            "added": added,
            "removed": rows_in + added - rows_out,
            "unlabelled": frame.unlabelled,
        },
        "class_counts": {"before": frame.strata.by_name(), "after": result.strata.by_name()},
        "mu_after": after.mu,
        **describe_table(first.data, first.features, selection),
        "rules": describe_rules(frame, done),
        "details": first.plan.details if single else {"steps": [_describe_step(each) for each in done]},
    }
    # An SVM is trained on the result, so it is the result's variance that it needs.
    report["kernel"] = selection.best.kernel.described() | {"normalizer": _finite(after.variance)}
    return report


def describe_split(whole: Frame, train: Frame, test: Frame) -> dict[str, Any]:
    return {
        "train_rows": len(train.labels),
        "test_rows": len(test.labels),
        "left_out": len(whole.labels) - len(train.labels) - len(test.labels),
        "test_class_counts": test.strata.by_name(),
    }


def _describe_step(done: StepResult) -> dict[str, Any]:
    counts = done.result.strata.by_name()
    return {
        "method": done.step.method.name,
        "params": done.params(),
        "class_counts": counts,
        **done.plan.details,
    }
