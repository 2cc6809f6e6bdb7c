"""Several labels: the forms that they come in, their measures, and each method against its paper."""

import csv
import io
import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import gmean

from rebalance.core.iterative import iterative_parts
from rebalance.core.label_sets import LabelSets
from rebalance.errors import InvalidInputError
from rebalance.fields import parse_text
from rebalance.tables.options import TableFields
from tests.methods.kinds import LABELS, label_matrix, labels_of, split, yes_no
from tests.methods.rows import made, nearest_others
from tests.support import matrix, resample, run


def irlbl(has):
    return has.sum(axis=0).max() / has.sum(axis=0)


def scumble(has):
    return np.mean([1 - gmean(irlbl(has)[row]) / irlbl(has)[row].mean() if row.any() else 0 for row in has])


def tags_of(has):
    return [[name for name, held in zip(LABELS, row, strict=True) if held] for row in has]


def as_csv(columns):
    text = io.StringIO()
    csv.writer(text).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue()


def features():
    return {name: values for name, values in yes_no().items() if name not in LABELS}


def test_the_measures_are_chartes_before_and_after():
    result = resample("mlsmote", yes_no(), LABELS)
    for stage, has in (("before", label_matrix()), ("after", labels_of(result.table))):
        found = result.diagnostics["labels"][stage]
        assert (
            found["counts"] == result.diagnostics["class_counts"][stage] == dict(zip(LABELS, has.sum(0), strict=True))
        )
        assert (found["mean_ir"], found["scumble"]) == pytest.approx((irlbl(has).mean(), scumble(has)))
        assert found["label_sets"] == len(np.unique(has, axis=0))
    diagnosis = run("diagnose", yes_no(), target=LABELS).diagnostics
    assert diagnosis["labels"] == {"before": result.diagnostics["labels"]["before"]}
    assert (diagnosis["task"], diagnosis["minority"]) == ("multilabel", "e")


def test_mlsmote_is_the_papers():
    data = yes_no() | {"kind": np.random.default_rng(5).choice(["p", "q"], 400)}
    result = resample("mlsmote", data, LABELS, scale="none", rules="none", precision="full", provenance=True)
    x, has = matrix(data), label_matrix()
    points = np.column_stack([x, (data["kind"] == "p") * result.diagnostics["category_weight"]])
    new = zip(
        made(result),
        labels_of(result.table)[400:],
        *map(result.new, ["_source_row", "_neighbor_row", "kind"]),
        strict=True,
    )
    for label in np.flatnonzero(irlbl(has) > irlbl(has).mean()):
        bag = np.flatnonzero(has[:, label])
        for sample, near in zip(bag, bag[nearest_others(points[bag], 5)], strict=True):
            numbers, labels, parent, neighbor, kind = next(new)
            assert (parent, neighbor in near) == (sample, True)
            gaps = (numbers - x[sample]) / (x[int(neighbor)] - x[sample])
            assert gaps == pytest.approx(np.clip(gaps[0], 0, 1))
            assert kind == Counter(data["kind"][near]).most_common(1)[0][0]
            assert (labels == (has[[sample, *near]].sum(axis=0) > (5 + 1) / 2)).all()
    assert next(new, None) is None


def test_random_over_evens_the_labels_at_least_as_well_as_repeating_the_rarest():
    has, rng = label_matrix(), np.random.default_rng(0)
    counts = has.sum(axis=0)
    for _ in range(200):
        counts = counts + has[rng.choice(np.flatnonzero(has[:, counts.argmin()]))]
    result = resample("random-over", yes_no(), LABELS, budget=0.5, provenance=True)
    assert result.diagnostics["rows"]["added"] == 200
    assert irlbl(labels_of(result.table)).mean() <= (counts.max() / counts).mean()
    assert (labels_of(result.table) == has[result.column("_source_row")]).all()


def test_random_over_stops_at_ratio_and_leaves_even_labels_alone():
    assert irlbl(labels_of(resample("random-over", yes_no(), LABELS, ratio=0.25).table)).max() == pytest.approx(4, 0.1)
    even = features() | dict(zip(LABELS, np.eye(5, dtype=bool)[np.arange(400) % 5].T, strict=True))
    for method in ("random-over", "random-under", "mlsmote"):
        assert resample(method, even, LABELS).table.equals(pa.table(even))


def test_random_under_keeps_every_rare_label_and_every_label_set():
    has, result = label_matrix(), resample("random-under", yes_no(), LABELS)
    left = labels_of(result.table)
    assert len(left) == 300
    assert (left.sum(axis=0)[3:] == has.sum(axis=0)[3:]).all()
    assert len(np.unique(left, axis=0)) == len(np.unique(has, axis=0))
    assert irlbl(left).mean() < 0.75 * irlbl(has).mean()


def test_weights_even_the_labels():
    has, result = label_matrix(), resample("class-weight", yes_no(), LABELS, weight_column="w")
    assert irlbl(has * result.column("w")[:, None]).mean() < irlbl(has).mean() / 2.5
    assert result.column("w").mean() == pytest.approx(1)
    assert result.diagnostics["details"]["label_weights"]["e"] == (~has[:, 4]).sum() / has[:, 4].sum()


@pytest.mark.parametrize(
    "written",
    [
        "|".join,
        "; ".join,
        ",".join,
        str,
        json.dumps,
        lambda tags: "{" + ",".join(tags) + "}",
        lambda tags: str(np.array(tags)),
        lambda tags: str([f"{tag}, too" for tag in tags]),
        lambda tags: ",".join(str(LABELS.index(tag) + 1) for tag in tags),
    ],
)
def test_tags_come_back_as_they_were_written(written):
    voted = tags_of(labels_of(resample("mlsmote", yes_no(), LABELS).table))
    result = resample(
        "mlsmote", as_csv(features() | {"y": list(map(written, tags_of(label_matrix())))}), task="multilabel"
    )
    assert [row["y"] for row in csv.DictReader(io.StringIO(result.content.decode()))] == list(map(written, voted))


