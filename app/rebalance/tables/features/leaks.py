"""Finds columns that give the label away. They are mostly written after the event, so no model will have them."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa

from rebalance.core.folds import sample_by_class
from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.frame import Frame
from rebalance.tables.kinds import is_scalar
from rebalance.tables.kinds.category import levels_and_places
from rebalance.tables.kinds.kind import Role
from rebalance.tables.kinds.number import unfitted
from rebalance.tables.numbers.reading import unscaled_numbers
from rebalance.tables.parts import column_of
from rebalance.tables.table import Table

BY_VALUE, BY_EMPTINESS = "by its values", "by being empty or not"
FEWEST_ROWS = 8  # of a class that is evidence
SCREENED_ROWS, JUDGED_ROWS = 64, 2048  # of each class
# The recall and the precision, for every class, of a column that gives the label away.
NEARLY_ALWAYS = 0.95
# Rows that are all empty, or all filled, are this purely of one class, and this share of it.
PURE, COVERED = 0.99, 0.5
MOST_LEVELS, CUTS_PER_CLASS = 64, 16


def find_leaks(frame: Frame, roles: dict[str, Role]) -> dict[str, str]:
    """How each such column does it. A few rows of each class clear most columns, and many more judge the rest."""
    frame = frame.labelled()
    names = [name for name, role in roles.items() if _is_open_to_models(role)]
    if (frame.strata.counts >= FEWEST_ROWS).sum() < 2 or not names:
        return {}
    values, labels, _ = _sample(frame, roles, names, SCREENED_ROWS)
    suspects = list(compress(names, _suspects(values, labels)))
    if not suspects:
        return {}
    values, labels, weights = _sample(frame, roles, suspects, JUDGED_ROWS)
    leaks = {}
    for name, column in zip(suspects, values, strict=True):
        if _emptiness_predicts(np.isnan(column), labels, weights):
            leaks[name] = BY_EMPTINESS
        elif roles[name].kind == "text":
            continue  # Telling the label is what a text is there for.
        elif _values_predict(_bins(column, labels) if roles[name].kind == "numeric" else column, labels, weights):
            leaks[name] = BY_VALUE
    return leaks


def without_leaks(roles: dict[str, Role]) -> dict[str, Role]:
    """For advice, which must not rest on such a column. A table that has nothing else keeps them."""
    honest = {
        name: replace(role, kind="ignored", reason="leak") if role.leaks else role for name, role in roles.items()
    }
    return honest if any(role.is_feature for role in honest.values()) else roles


def _is_open_to_models(role: Role) -> bool:
    return is_scalar(role) or role.kind == "text" or role.reason == "identifier"


def _sample(frame: Frame, roles: dict[str, Role], names: list[str], most: int) -> tuple[Floats, Ints, Floats]:
    """Shuffled rows of the classes that are evidence: their values, their labels, and each class's rows for one."""
    counts, rng = frame.strata.counts, np.random.default_rng(0)
    sizes = np.minimum(counts, most) * (counts >= FEWEST_ROWS)
    rows = sample_by_class(frame.labels, sizes, rng)
    shuffled, judged = rng.permutation(len(rows)), np.flatnonzero(sizes)
    values = _values(frame.table, frame.table.gather(rows, names), roles)[:, shuffled]
    return values, judged.searchsorted(frame.labels[rows[shuffled]]), counts[judged] / sizes[judged]


def _values(table: Table, part: pa.Table, roles: dict[str, Role]) -> Floats:
    """columns × rows: numbers, or a number for each category, and NaN for an empty cell."""
    values, names = np.empty((part.num_columns, len(part))), part.column_names
    numeric = [place for place, name in enumerate(names) if roles[name].kind == "numeric"]
    values[numeric] = unscaled_numbers(part, unfitted(table, {names[place]: roles[names[place]] for place in numeric}))
    for place in sorted(set(range(len(names))).difference(numeric)):
        levels, places = levels_and_places(column_of(part, place))
        values[place] = np.where(
            levels.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)[places], np.nan, places
        )
    return values


def _suspects(values: Floats, labels: Ints) -> Mask:
    """In such a column's order the label seldom changes. Or its empty cells lean to one class."""
    ordered = labels[np.argsort(values, axis=1)]
    sizes = np.bincount(labels)
    by_chance = len(labels) - (sizes**2).sum() / len(labels)
    changes = (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1) - (len(sizes) - 1)
    empty = np.isnan(values) @ (labels[:, None] == np.arange(len(sizes))).astype(float) / sizes
    return (changes <= by_chance / 3) | (np.ptp(empty, axis=1) >= COVERED / 2)


def _emptiness_predicts(empty: Mask, labels: Ints, weights: Floats) -> bool:
    sizes = np.bincount(labels)
    for side in (empty, ~empty):
        held = np.bincount(labels[side], minlength=len(sizes))
        pure = (held * weights >= PURE * (held @ weights)) & (held >= np.maximum(COVERED * sizes, FEWEST_ROWS))
        # Any set of rows is nearly all of a class that has nearly all the rows.
        if (pure & (sizes * weights < (sizes * weights).max())).any():
            return True
    return False


def _bins(values: Floats, labels: Ints) -> Floats:
    """A few values stand for themselves. Many are cut where any class begins, ends or has a quantile."""
    filled = np.isfinite(values)
    if len(np.unique(values)) <= min(MOST_LEVELS, len(values) // FEWEST_ROWS):
        return values
    edges = []
    for label in np.unique(labels[filled]):
        own = values[filled & (labels == label)]
        cuts = np.linspace(0, 1, min(CUTS_PER_CLASS, len(own) // FEWEST_ROWS) + 1, endpoint=False)
        edges += [*np.quantile(own, cuts, method="lower"), np.nextafter(own.max(), np.inf)]
    return np.where(np.isnan(values), np.nan, np.searchsorted(np.unique(edges), values, "right"))


def _values_predict(values: Floats, labels: Ints, weights: Floats) -> bool:
    """Whether the other rows of each row's value, by their commonest label, nearly always name its own."""
    levels, classes = np.unique(values, return_inverse=True)[1], int(labels.max()) + 1
    if levels.max() >= len(values) / 2:
        return False
    cells, held = np.unique(levels * classes + labels, return_counts=True)
    level, label = np.divmod(cells, classes)
    order = np.lexsort((-held * weights[label], level))
    commonest = order[np.flatnonzero(np.diff(level[order], prepend=-1))]
    commonest = commonest[held[commonest] > 1]  # A row does not vouch for itself.
    right = np.bincount(label[commonest], held[commonest], classes) * weights
    called = np.bincount(label[commonest], np.bincount(levels, weights[labels])[level[commonest]], classes)
    return bool((right >= NEARLY_ALWAYS * np.maximum(called, np.bincount(labels) * weights)).all())
