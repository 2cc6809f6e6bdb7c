"""The folds of a cross-validation."""

import numpy as np

from rebalance.core.folds import Fold, forward_folds, units_per_class
from rebalance.core.points import Ints, Mask
from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError, listed, shown
from rebalance.evaluation.splits.parts import even_parts
from rebalance.evaluation.splits.ties import find_ties, too_few_starts
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import Role
from rebalance.tables.options import TableFields


def make_folds(
    frame: Frame, roles: dict[str, Role], fields: TableFields, count: int, repeats: int, seed: int
) -> list[Fold]:
    """Of a frame whose rows all have labels. With classes, every fold trains and tests on two or more."""
    labels, ties = frame.labels, find_ties(frame, roles, fields)
    has_classes = frame.task == "classification"
    if ties.times is None:
        count, scored = _scorable(frame, ties.units, count) if has_classes else (count, np.ones(len(frame.names), bool))
        rng, folds = np.random.default_rng(seed), []
        for _ in range(repeats):
            parts = even_parts(frame, ties.units, [1 / count] * count, rng)
            folds += [Fold(parts != part, (parts == part) & scored[labels]) for part in range(count)]
    else:
        folds = forward_folds(ties.times, ties.units, [(part + 1) / (count + 1) for part in range(count)])
        if not folds:
            raise too_few_starts(fields)
        repeats = 1  # Time has one order.
        folds = _testing_known_classes(frame, folds) if has_classes else folds
    is_enough, enough = (_has_two_classes, "two classes") if has_classes else (len, "rows")
    usable = [fold for fold in folds if is_enough(labels[fold.train]) and is_enough(labels[fold.test])]
    if len(usable) < 2:
        raise InvalidInputError(
            "too_few_rows",
            f"Only {len(usable)} of {count * repeats} folds have {enough} both to train and to test on, and "
            "cross-validation takes two. Lower folds, send group=none, or leave out time_column.",
        )
    if len(usable) < count * repeats:
        warn(
            "folds_skipped",
            f"Only {len(usable)} of {count * repeats} folds are used. Given the groups or the order in time, the "
            f"others lack {enough} to train or to test on.",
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
