"""Each kind of target can be set up and run on the page."""

import io

import pyarrow.csv
import pytest
from playwright.sync_api import expect

from tests.front_doors.kinds import FIELDS, TABLES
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
