import numpy as np
import pyarrow as pa
import pytest

from rebalance.errors import InvalidInputError, RebalanceError
from tests.support import blobs, resample

rng = np.random.default_rng(0)


def csv_of(columns):
    return "\n".join([",".join(columns), *(",".join(map(str, row)) for row in zip(*columns.values(), strict=True))])


both_ways = pytest.mark.parametrize("saved", [dict, csv_of])
CLINIC = {"births": [0, 1, 2, 3] * 10, "bmi": [0.0, *np.arange(20.5, 39.5)] * 2, "y": [0] * 30 + [1] * 10}


@both_ways
def test_a_marker_for_one_column_holds_in_no_other(saved):
    columns = resample("smote", saved(CLINIC), missing_in=["BMI=0"]).diagnostics["columns"]
    assert [columns[name]["missing"] for name in ("births", "bmi")] == [0, 2]


def test_a_marker_for_an_unknown_column_is_refused():
    with pytest.raises(InvalidInputError, match="missing_in is 'bmj'"):
        resample("smote", CLINIC, missing_in=["bmj=0"])


@both_ways
def test_a_general_marker_spares_a_label_that_it_cannot_do_without(saved):
    result = resample("smote", saved(CLINIC | {"y": [-9] * 2 + [0] * 28 + [1] * 10}), missing=["-9", "0"])
    assert result.counts == {"0": 28, "1": 28}
    assert result.diagnostics["rows"]["unlabelled"] == 2
    assert result.diagnostics["columns"]["births"]["missing"] == 9


@both_ways
def test_a_general_marker_otherwise_holds_in_the_target(saved):
    assert resample("smote", saved(CLINIC | {"y": [0, 1, 1, 2] * 10}), missing=["0"]).counts == {"1": 20, "2": 20}


@pytest.mark.parametrize("attacks", [["scan"] * 10, ["scan"] * 6 + ["worm"] * 4])
def test_blank_labels_can_be_a_class_and_the_message_says_how(attacks):
    text = csv_of(CLINIC | {"y": [""] * 30 + attacks})
    try:
        message = resample("smote", text).warnings["unlabelled_rows"]
    except InvalidInputError as error:
        message = error.detail
    assert "blank_label" in message
    result = resample("smote", text, blank_label="normal")
    assert result.counts == dict.fromkeys(["normal", *attacks], 30)
    assert result.content.decode().startswith(text)


@pytest.mark.parametrize(
    "prices",
    [
        rng.lognormal(6, 0.6, 3000).astype(int),
        rng.integers(100, 400, 9000) * 500,
        rng.integers(10**6, size=3000) // 2 * 2,
    ],
)
def test_whole_number_prices_are_not_classes(prices):
    with pytest.raises(InvalidInputError, match="task=classification") as refused:
        resample("random-over", {"x": rng.normal(size=len(prices)), "y": prices})
    assert refused.value.code == "continuous_target"


def test_task_makes_them_classes():
    prices = rng.lognormal(5, 0.6, 600).astype(int)
    result = resample("random-over", {"x": rng.normal(size=600), "y": prices}, task="classification")
    assert len(result.counts) == len(set(prices))


@pytest.mark.parametrize("ids", [np.arange(300), rng.choice(10**6, 300, replace=False)])
def test_class_ids_with_several_rows_each_are_classes(ids):
    y = np.repeat(ids, rng.integers(3, 9, 300))
    assert len(resample("random-over", {"x": rng.normal(size=len(y)), "y": y}).counts) == 300


@pytest.mark.parametrize(
    ("name", "role"),
    [("sample_weight", "ignored"), ("Sample Weights", "ignored"), ("weight", "numeric"), ("birth_weight", "numeric")],
)
def test_row_weights_are_no_feature(name, role):
    data = blobs(60, 20) | {name: rng.random(80)}
    assert resample("smote", data).diagnostics["columns"][name]["role"] == role


def classes_of(labels, **fields):
    text = "x,y\n" + "".join(f"{i * 7 % 5}.5,{label}\n" for i, label in enumerate(labels))
    return resample("class-weight", text, **fields).counts


@pytest.mark.parametrize(
    ("labels", "fields", "counts"),
    [
        (["a", " a", "a ", "b"], {}, {"a": 3, "b": 1}),
        (["caf\u00e9", "cafe\u0301", "thé"], {"encoding": "utf-8"}, {"café": 2, "thé": 1}),
        (["1", "1.0", "+1", "0", "0.00"], {}, {"0": 2, "1": 3}),
        (["1", "1.0", "other"], {}, {"1": 2, "other": 1}),
        (["01", "1", "01"], {}, {"01": 2, "1": 1}),
        (["True", "False", "True"], {}, {"False": 1, "True": 2}),
        (["NA", "US", "NA", ""], {}, {"NA": 2, "US": 1}),
        (["0", "1", "NA", "?"], {}, {"0": 1, "1": 1}),
        (["Yes", "yes", "yes", "no"], {"label_case": "merge"}, {"no": 1, "yes": 3}),
        (["Yes", "yes", "yes", "no"], {"label_case": "keep"}, {"Yes": 1, "no": 1, "yes": 2}),
    ],
)
def test_what_makes_a_class(labels, fields, counts):
    assert classes_of(labels, **fields) == counts


@pytest.mark.parametrize(
    ("labels", "code"),
    [
        (["Yes", "yes", "no"], "label_case"),
        (["TRUE", "true", "false"], "label_case"),
        (["a", "a", ""], "single_class"),
        ([i / 7 for i in range(50)], "continuous_target"),
        ([i // 3 for i in range(3003)], "too_many_classes"),
    ],
)
def test_unusable_labels_are_refused(labels, code):
    with pytest.raises(RebalanceError) as refusal:
        classes_of(labels)
    assert refusal.value.code == code


def test_words_that_could_mean_missing_are_still_classes():
    assert classes_of(["None", "1", "2", "None"]) == {"1": 1, "2": 1, "None": 2}
    assert classes_of(["-", "1", "-"]) == {"1": 1, "-": 2}
    assert classes_of(["25%", "50%", "25%"]) == {"25%": 2, "50%": 1}
    assert classes_of(["a", "b", "NA"], missing=["NA"]) == {"a": 1, "b": 1}


@pytest.mark.parametrize("kind", [pa.decimal32(5, 2), pa.decimal128(38, 10)])
def test_decimal_labels_have_plain_names(kind):
    data = blobs(30, 10)
    assert resample("smote", data | {"y": pa.array(data["y"].tolist(), kind)}).counts == {"0": 30, "1": 30}


@pytest.mark.parametrize(
    ("sizes", "fields", "after"),
    [
        ((50, 20, 3), {}, [20, 20, 3]),
        ((50, 20, 3), {"classes": ["0", "2"]}, [3, 20, 3]),
        ((50, 50, 3), {}, [3, 3, 3]),
        ((50, 50, 1), {}, [50, 50, 1]),
    ],
)
def test_which_class_counts_as_the_smallest(sizes, fields, after):
    assert list(resample("random-under", blobs(*sizes), **fields).counts.values()) == after
