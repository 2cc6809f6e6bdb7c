"""Asks a method for its plans: by the kind of target, for each bag, and for each subgroup."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import repeat

from rebalance.core.amounts import Amounts
from rebalance.core.label_sets import LabelSets
from rebalance.core.plan import Plan
from rebalance.core.training_set import TrainingSet
from rebalance.errors import InvalidInputError
from rebalance.methods.method import BagParams, Method, Params, Step, reseeded
from rebalance.methods.searching import searched_as_asked
from rebalance.methods.subgroups import balanceable, merged
from rebalance.tables.frame import Frame

Truth = Amounts | LabelSets | None


def plans(step: Step, frame: Frame, data: TrainingSet, bag: int | None, bags: int) -> Iterator[tuple[int | None, Plan]]:
    """Each with its bag. The first step that draws at random, when `bag` is None, has a plan for every bag."""
    branches = bag is None and bags > 1 and isinstance(step.params, BagParams)
    step, count = (step, bags) if branches else (replace(step, params=reseeded(step.params, bag or 0)), 1)
    frame = frame.labelled()
    if not frame.subgroups:
        found = _drawn(step, data, frame.truth, count)
    elif step.method.across_subgroups:
        found = iter([step.method.across_subgroups(data, frame.subgroups, frame.weights, step.params)])
    else:
        parts = balanceable(frame)
        truths = {name: None if frame.truth is None else frame.truth.at(rows) for name, rows in parts.items()}
        draws = [_naming(name, _drawn(step, data.at(rows), truths[name], count)) for name, rows in parts.items()]
        found = (merged(len(data), parts, [next(draw) for draw in draws], step.params) for _ in range(count))
    return enumerate(found) if branches else zip(repeat(bag), found)


def _drawn(step: Step, data: TrainingSet, truth: Truth, bags: int) -> Iterator[Plan]:
    if bags > 1 and step.method.bags and truth is None:
        yield from step.method.bags(data, step.params, bags)
    else:
        data = replace(data, searches={}) if bags > 1 else data
        for params in (reseeded(step.params, bag) for bag in range(bags)):
            yield searched_as_asked(partial(_plan, step.method, data, truth, params), params)


def _plan(method: Method, data: TrainingSet, truth: Truth, params: Params) -> Plan:
    if isinstance(truth, Amounts) and method.for_amounts:
        return method.for_amounts(data, truth, params)
    if isinstance(truth, LabelSets) and method.for_labels:
        return method.for_labels(data, truth, params)
    assert method.plan
    return method.plan(data, params)


def _naming(subgroup: str, found: Iterator[Plan]) -> Iterator[Plan]:
    try:
        yield from found
    except InvalidInputError as error:
        raise InvalidInputError(error.code, f"In the subgroup {subgroup}: {error.detail}") from None
