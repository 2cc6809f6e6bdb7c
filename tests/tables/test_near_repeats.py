"""Texts and vectors that are the same, or nearly so: in splits, in diagnose, and thinned."""

import io
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from tests.support import resample, run
from tests.tables.texts import HAN, as_lists, embeddings, labels, sentences, warned

Y = labels(500, 100)
# The first 100 rows come three times, and the next 100 twice.
FAMILY = np.concatenate([np.arange(600), np.arange(200), np.arange(100)])


def edited(texts):
    edits = [str, lambda text: f"{text.upper()}!", lambda text: f"{text[:7]}x{text[8:]}", lambda text: f"{text} ok"]
    return [edits[row % 4 * (row >= 600)](texts[own]) for row, own in enumerate(FAMILY)]


def jittered(width):
    vectors = embeddings(Y, width)[FAMILY]
    return as_lists(vectors + np.random.default_rng(1).normal(size=vectors.shape) * 0.1 / width**0.5)


COLUMNS = {
    "text": edited(sentences(Y)),
    "chinese": edited(sentences(Y, HAN, "", 24)),
    "vector": jittered(32),
    "wide": jittered(384),
}
every_column = pytest.mark.parametrize("cells", COLUMNS.values(), ids=COLUMNS)


def split(cells, y):
    columns = {"c": cells, "x": np.random.default_rng(0).normal(size=len(y)), "y": y}
    result = resample("random-over", columns, test_size=0.25, provenance=True)
    with zipfile.ZipFile(io.BytesIO(result.content)) as archive:
        parts = [pa.ipc.open_file(archive.read(f"{name}.arrow")).read_all() for name in ("train", "test")]
    return *(part["_source_row"].to_numpy() for part in parts), warned(result.diagnostics)


@every_column
def test_repeats_beside_columns_that_differ_stay_on_one_side(cells):
    train, test, warnings = split(cells, Y[FAMILY])
    assert not set(FAMILY[train]) & set(FAMILY[test])
    assert len(test) == pytest.approx(225, abs=5)
    assert "repeats_split" not in warnings


@every_column
def test_diagnose_counts_them_and_those_whose_labels_conflict(cells):
    y = Y[FAMILY]
    y[750] = 1 - y[750]
    found = run("diagnose", {"c": cells, "y": y}, target="y").diagnostics
    near = found["near_duplicates"]["c"]
    assert (near["rows"], near["conflicting_rows"], near["examples"]) == (300, 2, [[150, 750]])
    assert any("300 rows repeat an earlier one's 'c'" in line for line in found["advice"])


def test_empty_cells_and_places_on_a_map_repeat_nothing():
    texts = [text if row % 2 else "N/A" * (row % 4 == 0) for row, text in enumerate(sentences(Y))]
    places = as_lists(np.random.default_rng(0).random((600, 2)))
    found = run("diagnose", {"t": texts, "p": places, "y": Y}, target="y").diagnostics["near_duplicates"]
    assert found["t"]["rows"] == 0
    assert found["p"]["rows"] <= 3


def test_a_class_of_one_template_is_still_split_but_not_its_exact_repeats():
    texts, template = sentences(Y), "your parcel could not be delivered today so please pay the fee under number {}"
    texts = np.array([template.format(row % 40) if Y[row] else text for row, text in enumerate(texts)])
    train, test, warnings = split(texts, Y)
    assert Y[test].sum() == pytest.approx(25, abs=3)
    assert not set(texts[train]) & set(texts[test])
    assert "'c'" in warnings["repeats_split"]


@every_column
@pytest.mark.parametrize("final", [500, 560, 137])
def test_thinning_drops_repeats_before_any_other_row(cells, final):
    result = resample("thin", {"c": cells, "y": Y[FAMILY]}, counts={"0": final}, provenance=True)
    kept = result.column("_source_row")[result.column("y") == 0]
    assert len(kept) == final
    assert len(set(FAMILY[kept])) == min(final, 500)


def test_thinning_keeps_every_rare_sort_of_row():
    rng = np.random.default_rng(0)
    sorts = np.concatenate([np.zeros(900, int), np.arange(100) // 4 + 1, np.full(30, 26)])
    vectors = rng.normal(size=(27, 16))[sorts] + 0.2 * rng.normal(size=(1030, 16))
    result = resample("thin", {"v": as_lists(vectors), "y": sorts == 26}, provenance=True)
    assert set(sorts[result.column("_source_row")]) == set(range(27))
    assert len(result.table) == 60
