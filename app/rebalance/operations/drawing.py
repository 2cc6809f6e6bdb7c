"""Draws the report of a job that has succeeded, from its input, its request and its diagnostics."""

from pathlib import Path
from typing import Any

from rebalance.core.runtime import stage
from rebalance.errors import InvalidInputError
from rebalance.evaluation.choosing.effect import made_of
from rebalance.evaluation.trials.candidates import candidate_of
from rebalance.evaluation.trials.epsilon import is_untuned, with_params
from rebalance.fields import parse_values
from rebalance.methods import METHODS
from rebalance.methods.method import Step
from rebalance.methods.running import run, single_steps
from rebalance.operations.preparing import prepare
from rebalance.operations.report import ReportRequest
from rebalance.operations.resample import RESAMPLERS, set_test_aside
from rebalance.report.changes import CHANGED, find_changes
from rebalance.report.distributions import distributions
from rebalance.report.page import Pictures, render
from rebalance.report.projection import project
from rebalance.tables.features.encoding import fit_features
from rebalance.tables.results.added_columns import NEIGHBOR_ROW, SOURCE_ROW, SYNTHETIC


def draw_report(source: Path, job: ReportRequest) -> str:
    kind, _, method = job.operation.partition("/")
    try:
        pictures = _pictures(source, method, job) if kind == "resample" else Pictures()
    except InvalidInputError as error:  # An earlier version may have taken what this one refuses.
        pictures = Pictures(note=f"The rows are not drawn, since the job could not be run again. {error.detail}")
    target = job.fields.get("target") or []
    return render(
        job.operation, job.diagnostics, pictures, job.filename, [target] if isinstance(target, str) else target
    )


def _pictures(source: Path, method: str, job: ReportRequest) -> Pictures:
    """Applies the job's step again, noting where each row comes from. So a job that is never looked at pays nothing."""
    if not source.stat().st_size:
        return Pictures(note="The rows are not drawn, since the service keeps no copy of a source.")
    request: Any = parse_values(RESAMPLERS[method].params, job.fields | {"provenance": True, "output": "arrow"})
    prepared = prepare(source, request)
    frame = prepared.frame
    if {SYNTHETIC, SOURCE_ROW, NEIGHBOR_ROW} & set(frame.table.names):
        return Pictures(note="The rows are not drawn, since the table has the provenance columns of an earlier run.")
    with stage("resample", until=0.8):
        train, _, roles = set_test_aside(prepared, request)
        step = _step_that_ran(method, request, job.diagnostics)
        result = next(run(single_steps(step), step.bags or 1, train, roles))[-1].result  # of bags, the first

    with stage("draw", until=1):
        features = fit_features(frame, prepared.roles, "standard")
        if not features.names:
            return Pictures(note="The rows are not drawn, since every column but the target is ignored.")
        changes = find_changes(train, result.table)
        by_column = [distributions(changes, features, train.names, fate) for fate in CHANGED]
        return Pictures(project(changes, features, train.names), tuple(filter(None, by_column)))


def _step_that_ran(method: str, request: Any, diagnostics: dict[str, Any]) -> Step:
    """The diagnostics name auto's winner and each ε that was chosen, so nothing is searched for again."""
    if method == "auto":
        winner = diagnostics["details"]["winner"]
        return candidate_of({"method": winner["method"], **winner["params"]}, request).step
    step = Step(METHODS[method], request)
    if not any(map(is_untuned, single_steps(step))):
        return step
    pairs = zip(single_steps(step), diagnostics["details"].get("steps", [diagnostics]), strict=True)
    return made_of(step, [with_params(s, epsilon=ran["params"]["epsilon"]) if is_untuned(s) else s for s, ran in pairs])
