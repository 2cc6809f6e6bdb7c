"""Lists of numbers as one feature."""

import numpy as np
import pyarrow as pa
import pytest

from tests.support import resample, run
from tests.tables.texts import as_lists, embeddings, labels, roc_auc, warned

Y = labels(200, 40)
VECTORS = embeddings(Y)


def vectors_of(result):
    return np.array(result.table["v"].to_pylist(), float)


def test_an_embedding_beside_numbers_scores_as_its_numbers_do_as_columns():
    noise = {f"x{i}": values for i, values in enumerate(np.random.default_rng(1).normal(size=(3, 240)))} | {"y": Y}
    forms = {"v": as_lists(VECTORS)}, {f"v{i}": values for i, values in enumerate(VECTORS.T)}
    ours, spread = (
        roc_auc(run("compare", noise | form, target="y", model="logistic", methods=["none"]).diagnostics)
        for form in forms
    )
    assert ours == pytest.approx(spread, abs=0.005)
    assert ours > 0.7


def test_a_new_vector_lies_between_its_parent_and_one_of_the_nearest():
    vectors = VECTORS * 3
    result = resample("smote", {"v": as_lists(vectors), "y": Y}, provenance=True)
    parents, neighbors = (result.table[name][240:].to_numpy() for name in ("_source_row", "_neighbor_row"))
    for made, parent, neighbor in zip(vectors_of(result)[240:], parents, neighbors, strict=True):
        distances = np.linalg.norm(vectors - vectors[parent], axis=1)
        assert distances[neighbor] <= np.sort(distances[Y == 1])[5]
        legs = np.linalg.norm(vectors[[parent, neighbor]] - made, axis=1)
        assert legs.sum() == pytest.approx(distances[neighbor])
    assert result.diagnostics["rules"]["copy_share"] == 0


@pytest.mark.parametrize(
    "kind",
    [pa.list_(pa.float32()), pa.large_list(pa.float64()), pa.list_(pa.float16(), 32), pa.list_(pa.int8())],
    ids=str,
)
def test_new_vectors_keep_their_type(kind):
    vectors = np.rint(VECTORS * 127) if pa.types.is_integer(kind.value_type) else VECTORS
    result = resample("smote", {"v": as_lists(vectors, kind), "y": Y})
    assert result.table["v"].type == kind
    assert len(np.unique(vectors_of(result), axis=0)) > 380


@pytest.mark.parametrize(
    "method", ["smote", "svm-smote", "rose", "polynom-fit-smote", "cluster-centroids", "smote-enn"]
)
def test_new_vectors_keep_unit_length(method):
    result = resample(method, {"v": as_lists(VECTORS, pa.list_(pa.float32())), "y": Y})
    assert np.linalg.norm(vectors_of(result), axis=1) == pytest.approx(1, abs=1e-6)


def test_width_adds_nothing_to_a_vectors_share_of_the_distance():
    others = {"x": np.random.default_rng(1).normal(size=240) + Y, "c": np.arange(240) % 3 == 0, "y": Y}
    narrow, wide = (
        resample("smote", others | {"v": as_lists(np.tile(VECTORS, times))}, provenance=True) for times in (1, 20)
    )
    assert narrow.table["_neighbor_row"].equals(wide.table["_neighbor_row"])
    assert wide.diagnostics["mu"] == pytest.approx(narrow.diagnostics["mu"])
    assert wide.diagnostics["category_weight"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("cell", "fault"), [(None, "none"), ([], "none"), ([1.0] * 31, "31 numbers"), ([None] * 32, "a missing or")]
)
def test_a_cell_that_is_no_vector_is_named_by_its_row_and_never_blended(cell, fault):
    row, cells = int(np.flatnonzero(Y)[3]), VECTORS.tolist()
    cells[row] = cell
    result = resample("smote", {"v": cells, "y": Y}, provenance=True)
    assert f"row {row + 1} has {fault}" in warned(result.diagnostics)["missing_vectors"]
    assert result.diagnostics["columns"]["v"]["missing"] == 1
    for made, parent in zip(result.table["v"].to_pylist(), result.column("_source_row"), strict=True):
        assert made == cell if parent == row else np.linalg.norm(made) == pytest.approx(1)


@pytest.mark.parametrize("operation", ["resample/smote", "diagnose", "compare"])
def test_a_column_that_is_left_out_is_named_with_the_reason(operation):
    odd = {"ragged": [[1.0] * (i % 5) for i in range(240)], "raw": [b"a", b"b"] * 120, "same": [1] * 240}
    fields = {"methods": ["none"], "model": "logistic"} if operation == "compare" else {}
    found = run(operation, odd | {"v": as_lists(VECTORS), "y": Y}, target="y", **fields).diagnostics
    assert [found["columns"][name]["reason"] for name in odd] == ["nested", "binary", "constant"]
    assert sum(each["code"] == "ignored_columns" for each in found["warnings"]) == 2
