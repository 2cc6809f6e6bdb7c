"""The fields that say what a good model or threshold is."""

from typing import Self, get_args

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator

from rebalance.core.metrics import AmountMetric, ClassMetric, Cutoffs, LabelMetric, Metric
from rebalance.core.points import Floats, Mask
from rebalance.errors import InvalidInputError, shown
from rebalance.fields import Fields
from rebalance.tables.numbers.reading import NumericFeature, Reading, unscaled_numbers
from rebalance.tables.options import Task, find_column
from rebalance.tables.table import Table

DEFAULT_METRIC: Metric = "g_mean"
# The first of each is its default.
METRICS: dict[Task, tuple[Metric, ...]] = {
    "classification": get_args(ClassMetric),
    "regression": get_args(AmountMetric),
    "multilabel": get_args(LabelMetric),
}
LARGEST_AMOUNT = 1e100
# Giving one of these fields, and no metric, asks for its metric.
_IMPLIED: dict[str, Metric] = {
    "cost_fp": "cost",
    "top_k": "precision_at_k",
    "max_fpr": "recall_at_fpr",
    "min_recall": "precision_at_recall",
}


class GoalFields(Fields):
    metric: Metric | None = Field(
        None,
        description="What to judge by. By default g_mean, or the metric whose own field is given; sera for a "
        "numeric target, and macro_f1 for several labels.",
    )
    top_k: float | None = Field(
        None,
        ge=1e-12,
        description="For precision_at_k and recall_at_k: so many of the table's rows, or below 1 a share of them. "
        "By default, as many as are positive.",
    )
    max_fpr: float | None = Field(
        None, ge=0, le=1, description=f"The false-positive rate of recall_at_fpr. {Cutoffs.max_fpr} by default."
    )
    min_recall: float | None = Field(
        None, gt=0, le=1, description=f"The recall of precision_at_recall. {Cutoffs.min_recall} by default."
    )
    cost_fp: float | None = Field(None, ge=1e-12, le=1e12, description="The cost of a false alarm.")
    cost_fn: float | None = Field(None, ge=1e-12, le=1e12, description="The cost of a missed positive.")
    cost_column: str | None = Field(
        None, min_length=1, description="A column of amounts: a missed positive costs its amount, times any cost_fn."
    )

    @model_validator(mode="after")
    def _whole_goal(self) -> Self:
        given = [self.cost_fp is not None, self.cost_fn is not None or self.cost_column is not None]
        if not all(given) and (any(given) or self.metric == "cost"):
            raise ValueError("For costs, give both cost_fp and cost_fn, or cost_fp and cost_column")
        if self.top_k and self.top_k > 1 and self.top_k % 1:
            raise ValueError("top_k is a whole number of rows, or a share below 1")
        return self

    def _asked(self) -> dict[str, Metric]:
        """The metrics, by the field that asks for each."""
        implied = {field: metric for field, metric in _IMPLIED.items() if getattr(self, field) is not None}
        return ({f"metric={self.metric}": self.metric} if self.metric else {}) | implied

    @property
    def stated_metric(self) -> Metric | None:
        return next(iter(self._asked().values()), None)

    @property
    def goal(self) -> Metric:
        return self.stated_metric or DEFAULT_METRIC

    def goal_for(self, task: Task) -> Metric:
        if unsuited := [field for field, metric in self._asked().items() if metric not in METRICS[task]]:
            raise InvalidInputError(
                "invalid_field", f"{unsuited[0]} is not for {task}, whose metrics are {', '.join(METRICS[task])}."
            )
        return self.stated_metric or METRICS[task][0]

    def cutoffs(self, rows: int) -> Cutoffs:
        """For a table of so many rows. A part of it gets its share of `top_k`."""
        if self.top_k and self.top_k > rows:
            raise InvalidInputError(
                "invalid_field", f"top_k is {self.top_k:,.0f}, but there are only {rows:,} labelled rows. Lower it."
            )
        share = self.top_k / rows if self.top_k and self.top_k >= 1 else self.top_k
        stated = self.model_dump(include={"max_fpr", "min_recall"}, exclude_none=True)
        return Cutoffs(share, **stated)

    def mistake_costs(self, table: Table, is_positive: Mask) -> Floats | None:
        """What it costs to decide each row wrongly."""
        if self.cost_fp is None:
            return None
        amounts = _amounts(table, self.cost_column, is_positive) if self.cost_column else 1.0
        return np.where(is_positive, (self.cost_fn or 1.0) * amounts, self.cost_fp)


def numbers_in(table: Table, columns: list[str], field: str, code: str) -> Floats:
    """rows × the columns that a field names. A date is no number here."""
    for name in columns:
        kind = table.schema.field(name).type
        if not (pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)):
            raise InvalidInputError(code, f"{field} names {shown(name)}, which holds {kind}, not numbers.")
    return unscaled_numbers(table.to_arrow(columns), [NumericFeature(name, Reading()) for name in columns]).T


def _amounts(table: Table, column: str, is_positive: Mask) -> Floats:
    name = find_column(table.names, column, "cost_column")
    amounts = np.where(is_positive, numbers_in(table, [name], "cost_column", "invalid_cost")[:, 0], 0)
    if unfit := int((~((amounts >= 0) & (amounts <= LARGEST_AMOUNT))).sum()):
        raise InvalidInputError(
            "invalid_cost",
            f"cost_column {shown(name)} is empty, negative or infinite in {unfit:,} positive rows. Give each the "
            "amount that missing it would cost.",
        )
    return amounts
