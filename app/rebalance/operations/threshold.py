"""The threshold operation."""

from typing import Literal, Self

from pydantic import Field, model_validator

from rebalance.core.metrics import CUTOFF_METRICS, CutoffMetric, DecisionMetric
from rebalance.core.runtime import stage
from rebalance.evaluation.goals import GoalFields
from rebalance.evaluation.scores.decision_rule import find_rule
from rebalance.evaluation.scores.reading import ScoreFields, read_scores
from rebalance.models.answers import ThresholdReport
from rebalance.operations.operation import Operation, Source, describe_job


class ThresholdRequest(ScoreFields, GoalFields):
    metric: Literal[DecisionMetric, CutoffMetric, "cost"] | None = Field(
        None, description="With target, what to choose by. g_mean by default, or the metric whose own field is given."
    )

    def numeric_columns(self) -> list[str]:
        return [*self.score, self.cost_column] if self.cost_column else self.score

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if (self.cost_fp or self.goal in CUTOFF_METRICS) and len(self.score) > 2:
            goal = "cost" if self.cost_fp else self.goal
            raise ValueError(f"{goal} is for two classes. Give one score column and positive, or another metric")
        if not self.target and (self.stated_metric not in (None, "cost") or self.cost_column or not self.train_counts):
            raise ValueError("Give target, the true labels, to search by a metric; or train_counts to use the priors")
        return self


def _threshold(source: Source, request: ThresholdRequest) -> ThresholdReport:
    with stage("read", until=0.5):
        table, origin, scores = read_scores(source, request)
    with stage("threshold", until=1):
        rule = find_rule(table, scores, request, request.positive)
    chosen_by = request.goal if request.target or request.cost_fp else "priors"
    return ThresholdReport(chosen_by=chosen_by, **rule, **describe_job(origin))


SUMMARY = "Finds the decision threshold for a file of scores."
THRESHOLD = Operation("threshold", SUMMARY, ThresholdRequest, _threshold, response=ThresholdReport)
