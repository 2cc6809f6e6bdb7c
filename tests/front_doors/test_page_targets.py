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
