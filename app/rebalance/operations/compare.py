"""The compare operation."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from rebalance.core.runtime import stage
from rebalance.evaluation.bench import TrialParams, make_bench
from rebalance.evaluation.candidates import Specs
from rebalance.evaluation.compare import compare, describe_standing, recommend, with_baselines
from rebalance.operations.answering import answer_json
from rebalance.operations.diagnostics import LabelledReport, Notice, Part
from rebalance.operations.operation import Answer, Operation
from rebalance.operations.preparing import prepare
from rebalance.tables.options import TableFields


class CompareRequest(TableFields, TrialParams):
    methods: Specs | None = Field(
        None,
        description='Each a name, or JSON such as {"method": "smote", "k": 3}. none, threshold and class-weight are '
        "always scored. By default, random-under, smote and kernel-undersample.",
    )

    @model_validator(mode="after")
    def _methods_can_run(self) -> Self:
        with_baselines(self.methods, self)
        return self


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
    positive: str | None = Field(description="With two classes, the one that f1 and pr_auc are of.")
    folds: int = Field(description="How many each entry was scored on.")
    sampled: bool = Field(description="Whether the folds or the fits took a sample of the rows.")


def _compare(source: Path, request: CompareRequest, result: Path) -> Answer:
    candidates = with_baselines(request.methods, request)
    prepared = prepare(source, request)
    frame = prepared.frame
    with stage("compare", until=1):
        bench, standings = compare(make_bench(frame, prepared.roles, request, request), candidates)
    params = request.model_dump(include=set(TrialParams.model_fields), exclude_none=True)
    report = {
        "recommendation": recommend(bench, standings),
        "results": [describe_standing(standing, frame.names) for standing in standings],
        "params": params | {"metric": bench.metric},
        "class_counts": {"before": frame.strata.by_name()},
        "positive": None if bench.positive is None else frame.names[bench.positive],
        "folds": len(bench.folds),
        "sampled": bench.is_sample or any(trial.sampled for each in standings for trial in each.trials),
    }
    return answer_json(report | prepared.described(), prepared.origin, result)


COMPARE = Operation(
    "compare",
    "Scores methods against not resampling, inside cross-validation.",
    CompareRequest,
    _compare,
    response=Comparison,
    slow=True,
)
