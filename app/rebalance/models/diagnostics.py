"""What a result says about itself."""

from functools import cache
from inspect import get_annotations
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class Part(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="allow")


class Notice(Part):
    code: str
    message: str


class RowCounts(Part):
    input: int
    output: int
    added: int
    removed: int
    unlabelled: int = 0


class ClassCounts(Part):
    before: dict[str, int]
    after: dict[str, int]


class KernelSpec(Part):
    name: str
    gamma: float | None = None
    coef0: float | None = None
    degree: int | None = None


class SelectedKernel(KernelSpec):
    normalizer: float | None = Field(description="Divide the kernel by this before training an SVM on the result.")


class KernelCandidate(KernelSpec):
    mu: float | None


class SeparabilityReport(Part):
    minority: str
    distance: float | None
    majority_radius: float | None
    minority_radius: float | None
    sampled: bool
    standard_error: float | None
    candidates: list[KernelCandidate]


class ColumnReport(Part):
    role: str = Field(description="numeric, categorical, text, vector, ignored or target.")
    type: str
    missing: int
    reason: str | None = Field(None, description="Why the column is ignored.")
    center: float | None = None
    scale: float | None = None
    median: float | None = Field(None, description="What a missing number counts as in distances.")
    levels: int | None = None
    width: int | None = Field(None, description="How many numbers a vector has.")
    unit_length: bool | None = Field(None, description="Whether a column's vectors, and so new ones, have length 1.")


class Split(Part):
    train_rows: int = Field(description="Before resampling.")
    test_rows: int
    left_out: int = Field(description="Rows after the split in time whose group began before it.")
    test_class_counts: dict[str, int]


class HeldOutScores(Part):
    """By metric. For classes g_mean, pr_auc, roc_auc and brier; for a numeric target sera, rare_rmse, rmse and mae;
    for several labels macro_f1, micro_f1, macro_pr_auc and micro_pr_auc. auto adds the one that it ranked by.
    """

    __pydantic_extra__: dict[str, float]


class Effect(Part):
    """A model's scores on held-out rows, trained without the method and with it."""

    model: str
    folds: int
    before: HeldOutScores
    after: HeldOutScores


class RuleReport(Part):
    id: str = Field(description="Give this in skip_rules to switch the rule off.")
    kind: str
    text: str
    columns: list[str]
    label: str | None = Field(description="The one class that the rule holds in, or null for all.")
    source: Literal["found", "given"]
    cells_changed: int


class RulesReport(Part):
    found: list[RuleReport] = Field(description="At most 200: your own, then those that changed most cells.")
    count: int
    copy_share: float = Field(description="The share of new rows that equal a real row of their class.")


class TargetRange(Part):
    name: str
    low: float = Field(description="Its least value in the table.")
    high: float
    rare: bool


class Histogram(Part):
    edges: list[float]
    before: list[int]
    after: list[int] | None = None


class RelevanceReport(Part):
    source: Literal["boxplot", "density", "given"]
    points: list[list[float]] = Field(description="Values and their φ, which is a smooth step from each to the next.")
    threshold: float
    ranges: list[TargetRange] = Field(description="What class_counts counts.")
    histogram: Histogram


class LabelBalance(Part):
    counts: dict[str, int]
    mean_ir: float = Field(description="The mean over the labels of the commonest one's count ÷ their own.")
    max_ir: float
    scumble: float = Field(description="From 0 to 1: how far rare labels share their rows with common ones.")
    cardinality: float = Field(description="Labels for each row.")
    label_sets: int


class LabelsReport(Part):
    before: LabelBalance
    after: LabelBalance | None = None


class SubgroupBalance(Part):
    rows: int
    counts: dict[str, int]
    rates: dict[str, float] = Field(description="Each class's share of the subgroup, by any weights.")


class SubgroupReport(Part):
    name: str
    left_whole: bool = Field(description="It lacks a class, so it cannot be balanced.")
    before: SubgroupBalance
    after: SubgroupBalance | None = None


class SubgroupsReport(Part):
    by: list[str]
    groups: list[SubgroupReport]


class Report(Part):
    """What every operation says."""

    input: dict[str, Any] = Field(description="How the file was read.")
    warnings: list[Notice]
    timings: dict[str, float] = Field(default_factory=dict, description="Seconds for each stage.")

    def as_json(self) -> dict[str, Any]:
        """Without the keys that were never set. An operation's own come before those that all share."""
        values = self.model_dump(exclude_unset=True)
        order = [*(self.model_extra or {}), *_own_fields_first(type(self))]
        return {key: values[key] for key in order if key in values}


@cache
def _own_fields_first(model: type) -> list[str]:
    return [key for kind in model.mro() for key in get_annotations(kind)]


class LabelledReport(Report):
    """What is checked of any table with a target."""

    task: Literal["classification", "regression", "multilabel"] = "classification"
    group: str | None = Field(None, description="The column whose rows splits keep together: named, or found.")
    label_leaks: list[str] = Field([], description="Columns that give the label away. No score rests on them.")


class TableReport(LabelledReport):
    """What can be said of a table before anything is done to it."""

    mu: float | None = Field(description="The distance between the class centres, over the sum of their radii.")
    kernel: SelectedKernel | None = Field(description="Null, as are μ and separability, unless the target is classes.")
    separability: SeparabilityReport | None
    columns: dict[str, ColumnReport]
    category_weight: float = Field(description="The difference that a category mismatch counts as.")
    relevance: RelevanceReport | None = Field(None, description="For regression.")
    labels: LabelsReport | None = Field(None, description="For several labels.")
    subgroups: SubgroupsReport | None = Field(None, description="With by.")


class Diagnostics(TableReport):
    method: str
    params: dict[str, Any] = Field(description="The values in effect, also those chosen automatically.")
    rows: RowCounts
    class_counts: ClassCounts
    mu_after: float | None = Field(description="The same kernel's μ on the result.")
    prior_correction: dict[str, float] | None = Field(
        description="Multiply each class's probability by this, and renormalise. Null where that is wrong for the "
        "request's model."
    )
    prior_correction_models: list[str] = Field([], description="The kinds of model that the priors would correct.")
    bags: int | None = Field(None, description="With bags, how many. Rows and class counts are then of all together.")
    threshold: float | dict[str, float] | None = Field(
        None,
        description="With bags: predict the minority where the mean of the bag models' probabilities for it is above "
        "this. With more than two classes, predict the one with the greatest mean ÷ threshold.",
    )
    effect: Effect | None = Field(None, description="For auto, for a chosen ε, and with effect=true.")
    rules: RulesReport | None = Field(None, description="What new rows keep to. Null where no row was made.")
    details: dict[str, Any] = Field(description="The method's own findings.")
    split: Split | None = Field(None, description="With test_size. All else then describes the training part.")
