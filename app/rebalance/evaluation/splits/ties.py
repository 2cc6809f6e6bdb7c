"""What a split must respect: groups and identical rows stay together, and time runs forward."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.folds import identical_rows, joined_units
from rebalance.core.points import Ints, Points
from rebalance.core.runtime import warn
from rebalance.core.training_set import TrainingSet
from rebalance.errors import InvalidInputError, shown
from rebalance.evaluation.splits.time_hints import warn_if_in_time_order
from rebalance.tables.features.encoding import encode
from rebalance.tables.features.roles import group_of
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.category import levels_and_places, lower_case
from rebalance.tables.kinds.kind import Role
from rebalance.tables.options import TableFields
from rebalance.tables.parts import column_of
from rebalance.tables.time_order import times

# With no more distinct rows than this, a repeat is another observation and not a copy.
COARSE = 20
CHANCE_SAMPLE = 50_000


@dataclass(frozen=True)
class Ties:
    """What a split must respect, for each labelled row."""

    groups: Ints
    units: Ints  # the groups, joined by identical rows
    times: Ints | None


def find_ties(frame: Frame, roles: dict[str, Role], fields: TableFields) -> Ties:
    if not fields.time_column:
        warn_if_in_time_order(frame, roles)
    # With time too, a group leaves rows out of both parts. Only one that the user named may do that.
    group = group_of(roles)
    group = group if group and (roles[group].stated or not fields.time_column) else None
    groups = _groups(frame, group) if group else np.arange(len(frame.labels))
    units = _twins(frame, roles)
    if group:
        units = joined_units(units, groups)
        if np.bincount(units).max() > max(len(units) / 2, 2 * np.bincount(groups).max()):
            warn(
                "repeats_split",
                f"Identical rows link most values of {shown(group)}, so only the groups are kept together.",
            )
            units = groups
    return Ties(groups, units, _time_ranks(frame, fields) if fields.time_column else None)


def _twins(frame: Frame, roles: dict[str, Role]) -> Ints:
    data = encode(frame, roles, "none")
    twins = identical_rows(data)
    distinct = int(twins.max()) + 1
    if len(data) <= 4 * distinct or (distinct > COARSE and not _repeats_by_chance(data)):
        return twins
    warn(
        "repeats_split",
        f"The features take only {distinct:,} combinations of values, so identical rows are split like any others. "
        "If they are copies of one record, name its id in group.",
    )
    return np.arange(len(data))


def _repeats_by_chance(data: TrainingSet) -> bool:
    """Whether most rows still repeat with each column shuffled, which copies of records would not."""
    points, rng = data.points(np.arange(0, len(data), len(data) // CHANCE_SAMPLE + 1)), np.random.default_rng(0)
    shuffled = Points(rng.permuted(points.numbers, axis=0), rng.permuted(points.codes, axis=0))
    return 2 * len(shuffled.distinct()[0]) < len(points)


def _groups(frame: Frame, group: str) -> Ints:
    values = column_of(frame.table.to_arrow([group]), 0)
    levels, places = levels_and_places(values)
    levels = levels if frame.keeps_case else lower_case(levels)
    groups = pc.index_in(levels, levels.unique()).to_numpy()[places].astype(np.int64)
    # Rows with no group have nothing in common, so each is its own.
    alone = levels.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)[places]
    return np.where(alone, len(levels) + np.cumsum(alone), groups)


def _time_ranks(frame: Frame, fields: TableFields) -> Ints:
    values = times(frame.table, fields)
    if untimed := values.is_null(nan_is_null=True).true_count:
        raise InvalidInputError(
            "missing_time",
            f"time_column {shown(fields.time_column)} is empty in {untimed:,} labelled rows, so they cannot be "
            "placed before or after a split. Fill them in, or leave time_column out.",
        )
    return pc.rank(values, tiebreaker="dense").cast(pa.int64()).to_numpy()


def too_few_starts(fields: TableFields) -> InvalidInputError:
    if fields.group and fields.group.lower() != "none":
        found = f"Every value of group {shown(fields.group)} is there from the first {shown(fields.time_column)} on"
        return InvalidInputError("cannot_split", f"{found}, so no later group is left to test on. Give only one.")
    return InvalidInputError(
        "cannot_split", f"time_column {shown(fields.time_column)} has one value, so no row is later than another."
    )
