import io
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from tests.support import resample, run


def visits(name="patient_id", ids=None, patients=80, each=5, seed=0):
    """A patient's rows look alike and share a label that no feature predicts."""
    rng = np.random.default_rng(seed)
    ids = rng.choice(10**8, patients, replace=False) if ids is None else np.asarray(ids)
    who = rng.permutation(np.repeat(np.arange(patients), each))
    features = {f"x{i}": rng.normal(size=patients)[who] + rng.normal(0, 0.02, len(who)) for i in range(3)}
    return {name: ids[who], **features, "y": (rng.permutation(patients) < patients // 3).astype(int)[who]}


def parts(result):
    with zipfile.ZipFile(io.BytesIO(result.content)) as archive:
        return [pa.ipc.open_file(archive.read(f"{name}.arrow")).read_all() for name in ("train", "test")]


def roc_auc(data, **fields):
    report = run("compare", data, target="y", model="knn", methods=["smote"], **fields).diagnostics
    return next(each["scores"]["roc_auc"]["mean"] for each in report["results"] if each["method"] == "none"), report


def test_repeated_patients_do_not_make_noise_look_learnable():
    score, report = roc_auc(visits())
    assert abs(score - 0.5) < 0.15
    assert report["group"] == "patient_id"
    assert any("'patient_id'" in each["message"] for each in report["warnings"] if each["code"] == "group_found")


def test_group_none_makes_it_an_ordinary_column_again():
    score, report = roc_auc(visits(), group="none")
    assert score > 0.9
    assert (report["group"], report["label_leaks"]) == (None, [])


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("patient_nbr", None),
        ("CustomerID", [f"C{i:04}" for i in range(80)]),
        ("Account No", range(80)),
        ("device", [f"{i * 7919:x}" for i in range(80)]),
        ("c1", None),
        ("kundennummer", range(80)),
        ("who", [f"person {i}" for i in range(80)]),
        ("user_id", np.arange(80.0)),
    ],
)
def test_an_entity_is_kept_whole_and_new_rows_have_real_ids(name, ids):
    data = visits(name, ids)
    train, test = (set(part[name].to_pylist()) for part in parts(resample("smote", data, test_size=0.3)))
    assert not train & test
    assert train | test == set(data[name].tolist())


def test_an_ignored_id_still_joins_its_rows():
    assert resample("smote", visits(), ignore=["patient_id"]).diagnostics["group"] == "patient_id"


@pytest.mark.parametrize("name", ["state", "admission_type_id", "customer_age", "device_type", "zip", "store_id", "v"])
@pytest.mark.parametrize("as_text", [False, True])
def test_an_ordinary_category_is_no_entity(name, as_text):
    rng = np.random.default_rng(1)
    level = rng.integers(40, size=4000)
    y = rng.random(4000) < rng.uniform(0.05, 0.45, 40)[level]
    data = {name: level.astype(str) if as_text else level, "x": rng.normal(size=4000), "y": y}
    assert resample("random-under", data).diagnostics["group"] is None


def test_neither_a_telling_measurement_nor_copied_rows_are_an_entity():
    rng = np.random.default_rng(2)
    dose = rng.geometric(0.01, 3000)
    measured = {"dose": dose, "x": rng.normal(size=3000), "y": dose + rng.normal(0, 30, 3000) > 200}
    copied = {name: np.tile(rng.integers(2 if name == "y" else 10**6, size=200), 4) for name in ("a", "b", "y")}
    assert [resample("random-under", data).diagnostics["group"] for data in (measured, copied)] == [None, None]


def test_with_time_a_found_group_leaves_no_row_out():
    result = resample("random-over", visits() | {"day": np.arange(400) // 4}, test_size=0.25, time_column="day")
    train, test = parts(result)
    assert result.diagnostics["split"]["left_out"] == 0
    assert max(train["day"].to_pylist()) < min(test["day"].to_pylist())
    assert "'patient_id'" in result.warnings["group_found"]


@pytest.mark.parametrize("seed", range(5))
def test_one_common_value_that_tells_the_label_makes_no_entity(seed):
    rng = np.random.default_rng(seed)
    days = np.where(rng.random(3000) < 0.2, -1, rng.integers(10**5, size=3000))
    data = {"since": days, "x": rng.normal(size=3000), "y": (days > 0) & (rng.random(3000) < 0.4)}
    assert resample("random-under", data).diagnostics["group"] is None


def test_a_few_usual_values_with_a_tail_of_rare_ones_make_no_entity():
    rng = np.random.default_rng(0)
    values = rng.choice(100, 30, replace=False)
    minutes = rng.choice(values, 900, p=np.append([0.18] * 5, [0.004] * 25))
    data = {"wait": minutes, "x": rng.normal(size=900), "y": np.isin(minutes, values[::3])}
    assert resample("random-under", data).diagnostics["group"] is None


def test_a_whole_number_that_rises_with_another_column_is_no_entity():
    data = visits("asked", ids=np.arange(80) * 1000 + 90_000)
    data["area"] = data["asked"] / 100 + np.random.default_rng(1).normal(0, 100, 400)
    assert resample("random-under", data).diagnostics["group"] is None
    assert resample("random-under", data | {"area": data["x0"] ** 2}).diagnostics["group"] == "asked"
