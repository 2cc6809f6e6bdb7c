"""One trial: resample a fold's training rows, fit a model to them, and score it on the fold's untouched test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from pydantic import Field

from rebalance.core.classes import Classes, check_result_rows
from rebalance.core.folds import Fold, capped_sizes, sample_by_class
from rebalance.core.metrics import Metric, all_scores, confusion_matrix
from rebalance.core.points import Floats, Ints, Points
from rebalance.core.runtime import collecting_warnings, map_blocks, warn
from rebalance.errors import InvalidInputError, shown
from rebalance.evaluation.models import MODELS, ModelName, Prediction, Task, load_libraries
from rebalance.evaluation.splitting import find_ties, make_folds
from rebalance.methods.method import Params, Step
from rebalance.methods.running import run, single_steps
from rebalance.tables.features.fitting import fit_features
from rebalance.tables.features.roles import Role
from rebalance.tables.frame import Frame
from rebalance.tables.options import TableFields

# A larger table is judged on a sample with the same class shares, though a class keeps so many of its rows.
MOST_ROWS, MOST_CELLS, FEWEST_ROWS, FEWEST_OF_A_CLASS = 400_000, 10_000_000, 10_000, 100
SENDABLE_CELLS = 1_000_000
FARTHEST = 1e30


class TrialParams(Params):
    model: ModelName = Field("boosting", description="The kind of model that you will train.")
    metric: Metric = Field("g_mean", description="What to rank by.")
    folds: int = Field(5, ge=2, le=20, description="Folds of the cross-validation.")
    repeats: int = Field(1, ge=1, le=20, description="How many times the folds are drawn. Once with time_column.")


@dataclass(frozen=True)
class Bench:
    """The rows, folds and model that every candidate is tried on."""

    frame: Frame
    roles: dict[str, Role]
    folds: list[Fold]
    params: TrialParams
    classes: Classes  # of the whole table, where `frame` is a sample

    @property
    def positive(self) -> int | None:
        return self.classes.smallest(warn_of_strays=False) if len(self.classes.names) == 2 else None

    @property
    def is_sample(self) -> bool:
        return bool(len(self.frame.labels) < self.classes.counts.sum())

    @property
    def columns(self) -> int:
        return sum(role.kind in ("numeric", "categorical") for role in self.roles.values())

    @property
    def cells(self) -> int:
        return len(self.frame.labels) * self.columns

    @property
    def fit_rows(self) -> int:
        return MODELS[self.params.model].rows_for(self.columns)


@dataclass(frozen=True)
class Outcome:
    scores: dict[str, float]
    confusion: Floats


@dataclass(frozen=True)
class Trial:
    plain: Outcome
    moved: Outcome  # of the same model, deciding by probability ÷ training share
    sampled: bool
    warnings: list[dict[str, str]]


def make_bench(frame: Frame, roles: dict[str, Role], fields: TableFields, params: TrialParams) -> Bench:
    frame = frame.labelled().without_records()
    classes, rows = frame.classes, len(frame.labels)
    most = min(MOST_ROWS, max(FEWEST_ROWS, MOST_CELLS // len(roles)))
    if rows > most:
        sizes = np.maximum(classes.counts * most // rows, np.minimum(classes.counts, FEWEST_OF_A_CLASS))
        frame = frame.take(sample_by_class(frame.labels, sizes, np.random.default_rng(params.seed)))
        warn("table_sampled", f"The folds are drawn from a random {len(frame.labels):,} of the {rows:,} rows.")
    fit_features(frame, roles, "none")[1].require_features()
    folds = make_folds(frame, find_ties(frame, roles, fields), fields, params.folds, params.repeats, params.seed)
    return Bench(frame, roles, folds, params, classes)


def run_trials(bench: Bench, asked: Sequence[tuple[Step, int]]) -> list[Trial]:
    """One for each pair of a step and a fold's number."""
    load_libraries()
    trials = list(map_blocks(partial(_trial, bench), asked, local=bench.cells > SENDABLE_CELLS))
    if any(trial.sampled for trial in trials):
        warn(
            "fits_sampled",
            f"Each method ran on its whole training fold, but a model was fitted and tested on at most "
            f"{bench.fit_rows:,} random rows, weighted to keep the class shares.",
        )
    return trials


