"""Each kind of target and of table can be set up and run on the page."""

import io
import json
import subprocess

import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from playwright.sync_api import expect

from tests.front_doors.kinds import FIELDS, TABLES
from tests.front_doors.tables import SCORES
from tests.front_doors.test_page import downloaded
from tests.front_doors.test_page_state import choose
from tests.support import run


def choose_amounts(page):
    page.select_option("#target", "price")
    expect(page.locator("#classes .histogram span")).to_have_count(30)
    expect(page.locator("#method option[value='resample/adasyn']")).to_have_count(0)


def choose_flags(page):
    page.select_option("#target", "news")
    page.click("#target-more summary")
    for name in FIELDS["flags"]["target"][1:]:
        page.get_by_role("group", name="Several labels").get_by_label(name).check()
    expect(page.locator("#columns tr.target th")).to_have_text(FIELDS["flags"]["target"])


def choose_tags(page):
    expect(page.locator("#classes")).to_contain_text("3 labels")


def choose_subgroups(page):
    page.click("#target-more summary")
    page.get_by_role("group", name="by").get_by_label("sex").check()
    page.fill("#field-sample_weight", "w")


@pytest.mark.parametrize(
    ("kind", "set_up", "method", "shown"),
    [
        ("amounts", choose_amounts, "smogn", "#relevance"),
        ("flags", choose_flags, "random-over", "text=MeanIR"),
        ("tags", choose_tags, "random-over", "text=MeanIR"),
        ("subgroups", choose_subgroups, "smote", "#subgroups"),
    ],
)
def test_it_gives_what_the_same_fields_give_anywhere(page, shared_server, kind, set_up, method, shown):
    file = io.BytesIO()
    pyarrow.csv.write_csv(TABLES[kind], file)
    choose(page, shared_server.url, f"{kind}.csv", file.getvalue().decode())
    set_up(page)
    page.click("#run")
    assert downloaded(page).read_bytes() == run(f"resample/{method}", file.getvalue(), **FIELDS[kind]).content
    report = page.frame_locator("#report")
    expect(report.locator(shown).first).to_be_visible()
    assert page.locator("u").count() == report.locator("u").count() == 0


def test_control_points_reach_the_job_and_a_leak_is_told_before_it(page, shared_server):
    rows = (f"{row % 13}.5,{row**2 / 10},{'ab'[row % 5 == 0]},{'ny'[row % 5 == 0]}" for row in range(200))
    choose(page, shared_server.url, "points.csv", "\n".join(["x,price,refund,y", *rows]))
    expect(page.locator("#warnings")).to_contain_text("'refund' gives the label away")
    page.get_by_role("button", name="Set trust").click()
    expect(page.locator("#field-trust")).to_be_focused()

    page.select_option("#target", "price")
    expect(page.locator("#warnings")).to_be_hidden()
    page.click("#target-more summary")
    page.fill("#field-relevance_points", "[[1000, 0], [3000, 1]]")
    page.click("#run")
    expect(page.frame_locator("#report").locator("#relevance")).to_contain_text("your control points")


def test_a_file_of_scores_gets_its_threshold_and_is_corrected(page, shared_server):
    scores, fields = SCORES.read_bytes(), {"score": "score", "positive": "yes"}
    choose(page, shared_server.url, "scores.csv", scores.decode())
    page.select_option("#method", "compare")
    page.select_option("#field-metric", "roc_auc")  # No threshold can be chosen by this, so it is not sent.
    page.select_option("#method", "threshold")
    page.click("#run")
    expected = json.loads(run("threshold", scores, target="churned", **fields).content)
    assert json.loads(downloaded(page).read_bytes())["threshold"] == expected["threshold"]
    expect(page.frame_locator("#report").locator("#thresholds")).to_be_visible()

    counts = {"train_counts": {"no": 1, "yes": 1}, "true_counts": {"no": 9, "yes": 1}}
    page.select_option("#method", "calibrate")
    page.select_option("#target", "")
    page.fill("#field-positive", "yes")
    for name, value in counts.items():
        page.fill(f"#field-{name}", json.dumps(value))
    page.click("#run")
    assert downloaded(page).read_bytes() == run("calibrate", scores, **fields, **counts).content


def test_a_delta_table_goes_from_a_source_to_a_destination(page, keyed_server):
    lake = keyed_server.folder / "lake"
    write_deltalake(lake / "page-in", TABLES["subgroups"])
    page.add_init_script("sessionStorage.setItem('key', 'first')")
    page.goto(keyed_server.url)
    page.click("#storage summary")
    page.fill("#source", f"{lake}/page-in")
    page.keyboard.press("Enter")
    page.click("#more summary")
    page.fill("#field-destination", f"{lake}/page-out/")
    page.select_option("#field-destination_format", "delta")
    page.click("#run")
    expect(page.locator("#result-title")).to_contain_text(f"rows are in {lake}/page-out")
    labels = pq.read_table(DeltaTable(lake / "page-out").file_uris())["y"].to_pylist()
    assert labels.count("rare") == labels.count("usual") == TABLES["subgroups"]["y"].to_pylist().count("usual")

    page.select_option("#field-overwrite", "true")
    subprocess.run(["sh", "-c", f"REBALANCE_API_KEY=first; {page.inner_text('#curl')}"], cwd=lake, check=True)
    assert DeltaTable(lake / "page-out").version() == 1