@pytest.mark.parametrize("kind", [pa.list_(pa.string()), pa.large_list(pa.large_string()), pa.list_(pa.int16())])
def test_lists_need_no_task_and_come_back_as_lists(kind):
    def column(has):
        return pa.array([np.flatnonzero(row).tolist() for row in has]).cast(kind)

    result = resample("mlsmote", features() | {"y": column(label_matrix())})
    assert result.table["y"].combine_chunks().equals(column(labels_of(resample("mlsmote", yes_no(), LABELS).table)))


@pytest.mark.parametrize(
    "spelled", [("0", "1"), ("No", "Yes"), ("FALSE", "TRUE"), ("", "x"), ("-1", "1"), ("0.0", "1.0")]
)
def test_yes_and_no_come_back_as_they_were_written(spelled):
    voted, spelled = labels_of(resample("mlsmote", yes_no(), LABELS).table), np.array(spelled)
    data = as_csv(features() | dict(zip(LABELS, spelled[label_matrix().T * 1], strict=True)))
    rows = list(csv.reader(io.StringIO(resample("mlsmote", data, LABELS).content.decode())))
    assert [row[3:] for row in rows[1:]] == spelled[voted * 1].tolist()


def test_a_separator_may_be_named():
    data = features() | {"y": list(map(" ".join, tags_of(label_matrix())))}
    assert list(resample("random-over", data, label_separator="space").counts) == LABELS
    assert "one_label_each" in resample("random-over", data, task="multilabel").warnings


def test_label_sets_may_be_more_than_an_int16_holds():
    has = np.random.default_rng(0).random((24, 45_000)) < np.linspace(0.2, 0.5, 24)[:, None]
    data = {f"l{i}": own for i, own in enumerate(has)}
    found = resample("random-over", data | {"x": np.arange(45_000) / 7}, list(data), budget=0.2).diagnostics["labels"]
    assert found["after"]["label_sets"] == found["before"]["label_sets"] > 2**15
    assert found["after"]["mean_ir"] < found["before"]["mean_ir"]


def sechidis(has, shares, order, lots):
    rows, wanted = len(has) * np.array(shares), np.outer(has.sum(axis=0), shares)
    parts, turn = np.full(len(has), -1), np.argsort(order)
    while (parts < 0).any():
        left = has[parts < 0].sum(axis=0)
        label = min(np.flatnonzero(left), key=lambda label: left[label], default=None)
        for row in (row for row in turn if parts[row] < 0 and (label is None or has[row, label])):
            by_lot = np.roll(np.arange(len(shares)), -int(lots[order[row]] * len(shares)))
            parts[row] = part = max(by_lot, key=lambda part: (0 if label is None else wanted[label, part], rows[part]))
            wanted[has[row], part] -= 1
            rows[part] -= 1
    return parts


@pytest.mark.parametrize("shares", [[0.75, 0.25], [0.25] * 4])
def test_iterative_stratification_is_the_papers(shares):
    has, rng = label_matrix(), np.random.default_rng(3)
    sets = LabelSets.of(tuple(LABELS), *np.nonzero(has), len(has))
    found = iterative_parts(sets, np.arange(400), shares, np.random.default_rng(3))
    assert found.tolist() == sechidis(has, shares, rng.permutation(400), rng.random(400)).tolist()


def test_a_split_shares_out_every_label_and_keeps_groups_together():
    _, test = split("mlsmote", yes_no(), target=LABELS)
    assert abs(labels_of(test.table).sum(axis=0) - label_matrix().sum(axis=0) / 4).max() <= 1
    train, test = split("mlsmote", yes_no() | {"g": np.arange(400) // 4}, target=LABELS, group="g")
    assert not set(train.column("g")) & set(test.column("g"))
    assert labels_of(test.table).any(axis=0).all()


def test_a_column_that_gives_one_label_away_is_a_leak():
    data = yes_no() | {"note": np.where(label_matrix()[:, 2], "seen", "not")}
    assert run("diagnose", data, target=LABELS).diagnostics["label_leaks"] == ["note"]


def test_one_target_stays_plain_text():
    assert parse_text(TableFields, [("target", "y")]).model_dump()["target"] == "y"
    assert parse_text(TableFields, [("target", "a"), ("target", "b")]).model_dump()["target"] == ["a", "b"]


@pytest.mark.parametrize(
    ("method", "fields", "code", "said"),
    [
        ("smote", {}, "unsuitable_method", "mlsmote, random-over, random-under"),
        ("mlsmote", {"target": "a"}, "unsuitable_method", "is for several labels"),
        ("mlsmote", {"target": ["a", "x0"]}, "invalid_target", "'x0' holds"),
        ("mlsmote", {"task": "regression"}, "invalid_field", "one target"),
        ("mlsmote", {"target": []}, "invalid_field", "name"),
        ("random-over", {"counts": {"a": 500}}, "invalid_field", "budget"),
        ("random-over", {"ignore": ["b"]}, "conflicting_roles", "'b'"),
    ],
)
def test_a_refusal_names_the_fix(method, fields, code, said):
    with pytest.raises(InvalidInputError, match=said) as refusal:
        resample(method, yes_no(), **{"target": LABELS} | fields)
    assert refusal.value.code == code