def _trial(bench: Bench, asked: tuple[Step, int]) -> Trial:
    step, number = asked
    fold, rng = bench.folds[number], np.random.default_rng([bench.params.seed, number])
    # The test rows are drawn first, so that they are the same for every candidate.
    held_out = bench.frame.filter(fold.test)
    test, test_weights = _bounded(held_out, bench.fit_rows, rng)
    with collecting_warnings() as warnings:
        resampled, class_weights = _resampled(bench, step, bench.frame.take(np.flatnonzero(fold.train)))
    train, weights = _bounded(resampled, bench.fit_rows, rng)
    weights *= class_weights[train.labels]
    shares = np.bincount(train.labels, weights, len(train.names)) / weights.sum()
    prediction = _predicted(bench, train, weights / weights.mean(), test, shares)

    def outcome(decided: Ints) -> Outcome:
        confusion = confusion_matrix(test.labels, decided, len(test.names), test_weights)
        return Outcome(
            all_scores(test.labels, confusion, prediction.probabilities, bench.positive, test_weights), confusion
        )

    moved = (prediction.probabilities / np.where(shares > 0, shares, 1)).argmax(axis=1)
    sampled = len(train.labels) < len(resampled.labels) or len(test.labels) < len(held_out.labels)
    return Trial(outcome(prediction.labels), outcome(moved), sampled, warnings)


def _resampled(bench: Bench, step: Step, train: Frame) -> tuple[Frame, Floats]:
    """The rows to train on, and each class's weight."""
    shares, weights = train.classes.counts / np.maximum(bench.classes.counts, 1), None
    try:
        for single in single_steps(step):
            own = _for_part(single, bench.classes, train.classes, shares)
            if getattr(own.params, "classes", None) != []:
                [done] = run(own, train, bench.roles)
                train, weights = done.result, done.plan.weights
    except InvalidInputError as error:
        raise InvalidInputError(error.code, f"{shown(step.method.name)} fails on a training fold. {error}") from None
    return train, np.ones(len(train.names)) if weights is None else weights


def _for_part(step: Step, whole: Classes, part: Classes, shares: Floats) -> Step:
    """`counts` and `classes` are meant for the whole table. A part gets its share, for the classes that it has."""
    changes: dict[str, object] = {}
    if counts := getattr(step.params, "counts", None):
        check_result_rows(max(counts.values()))
        sizes = {whole.find(label, "counts"): size for label, size in counts.items()}
        changes["counts"] = {whole.names[c]: max(1, round(n * shares[c])) for c, n in sizes.items() if part.counts[c]}
    if labels := getattr(step.params, "classes", None):
        changes["classes"] = [whole.names[c] for c in whole.chosen(labels) if part.counts[c]]
    return replace(step, params=step.params.model_copy(update=changes))


def _bounded(frame: Frame, most: int, rng: np.random.Generator) -> tuple[Frame, Floats]:
    """About so many rows at most, and how many each stands for."""
    counts = frame.classes.counts
    sizes = capped_sizes(counts, most)
    frame = frame.take(sample_by_class(frame.labels, sizes, rng))
    return frame, counts[frame.labels] / sizes[frame.labels]


def _predicted(bench: Bench, train: Frame, weights: Floats, test: Frame, shares: Floats) -> Prediction:
    features, data = fit_features(train, bench.roles, bench.params.scale)
    if not (features.numeric or features.categories):
        return Prediction.likeliest(np.tile(shares, (len(test.labels), 1)))
    known, labels = np.unique(train.labels, return_inverse=True)
    points, asked = (_within_reach(part.points()) for part in (data, features.dataset(test)))
    found = MODELS[bench.params.model].predict(Task(points, labels, weights, asked, bench.params.seed % 2**32))
    probabilities = np.zeros((len(asked), len(train.names)))
    probabilities[:, known] = found.probabilities
    return Prediction(probabilities, known[found.labels])


def _within_reach(points: Points) -> Points:
    """A test row had no say in the scaling, so it may lie too far out for a model's arithmetic."""
    return replace(points, numbers=points.numbers.clip(-FARTHEST, FARTHEST))
