import json

import numpy as np
import pyarrow as pa
import pytest

from rebalance.errors import InvalidInputError, TooLargeError
from rebalance.methods.over import growth
from rebalance.methods.under.hardness import chances, systematic_draw
from rebalance.methods.under.self_paced import bin_weights
from rebalance.operations import diagnostics_header
from tests.support import blobs, resample

DATA = blobs(700, 60)
UNDER_THEN_SMOTE = [{"method": "random-under", "ratio": 0.25}, {"method": "smote"}]


def bags_of(result):
    return [result.table.filter(pa.array(result.column("_bag") == bag)) for bag in range(result.diagnostics["bags"])]


def uses(result, label=0):
    """How many bags hold each row of a class."""
    kept = result.column("_source_row")[~result.column("_synthetic")]
    return np.bincount(kept, minlength=len(DATA["y"]))[DATA["y"] == label]


@pytest.mark.parametrize(
    ("method", "fields", "sizes"),
    [
        ("random-under", {}, [60, 60]),
        ("random-under", {"replacement": True}, [60, 60]),
        ("random-over", {}, [700, 700]),
        ("smote", {"n": 2}, [700, 180]),
        ("adasyn", {}, [700, 700]),
        ("importance-under", {"ratio": 0.5}, [120, 60]),
        ("self-paced", {"counts": {"0": 77}}, [77, 60]),
        ("chain", {"steps": UNDER_THEN_SMOTE}, [240, 240]),
    ],
)
def test_each_bag_is_another_draw_of_the_right_size(method, fields, sizes):
    result = resample(method, DATA, bags=4, **fields)
    bags = bags_of(result)
    assert [np.bincount(bag["y"]).tolist() for bag in bags] == [sizes] * 4
    assert len({tuple(sorted(bag["x0"].to_pylist())) for bag in bags}) == 4
    assert result.counts == {"0": 4 * sizes[0], "1": 4 * sizes[1]}
    assert result.content == resample(method, DATA, bags=4, threads=1, **fields).content


@pytest.mark.parametrize(("ratio", "bags"), [(1, 5), (1, 30), (0.25, 10), (0.1, 7)])
@pytest.mark.parametrize("chained", [False, True])
def test_bags_cover_the_majority_evenly(ratio, bags, chained):
    steps = [{"method": "random-under", "ratio": ratio}, {"method": "smote"}]
    method, fields = ("chain", {"steps": steps}) if chained else ("random-under", {"ratio": ratio})
    result = resample(method, DATA, bags=bags, provenance=True, **fields)
    assert np.ptp(uses(result)) <= 1
    assert set(uses(result, 1)) == {bags}


def test_bags_share_one_search(monkeypatch):
    asked, search = [], growth.neighbors_within
    monkeypatch.setattr(growth, "neighbors_within", lambda *question: asked.append(1) or search(*question))
    resample("smote", DATA, bags=5)
    assert len(asked) == 1


def test_the_threshold_is_the_true_share_once_corrected():
    result = resample("random-under", DATA, ratio=0.25, bags=3, output="parquet")
    found, factors = result.diagnostics, result.diagnostics["prior_correction"]
    assert found["threshold"] == pytest.approx(0.2)
    assert 0.2 * factors["1"] / (0.2 * factors["1"] + 0.8 * factors["0"]) == pytest.approx(60 / 760)
    for told in (json.loads(diagnostics_header(found)), json.loads(result.table.schema.metadata[b"rebalance"])):
        assert (told["threshold"], told["prior_correction"]) == (found["threshold"], factors)


def test_with_more_classes_each_has_a_threshold():
    found = resample("random-under", blobs(300, 20, 200), ratio=0.5, bags=2).diagnostics
    assert found["threshold"] == pytest.approx({"0": 0.4, "1": 0.2, "2": 0.4})


