"""Splits and folds that do not leak: groups and identical rows stay together, and time runs forward."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.folds import Fold, forward_folds, identical_rows, joined_units, stratified_parts, units_per_class
from rebalance.core.points import Ints, Mask, Points
from rebalance.core.runtime import warn
from rebalance.core.training_set import TrainingSet
from rebalance.errors import InvalidInputError, listed, shown
from rebalance.evaluation.splits.time_hints import warn_if_in_time_order
from rebalance.tables.features.encoding import encode
from rebalance.tables.features.roles import group_of
from rebalance.tables.frame import NO_LABEL, Frame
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


def _too_few_starts(fields: TableFields) -> InvalidInputError:
    if fields.group and fields.group.lower() != "none":
        found = f"Every value of group {shown(fields.group)} is there from the first {shown(fields.time_column)} on"
        return InvalidInputError("cannot_split", f"{found}, so no later group is left to test on. Give only one.")
    return InvalidInputError(
        "cannot_split", f"time_column {shown(fields.time_column)} has one value, so no row is later than another."
    )


def split_for_test(
    frame: Frame, roles: dict[str, Role], fields: TableFields, test_size: float, seed: int
) -> tuple[Mask, Mask]:
    """The training rows, which include those with no label, and the test rows."""
    labelled = frame.labelled()
    labels, ties = labelled.labels, find_ties(labelled, roles, fields)
    if ties.times is None:
        test = stratified_parts(labels, ties.units, [1 - test_size, test_size], np.random.default_rng(seed)) == 1
        for label in np.setdiff1d(labels[test], labels[~test]):  # A class is needed most where the model learns.
            test &= ties.units != ties.units[labels == label][0]
        fold = Fold(~test, test)
    elif folds := forward_folds(ties.times, ties.groups, [1 - test_size]):
        # Keeping identical rows together would take the later ones out of both of the user's parts.
        [fold] = folds
        if seen := int(np.isin(ties.units[fold.test], ties.units[fold.train]).sum()):
            warn(
                "test_rows_seen", f"{seen:,} test rows repeat the features of an earlier row, and may flatter a model."
            )
    else:
        raise _too_few_starts(fields)
    _check_split(labelled, fold, test_size)
    train, test = frame.labels == NO_LABEL, np.zeros(len(frame.labels), bool)
    test[~train] = fold.test
    train[~train] = fold.train
    return train, test


def _check_split(frame: Frame, fold: Fold, test_size: float) -> None:
    trained, tested = (set(np.unique(frame.labels[part]).tolist()) for part in (fold.train, fold.test))
    if len(trained) < 2 or not tested:
        problem = "only one class to train on" if tested else "no row to test on"
        raise InvalidInputError(
            "cannot_split",
            f"test_size={test_size:g} leaves {problem}, of {len(frame.labels):,} labelled rows. Groups and identical "
            "rows stay together, and time runs forward. Change test_size, group (none for no groups) or time_column.",
        )
    for part, held in (("train", trained), ("test", tested)):
        if absent := [frame.names[label] for label in frame.strata.present() if label not in held]:
            warn(f"class_not_in_{part}", f"The {part} part has no row of {listed(absent)}.")
    if left_out := int((~fold.train & ~fold.test).sum()):
        warn(
            "rows_left_out",
            f"{left_out:,} rows are in neither part: they come after the split in time, and their group began "
            "before it. To keep every row, give only one of group and time_column.",
        )
    share = float(fold.test.mean())
    if abs(share - test_size) > 0.05 + 1 / len(frame.labels):
        warn(
            "test_size_missed",
            f"The test part is {share:.0%} of the rows, not {test_size:.0%}, since groups, identical rows and "
            "rows of one time stay together.",
        )


def make_folds(frame: Frame, ties: Ties, fields: TableFields, count: int, repeats: int, seed: int) -> list[Fold]:
    """Of a frame whose rows all have labels. Every fold trains and tests on two classes or more."""
    labels = frame.labels
    if ties.times is None:
        count, scored = _scorable(frame, ties.units, count)
        rng, folds = np.random.default_rng(seed), []
        for _ in range(repeats):
            parts = stratified_parts(labels, ties.units, [1 / count] * count, rng)
            folds += [Fold(parts != part, (parts == part) & scored[labels]) for part in range(count)]
    else:
        folds = forward_folds(ties.times, ties.units, [(part + 1) / (count + 1) for part in range(count)])
        if not folds:
            raise _too_few_starts(fields)
        repeats = 1  # Time has one order.
        folds = _testing_known_classes(frame, folds)
    usable = [fold for fold in folds if _has_two_classes(labels[fold.train]) and _has_two_classes(labels[fold.test])]
    if len(usable) < 2:
        raise InvalidInputError(
            "too_few_rows",
            f"Only {len(usable)} of {count * repeats} folds have two classes both to train and to test on, and "
            "cross-validation takes two. Lower folds, send group=none, or leave out time_column.",
        )
    if len(usable) < count * repeats:
        warn(
            "folds_skipped",
            f"Only {len(usable)} of {count * repeats} folds are used. Given the groups or the order in time, the "
            "others lack two classes to train or to test on.",
        )
    return usable


def _testing_known_classes(frame: Frame, folds: list[Fold]) -> list[Fold]:
    """No method can help with a class that first appears after the cut."""
    known = [np.isin(frame.labels, np.unique(frame.labels[fold.train])) for fold in folds]
    unseen = np.unique(np.concatenate([frame.labels[f.test & ~k] for f, k in zip(folds, known, strict=True)]))
    if len(unseen):
        names = listed(frame.names[label] for label in unseen)
        warn("rare_classes", f"Not scored in the folds that have no earlier row of them to train on: {names}.")
    return [Fold(fold.train, fold.test & seen) for fold, seen in zip(folds, known, strict=True)]


def _has_two_classes(labels: Ints) -> bool:
    return bool((labels != labels[:1]).any())


def _scorable(frame: Frame, units: Ints, count: int) -> tuple[int, Mask]:
    """The number of folds that two classes can fill, and the classes that can fill them."""
    sizes = units_per_class(frame.labels, units, len(frame.names))
    second = int(np.argsort(-sizes, kind="stable")[1])
    found = f"Class {shown(frame.names[second])} has {sizes[second]} distinct row(s) or group(s)"
    if sizes[second] < 2:
        raise InvalidInputError("too_few_rows", f"{found}, and cross-validation takes two. It needs more rows.")
    if sizes[second] < count:
        warn("folds_reduced", f"{found}, so there are {sizes[second]} folds, not {count}.")
        count = int(sizes[second])
    if rare := [frame.names[label] for label in frame.strata.present() if sizes[label] < count]:
        warn(
            "rare_classes",
            f"Trained on but not scored, having fewer distinct rows or groups than the {count} folds: {listed(rare)}.",
        )
    return count, sizes >= count
