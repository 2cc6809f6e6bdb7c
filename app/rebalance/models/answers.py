"""The answers of the operations that make no table."""

from typing import Any

from pydantic import Field

from rebalance.models.diagnostics import ColumnReport, LabelledReport, Notice, Part, Report, TableReport


class ColumnPreview(Part):
    name: str
    type: str
    missing: int
    examples: list[str]
    classes: dict[str, int] | None = Field(description="Rows by label, if the column could be the target.")
    labels: dict[str, int] | None = Field(None, description="Rows by tag, if it could be a target of several labels.")
    histogram: dict[str, Any] | None = Field(None, description="If it could be a numeric target.")
    role: str | None = Field(None, description="The role that it would get, beside the named or the likely target.")
    reason: str | None = Field(None, description="Why it would be ignored.")


class Preview(Report):
    rows: int
    counted_rows: int = Field(description="The evenly spaced rows that `missing` and `classes` count.")
    columns: list[ColumnPreview]
    likely_target: str | None = Field(description="A guess, from the columns' names and places.")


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
    minority_types: MinorityTypes | None = Field(description="Null, as are duplicates and the shares, but for classes.")
    duplicates: DuplicateRows | None
    near_duplicates: dict[str, DuplicateRows] = Field(
        {}, description="For each column of texts or vectors, the rows that are the same in it or nearly so."
    )
    class_weights: dict[str, float] | None = Field(description="Rows ÷ (classes × the class's rows).")
    priors: dict[str, float] | None = Field(description="Each class's share of the rows.")
    threshold: float | None = Field(
        description="θ, the minority's share: predict it, against the rest, above this score."
    )
    advice: list[str]


class Spread(Part):
    """Over the folds."""

    mean: float
    std: float


class ClassScores(Part):
    recall: Spread
    precision: Spread


class Entrant(Part):
    method: str
    title: str = Field(description="The method with the parameters that were given, to tell entries apart.")
    params: dict[str, Any] = Field(description="The fields that make the method do the same.")


class MethodResult(Entrant):
    scores: dict[str, Spread] = Field(description="By metric.")
    per_class: dict[str, ClassScores]
    warnings: list[Notice] = Field(description="What the method warned of inside the folds.")


class Recommendation(Entrant):
    metric: str
    best: str = Field(description="The title of the entry with the best mean, which need not be the one to use.")
    resampling_helps: bool = Field(description="Whether the best beats every baseline by more than noise.")
    gain: float = Field(description="The best entry's lead over the best way of not resampling.")
    noise: float = Field(description="The lead that would be more than noise.")
    within_noise: list[str] = Field(description="The titles of the entries that cannot be told from the best.")
    message: str


class Comparison(LabelledReport):
    recommendation: Recommendation
    results: list[MethodResult] = Field(description="The best first.")
    params: dict[str, Any]
    class_counts: dict[str, dict[str, int]]
    columns: dict[str, ColumnReport] = Field({}, description="Each column's role, and why any is left out.")
    positive: str | None = Field(description="With two classes, the one that f1 and pr_auc are of.")
    folds: int = Field(description="How many each entry was scored on.")
    sampled: bool = Field(description="Whether the folds or the fits took a sample of the rows.")


class CurvePoint(Part):
    threshold: float
    value: float = Field(description="Of the metric, or the cost per row.")
    recall: float
    precision: float
    false_positive_rate: float


class ThresholdReport(Report):
    threshold: float | dict[str, float] = Field(description="With more than two classes, one for each.")
    rule: str
    chosen_by: str = Field(description="priors, cost, or the metric's name.")
    positive: str = Field(description="The class that a single threshold, and the curve, are for.")
    predicted_counts: dict[str, int]
    scores: dict[str, float] | None = Field(None, description="With target, under the rule.")
    default_scores: dict[str, float] | None = Field(None, description="The same for the likeliest class.")
    confusion: dict[str, dict[str, int]] | None = Field(None, description="Rows, by true and then predicted class.")
    curve: list[CurvePoint]
