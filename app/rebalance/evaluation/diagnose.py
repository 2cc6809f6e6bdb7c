"""How imbalanced a table is, how hard its minority is to learn, and what to do about it."""

import numpy as np

from rebalance.core.folds import identical_rows
from rebalance.core.neighbors.spans import Spans
from rebalance.core.points import Ints
from rebalance.core.runtime import warn
from rebalance.core.strata import SIZEABLE, Strata
from rebalance.core.training_set import TrainingSet
from rebalance.errors import listed, shown
from rebalance.models.answers import DuplicateRows
from rebalance.tables.features.repeats import find_repeats
from rebalance.tables.frame import NO_LABEL, Frame
from rebalance.tables.kinds.kind import Role

MOST_TYPED = 2_000
# By how many of a row's five nearest neighbours are of its own class (Napierala and Stefanowski, 2016).
TYPES = ("outlier", "rare", "borderline", "borderline", "safe", "safe")
MILD_IMBALANCE, FEW_ROWS, PLENTY_OF_ROWS = 1.5, 50, 1_000


def minority_types(data: TrainingSet, minority: int, seed: int) -> dict[str, int]:
    rows = data.rows_of(minority)
    if len(rows) > MOST_TYPED:
        warn("types_sampled", f"minority_types counts a random {MOST_TYPED:,} of the {len(rows):,} minority rows.")
        rows = np.sort(np.random.default_rng(seed).choice(rows, MOST_TYPED, replace=False))
    alike = data.labels[Spans(data, seed).neighbors(rows, len(TYPES) - 1)] == minority
    kinds = np.array(TYPES)[alike.sum(axis=1)]
    return {kind: int((kinds == kind).sum()) for kind in reversed(TYPES)}


def find_duplicates(data: TrainingSet, minority: int, input_rows: Ints) -> DuplicateRows:
    return _duplicates(identical_rows(data), data.labels, minority, input_rows)


def find_near_duplicates(frame: Frame, roles: dict[str, Role], minority: int) -> dict[str, DuplicateRows]:
    """For each column of texts or vectors, the rows that are the same in it or nearly so."""
    labelled = frame.labelled()
    return {
        name: _duplicates(repeats.near, labelled.labels, minority, np.flatnonzero(frame.labels != NO_LABEL))
        for name, repeats in find_repeats(labelled.table, roles).items()
    }


def _duplicates(twins: Ints, labels: Ints, minority: int, input_rows: Ints) -> DuplicateRows:
    one_label = np.empty(int(twins.max()) + 1, labels.dtype)
    one_label[twins] = labels
    in_conflict = np.zeros(len(one_label), bool)
    in_conflict[twins[labels != one_label[twins]]] = True
    examples = []
    for twin in np.flatnonzero(in_conflict)[:5]:
        rows = np.flatnonzero(twins == twin)
        examples.append(sorted(input_rows[rows[np.unique(labels[rows], return_index=True)[1]]].tolist()))
    conflicting = labels[in_conflict[twins]]
    return DuplicateRows(
        rows=len(twins) - np.count_nonzero(np.bincount(twins)),
        conflicting_rows=len(conflicting),
        conflicting_minority_rows=int((conflicting == minority).sum()),
        examples=examples,
    )


def advise(classes: Strata, minority: int, types: dict[str, int], duplicates: DuplicateRows) -> list[str]:
    """Rules of thumb, the most important first."""
    name, size = shown(classes.names[minority]), int(classes.counts[minority])
    advice = [*_on_balance(classes, minority), _on_difficulty(name, size, types)]
    if size < FEW_ROWS:
        advice.append(
            f"With {size} rows of {name}, any score is noisy: compare with repeats=5. New rows made from these add no "
            "information, and more real ones would help most."
        )
    others = sorted(set(classes.present()) - {minority, classes.largest()})
    if strays := [classes.names[c] for c in others if classes.counts[c] < SIZEABLE]:
        advice.append(f"Too small to learn, with under {SIZEABLE} rows each: {listed(strays)}. Merge or drop them.")
    if duplicates.conflicting_rows:
        advice.append(
            f"{duplicates.conflicting_rows:,} rows, {duplicates.conflicting_minority_rows:,} of them {name}, have the "
            "same features as a row of another class. No model can tell them apart. Check their labels."
        )
    if duplicates.rows > 0.01 * classes.counts.sum():
        advice.append(
            f"{duplicates.rows:,} rows repeat an earlier one. Keep each set on one side of a split, as test_size does."
        )
    advice.append(
        "Split before you resample (test_size does), or the scores will be too good. To measure what helps your "
        "model, use compare; to have it chosen and applied, use auto."
    )
    return advice


def advise_on_near_duplicates(found: dict[str, DuplicateRows], rows: int) -> list[str]:
    advice = []
    for name, near in found.items():
        if near.conflicting_rows:
            advice.append(
                f"{near.conflicting_rows:,} rows have the same {shown(name)} as a row of another class, or nearly so. "
                "Check their labels."
            )
        if near.rows > 0.01 * rows:
            advice.append(
                f"{near.rows:,} rows repeat an earlier one's {shown(name)}, or nearly so. test_size and compare keep "
                "each set on one side of a split, and thin drops such rows first."
            )
    return advice


def _on_balance(classes: Strata, minority: int) -> list[str]:
    counts, name = classes.counts, shown(classes.names[minority])
    ratio, share = counts.max() / counts[minority], counts[minority] / counts.sum()
    if ratio < MILD_IMBALANCE:
        return [f"The classes are close to even ({ratio:.1f} to 1), so resampling is unlikely to help."]
    rule = (
        f"call a row {name} when its score is above about {share:.3g}, not 0.5"
        if len(classes.present()) == 2
        else "take the class with the greatest score ÷ prior"
    )
    advice = [
        f"{name} is outnumbered {ratio:,.1f} to 1. Always answering {shown(classes.names[classes.largest()])} is "
        f"{counts.max() / counts.sum():.1%} accurate, so judge a model by G-mean, recall or PR AUC, not accuracy.",
        "First try the table as it is, and tune the threshold on held-out scores (threshold does). That leaves a "
        "model's probabilities true, while resampling and weights inflate the minority's. Only a well calibrated "
        f"model, as boosted trees seldom are, can do without: {rule}.",
    ]
    if counts[minority] >= PLENTY_OF_ROWS:
        advice.append(f"There are enough rows of {name} for random-under to lose little, and it makes training faster.")
    return advice


def _on_difficulty(name: str, size: int, types: dict[str, int]) -> str:
    total = sum(types.values())
    safe, isolated = types["safe"] / total, (types["rare"] + types["outlier"]) / total
    # Even classes of few rows rank badly, and with a few dozen trees cannot split at all.
    under = "bags of random-under at ratio=0.2" if size < PLENTY_OF_ROWS else "random-under"
    if safe >= 0.7:
        return f"{safe:.0%} of the rows of {name} lie among their own class, so it should be easy to learn as it is."
    if isolated >= 0.5:
        return (
            f"{isolated:.0%} of the rows of {name} are rare or outliers, surrounded by other classes. SMOTE would "
            f"put new rows among those, so if you resample, try {under}. Better features would help most."
        )
    return (
        f"{name} overlaps other classes: only {safe:.0%} of its rows lie safely among their own. Finding more of it "
        f"will cost false alarms. If you resample, try {under}, or smote-enn."
    )
