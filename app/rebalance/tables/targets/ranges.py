"""A numeric target. Its strata are ranges of values, which are rare or usual by their relevance."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from rebalance.core.amounts import Amounts
from rebalance.core.points import Floats, Ints, Mask
from rebalance.core.relevance import Relevance, relevance_of
from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError, shown
from rebalance.tables.features.encoding import Features
from rebalance.tables.frame import NO_LABEL, Frame
from rebalance.tables.kinds.kind import Role
from rebalance.tables.kinds.number import KIND, NumberEncoder
from rebalance.tables.options import TableFields, Task
from rebalance.tables.table import Table
from rebalance.tables.targets.numbers import number_role, read_numbers
from rebalance.tables.targets.target import Target

RARE_FROM = 0.8  # as in SMOGN's paper


@dataclass(frozen=True)
class Ranges(Target):
    task: ClassVar[Task] = "regression"
    role: Role  # how the column is read as numbers
    phi: Relevance
    threshold: float
    bounds: tuple[tuple[float, float], ...]  # each range's least and greatest value
    rare: tuple[bool, ...]

    def read(self, table: Table) -> Amounts:
        return Amounts(read_numbers(table, self.columns[0], self.role), self.phi, self.rare)

    def names(self) -> tuple[str, ...]:
        last = len(self.rare) - 1
        kinds = [{0: "low", last: "high"}.get(i, "middle") if rare else "usual" for i, rare in enumerate(self.rare)]
        return tuple(k if kinds.count(k) == 1 else f"{k} {kinds[: i + 1].count(k)}" for i, k in enumerate(kinds))

    def strata_of(self, values: Floats) -> Ints:
        strata = np.searchsorted([low for low, _ in self.bounds[1:]], values, "right").astype(np.int16)
        strata[~np.isfinite(values)] = NO_LABEL
        return strata


def range_rows(table: Table, target: str, fields: TableFields) -> Frame:
    role = number_role(table, target, fields, "target")
    values = read_numbers(table, target, role)
    ranges = _fitted(target, role, values, fields)
    return Frame(table, ranges, ranges.strata_of(values), ranges.names(), fields.label_case == "keep")


def judged_by(frame: Frame, rows: Mask, fields: TableFields) -> Frame:
    """With a relevance, and ranges, that only these rows have a say in."""
    if not isinstance(frame.outcome, Ranges):
        return frame
    values = read_numbers(frame.table, frame.target, frame.outcome.role)
    ranges = _fitted(frame.target, frame.outcome.role, values[rows], fields)
    return replace(frame, outcome=ranges, labels=ranges.strata_of(values), names=ranges.names())


def with_blended_target(features: Features, frame: Frame) -> Features:
    """The columns that new cells are made for, and that rules hold in. The target's axis is last, in its own unit."""
    if not isinstance(frame.outcome, Ranges):
        return features
    [own] = KIND.fit(frame.labelled(), {frame.target: frame.outcome.role}, "none").features
    numbers = NumberEncoder([*features.numeric, own._replace(center=-own.reading.shift, scale=1.0)], {})
    others = {kind: encoder for kind, encoder in features.encoders.items() if kind != KIND.name}
    return replace(features, encoders=others | {KIND.name: numbers})


def _fitted(target: str, role: Role, values: Floats, fields: TableFields) -> Ranges:
    ascending = np.sort(values[np.isfinite(values)])
    if not len(ascending) or ascending[0] == ascending[-1]:
        held = f"only the value {ascending[0]:g}" if len(ascending) else "no number"
        raise InvalidInputError("single_class", f"The target {shown(target)} holds {held}. It needs two or more.")
    given, threshold = fields.relevance_points, fields.relevance_threshold or RARE_FROM
    phi = Relevance(tuple(given), "given") if given else relevance_of(ascending, fields.relevance or "auto")
    rare = phi(ascending) >= threshold
    firsts = np.flatnonzero(np.append(True, rare[1:] != rare[:-1]))
    if len(firsts) < 2:
        raise InvalidInputError(
            "no_rare_range",
            f"{'Every' if rare[0] else 'No'} value of {shown(target)}, from {ascending[0]:g} to {ascending[-1]:g}, has "
            f"a relevance of {threshold:g} or more, so there is nothing to balance. Change relevance, "
            "relevance_points or relevance_threshold.",
        )
    if phi.source == "density":
        warn(
            "no_outliers",
            f"The target {shown(target)} has no outliers, so its least common values count as rare. To choose, send "
            "relevance=high, low or both, or your own relevance_points.",
        )
    bounds = zip(ascending[firsts].tolist(), ascending[np.append(firsts[1:], 0) - 1].tolist(), strict=True)
    return Ranges((target,), role, phi, threshold, tuple(bounds), tuple(rare[firsts].tolist()))
