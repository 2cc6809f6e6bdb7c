"""The cleaning methods keep the rows that imbalanced-learn keeps, or that a literal rule keeps where it departs."""

import numpy as np
import pytest
from imblearn import under_sampling as peer

from rebalance.core.neighbors import neighborhoods, spans
from rebalance.methods.clean import condensed_nn
from rebalance.tables import table as table_module
from tests.methods.rows import distances, kept, kept_by, nearest_others, unscaled
from tests.support import blobs, matrix, resample

two_and_more_classes = pytest.mark.parametrize("sizes", [(400, 60), (300, 40, 200, 150)])


def on_a_grid(*sizes):
    """Full of identical rows and equal distances."""
    return {name: np.rint(values * 2) if name != "y" else values for name, values in blobs(*sizes).items()}


def vote(labels):
    return np.bincount(labels).argmax()


@two_and_more_classes
@pytest.mark.parametrize(
    ("method", "fields", "sampler"),
    [
        ("tomek", {}, peer.TomekLinks()),
        ("tomek", {"clean_minority": True}, peer.TomekLinks(sampling_strategy="all")),
        ("tomek", {"classes": [1]}, peer.TomekLinks(sampling_strategy=[1])),
        ("enn", {}, peer.EditedNearestNeighbours()),
        ("enn", {"rule": "mode", "k": 4}, peer.EditedNearestNeighbours(kind_sel="mode", n_neighbors=4)),
        ("enn", {"clean_minority": True}, peer.EditedNearestNeighbours(sampling_strategy="all")),
        ("repeated-enn", {}, peer.RepeatedEditedNearestNeighbours()),
        ("repeated-enn", {"rule": "mode"}, peer.RepeatedEditedNearestNeighbours(kind_sel="mode")),
        ("repeated-enn", {"max_rounds": 2}, peer.RepeatedEditedNearestNeighbours(max_iter=2)),
        ("all-knn", {}, peer.AllKNN()),
        ("all-knn", {"rule": "mode", "k": 5}, peer.AllKNN(kind_sel="mode", n_neighbors=5)),
    ],
)
def test_the_same_rows_as_imbalanced_learn(sizes, method, fields, sampler):
    data = blobs(*sizes)
    ours = kept(method, data, **fields)
    theirs = kept_by(sampler, data)
    spared = np.flatnonzero(~np.isin(data["y"], data["y"][theirs]))  # a class that it empties
    assert ours == sorted([*theirs, *spared])
    assert len(ours) < sum(sizes)


@pytest.mark.parametrize(
    ("method", "sampler"), [("repeated-enn", peer.RepeatedEditedNearestNeighbours()), ("all-knn", peer.AllKNN())]
)
def test_rounds_end_once_a_class_is_below_the_minority(method, sampler):
    data = blobs(150, 100, apart=0.4)
    result = unscaled(method, data)
    assert result.column("_source_row").tolist() == kept_by(sampler, data)
    assert len(result.diagnostics["details"]["removed_by_round"]) == 1


def test_all_knn_may_go_on_below_the_minority():
    result = unscaled("all-knn", blobs(150, 100, apart=0.4), allow_minority=True)
    assert np.count_nonzero(result.diagnostics["details"]["removed_by_round"]) == 3


def test_all_knn_with_the_original_voters_drops_rows_that_fail_at_any_k():
    data = blobs(400, 60)
    y, near = data["y"], nearest_others(matrix(data), 5)
    good = [i for i in range(460) if y[i] == 1 or all(vote(y[near[i, :k]]) == 0 for k in range(1, 6))]
    assert kept("all-knn", data, voters="original", rule="mode", k=5) == good


@pytest.mark.parametrize("method", ["enn", "repeated-enn", "all-knn", "neighborhood-cleaning"])
@pytest.mark.parametrize("table", [blobs, on_a_grid])
def test_proving_rows_safe_on_samples_changes_no_result(method, table, monkeypatch):
    data = table(3000, 100, 120)
    searched = kept(method, data)
    monkeypatch.setattr(neighborhoods, "WORTH_PROVING", 1)
    monkeypatch.setattr(neighborhoods, "TREE_COLUMNS", 0)
    monkeypatch.setattr(neighborhoods, "SAMPLE_SIZES", (64, 512))
    asked, search = [], neighborhoods.neighbors_within
    monkeypatch.setattr(neighborhoods, "neighbors_within", lambda *a: asked.append(len(a[2])) or search(*a))
    assert kept(method, data) == searched
    assert asked[0] < 2000


