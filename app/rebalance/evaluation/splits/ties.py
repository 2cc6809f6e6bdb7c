"""What a split must respect: groups and repeats stay together, and time runs forward."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.folds import identical_rows, joined_units
from rebalance.core.near_repeats import Repeats
from rebalance.core.points import Ints, Mask, Points
from rebalance.core.runtime import warn
from rebalance.core.strata import SIZEABLE
from rebalance.core.training_set import TrainingSet
from rebalance.errors import InvalidInputError, shown
from rebalance.evaluation.splits.time_hints import warn_if_in_time_order
from rebalance.tables.features.encoding import encode
from rebalance.tables.features.repeats import find_repeats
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
# A set of repeats with more than this share of a class would leave too little of it on the other side of a split.
MOST_OF_A_CLASS = 0.75


@dataclass(frozen=True)
class Ties:
    """What a split must respect, for each labelled row."""

    groups: Ints
    units: Ints  # the groups, joined by identical rows, and by texts and vectors that are nearly the same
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
    for name, repeats in find_repeats(frame.table, roles).items():
        units = _with_repeats(units, name, repeats, frame.labels)
    return Ties(groups, units, _time_ranks(frame, fields) if fields.time_column else None)


def _with_repeats(units: Ints, name: str, repeats: Repeats, labels: Ints) -> Ints:
    """A set that is too large is a template, so only its exact repeats count; or else it is a placeholder."""
    alone = np.arange(len(units))
    if repeats.same.max() < min(COARSE, len(units) / 4):  # The levels of a category.
        return units
    sets, loosened = repeats.near, np.zeros(len(units), bool)
    for finer in (repeats.same, alone):
        large = _too_large(sets, labels)
        sets, loosened = np.where(large, sets.max() + 1 + finer, sets), loosened | large
    joined = joined_units(units, sets)
    # Sets may also be chained by way of groups or of another column.
    chained = _too_large(joined, labels) & ~_too_large(units, labels)
    if count := int((loosened | chained).sum()):
        warn(
            "repeats_split",
            f"{count:,} rows are so alike in {shown(name)} that keeping them together would put most of a class on "
            "one side of a split. They are split, so scores may be too good for rows of a new sort.",
        )
    return joined_units(units, np.where(chained, sets.max() + 1 + alone, sets)) if chained.any() else joined


def _too_large(sets: Ints, labels: Ints) -> Mask:
    """The rows of such sets. A class of a few rows is too small to score anyway."""
    counts = np.bincount(labels)
    pairs, sizes = np.unique(sets.astype(np.int64) * len(counts) + labels, return_counts=True)
    large = sizes > np.maximum(MOST_OF_A_CLASS * counts[pairs % len(counts)], SIZEABLE)
    return np.isin(sets, pairs[large] // len(counts))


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
    if points.sparse is not None:  # Too wide to repeat by chance.
        return False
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
