"""A numeric target: its relevance, and each method against its paper."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.interpolate import CubicHermiteSpline

from rebalance.errors import InvalidInputError
from rebalance.fields import parse_text
from rebalance.tables.options import TableFields
from tests.methods.kinds import REGRESSION, skewed, split
from tests.methods.rows import distances, made, nearest_others
from tests.support import matrix, resample, run

AS_PUBLISHED = REGRESSION | {"scale": "none", "rules": "none", "precision": "full", "provenance": True}


def ribeiro(y):
    first, median, third = np.quantile(y, [0.25, 0.5, 0.75])
    low, high = first - 1.5 * (third - first), third + 1.5 * (third - first)
    spline = CubicHermiteSpline([low, median, high], [y.min() < low, 0, y.max() > high], [0, 0, 0])
    return spline(np.clip(y, low, high))


def with_target(y):
    return {"x0": np.random.default_rng(1).normal(size=len(y)), "x1": np.arange(len(y)) % 7 / 2, "y": y}


def ranges(y, **fields):
    found = run("diagnose", with_target(y), target="y", **REGRESSION, **fields).diagnostics["relevance"]
    return {each["name"]: (each["low"], each["high"]) for each in found["ranges"]}


@pytest.mark.parametrize("y", [skewed()["y"], np.random.default_rng(0).standard_t(2, 400)])
def test_weights_are_ribeiros_relevance(y):
    weights = resample("relevance-weight", with_target(y), floor=0, **REGRESSION).column("_weight")
    assert weights == pytest.approx(ribeiro(y) / ribeiro(y).mean(), abs=1e-9)


def test_by_default_no_row_is_weighed_to_nothing():
    weights = resample("relevance-weight", skewed(), **REGRESSION).column("_weight")
    assert weights.min() / weights.max() == pytest.approx(0.05)


def test_two_rare_tails_are_raised_apart():
    y = np.random.default_rng(0).standard_t(2, 400)
    result = resample("smoter", with_target(y), provenance=True, **REGRESSION)
    assert result.counts == dict.fromkeys(["low", "usual", "high"], (ribeiro(y) < 0.8).sum())
    assert (np.sign(result.new("y")) == np.sign(y[result.new("_source_row")])).all()
    assert abs(result.new("y")).min() >= abs(y[ribeiro(y) >= 0.8]).min()


def test_where_most_are_zero_every_other_value_is_rare():
    rng = np.random.default_rng(0)
    y = rng.exponential(size=400) * (rng.random(400) < 0.1)
    assert ranges(y) == {"usual": (0, 0), "high": (y[y > 0].min(), y.max())}


def test_with_no_outliers_the_least_common_values_are_rare():
    rng = np.random.default_rng(0)
    rising = ranges(np.sqrt(rng.uniform(0.05, 1, 2000)))
    assert list(rising) == ["low", "usual"]
    two_humps = ranges(np.concatenate([rng.uniform(0, 1, 500), rng.uniform(1, 4, 30), rng.uniform(4, 5, 500)]))
    assert 1 < two_humps["middle"][0] < two_humps["middle"][1] < 4


@pytest.mark.parametrize(("side", "names"), [("low", "low usual"), ("high", "usual high"), ("both", "low usual high")])
def test_a_side_is_rare_if_asked_though_it_has_no_outliers(side, names):
    assert list(ranges(np.linspace(0, 1, 200) ** 1.1, relevance=side)) == names.split()


def test_control_points_and_threshold_place_the_ranges():
    found = ranges(np.arange(101.0), relevance_points=[[60, 0], [40, 0], [50, 1]], relevance_threshold=0.5)
    assert found == {"usual 1": (0, 44), "middle": (45, 55), "usual 2": (56, 100)}


def test_a_form_gives_control_points_as_json():
    form = [("target", "y"), ("task", "regression"), ("relevance_points", "[[25, 1], [10, 0]]")]
    assert parse_text(TableFields, form).relevance_points == [(10, 0), (25, 1)]


def test_smoter_blends_near_rare_rows_and_weighs_their_targets_by_inverse_distance():
    data = skewed()
    x, y, result = matrix(data), data["y"], resample("smoter", data, k=3, **AS_PUBLISHED)
    rare = np.flatnonzero(ribeiro(y) >= 0.8)
    near = dict(zip(rare, rare[nearest_others(x[rare], 3)], strict=True))
    parents, neighbors = result.new("_source_row"), result.new("_neighbor_row").astype(int)
    for new, target, parent, neighbor in zip(made(result), result.new("y"), parents, neighbors, strict=True):
        assert neighbor in near[parent]
        d1, d2 = np.linalg.norm(new - x[parent]), np.linalg.norm(new - x[neighbor])
        assert d1 + d2 == pytest.approx(np.linalg.norm(x[parent] - x[neighbor]))
        assert target == pytest.approx((d2 * y[parent] + d1 * y[neighbor]) / (d1 + d2))
    assert np.ptp(np.bincount(parents)[rare]) <= 1


def test_smogn_blends_within_half_the_median_distance_and_else_adds_noise():
    data = skewed()
    x, rare = matrix(data), np.flatnonzero(ribeiro(data["y"]) >= 0.8)
    result = resample("smogn", data, counts={"high": 20_000}, **AS_PUBLISHED)
    parents, neighbors = result.new("_source_row"), result.new("_neighbor_row")
    between, shares = distances(x[rare], x[rare]), []
    for place, near in enumerate(nearest_others(x[rare], 5)):
        others = np.sort(np.delete(between[place], place))
        safe = near[between[place, near] < others[(len(others) - 1) // 2] / 2]
        own = neighbors[parents == rare[place]]
        assert set(own[~np.isnan(own)]) == set(rare[safe])
        assert np.isnan(own).mean() == pytest.approx(1 - len(safe) / 5, abs=0.1)
        shares.append(len(safe) / 5)
    assert 0.1 < np.mean(shares) < 0.9
    noise = (made(result) - x[parents])[np.isnan(neighbors)]
    assert noise.std(axis=0) == pytest.approx(0.02 * x[rare].std(axis=0), rel=0.05)


def test_gaussian_noise_is_a_share_of_the_rare_ranges_deviation_also_in_the_target():
    data = skewed()
    real, rare = np.column_stack([matrix(data), data["y"]]), ribeiro(data["y"]) >= 0.8
    result = resample("gaussian-noise", data, noise=0.01, counts={"high": 10_000}, **AS_PUBLISHED)
    noise = (np.column_stack([made(result), result.new("y")]) - real[result.new("_source_row")]) / real[rare].std(0)
    assert noise.std(axis=0) == pytest.approx(0.01, rel=0.06)
    assert abs(noise.mean(axis=0)).max() < 0.001
    assert data["y"][rare].min() <= result.new("y").min() <= result.new("y").max() <= data["y"].max()


def test_wercs_draws_as_weighted_sampling_does():
    data, rng = skewed(3000), np.random.default_rng(0)
    phi, result = ribeiro(data["y"]), resample("wercs", data, over=2, under=0.6, provenance=True, **REGRESSION)
    assert abs(np.bincount(result.new("_source_row"), minlength=3000) - 6000 * phi / phi.sum()).max() < 1
    dropped = np.setdiff1d(np.arange(3000), result.column("_source_row")[~result.column("_synthetic")])
    literal = rng.choice(3000, 1800, replace=False, p=(1 - phi) / (1 - phi).sum())
    assert len(dropped) == 1800
    assert phi[dropped].mean() == pytest.approx(phi[literal].mean(), abs=0.012)
    assert phi[dropped].max() < 1


def test_random_methods_repeat_only_rare_rows_and_drop_only_usual_ones():
    data = skewed()
    rare = set(np.flatnonzero(ribeiro(data["y"]) >= 0.8))
    assert set(resample("random-over", data, provenance=True, **REGRESSION).new("_source_row")) <= rare
    kept = set(resample("random-under", data, provenance=True, **REGRESSION).column("_source_row"))
    assert kept > rare
    assert len(kept) == 2 * len(rare)


def test_keep_usual_thins_as_the_papers_do():
    usual = (ribeiro(skewed()["y"]) < 0.8).sum()
    counts = resample("smogn", skewed(), keep_usual=0.5, **REGRESSION).counts
    assert counts == dict.fromkeys(["usual", "high"], (usual + 1) // 2)


@pytest.mark.parametrize("method", ["smoter", "smogn", "gaussian-noise"])
def test_a_blended_target_obeys_the_tables_rules(method):
    rng = np.random.default_rng(0)
    price, count = 5 * rng.integers(1, 400, 600), np.ceil(rng.lognormal(1, 1, 600)).astype(int)
    result = resample(
        method, {"price": price, "count": count, "x": rng.normal(size=600), "y": price * count}, **REGRESSION
    )
    assert (result.new("y") == result.new("price") * result.new("count")).all()
    assert not np.isin(result.new("y"), price * count).all()


def test_a_rule_of_the_users_may_name_the_target():
    data = skewed()
    data["cap"] = data["y"] + np.random.default_rng(0).exponential(0.05, 400)
    result = resample("gaussian-noise", data, rules=["none", "y <= cap"], **REGRESSION)
    assert (result.new("y") <= result.new("cap")).all()


def test_a_target_keeps_its_spelling_and_an_empty_one_passes_through():
    data = skewed()
    lines = [f'{x:.3f},"${1000 * y:,.2f}"' for x, y in zip(data["x1"], data["y"], strict=True)]
    written = resample("smoter", "\n".join(["x,y", "0.5,", *lines, ""]), **REGRESSION).content.decode().splitlines()
    assert written[1:402] == ["0.5,", *lines]
    assert all(line.split(",", 1)[1].startswith('"$') and line[-4] == "." for line in written[402:])


def test_a_split_is_alike_in_the_target_and_its_test_rows_have_no_say_in_relevance():
    data = skewed(2000)
    train, test = split("smoter", data, **REGRESSION)
    levels = np.linspace(0.1, 0.9, 9)
    assert abs(np.searchsorted(np.sort(data["y"]), np.quantile(test.column("y"), levels)) / 2000 - levels).max() < 0.02
    real = train.column("y")[~train.column("_synthetic")]
    assert train.diagnostics["relevance"]["points"][0] == [np.median(real), 0]


def test_a_copy_of_the_target_is_a_leak_and_a_good_predictor_is_not():
    data = skewed(2000)
    data |= {"log": np.log(data["y"]), "good": data["y"] * np.random.default_rng(1).normal(1, 0.1, 2000)}
    assert run("diagnose", data, target="y", **REGRESSION).diagnostics["label_leaks"] == ["log"]


@pytest.mark.parametrize(
    ("method", "fields", "code", "said"),
    [
        ("smoter", {}, "continuous_target", "task=regression"),
        ("smote", REGRESSION, "unsuitable_method", "smogn, "),
        ("chain", REGRESSION | {"steps": [{"method": "smoter"}, {"method": "enn"}]}, "unsuitable_method", "enn is"),
        ("smoter", {"relevance": "high"}, "invalid_field", "task=regression"),
        ("smoter", REGRESSION | {"relevance_points": [[1, 0], [1, 1]]}, "invalid_field", "each value once"),
        ("smoter", REGRESSION | {"relevance_points": [[900, 0], [999, 1]]}, "no_rare_range", "relevance_points"),
        ("random-over", REGRESSION | {"budget": 2}, "invalid_field", "ratio"),
        ("smoter", REGRESSION | {"target": "flag"}, "invalid_target", "numbers"),
        ("smoter", REGRESSION | {"target": "same"}, "single_class", "only the value 3"),
    ],
)
def test_a_refusal_names_the_fix(method, fields, code, said):
    table = pa.table(skewed() | {"flag": np.arange(400) % 2 == 0, "same": np.full(400, 3)})
    with pytest.raises(InvalidInputError, match=said) as refusal:
        resample(method, table, **fields)
    assert refusal.value.code == code
