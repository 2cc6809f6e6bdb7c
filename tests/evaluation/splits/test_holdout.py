"""test_size, and the folds: what is held out is untouched, and has no say."""

import io
import json
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from rebalance.core.folds import capped_sizes, forward_folds, stratified_parts
from rebalance.errors import InvalidInputError
from rebalance.methods import METHODS
from rebalance.operations import OPERATIONS, Diagnostics
from tests.support import SAMPLE, Result, blobs, resample


def split(method, data, test_size=0.25, **fields):
    result = resample(method, data, test_size=test_size, provenance=True, **fields)
    with zipfile.ZipFile(io.BytesIO(result.content)) as archive:
        return [Result(archive.read(f"{name}.arrow"), result.diagnostics) for name in ("train", "test")]


def test_every_method_takes_test_size():
    for name in (*METHODS, "auto"):
        assert "test_size" in OPERATIONS[f"resample/{name}"].params.model_fields


def test_the_zip_holds_each_input_line_once_and_only_the_training_part_is_resampled():
    result = resample("smote", SAMPLE.read_bytes(), target="churned", test_size=0.25)
    archive = zipfile.ZipFile(io.BytesIO(result.content))
    assert archive.namelist() == ["train.csv", "test.csv", "diagnostics.json"]
    train, test = (archive.read(name).decode().splitlines()[1:] for name in ("train.csv", "test.csv"))
    assert sorted(train[:450] + test) == SAMPLE.read_text().splitlines()[1:]
    report = Diagnostics.model_validate(json.loads(archive.read("diagnostics.json")))
    assert report.split.test_class_counts == {"no": 137, "yes": 13}
    assert report.class_counts.after == {"no": 411, "yes": 411}
    assert len(train) == 822


@pytest.mark.parametrize(
    ("method", "fields"), [("smote", {}), ("enn", {}), ("kernel-undersample", {}), ("auto", {"model": "knn"})]
)
def test_the_test_part_has_no_say_in_scaling_neighbours_or_choices(method, fields):
    data = blobs(120, 40, apart=0.6)
    train, test = split(method, data, **fields)
    changed = data["x0"].copy()
    changed[test.column("_source_row")] *= -1000
    again, other_test = split(method, data | {"x0": changed}, **fields)
    assert again.table.equals(train.table)
    for key in ("columns", "params", "mu", "details"):
        assert again.diagnostics[key] == train.diagnostics[key]
    assert (other_test.column("x0") == changed[test.column("_source_row")]).all()
    assert not set(train.column("_source_row")) & set(test.column("_source_row"))


def test_groups_and_identical_rows_stay_on_one_side_even_when_they_link_up():
    data = {name: np.tile(values, 2) for name, values in blobs(160, 40).items()}
    data["patient"] = np.arange(400) // 4
    train, test = split("smote", data, group="patient")
    assert not set(train.column("patient")) & set(test.column("patient"))
    assert not set(train.column("x0")) & set(test.column("x0"))
    assert 85 <= len(test.table) <= 115


def test_rows_with_no_group_are_not_one_group():
    _, test = split("smote", blobs(80, 20) | {"patient": pa.array([None] * 98 + ["a", "a"])}, group="patient")
    assert test.diagnostics["split"]["test_class_counts"] == {"0": 20, "1": 5}


def test_repeats_of_a_few_combinations_are_split_like_other_rows():
    rng = np.random.default_rng(0)
    _, test = split("random-over", {"x": rng.choice(["a", "b"], 200), "y": np.arange(200) % 5 == 0})
    assert set(test.column("x")) == {"a", "b"}
    assert len(test.table) == 50
    assert "repeats_split" in test.warnings


def test_a_split_runs_forward_in_time_and_both_parts_are_in_time_order():
    train, test = split("smote", blobs(160, 40) | {"day": np.arange(200)[::-1] // 10}, time_column="day")
    assert (train.column("day").max(), test.column("day").min()) == (14, 15)
    assert all((np.diff(part.column("day")) >= 0).all() for part in (train, test))


def test_with_groups_and_time_the_rows_that_would_leak_are_left_out_and_counted():
    data = blobs(160, 40) | {"day": np.arange(200), "patient": np.where(np.arange(200) % 10, np.arange(200) // 5, -1)}
    train, test = split("random-under", data, time_column="day", group="patient")
    assert train.column("day").max() < test.column("day").min()
    assert -1 not in test.column("patient")
    assert test.diagnostics["split"]["left_out"] == 200 - test.column("day").min() - len(test.table) > 0
    assert "rows_left_out" in test.warnings


def test_unlabelled_rows_and_a_class_of_one_stay_in_training():
    data = blobs(40, 20, 1)
    labels = pa.array(data["y"], mask=(data["y"] == 0) & (np.arange(61) < 5))
    train, test = split("class-weight", data | {"y": labels}, test_size=0.8)
    assert train.table["y"].null_count == labels.null_count > 0
    assert 2 in train.column("y")
    assert "'2'" in test.warnings["class_not_in_test"]


@pytest.mark.parametrize(
    ("extra", "fields", "code"),
    [
        ({}, {"test_size": 0.001}, "cannot_split"),
        ({}, {"test_size": 1}, "invalid_field"),
        ({"g": [1] * 50}, {"group": "g"}, "cannot_split"),
        ({"t": [1] * 50}, {"time_column": "t"}, "cannot_split"),
        ({"t": [None, *range(49)]}, {"time_column": "t"}, "missing_time"),
        ({"t": np.arange(50) // 5, "g": np.arange(50) % 5}, {"time_column": "t", "group": "g"}, "cannot_split"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(extra, fields, code):
    with pytest.raises(InvalidInputError) as refusal:
        split("smote", blobs(40, 10) | extra, **fields)
    assert refusal.value.code == code


@pytest.mark.parametrize("seed", range(5))
def test_folds_share_out_each_class_evenly(seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat([0, 1, 2], [503, 31, 5]))
    parts = stratified_parts(labels, np.arange(len(labels)), [0.2] * 5, rng)
    for label in range(3):
        assert np.ptp(np.bincount(parts[labels == label], minlength=5)) <= 1


def test_forward_folds_never_train_on_the_future_or_on_a_tested_unit():
    rng = np.random.default_rng(0)
    units = rng.integers(200, size=600)
    times = units // 4 + rng.integers(5, size=600)
    folds = forward_folds(times, units, [0.25, 0.5, 0.75])
    assert len(folds) == 3
    for fold in folds:
        assert times[fold.train].max() < times[fold.test].min()
        assert not set(units[fold.train]) & set(units[fold.test])
    assert sum(fold.test.astype(int) for fold in folds).max() == 1


@pytest.mark.parametrize(("most", "sizes"), [(2000, [900, 10, 90]), (300, [200, 10, 90]), (110, [50, 10, 50])])
def test_a_bound_on_rows_falls_on_the_largest_classes(most, sizes):
    assert capped_sizes(np.array([900, 10, 90]), most).tolist() == sizes


def test_a_test_row_has_no_say_in_the_roles():
    def train(last):
        counter = np.r_[np.random.default_rng(0).permutation(80), np.arange(80, 99), last]
        result = resample(
            "enn", blobs(80, 20) | {"t": np.arange(100), "n": counter}, time_column="t", test_size=0.2, output="csv"
        )
        with zipfile.ZipFile(io.BytesIO(result.content)) as parts:
            return parts.read("train.csv")

    assert train(99) == train(500)
