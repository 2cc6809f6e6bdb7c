"""A report can be read on its own: its labels differ, its axes are true, and it says what it is of."""

import re
from html import unescape

import numpy as np
import pytest
from playwright.sync_api import expect

from rebalance.operations.report import report_fields
from rebalance.report.axes import Axis, bounds_of
from rebalance.report.standings import standings
from rebalance.report.wording import with_spread
from tests.support import blobs, run


def report(operation, data, filename=None, **fields):
    found = run(operation, data, **fields).diagnostics
    return run("report", data, **report_fields(operation, fields, found, filename)).content.decode()


def section(html, name):
    return re.search(rf'<section id="{name}">.*?</section>', html, re.S)[0]


def row_titles(html):
    return [unescape(title) for title in re.findall(r'<th scope="row">([^<]*)', html)]


def test_it_names_its_file_and_target_and_needs_no_light_dark():
    html = report("resample/random-over", blobs(30, 9), "<b>visits.csv", target="y")
    assert re.search(r"File</span> &lt;b&gt;visits.csv\s+<span[^>]*>Target</span> y", html)
    assert "light-dark(" not in html


def test_long_labels_levels_and_names_stay_apart():
    one, other = (f"{'a long beginning ' * 6}{middle}{' and a long ending' * 6}" for middle in ("one", "other"))
    data = {one: np.arange(40) % 7 / 2, other: np.arange(40) % 9 / 2, "y": [one] * 30 + [other] * 10}
    html = report("resample/random-over", data | {"kind": [one, other] * 20}, target="y", categorical=["kind"])
    assert row_titles(section(html, "classes")) == [one, other]
    assert set(row_titles(section(html, "new-values"))) == {one, other}
    assert all(f"<figcaption>{name}<" in html and f"</svg>{name}<" in html for name in (one, other))


@pytest.mark.parametrize("seed", range(3))
def test_an_axis_covers_its_values_and_its_labels_read_as_its_ticks(seed):
    rng = np.random.default_rng(seed)
    for _ in range(300):
        size = 10.0 ** rng.integers(-30, 30)
        values = (size * (rng.choice([-1, 0, 1]) + 10.0 ** -rng.integers(0, 14) * rng.normal(size=2))).tolist()
        axis = Axis.around(values)
        step = axis.ticks[1] - axis.ticks[0]
        assert axis.ticks[0] - step / 100 <= min(values) <= max(values) <= axis.ticks[-1] + step / 100
        assert [float(label.replace(",", "")) for label in axis.labels] == pytest.approx(axis.ticks, 0, step / 50)
        assert axis.letters <= 22


@pytest.mark.parametrize("values", [[0.93, 1.04], [1, 1], [0, 0], [-0.02, 0.3], [-0.1, 1.2]])
def test_a_score_axis_stays_between_0_and_1(values):
    axis = Axis.around(values, bounds_of("g_mean"))
    assert 0 <= axis.ticks[0] < axis.ticks[-1] <= 1
    assert all(0 <= axis.share(value) <= 1 for value in values)


def test_very_large_and_small_scores_keep_their_digits():
    assert with_spread({"mean": 2.5e-7, "std": 1e-8}) == "2.5e-07 ± 1e-08"
    assert with_spread({"mean": 3.21e40, "std": 1e39}) == "3.21e+40 ± 1e+39"


def test_a_histogram_says_that_it_is_trimmed_and_its_ends_differ():
    values = np.random.default_rng(0).normal(size=600)
    data = {"near": 1e9 + values / 100, "few": np.arange(600) % 5 / 2, "y": [0] * 400 + [1] * 200}
    html = section(report("resample/random-under", data, target="y", numeric=["near"]), "removed-values")
    near, few = re.findall(r'"ends"><span>(.*?)</span><span>(.*?)</span>', html)
    assert (near[0][0], near[1][0], few) == ("≤", "≥", ("0", "2"))
    assert float(near[0][1:]) < 1e9 < float(near[1][1:])
    assert "rows beyond it" in html


def test_the_baselines_are_shown_however_many_entries_beat_them():
    names = [*(f"smote(k={k})" for k in range(60)), "class-weight", "threshold", "none"]
    scores = {"g_mean": {"mean": 0.5, "std": 0.1}}
    results = [{"title": name, "method": name.partition("(")[0], "scores": scores} for name in names]
    board = standings({"results": results, "recommendation": {"metric": "g_mean", "title": "none"}})
    assert [each.title for each in board.entries] == names[:50] + names[60:]
    assert board.left_out == 10


def test_the_leaderboard_of_auto_is_explained():
    html = section(report("resample/auto", blobs(60, 20), target="y", model="logistic", budget=6), "comparison")
    assert "gave only the better half more" in html
    assert re.search(r'none <span class="badge quiet">baseline', html)


def test_with_bags_it_says_how_to_predict_and_which_bag_is_drawn():
    html = report("resample/random-under", blobs(90, 10), target="y", bags=3)
    assert "each of the 3 bags" in html
    assert "Predict the minority above 0.500" in html
    assert "the first of the 3 bags" in html


def test_each_column_that_is_left_out_is_named_with_its_reason():
    data = blobs(150, 50)
    data |= {"flat": [1] * 200, "refund": ["yes" if label else "no" for label in np.equal(data["y"], data["y"][-1])]}
    html = section(report("diagnose", data, target="y"), "left-out")
    assert re.search(r"flat</th><td>constant", html)
    assert re.search(r"refund</th><td>gives the label away", html)


def test_a_threshold_and_a_correction_say_what_they_gain_and_cost():
    # At 0.5 only the last positive is found. The best cut finds all four, with one false alarm.
    data = {"score": [0.1] * 15 + [0.35] + [0.3, 0.3, 0.4, 0.9], "y": [0] * 16 + [1] * 4}
    fields = {"score": ["score"], "positive": "1", "target": "y"}
    html = report("threshold", data, **fields)
    assert re.search(r"Gains: g_mean.*recall\. Costs: precision\.", section(html, "effect"))
    assert re.findall(r'"number">(\d+)<', section(html, "decisions")) == ["15", "15", "1", "5", "4", "0"]
    assert "Gains: brier, log_loss. Costs: none." in report("calibrate", data, **fields)


def test_class_weights_are_shown_since_the_rows_do_not_change():
    html = section(report("resample/class-weight", blobs(30, 10), target="y"), "classes")
    assert re.findall(r">(\d\.\d+)<", html) == ["0.667", "2.000"]


def test_in_a_browser_nothing_is_cut_or_squeezed_and_both_colour_schemes_are_set(page):
    labels = [f"{'a long beginning, ' * 5}type {number}" for number in range(30)]
    rng, y = np.random.default_rng(0), np.repeat(labels, range(40, 10, -1)).tolist()
    data = {"tiny_" * 15: rng.random(len(y)) / 1e30, "huge": rng.random(len(y)) * 1e30, "y": y}
    page.set_content(report("resample/random-over", data, target="y"))
    overflowing = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.textContent)"
    for width, scheme, paper in [(1200, "light", "rgb(255, 255, 255)"), (340, "dark", "rgb(25, 29, 36)")]:
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", paper)
        expect(page.locator("#classes th[scope]")).to_have_text(labels)
        assert page.locator("#classes th[scope]").first.bounding_box()["width"] >= 300
        assert page.eval_on_selector_all("html, th, td, dd, figure, figcaption, .ends", overflowing) == []
