"""Repeated rows, stray classes and time, where a careless split leaks or scores nothing."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from tests.evaluation.comparing import compare, means
from tests.support import blobs, resample


def test_the_levels_of_a_coarse_table_are_both_trained_and_tested_on():
    levels = np.arange(1500) % 30
    result = compare({"kind": [f"k{level}" for level in levels], "y": levels < 5})
    assert means(result, "g_mean")["smote"] == 1
    assert "repeats_split" in result.warnings


@pytest.mark.parametrize("copies", [3, 6])
def test_copies_of_a_row_never_test_a_model_that_trained_on_it(copies):
    noise = {name: np.tile(values, copies) for name, values in blobs(120, 30, apart=0).items()}
    assert means(compare(noise, ["none"], "knn"), "roc_auc")["none"] < 0.65


def test_a_later_copy_of_a_training_row_is_not_scored_and_a_split_says_so():
    data = blobs(240, 60, apart=0)
    data = {name: np.column_stack([values, np.roll(values, 40)]).ravel() for name, values in data.items()}
    data["t"] = np.arange(600)
    recalling = KNeighborsClassifier(1)
    assert means(compare(data, ["none"], recalling, time_column="t"), "roc_auc")["none"] < 0.6
    assert "test_rows_seen" in resample("smote", data, time_column="t", test_size=0.2).warnings


def test_a_class_that_appears_late_is_named_and_does_not_zero_the_scores():
    data = blobs(250, 50, apart=3) | {"t": np.arange(300)}
    data["y"][[70, 120, 170, 220, 270]] = [2, 3, 4, 5, 6]
    result = compare(data, time_column="t")
    assert means(result, "g_mean")["smote"] > 0.9
    assert "'6'" in result.warnings["rare_classes"]


def test_a_row_that_all_groups_share_does_not_make_them_one():
    data = blobs(250, 50) | {"g": np.repeat(np.arange(30), 10)}
    for name in ("x0", "x1", "x2"):
        data[name][::10] = 0
    result = compare(data, group="g")
    assert result.diagnostics["folds"] == 5
    assert "'g'" in result.warnings["repeats_split"]
