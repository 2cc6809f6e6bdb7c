"""The resampling operation, made once for each method."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field, create_model

from rebalance.core.runtime import stage, warnings_so_far
from rebalance.evaluation.auto import AUTO, search
from rebalance.evaluation.bench import ModelField, TrialParams
from rebalance.evaluation.effect import judge
from rebalance.evaluation.epsilon import is_untuned
from rebalance.evaluation.priors import describe_priors
from rebalance.evaluation.splitting import split_for_test
from rebalance.methods import METHODS
from rebalance.methods.method import Method, Step
from rebalance.methods.running import params_in_effect, run, single_steps
from rebalance.operations.delivering import OutputFields, deliver
from rebalance.operations.describing import describe_resampling, describe_split
from rebalance.operations.operation import Answer, Operation
from rebalance.operations.preparing import Prepared, prepare
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import Role
from rebalance.tables.options import TableFields
from rebalance.tables.pandas_index import without_range
from rebalance.tables.results.added_columns import with_provenance
from rebalance.tables.table import Table
from rebalance.tables.time_order import time_order

RESAMPLERS: dict[str, Method] = METHODS | {AUTO.name: AUTO}


class ResampleFields(TableFields, OutputFields):
    provenance: bool = Field(
        False,
        description="Add _synthetic, _source_row and _neighbor_row. Keep them from the model's features.",
    )
    test_size: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="Set this share of the rows aside first, untouched. The answer is then a zip of train and test.",
    )
    effect: bool = Field(
        False,
        description="Also cross-validate model without the method and with it. auto and ε=auto always do.",
    )
    model: ModelField = "boosting"


def resample_operation(method: Method) -> Operation:
    name = method.name.title().replace("-", "") + "Request"
    bases: Any = (ResampleFields, method.params)
    return Operation(
        f"resample/{method.name}",
        method.summary,
        create_model(name, __base__=bases),
        partial(_resample_file, method),
        slow=method.slow,
        family=method.family,
    )


def _resample_file(method: Method, source: Path, request: Any, result: Path) -> Answer:
    prepared = prepare(source, request)
    tables, diagnostics = resample_table(method, prepared, request)
    return deliver(tables, prepared.origin, request, diagnostics, result)


def resample_table(method: Method, prepared: Prepared, request: Any) -> tuple[dict[str, Table], dict[str, Any]]:
    """`method` is one of RESAMPLERS, and `request` holds both the ResampleFields and its parameters.

    The tables are `data`, or with `test_size`, `train` and `test`.
    """
    fields: ResampleFields = request
    with stage("resample", until=0.8):
        frame, roles = prepared.frame, prepared.roles
        marked = with_provenance(frame) if fields.provenance else frame
        if fields.test_size is None:
            result, diagnostics = _resampled(method, marked, roles, request)
            parts = {"data": result}
        else:
            in_train, in_test = split_for_test(frame, roles, fields, fields.test_size, request.seed)
            roles = prepared.roles_within(in_train, fields)
            train, test = marked.filter(in_train), marked.filter(in_test)
            result, diagnostics = _resampled(method, train, roles, request)
            parts = {"train": result, "test": test}
            diagnostics["params"]["test_size"] = fields.test_size
            diagnostics["split"] = describe_split(frame, train, test)
        tables = {name: _finished(part, frame, fields) for name, part in parts.items()}
    return tables, diagnostics | prepared.described() | {"warnings": warnings_so_far()}


def _resampled(method: Method, frame: Frame, roles: dict[str, Role], request: Any) -> tuple[Frame, dict[str, Any]]:
    step, curves, found = Step(method, request), {}, dict[str, Any](effect=None)
    if method is AUTO:
        choice = search(frame, roles, request, request)
        chosen = {"budget": choice.budget, "metric": choice.metric, "winner": choice.winner.title}
        params = params_in_effect(step) | chosen
        found = {"method": AUTO.name, "params": params, "details": choice.details, "effect": choice.effect}
        step = choice.winner.step
    elif request.effect or any(map(is_untuned, single_steps(step))):
        judged = judge(step, frame, roles, request, TrialParams(model=request.model, seed=request.seed))
        step, curves, found["effect"] = judged.step, judged.curves, judged.effect
    done = run(step, frame, roles)
    for place, curve in curves.items():
        plan = done[place].plan
        done[place] = replace(done[place], plan=replace(plan, details=plan.details | {"epsilon_curve": curve}))
    return done[-1].result, describe_resampling(step, frame, done) | describe_priors(frame, done, request.model) | found


def _finished(result: Frame, frame: Frame, fields: ResampleFields) -> Table:
    if fields.time_column:
        result = result.take(time_order(result.table, fields))
    return result.table if result.labels is frame.labels else without_range(result.table)
