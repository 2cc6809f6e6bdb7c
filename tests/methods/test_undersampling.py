"""NearMiss, cluster centroids, instance hardness and drawing with replacement."""

import numpy as np
import pytest
from imblearn import under_sampling as peer

from rebalance.core.kmeans import _fill_empty
from rebalance.core.neighbors.farthest import farthest_squared
from rebalance.core.points import Points
from tests.methods.rows import distances, kept, kept_by, made, unscaled
from tests.oracles import squared_distances
from tests.support import blobs, matrix, resample


@pytest.mark.parametrize("sizes", [(400, 40), (300, 30, 200)])
@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("k", [1, 3])
def test_near_miss_keeps_imbalanced_learns_rows(sizes, version, k):
    data = blobs(*sizes)
    sampler = peer.NearMiss(version=version, n_neighbors=k, n_neighbors_ver3=8)
    assert kept("near-miss", data, version=version, k=k, m=8) == kept_by(sampler, data)


def test_near_miss_3_fills_a_short_list_at_random_and_says_so():
    data = blobs(200, 30, apart=4)
    x, majority = matrix(data), np.flatnonzero(data["y"] == 0)
    shortlist = set(majority[np.argsort(distances(x[data["y"] == 1], x[majority]))[:, :3]].ravel())
    result = unscaled("near-miss", data, version=3)
    assert result.counts == {"0": 30, "1": 30}
    assert shortlist < set(result.column("_source_row"))
    assert f"{30 - len(shortlist)} of its 30 rows" in result.warnings["fell_back"]


def test_farthest_distances_count_categories():
    rng = np.random.default_rng(0)
    points = Points(rng.standard_t(2, (300, 2)), rng.integers(3, size=(300, 2), dtype=np.int32), 4.0)
    squared = squared_distances(points, points)
    np.testing.assert_allclose(farthest_squared(points, points, 3), -np.sort(-squared)[:, :3])


def test_centroids_cover_the_class_as_closely_as_imbalanced_learns():
    data = blobs(2000, 100)
    majority = matrix(data)[data["y"] == 0]
    x, y = peer.ClusterCentroids(random_state=0).fit_resample(matrix(data), data["y"])
    ours, theirs = (
        (distances(majority, centers).min(axis=1) ** 2).sum()
        for centers in (made(unscaled("cluster-centroids", data)), x[y == 0])
    )
    assert ours == pytest.approx(theirs, rel=0.05)


def three_clumps():
    return {
        "x": [0.0, 1, 1, 6, 100, 101, 105, 200, 203, 204, 205, 50, 60, 70],
        "kind": list("abbb" + "cdc" + "efee" + "zzz"),
        "y": [0] * 11 + [1] * 3,
    }


def test_a_centroid_has_its_clusters_mean_and_its_central_rows_category():
    result = resample("cluster-centroids", three_clumps())
    assert sorted(zip(result.new("x"), result.new("kind"), strict=True)) == [(2, "b"), (102, "c"), (203, "e")]


def test_centroids_keep_boolean_one_hot_rows_valid():
    hot = np.eye(4, dtype=bool)[np.random.default_rng(0).integers(4, size=408)]
    result = resample("cluster-centroids", blobs(400, 8) | {f"hot{i}": hot[:, i] for i in range(4)})
    assert (sum(result.new(f"hot{i}") for i in range(4)) == 1).all()


def test_hard_voting_keeps_each_clusters_most_central_row():
    assert kept("cluster-centroids", three_clumps(), voting="hard") in ([1, 4, 9, 11, 12, 13], [2, 4, 9, 11, 12, 13])


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_too_few_distinct_rows_still_meet_the_target(voting):
    data = {"x": [1.5, 2.5] * 10 + [7.0, 8, 9, 10, 11, 12], "y": [0] * 20 + [1] * 6}
    result = resample("cluster-centroids", data, voting=voting)
    assert result.counts == {"0": 6, "1": 6}
    assert "2 distinct rows" in result.warnings["fell_back"]


def test_an_empty_cluster_takes_a_badly_placed_row_but_no_clusters_last():
    cluster = np.array([0, 0, 0, 2])
    _fill_empty(cluster, np.array([1.0, 5, 2, 99]), 3)
    assert cluster.tolist() == [0, 1, 0, 2]


def test_instance_hardness_keeps_much_the_rows_that_imbalanced_learn_does():
    data = blobs(300, 150, apart=0.7)
    ours, theirs = kept("instance-hardness", data), kept_by(peer.InstanceHardnessThreshold(random_state=0), data)
    ours = [row for row in ours if data["y"][row] == 0]
    assert len(ours) == 150
    assert np.isin(ours, theirs).mean() > 0.85  # Half, by chance.


def test_instance_hardness_reads_categories():
    rng = np.random.default_rng(0)
    kind = np.r_[np.repeat(["own", "shared"], 60), np.repeat("shared", 50)]
    result = resample("instance-hardness", {"x": rng.normal(size=170), "kind": kind, "y": [0] * 120 + [1] * 50})
    assert (result.column("kind")[result.column("y") == 0] == "own").mean() > 0.8  # Half, by chance.


def test_drawing_with_replacement_repeats_rows_as_often_as_chance_does():
    result = unscaled("random-under", blobs(1000, 900), replacement=True)
    drawn = result.column("_source_row")[result.column("y") == 0]
    assert len(drawn) == 900
    assert len(set(drawn)) == pytest.approx(1000 * (1 - np.exp(-0.9)), abs=30)


@pytest.mark.parametrize("far", [1e9, 1e25, 3.4e38])
def test_centroids_find_every_clump_beside_one_wild_cell(far):
    rng = np.random.default_rng(0)
    x = np.repeat(np.arange(20) * 100.0, 30) + rng.normal(size=600)
    data = {"x": [*x, far, *rng.normal(size=21)], "y": [0] * 601 + [1] * 21}
    centers = resample("cluster-centroids", data, scale="none").new("x")
    assert sorted((centers[centers < 1e6] / 100).round()) == list(range(20))


def test_centroids_may_replace_every_row():
    result = resample("cluster-centroids", blobs(60, 20), counts={"0": 5, "1": 4})
    assert result.counts == {"0": 5, "1": 4} and result.diagnostics["mu_after"] > 0
