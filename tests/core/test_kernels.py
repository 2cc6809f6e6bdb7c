from dataclasses import replace

import numpy as np
import pytest

from rebalance.core.kernels import grid, selection
from rebalance.core.kernels.kernel import Kernel
from rebalance.core.kernels.linear import before_and_after
from rebalance.core.kernels.selection import distances_to_minority, select_kernel
from rebalance.core.points import Points
from rebalance.core.training_set import PointBlock, TrainingSet
from rebalance.methods.under.kernel_grid import KernelFamily, kernels_of
from tests import oracles

KERNELS = kernels_of(
    [
        KernelFamily(name="linear"),
        KernelFamily(name="rbf"),
        KernelFamily(name="rbf", gamma=[0.1, 0.2, 3]),
        KernelFamily(name="laplacian", gamma=[0.25, 0.5]),
        KernelFamily(name="poly", gamma=[2**-10, 0.3, 4], coef0=[0, 1, 16], degree=[1, 2, 5]),
    ]
)


def two_classes(categories, rows=90):
    rng = np.random.default_rng(categories)
    labels = (rng.random(rows) < 0.3).astype(int)
    numbers = rng.uniform(-1, 1, (rows, 3)) + 0.3 * labels[:, None]
    codes = (rng.integers(3, size=(rows, categories)) + labels[:, None] + 4 * np.arange(categories)).astype(np.int32)
    twins = np.minimum(np.arange(rows), rows - 5)
    return TrainingSet.of(Points(numbers, codes, 0.6)[twins], labels[twins], "01")


@pytest.mark.parametrize("categories", [0, 2])
def test_mu_and_distances_match_the_definition(categories, monkeypatch):
    for module, name in ((grid, "STRIP"), (grid, "TILE"), (selection, "ROWS"), (selection, "OTHERS")):
        monkeypatch.setattr(module, name, 3 + len(name))
    data = two_classes(categories)
    x, minority = oracles.one_hot(data.points()), data.labels == 1
    for measured in select_kernel(data, 1, KERNELS, seed=0).candidates:
        kernel = measured.kernel
        if kernel.name == "laplacian":  # A mismatch is one difference of the weight, not two shorter ones.
            x_used = np.hstack([x[:, :3], x[:, 3:] / np.sqrt(2)])
        gram = oracles.gram(x_used if kernel.name == "laplacian" else x, **kernel.described())
        assert measured.mu == pytest.approx(oracles.mu(gram, minority), rel=1e-7), kernel
        assert measured.variance == pytest.approx(float(gram.diagonal().mean() - gram.mean()), rel=1e-7)
        expected = oracles.distances_to_center(gram, minority)
        np.testing.assert_allclose(distances_to_minority(data, 1, kernel), expected, rtol=1e-7)


def test_the_default_grid_has_186_distinct_kernels():
    names = [kernel.name for kernel in kernels_of(None)]
    assert [names.count(name) for name in ("linear", "rbf", "poly")] == [1, 21, 164]


def test_rbf_wins_for_a_tight_cluster_inside_a_wide_one():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], [300, 60])
    numbers = rng.normal(size=(360, 2)) * np.where(labels, 0.02, 0.4)[:, None]
    assert (
        select_kernel(TrainingSet.of(Points.numeric(numbers), labels, "01"), 1, kernels_of(None), 0).best.kernel.name
        == "rbf"
    )


def test_a_near_tie_goes_to_the_linear_kernel():
    nearly_linear = Kernel("poly", 1e-6, 1.0, 2)
    assert select_kernel(two_classes(0), 1, [nearly_linear, Kernel("linear")], 0).best.kernel.name == "linear"


def test_a_kernel_that_float64_cannot_resolve_is_not_chosen():
    data = two_classes(0)
    far = TrainingSet.of(Points.numeric(data.points().numbers + 1e9), data.labels, "01")
    chosen = select_kernel(far, 1, [Kernel("linear"), Kernel("poly", 1.0, 1.0, 3)], 0)
    assert chosen.candidates[1].mu is None
    assert chosen.best.mu == pytest.approx(select_kernel(data, 1, [Kernel("linear")], 0).best.mu, rel=1e-5)


def test_the_standard_error_of_a_sample_is_its_real_spread(monkeypatch):
    data, kernels = two_classes(0, rows=3000), [Kernel("rbf", 0.5)]
    exact = select_kernel(data, 1, kernels, 0)
    monkeypatch.setattr(selection, "EXACT_ROWS", 100)
    monkeypatch.setattr(selection, "SAMPLED_PER_CLASS", 300)
    samples = [select_kernel(data, 1, kernels, seed) for seed in range(60)]
    mus = [sample.best.mu for sample in samples]
    assert samples[0].sampled and not exact.sampled
    assert np.mean([sample.best.standard_error for sample in samples]) == pytest.approx(np.std(mus), rel=0.3)
    assert np.mean(mus) == pytest.approx(exact.best.mu, abs=np.std(mus))


@pytest.mark.parametrize("added", [[1], [0, 1]], ids=["the minority grew", "both grew"])
def test_mu_after_new_rows_is_that_of_the_whole_result(added):
    rng = np.random.default_rng(0)
    labels = np.append(rng.random(200) < 0.2, rng.choice(added, 100)).astype(int)
    codes = rng.integers(3, size=(300, 1)) + 2 * labels[:, None]  # Only the minority has the last codes.
    points = Points(rng.normal(size=(300, 3)) + labels[:, None], codes.astype(np.int32), 0.7)
    before, whole = TrainingSet.of(points[:200], labels[:200], "01"), TrainingSet.of(points, labels, "01")
    after = replace(whole, blocks=[*before.blocks, PointBlock(200, labels[200:], points[200:].at)])
    for found, rows in zip(before_and_after(before, after, 1), (200, 300), strict=True):
        x = np.hstack([points.numbers, np.eye(5)[codes[:, 0]] * 0.7 / 2**0.5])[:rows]
        sides = [x[labels[:rows] == side] for side in (0, 1)]
        radii = sum(np.linalg.norm(side - side.mean(axis=0), axis=1).mean() for side in sides)
        assert found.mu == pytest.approx(np.linalg.norm(sides[0].mean(axis=0) - sides[1].mean(axis=0)) / radii)
        assert found.variance == pytest.approx(x.var(axis=0).sum())
