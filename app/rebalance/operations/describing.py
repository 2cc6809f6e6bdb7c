"""Builds the diagnostics of a table and of a resampling."""

from math import isfinite
from typing import Any

from rebalance.core.kernels.linear import before_and_after
from rebalance.core.kernels.selection import Selection, select_kernel
from rebalance.core.kernels.separability import Separability
from rebalance.core.training_set import TrainingSet
from rebalance.evaluation.choosing.effect import Choice
from rebalance.evaluation.priors import bag_threshold, describe_priors
from rebalance.methods.new_rows import describe_rules
from rebalance.methods.running import Bag, StepResult, params_in_effect
from rebalance.models.diagnostics import Diagnostics, RowCounts, Split
from rebalance.operations.describing_targets import describe_target, total_counts
from rebalance.operations.preparing import Prepared
from rebalance.tables.features.encoding import Features
from rebalance.tables.frame import Frame


def _finite(value: float | None) -> float | None:
    return value if value is not None and isfinite(value) else None


def describe_columns(features: Features) -> dict[str, Any]:
    """The fields of a `TableReport`, for a target that has no classes to set apart."""
    return dict.fromkeys(["mu", "kernel", "separability"]) | {
        "columns": features.columns,
        "category_weight": features.weight,
    }


def describe_table(data: TrainingSet, features: Features, selection: Selection) -> dict[str, Any]:
    """The fields of a `TableReport`."""
    best = selection.best
    return describe_columns(features) | {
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
    }


def describe_resampling(
    prepared: Prepared,
    train: Frame,
    test: Frame | None,
    choice: Choice,
    done: list[StepResult],
    bags: list[Bag],
    request: Any,
) -> Diagnostics:
    """Counts are of all the bags together. All else is of the first, whose steps are `done`."""
    first, frames = done[0], [bag.frame for bag in bags]
    table: dict[str, Any] = describe_columns(first.features) | {"mu_after": None, "prior_correction": None}
    if train.task == "classification":
        selection, after = _before_and_after(train, done, choice.step.params.seed)
        table |= describe_table(first.data, first.features, selection) | {"mu_after": after.mu}
        # An SVM is trained on the result, so it is the result's variance that it needs.
        table["kernel"]["normalizer"] = _finite(after.variance)
    table |= describe_priors(train, done, frames, request.model, choice.measured) if train.is_plain else {}
    rows_in, rows_out, added = (
        len(train.labels),
        sum(len(frame.labels) for frame in frames),
        sum(bag.added for bag in bags),
    )
    rows = RowCounts(input=rows_in, output=rows_out, added=added, removed=len(bags) * rows_in + added - rows_out)
    rows.unlabelled = train.unlabelled
    diagnostics = Diagnostics(
        **(choice.search or _describe_method(choice, done)),
        rows=rows,
        class_counts={"before": train.counts(), "after": total_counts(frames)},
        rules=describe_rules(train, done),
        effect=choice.effect,
        **table,
        **describe_target(train, frames),
        **prepared.described(),
    )
    if choice.step.bags:
        diagnostics.bags = len(bags)
        diagnostics.threshold = (
            bag_threshold(train, frames, request.model, choice.measured) if train.task == "classification" else None
        )
    if test is not None:
        diagnostics.params["test_size"] = request.test_size
        diagnostics.split = Split(
            train_rows=rows_in,
            test_rows=len(test.labels),
            left_out=len(prepared.frame.labels) - rows_in - len(test.labels),
            test_class_counts=test.counts(),
        )
    return diagnostics


def _before_and_after(train: Frame, done: list[StepResult], seed: int) -> tuple[Selection, Separability]:
    """By the kernel that the first step chose, or else the linear one."""
    first, result = done[0], done[-1].result
    data, selection = first.data, first.plan.selection
    if result.table is not train.table:
        # After one step the result begins with the kept rows. Using their points again saves SMOTE a tenth.
        data = first.features.training_set(result, data.loaders(first.plan.keep) if len(done) == 1 else ())
    if selection is None:
        minority = train.strata.smallest(warn_of_strays=False)
        before, after = before_and_after(first.data, data, minority)
        return Selection.only(minority, before), after
    again = selection if data is first.data else select_kernel(data, selection.minority, [selection.best.kernel], seed)
    return selection, again.best


def _describe_method(choice: Choice, done: list[StepResult]) -> dict[str, Any]:
    details = [each.plan.details for each in done]
    for place, curve in choice.curves.items():
        details[place] = details[place] | {"epsilon_curve": curve}
    if choice.step.method.steps is None:
        return {"method": choice.step.method.name, "params": done[0].params(), "details": details[0]}
    steps = [
        {"method": each.step.method.name, "params": each.params(), "class_counts": each.result.counts(), **own}
        for each, own in zip(done, details, strict=True)
    ]
    return {"method": choice.step.method.name, "params": params_in_effect(choice.step), "details": {"steps": steps}}