def test_tomek_links_are_the_mutual_nearest_pairs():
    data = blobs(500, 90, 70)
    y, nearest = data["y"], nearest_others(matrix(data), 1)[:, 0]
    linked = (nearest[nearest] == np.arange(660)) & (y[nearest] != y)
    result = unscaled("tomek", data, clean_minority=True)
    assert result.column("_source_row").tolist() == np.flatnonzero(~linked).tolist()
    assert result.diagnostics["details"]["links"] == linked.sum() / 2 > 0


@pytest.mark.parametrize("table", [blobs, on_a_grid])
def test_tomek_links_are_the_same_however_the_table_is_cut_up(table, monkeypatch):
    data = table(500, 90, 70)
    whole = kept("tomek", data, clean_minority=True)
    monkeypatch.setattr(table_module, "MOST_BLOCK_ROWS", 64)
    monkeypatch.setattr(spans, "SPAN_BYTES", 128 * 3 * 8)
    longest, join = [], spans.joined_points
    monkeypatch.setattr(spans, "joined_points", lambda blocks: longest.append(len(blocks)) or join(blocks))
    assert kept("tomek", data, clean_minority=True) == whole
    assert len(whole) < 660
    assert max(longest) == 2


@two_and_more_classes
@pytest.mark.parametrize("min_class_size", [0.5, 5])
def test_neighborhood_cleaning_lets_no_row_vote_for_itself(sizes, min_class_size):
    data = blobs(*sizes)
    y, near = data["y"], nearest_others(matrix(data), 3)
    gone = set()
    for i in range(len(y)):
        if vote(y[near[i]]) != y[i]:
            gone |= {i} if y[i] != 1 else {j for j in near[i] if y[j] != 1 and sizes[y[j]] >= min_class_size * sizes[1]}
    assert kept("neighborhood-cleaning", data, min_class_size=min_class_size) == sorted(set(range(len(y))) - gone)


def classified(between, y, row, store, k):
    store = np.array(sorted(store))
    return vote(y[store[np.argsort(between[row, store], kind="stable")[:k]]])


@pytest.fixture
def rows_in_their_order(monkeypatch):
    class First:
        def permutation(self, rows):
            return rows

    monkeypatch.setattr(condensed_nn, "class_rng", lambda *_: First())


@pytest.mark.usefixtures("rows_in_their_order")
@pytest.mark.parametrize("k", [1, 2, 3])
def test_condensed_nn_is_harts_rule(k, monkeypatch):
    monkeypatch.setattr(condensed_nn, "CHUNK", 37)
    data = blobs(200, 30, 120)
    y, between = data["y"], distances(matrix(data), matrix(data))
    expected = set()
    for label in (0, 2):
        rows = np.flatnonzero(y == label)
        store, size = {*np.flatnonzero(y == 1), rows[0]}, 0
        while len(store) > size:
            size = len(store)
            for row in rows:
                if row not in store and classified(between, y, row, store, k) != label:
                    store.add(row)
        expected |= store
    assert kept("condensed-nn", data, k=k) == sorted(expected)


@pytest.mark.parametrize("chunk", [50, 4000])
def test_condensed_nn_draws_a_voter_evenly_from_identical_rows_old_and_new(chunk, monkeypatch):
    """Against m rival twins, the stored count s grows by m ÷ (m + s) with each of n rows, to √(m² + 2mn) − m."""
    monkeypatch.setattr(condensed_nn, "CHUNK", chunk)
    data = {"x": [1.0] * 4100 + [9.0], "y": [0] * 4000 + [1] * 101}
    assert resample("condensed-nn", data).counts["0"] == pytest.approx(800, abs=60)


@pytest.mark.usefixtures("rows_in_their_order")
@two_and_more_classes
def test_one_sided_selection_is_imbalanced_learns_from_the_same_seeds(sizes):
    class First(np.random.RandomState):
        def randint(self, low, high, size):
            return np.arange(size)

    data = blobs(*sizes)
    sampler = peer.OneSidedSelection(n_seeds_S=3, random_state=First())
    assert kept("one-sided-selection", data, start_rows=3) == kept_by(sampler, data)


def test_stray_classes_are_cleaned_only_when_named():
    data = blobs(200, 40, 4, 1, apart=0.2)
    assert [resample("enn", data).counts[label] for label in "123"] == [40, 4, 1]
    named = resample("enn", data, classes=[1], rule="mode").counts
    assert named["0"] == 200
    assert named["1"] < 40