def test_a_text_file_keeps_its_lines_and_gains_the_bag():
    lines = [f"{i}.50;{'ab'[i % 4 == 0]}" for i in range(40)]
    written = resample("random-under", "\n".join(["x;y", *lines]), bags=3).content.decode().splitlines()
    assert written[0] == "x;y;_bag"
    assert {line[:-2] for line in written[1:]} == set(lines)


@pytest.mark.parametrize(
    ("method", "data", "fields", "code"),
    [
        ("enn", DATA, {}, "unknown_field"),
        ("chain", DATA, {"steps": [{"method": "enn"}]}, "invalid_field"),
        ("chain", DATA, {"steps": [{"method": "smote", "bags": 2}]}, "invalid_field"),
        ("smote", DATA | {"_bag": DATA["x0"]}, {}, "column_exists"),
        ("importance-under", DATA, {"counts": {"0": 701}}, "invalid_counts"),
    ],
)
def test_bags_that_cannot_be_are_refused(method, data, fields, code):
    with pytest.raises(InvalidInputError) as refused:
        resample(method, data, bags=2, **fields)
    assert refused.value.code == code


@pytest.mark.parametrize(
    ("method", "fields"),
    [
        ("smote", {"bags": 10, "limits": {"max_result_rows": 13_999}}),
        ("chain", {"steps": [{"method": "smote"}, {"method": "smote", "n": 1e9}]}),
        ("smote", {"n": 20_000, "output": "xlsx"}),
    ],
)
def test_too_many_rows_are_refused_before_any_search(method, fields, monkeypatch):
    monkeypatch.setattr(growth, "neighbors_within", None)
    with pytest.raises(TooLargeError, match="rows"):
        resample(method, DATA, **fields)


def test_importance_keeps_the_rows_near_the_minority_and_some_of_the_rest():
    kept = uses(resample("importance-under", DATA, bags=20, provenance=True))
    towards = (DATA["x0"] + DATA["x1"] + DATA["x2"])[DATA["y"] == 0]
    near, far = kept[towards > np.quantile(towards, 0.9)], kept[towards < np.median(towards)]
    assert near.mean() > 5 * far.mean() > 0


def test_inverse_chances_stand_for_the_whole_class():
    result = resample("importance-under", DATA, ratio=0.5, bags=200, weight_column="w")
    weights, majority = result.column("w"), result.column("y") == 0
    assert set(weights[~majority]) == {1}
    assert weights[majority].sum() / 200 == pytest.approx(700, rel=0.02)
    assert np.average(result.column("x0")[majority], weights=weights[majority]) == pytest.approx(
        DATA["x0"][DATA["y"] == 0].mean(), abs=0.02
    )


@pytest.mark.parametrize("seed", range(20))
def test_an_unequal_draw_has_its_count_and_each_row_its_chance(seed):
    rng = np.random.default_rng(seed)
    weights, count = rng.lognormal(0, 2, 50), int(rng.integers(1, 50))
    own = chances(weights, count)
    assert own.sum() == pytest.approx(count)
    assert np.ptp((own / weights)[own < 1 - 1e-9]) < 1e-9
    draws = [systematic_draw(own, count, start / 200) for start in range(200)]
    assert {len(set(drawn)) for drawn in draws} == {count}
    assert np.bincount(np.concatenate(draws), minlength=50) / 200 == pytest.approx(own, abs=0.0051)


def test_a_bins_share_of_a_self_paced_draw_is_the_papers():
    errors = np.array([0.0] * 8 + [0.5] * 3 + [1.0])
    shares = np.add.reduceat(bin_weights(errors, 4, pace=0.5), [0, 8, 11])
    assert shares == pytest.approx([1 / (0 + 0.5), 1 / (0.5 + 0.5), 1 / (1 + 0.5)])


def test_later_self_paced_bags_hold_harder_rows():
    bags = [bag.filter(pa.array(np.asarray(bag["y"]) == 0)) for bag in bags_of(resample("self-paced", DATA))]
    towards = [sum(np.mean(bag[f"x{i}"]) for i in range(3)) for bag in bags]
    assert len(bags) == 10
    assert np.mean(towards[-3:]) > towards[0] + 1
