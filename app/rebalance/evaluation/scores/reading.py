"""A file of a model's scores: one column for a class against the rest, or a column for each class."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from rebalance.core.points import Floats, Ints, Mask
from rebalance.core.runtime import warn
from rebalance.core.strata import Strata, canonical_label
from rebalance.errors import InvalidInputError, listed, shown
from rebalance.evaluation.goals import numbers_in
from rebalance.methods.method import Label
from rebalance.tables.formats.reading import Origin, read_table
from rebalance.tables.frame import NO_LABEL, Frame
from rebalance.tables.options import ReadFields, find_column
from rebalance.tables.table import Table
from rebalance.tables.targets.classes import label_rows

Counts = Annotated[dict[Label, Annotated[float, Field(ge=1e-12, le=1e15)]], Field(min_length=2)]
REST, POSITIVE = 0, 1  # the classes of a single score column


class ScoreFields(ReadFields):
    score: list[str] = Field(
        min_length=1, description="The score column, with positive; or repeated, a column per class, named by label."
    )
    positive: Label | None = Field(None, description="The class that a single score column is for.")
    train_counts: Counts | None = Field(
        None, description='The class sizes that the model was trained on, as JSON: {"no": 500, "yes": 500}.'
    )
    true_counts: Counts | None = Field(None, description="The class sizes, or shares, where the model is used.")
    target: str | None = Field(None, min_length=1, description="The true labels, of rows the model did not train on.")

    def key_column(self) -> str:
        return self.target or self.score[0]

    def numeric_columns(self) -> list[str]:
        return self.score

    def free_columns(self) -> list[str]:
        return [self.target] if self.target else []


class _LenientFields(ScoreFields):
    others_are_free = True


@dataclass(frozen=True)
class Scores:
    """Of the rows that have all their scores."""

    columns: list[str]
    names: tuple[str, ...]
    values: Floats  # rows × columns
    complete: Mask  # over the file's rows
    labels: Ints | None  # NO_LABEL where a row has none
    train_shares: Floats | None
    true_shares: Floats | None

    @property
    def are_probabilities(self) -> bool:
        return bool(self.values.min() >= 0 and self.values.max() <= 1 + 1e-6 and self._rows_have_weight)

    @property
    def _rows_have_weight(self) -> bool:
        return len(self.columns) == 1 or bool(self.values.any(axis=1).all())

    def probabilities(self) -> Floats:
        """rows × classes, each row summing to 1."""
        if not self.are_probabilities:
            found = f"run from {self.values.min():g} to {self.values.max():g}"
            raise InvalidInputError(
                "not_probabilities",
                f"The scores in {listed(self.columns)} {found if self._rows_have_weight else 'are all 0 in a row'}, "
                "but this takes probabilities, from 0 to 1. With true labels in target, calibrate turns any scores "
                "into those.",
            )
        values = self.values.clip(0, 1)
        return np.hstack([1 - values, values]) if len(self.columns) == 1 else values / values.sum(axis=1)[:, None]

    def truth(self) -> tuple[Mask, Ints, Floats]:
        """Which rows have a label, those labels, and weights that give the classes their true shares."""
        assert self.labels is not None
        known = self.labels != NO_LABEL
        labels = self.labels[known]
        if self.true_shares is None:
            return known, labels, np.ones(len(labels))
        return known, labels, (self.true_shares * len(labels) / np.bincount(labels))[labels]

    def by_name(self, values: Floats | Ints | None) -> dict[str, float] | None:
        return None if values is None else dict(zip(self.names, values.tolist(), strict=True))


def read_scores(source: Path | pa.Table, fields: ScoreFields) -> tuple[Table, Origin, Scores]:
    try:
        table, origin = read_table(source, fields)
    except InvalidInputError as error:
        if error.code != "stray_value":
            raise
        # It may be in a column that has no say. Reading all such as they are spelled is slower, and types fewer.
        values: dict[str, Any] = dict(fields) | {"score": fields.numeric_columns()}
        table, origin = read_table(source, _LenientFields.model_construct(**values))
    return table, origin, _scores_in(table, fields, origin)


def _scores_in(table: Table, fields: ScoreFields, origin: Origin) -> Scores:
    columns = [find_column(table.names, name, "score") for name in fields.score]
    frame = label_rows(table, fields.target, fields, origin.spellings) if fields.target else None
    if len({canonical_label(name) for name in columns} - {frame and frame.target}) < len(columns):
        raise InvalidInputError("conflicting_roles", "A column is named twice in score, or in both score and target.")
    values = numbers_in(table, columns, "score", "invalid_score")
    complete = np.asarray(np.isfinite(values).all(axis=1))
    if not complete.any():
        raise InvalidInputError("invalid_score", f"No row has a number in each of {listed(columns)}.")
    if not complete.all():
        warn("unscored_rows", f"{int((~complete).sum()):,} rows lack a finite score, and take no part.")

    named = {"train_counts": fields.train_counts, "true_counts": fields.true_counts}
    given = {field: _as_classes(counts, field) for field, counts in named.items() if counts}
    given |= {"target": frame.strata} if frame else {}
    if len(columns) == 1:
        names, places = _one_against_rest(fields, given)
    else:
        names = tuple(map(canonical_label, columns))
        places = {field: _column_places(names, classes, field) for field, classes in given.items()}

    def shares(field: str) -> Floats | None:
        if field not in given:
            return None
        return np.bincount(places[field], given[field].counts) / given[field].counts.sum()

    labels = _labels(frame, places["target"], complete, names) if frame else None
    return Scores(columns, names, values[complete], complete, labels, shares("train_counts"), shares("true_counts"))


def _as_classes(counts: Mapping[str, float], field: str) -> Strata:
    names = tuple(map(canonical_label, counts))
    if len(set(names)) < len(names):
        raise InvalidInputError("invalid_counts", f"{field} names a class twice: {listed(counts)}.")
    return Strata(names, np.array(list(counts.values())))


def _one_against_rest(fields: ScoreFields, given: dict[str, Strata]) -> tuple[tuple[str, ...], dict[str, Ints]]:
    if fields.positive is None:
        raise InvalidInputError(
            "invalid_field", "With one score column, positive must name the class that it scores, such as positive=1."
        )
    named = [set(given[field].names) for field in ("train_counts", "true_counts") if field in given]
    if named and named[0] != named[-1]:
        raise InvalidInputError(
            "unknown_class", f"Only one of train_counts and true_counts has {listed(sorted(named[0] ^ named[-1]))}."
        )
    places, positive, others = {}, fields.positive, []
    for field, classes in given.items():
        found = classes.find(fields.positive, f"Looking in {field}, positive")
        places[field] = np.where(np.arange(len(classes.names)) == found, POSITIVE, REST)
        positive, others = classes.names[found], [name for c, name in enumerate(classes.names) if c != found]
    return (others[0] if len(others) == 1 else f"not {positive}", positive), places


def _column_places(names: tuple[str, ...], classes: Strata, field: str) -> Ints:
    """The score column of each of a field's classes."""
    by_column = [classes.find(name, f"Looking in {field}, a score column") for name in names]
    if sorted(by_column) != list(range(len(classes.names))):
        raise InvalidInputError(
            "unknown_class",
            f"{field} has the classes {listed(classes.names)}, but score names {listed(names)}. Give a score "
            "column for each class, or one column and positive.",
        )
    return np.argsort(by_column)


def _labels(frame: Frame, places: Ints, complete: Mask, names: tuple[str, ...]) -> Ints:
    labels = np.append(places, NO_LABEL)[frame.labels[complete]]
    if absent := [name for c, name in enumerate(names) if c not in labels]:
        raise InvalidInputError("single_class", f"No row of {listed(absent)} has its scores. Each class needs one.")
    return labels


def warn_of_labels(scores: Scores, chosen: str, are_reversed: bool) -> None:
    if are_reversed:
        warn("scores_reversed", "Higher scores do not go with their class here. Check positive and score.")
    counts = np.bincount(scores.truth()[1])
    if counts.min() < 30:
        warn(
            "few_labels",
            f"Only {counts.min()} labelled rows are {shown(scores.names[counts.argmin()])}, so {chosen} is noisy, "
            "and will do less well on new rows than on these.",
        )
