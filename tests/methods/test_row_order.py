"""Sorting, reversing or shuffling the rows changes a result no more than another seed does."""

import io
import json
import zipfile
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from rebalance.methods import METHODS
from tests.support import resample, run

SEEDS, DEALS = 7, 20_000
FIELDS = {
    "self-paced": {"bags": 1},
    "chain": {"steps": [{"method": "random-under", "ratio": 0.5}, {"method": "smote"}]},
    "instance-hardness": {"trees": 10},
    "kernel-undersample": {"epsilon": 0.5, "kernel_grid": [{"name": "rbf", "gamma": 1}]},
    "kmeans-smote": {"min_share": 0.1},
}
VARIANTS = [
    ("borderline-smote", {"version": 2}),
    ("cluster-centroids", {"voting": "hard"}),
    ("condensed-nn", {"k": 2}),
    ("enn", {"rule": "mode", "k": 4}),
    ("near-miss", {"version": 2}),
    ("near-miss", {"version": 3}),
    ("polynom-fit-smote", {"topology": "bus"}),
    ("polynom-fit-smote", {"topology": "mesh"}),
    ("polynom-fit-smote", {"topology": "polynomial"}),
    ("smote-n", {"categorical": ["visits", "grade"]}),
]


def survey(*sizes):
    """Few distinct answers, so that nearly every row has twins and equally near rows, in every class."""
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(len(sizes)), sizes)
    visits = rng.integers(3, size=len(y)) + (y > 0) * rng.integers(2, size=len(y))
    columns = {"visits": visits, "grade": rng.integers(2, size=len(y)) / 10, "region": rng.choice(list("NES"), len(y))}
    return pa.table(columns | {"y": y})


def orders(table):
    """Sorted by every column from the last, that reversed, and shuffled."""
    ascending = np.lexsort([column.to_numpy() for column in table.columns])
    return [ascending, ascending[::-1], np.random.default_rng(1).permutation(len(table))]


def assert_order_does_not_show(table, outcome):
    """A permutation test: runs on one order must be no more alike than runs that are grouped at random.

    `outcome` takes a table, its rows' numbers in the original and a seed, and gives figures by name.
    """
    runs = [
        outcome(table.take(order), order, number * SEEDS + seed)
        for number, order in enumerate(orders(table))
        for seed in range(SEEDS)
    ]
    names = sorted(set().union(*runs), key=str)
    figures = np.array([[each.get(name, 0) for name in names] for each in runs], float).round(6)
    assert figures.any()
    figures = (figures - figures.mean(axis=0)) / np.maximum(figures.std(axis=0), 1e-5)
    alike = figures @ figures.T
    groups = np.arange(len(runs)) // SEEDS
    dealt = np.random.default_rng(0).permuted(np.tile(groups, (DEALS, 1)), axis=1)
    dealt = np.vstack([groups, dealt])
    likeness = sum((((dealt == group) @ alike) * (dealt == group)).sum(axis=1) for group in range(3))
    assert (likeness[1:] >= likeness[0] - 1e-6).sum() > 1


def rows_used(method, fields):
    """How often each row is kept, is a parent and is a neighbour, and how often each set of values comes out."""

    def outcome(table, numbers, seed):
        out = resample(method, table, seed=seed, provenance=True, **fields).table.to_pylist()
        figures = Counter((numbers[row["_source_row"]], row["_synthetic"]) for row in out)
        figures.update(numbers[row["_neighbor_row"]] for row in out if row.get("_neighbor_row") is not None)
        return figures + Counter((row["visits"], round(row["grade"], 1), row["region"], row["y"]) for row in out)

    return outcome


def numbers_in(answer, path=()):
    """Every number of a JSON answer, by its path."""
    if isinstance(answer, dict | list):
        items = answer.items() if isinstance(answer, dict) else enumerate(answer)
        return {name: value for key, item in items for name, value in numbers_in(item, (*path, key)).items()}
    return {path: answer} if isinstance(answer, int | float) else {}


