"""The resampling operations: one for each method, and `auto`, which chooses among them."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

from pydantic import Field, create_model

from rebalance.core.runtime import stage
from rebalance.evaluation.choosing.auto import AutoParams, search
from rebalance.evaluation.choosing.effect import Choice, settle
from rebalance.evaluation.splits.holdout import split_for_test
from rebalance.evaluation.trials.bench import ModelField
from rebalance.methods import METHODS
from rebalance.methods.foresight import foreseen_rows
from rebalance.methods.method import Method, Params, Step
from rebalance.methods.running import Bag, run, single_steps
from rebalance.methods.suiting import check_suits
from rebalance.operations.delivering import OutputFields
from rebalance.operations.describing import describe_resampling
from rebalance.operations.operation import Operation, Source, Tables
from rebalance.operations.preparing import Prepared, prepare
from rebalance.tables.features.roles import FOUND_GROUP, infer_roles
from rebalance.tables.formats.writing import check_fits_sheet
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import Role
from rebalance.tables.options import TASKS, TableFields, Task
from rebalance.tables.pandas_index import without_range
from rebalance.tables.results.added_columns import BAG, check_free, joined_bags, with_provenance
from rebalance.tables.table import Table
from rebalance.tables.targets.ranges import judged_by
from rebalance.tables.time_order import time_order

# Says which step to run on the training rows, for a request.
Choose = Callable[[Frame, dict[str, Role], Any], Choice]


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


def resample(choose: Choose, source: Source, request: Any) -> Tables:
    """The path of every resampling. `request` holds both the ResampleFields and the method's parameters."""
    prepared = prepare(source, request)  # read, label
    with stage("resample", until=0.8):
        train, test, roles = set_test_aside(prepared, request)
        choice = choose(train, roles, request)
        steps, bag_count = single_steps(choice.step), choice.step.bags
        _check_result(train, steps, bag_count, request.output or prepared.origin.format)
        runs = run(steps, bag_count or 1, train, roles)  # encode, plan, apply
        done = next(runs)
        bags = [Bag.of(done), *map(Bag.of, runs)]
        finished = [_finished(bag.frame, prepared.frame, request) for bag in bags]
        table = without_range(joined_bags(finished)) if bag_count else finished[0]
        tables = {"data": table} if test is None else {"train": table, "test": _finished(test, prepared.frame, request)}
        diagnostics = describe_resampling(prepared, train, test, choice, done, bags, request)
    return Tables(tables, prepared.origin, diagnostics)  # for `deliver` to write


def set_test_aside(prepared: Prepared, request: Any) -> tuple[Frame, Frame | None, dict[str, Role]]:
    """The rows to resample, any test rows, and the columns' roles."""
    frame, roles = prepared.frame, prepared.roles
    if request.test_size is None:
        return with_provenance(frame) if request.provenance else frame, None, roles
    in_train, in_test = split_for_test(frame, roles, request, request.test_size, request.seed)
    # Judged again, since test rows must have no say in what counts as rare, or as an identifier.
    frame = judged_by(frame, in_train, request)
    marked = with_provenance(frame) if request.provenance else frame
    kept = {name: role for name, role in roles.items() if role.leaks or role is FOUND_GROUP}
    return marked.filter(in_train), marked.filter(in_test), infer_roles(frame.filter(in_train), request) | kept


def _check_result(frame: Frame, steps: list[Step], bags: int | None, output: str) -> None:
    if bags:
        check_free(frame, [BAG], "bags")
    if output == "xlsx" and frame.is_plain and (rows := foreseen_rows(steps, bags or 1, frame.strata)):
        check_fits_sheet(rows, len(frame.table.names))


def _finished(result: Frame, frame: Frame, fields: ResampleFields) -> Table:
    if fields.time_column:
        result = result.take(time_order(result.table, fields))
    return result.table if result.labels is frame.labels else without_range(result.table)


def _asked(method: Method, frame: Frame, roles: dict[str, Role], request: Any) -> Choice:
    check_suits(Step(method, request), frame)
    return settle(method, frame, roles, request)


def _operation(
    name: str, family: str, summary: str, params: type[Params], choose: Choose, slow: bool, tasks: tuple[Task, ...]
) -> Operation:
    bases: Any = (ResampleFields, params)
    model = create_model(name.title().replace("-", "") + "Request", __base__=bases)
    return Operation(
        f"resample/{name}", summary, cast(Any, model), partial(resample, choose), slow=slow, family=family, tasks=tasks
    )


AUTO_SUMMARY = "Tries methods, ratios and chains with your model and metric, and applies the best."
RESAMPLERS = {
    name: _operation(
        name, method.family, method.summary, method.params, partial(_asked, method), method.slow, method.tasks
    )
    for name, method in METHODS.items()
} | {"auto": _operation("auto", "other", AUTO_SUMMARY, AutoParams, search, True, TASKS)}
