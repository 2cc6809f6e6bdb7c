"""The rows that `test_size` sets aside."""

import numpy as np

from rebalance.core.folds import Fold, forward_folds
from rebalance.core.points import Mask
from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError, listed
from rebalance.evaluation.splits.parts import even_parts
from rebalance.evaluation.splits.ties import find_ties, too_few_starts
from rebalance.tables.frame import NO_LABEL, Frame
from rebalance.tables.kinds.kind import Role
from rebalance.tables.options import TableFields


def split_for_test(
    frame: Frame, roles: dict[str, Role], fields: TableFields, test_size: float, seed: int
) -> tuple[Mask, Mask]:
    """The training rows, which include those with no label, and the test rows."""
    labelled = frame.labelled()
    labels, ties = labelled.labels, find_ties(labelled, roles, fields)
    if ties.times is None:
        test = even_parts(labelled, ties.units, [1 - test_size, test_size], np.random.default_rng(seed)) == 1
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
        raise too_few_starts(fields)
    _check_split(labelled, fold, test_size)
    train, test = frame.labels == NO_LABEL, np.zeros(len(frame.labels), bool)
    test[~train] = fold.test
    train[~train] = fold.train
    return train, test


def _check_split(frame: Frame, fold: Fold, test_size: float) -> None:
    trained, tested = (set(np.unique(frame.labels[part]).tolist()) for part in (fold.train, fold.test))
    if len(trained) < (1 if frame.task == "multilabel" else 2) or not tested:
        problem = "only one class to train on" if tested else "no row to test on"
        raise InvalidInputError(
            "cannot_split",
            f"test_size={test_size:g} leaves {problem}, of {len(frame.labels):,} labelled rows. Groups and identical "
            "rows stay together, and time runs forward. Change test_size, group (none for no groups) or time_column.",
        )
    for part, rows, held in (("train", fold.train, trained), ("test", fold.test, tested)):
        present = frame.strata.present()
        if frame.task == "multilabel":
            present = np.flatnonzero(frame.label_sets.counts).tolist()
            held = set(np.flatnonzero(frame.label_sets.at(np.flatnonzero(rows)).counts).tolist())
        if absent := [frame.names[label] for label in present if label not in held]:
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