@pytest.mark.parametrize(
    ("method", "fields"),
    [(name, FIELDS.get(name, {})) for name, method in METHODS.items() if method.plan or method.steps] + VARIANTS,
)
def test_a_method_uses_the_same_rows_in_any_order(method, fields):
    assert_order_does_not_show(survey(200, 70, 40), rows_used(method, fields))


def test_the_check_catches_a_choice_by_position():
    with pytest.raises(AssertionError):
        assert_order_does_not_show(survey(130, 40), lambda _, numbers, seed: {numbers[0]: 1, f"noise {seed}": 1})


def test_a_held_out_part_has_the_same_rows_in_any_order():
    def outcome(table, numbers, seed):
        result = resample("class-weight", table, seed=seed, test_size=0.3, provenance=True)
        held_out = pa.ipc.open_file(zipfile.ZipFile(io.BytesIO(result.content)).read("test.arrow")).read_all()
        return Counter(numbers[held_out["_source_row"].to_numpy()])

    assert_order_does_not_show(survey(130, 40), outcome)


def test_auto_scores_its_entries_the_same_in_any_order():
    def outcome(table, _, seed):
        result = resample("auto", table, seed=seed, model="knn", budget=8, folds=2, repeats=1)
        return numbers_in([result.counts, result.diagnostics["details"]["leaderboard"]])

    assert_order_does_not_show(survey(130, 40), outcome)


@pytest.mark.parametrize(
    ("operation", "fields", "told"),
    [
        ("diagnose", {"kernel_grid": [{"name": "rbf", "gamma": [0.1, 1]}]}, ["minority_types", "mu", "priors"]),
        ("compare", {"model": "knn", "methods": ["enn"], "folds": 2, "repeats": 1}, ["results"]),
    ],
)
def test_advice_is_the_same_in_any_order(operation, fields, told):
    def outcome(table, _, seed):
        answer = json.loads(run(operation, table, target="y", seed=seed, **fields).content)
        return numbers_in([answer[part] for part in told])

    assert_order_does_not_show(survey(130, 40), outcome)


def test_operations_without_a_seed_give_the_same_in_any_order():
    data = survey(130, 40)
    table = pa.table({"score": (data["visits"].to_numpy() + 1) / 7, "y": data["y"]})

    def outcome(order):
        rows = table.take(order)
        threshold = json.loads(run("threshold", rows, target="y", score=["score"], positive="1").content)
        calibrated = run("calibrate", rows, target="y", score=["score"], positive="1").column("score")[
            np.argsort(order)
        ]
        preview = [column["classes"] for column in json.loads(run("preview", rows).content)["columns"]]
        told = [threshold[part] for part in ("threshold", "scores", "curve")]
        return numbers_in([told, calibrated.tolist(), preview])

    first, *others = map(outcome, orders(table))
    assert others == [pytest.approx(first, abs=1e-6)] * 2


@pytest.mark.parametrize("order", ["minority first", "minority last", "shuffled"])
def test_labels_that_are_noise_look_like_noise_however_the_file_is_sorted(order):
    """A fifth of every set of twins is sick, so each neighbour is, by that chance."""
    rows = [f"{smoker},{region},{y}" for y in ["sick"] * 8 + ["well"] * 32 for smoker in "yn" for region in "NESW"]
    rows = {"minority first": rows, "minority last": rows[::-1]}.get(order, np.random.default_rng(0).permutation(rows))
    text = "\n".join(["smoker,region,y", *rows])
    types = json.loads(run("diagnose", text, target="y").content)["minority_types"]
    assert types == pytest.approx({"safe": 0, "borderline": 14, "rare": 28, "outlier": 22}, abs=12)
    assert resample("enn", text).counts["well"] == pytest.approx(256 * (31 * 30 * 29) / (39 * 38 * 37), abs=25)
