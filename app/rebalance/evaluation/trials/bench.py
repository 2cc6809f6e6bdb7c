"""The rows, folds and model that every candidate is tried on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field, PlainSerializer, WrapValidator

from rebalance.core.boosting import load_booster
from rebalance.core.folds import Fold, sample_by_class
from rebalance.core.metrics import Cutoffs, Metric
from rebalance.core.points import Floats, Ints
from rebalance.core.runtime import collecting_warnings, warn
from rebalance.core.strata import Strata
from rebalance.errors import InvalidInputError
from rebalance.evaluation.goals import GoalFields
from rebalance.evaluation.splits.folds import make_folds
from rebalance.evaluation.trials.classifiers import ModelName, load_libraries
from rebalance.evaluation.trials.estimators import as_model, check_model_suits, model_name, or_estimator
from rebalance.methods.method import RuleParams, Step
from rebalance.methods.synthesis import check_own_rules
from rebalance.tables.features.encoding import counted_columns, encode
from rebalance.tables.features.leaks import without_leaks
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import Role
from rebalance.tables.options import TableFields

# A larger table is judged on a sample with the same class shares, though a class keeps so many of its rows.
MOST_ROWS, MOST_CELLS, FEWEST_ROWS, FEWEST_OF_A_CLASS = 400_000, 10_000_000, 10_000, 100
SENDABLE_CELLS = 1_000_000
FOLDS, INNER_FOLDS = 5, 3
MOST_LABELS = 24  # Each takes a model of its own.
# The mean of more bags than this hardly differs, and a few are enough to make a choice by.
MOST_BAGS, FEW_BAGS = 10, 3

# In this process it may also be the caller's own estimator.
ModelField = Annotated[
    ModelName,
    WrapValidator(or_estimator),
    PlainSerializer(model_name),
    Field(description="The kind of model that you will train."),
]


class TrialParams(GoalFields, RuleParams):
    model: ModelField = "boosting"
    folds: int = Field(FOLDS, ge=2, le=20, description="Folds of the cross-validation.")
    repeats: int = Field(1, ge=1, le=20, description="How many times the folds are drawn. Once with time_column.")


@dataclass(frozen=True)
class Bench:
    frame: Frame
    roles: dict[str, Role]
    fields: TableFields
    params: TrialParams
    folds: list[Fold]
    strata: Strata  # of the whole table, where `frame` is a sample
    class_weights: Floats  # which give a sample's classes the table's shares
    metric: Metric
    cutoffs: Cutoffs
    costs: Floats | None  # of deciding each row wrongly
    judged_labels: Ints  # of several labels
    most_bags: int = MOST_BAGS  # stand for an entry's
    most_rows: int = MOST_ROWS  # in a fit, if that is below the model's own bound
    tunes_cuts: bool = False  # whether every entry with bags is cut where it is best for the metric

    @property
    def has_classes(self) -> bool:
        return self.frame.task == "classification"

    @property
    def positive(self) -> int | None:
        return self.strata.smallest(warn_of_strays=False) if self.has_classes and len(self.strata.names) == 2 else None

    @property
    def features(self) -> list[str]:
        return [name for name, role in self.roles.items() if role.is_feature]

    @cached_property
    def width(self) -> int:
        return counted_columns(self.frame.table, self.roles)

    @property
    def is_bulky(self) -> bool:
        """Too much to send to a cluster with every trial."""
        return len(self.frame.labels) * self.width > SENDABLE_CELLS

    @property
    def fit_rows(self) -> int:
        return min(self.most_rows, as_model(self.params.model).rows_for(self.width))

    def bags_for(self, step: Step) -> int:
        return min(step.bags or 1, self.most_bags)

    def training_counts(self, number: int) -> Ints:
        return np.bincount(self.frame.labels[self.folds[number].train], minlength=len(self.frame.names))

    def training_rows(self, number: int) -> Frame:
        return self.frame.take(np.flatnonzero(self.folds[number].train))

    def inner(self, number: int) -> "Bench | None":
        """Folds inside a fold's training rows, for what must be tuned unseen by its test. None if they are too few."""
        frame = self.training_rows(number)
        try:
            with collecting_warnings():
                folds = make_folds(frame, self.roles, self.fields, INNER_FOLDS, 1, self.params.seed)
        except InvalidInputError:
            return None
        costs = None if self.costs is None else self.costs[self.folds[number].train]
        return replace(self, frame=frame, folds=folds, costs=costs)

    def split_for_choosing(self) -> tuple["Bench", "Bench"]:
        """Folds to make a choice on, and others to judge it by, since the luck that won it would flatter it.

        Time has one order, so there the latest fold is kept back, and the next latest judge first.
        """
        if self.fields.time_column:
            return replace(self, folds=self.folds[-2::-1]), replace(self, folds=self.folds[-1:])
        params = self.params.model_copy(update={"seed": self.params.seed + 1})
        with collecting_warnings():
            folds = make_folds(self.frame, self.roles, self.fields, params.folds, 1, params.seed)
        return self, replace(self, params=params, folds=folds)


def make_bench(frame: Frame, roles: dict[str, Role], fields: TableFields, params: TrialParams) -> Bench:
    metric = params.goal_for(frame.task)
    check_model_suits(params.model, frame.task)
    check_own_rules(params, frame, roles)
    load_libraries()
    if params.model == "boosting":
        load_booster()
    frame, roles = frame.labelled().without_records(), without_leaks(roles)
    if frame.weights is not None and not frame.weights.all():
        frame = frame.filter(frame.weights > 0)
    classes, rows = frame.strata, len(frame.labels)
    most = min(MOST_ROWS, max(FEWEST_ROWS, MOST_CELLS // max(len(roles), counted_columns(frame.table, roles))))
    if rows > most:
        sizes = np.maximum(classes.counts * most // rows, np.minimum(classes.counts, FEWEST_OF_A_CLASS))
        frame = frame.take(sample_by_class(frame.labels, sizes, np.random.default_rng(params.seed)))
        warn("table_sampled", f"The folds are drawn from a random {len(frame.labels):,} of the {rows:,} rows.")
    if params.cost_fp and len(classes.names) > 2:
        raise InvalidInputError(
            "invalid_field", f"Costs are for two classes, and the target has {len(classes.names):,}. Give a metric."
        )
    costs = params.mistake_costs(frame.table, frame.labels == classes.smallest(warn_of_strays=False))
    encode(frame, roles, "none").require_features()
    folds = make_folds(frame, roles, fields, params.folds, params.repeats, params.seed)
    weights = classes.counts / np.maximum(frame.strata.counts, 1) * (len(frame.labels) / rows)
    labels = _judged_labels(frame.label_sets.counts) if frame.task == "multilabel" else np.empty(0, np.int64)
    return Bench(frame, roles, fields, params, folds, classes, weights, metric, params.cutoffs(rows), costs, labels)


def _judged_labels(counts: Ints) -> Ints:
    present = np.flatnonzero(counts)
    if len(present) <= MOST_LABELS:
        return present
    warn(
        "labels_sampled",
        f"Scores are of {MOST_LABELS} of the {len(present):,} labels, from the rarest to the commonest.",
    )
    by_count = present[np.argsort(counts[present], kind="stable")]
    return np.sort(by_count[np.linspace(0, len(present) - 1, MOST_LABELS).round().astype(np.int64)])
