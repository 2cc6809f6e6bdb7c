"""The compare operation."""

from typing import Self

from pydantic import Field, model_validator

from rebalance.core.runtime import stage
from rebalance.evaluation.choosing.compare import compare, describe_standing, recommend, with_baselines
from rebalance.evaluation.choosing.standings import was_sampled
from rebalance.evaluation.trials.bench import TrialParams, make_bench
from rebalance.evaluation.trials.candidates import Specs, candidate_of
from rebalance.methods.method import BagCount
from rebalance.models.answers import Comparison
from rebalance.operations.operation import Operation, Source
from rebalance.operations.preparing import prepare
from rebalance.tables.features.encoding import fit_features
from rebalance.tables.options import TableFields


class CompareRequest(TableFields, TrialParams):
    bags: BagCount | None = Field(None, description="Scores each method that draws at random as so many bags.")
    methods: Specs | None = Field(
        None,
        description='Each a name, or JSON such as {"method": "smote", "k": 3}. The untouched table, a tuned threshold '
        "and weights are always scored. For classes the default is random-under, smote and kernel-undersample.",
    )

    @model_validator(mode="after")
    def _methods_can_run(self) -> Self:
        for spec in self.methods or []:
            candidate_of(spec, self)
        return self


def _compare(source: Source, request: CompareRequest) -> Comparison:
    prepared = prepare(source, request)
    frame, candidates = prepared.frame, with_baselines(request.methods, request, prepared.frame)
    with stage("compare", until=1):
        bench, standings = compare(make_bench(frame, prepared.roles, request, request), candidates)
    return Comparison(
        recommendation=recommend(bench, standings),
        results=[describe_standing(standing) for standing in standings],
        params=request.model_dump(include={*TrialParams.model_fields, "bags"}, exclude_none=True)
        | {"metric": bench.metric},
        class_counts={"before": frame.counts()},
        columns=fit_features(bench.frame, bench.roles, request.scale).columns,
        positive=None if bench.positive is None else frame.names[bench.positive],
        folds=len(bench.folds),
        sampled=was_sampled(),
        **prepared.described(),
    )


SUMMARY = "Scores methods against not resampling, inside cross-validation."
COMPARE = Operation("compare", SUMMARY, CompareRequest, _compare, response=Comparison, slow=True)
