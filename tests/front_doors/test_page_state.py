"""The page keeps a job and the user's choices through reloads, outages and second thoughts."""

import csv
import io
import json
import zipfile

import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from tests.front_doors.test_page import downloaded, open_sample, start_job
from tests.service.calls import newest_job
from tests.support import SAMPLE, resample


def choose(page, url, name, text):
    page.goto(url)
    expect(page.locator("#drop")).to_be_visible()
    page.set_input_files("#file", {"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def sample_after_smote(**fields):
    return resample("smote", SAMPLE.read_bytes(), "churned", **fields).content


@pytest.fixture
def keyed_page(page, keyed_server):
    page.add_init_script("sessionStorage.setItem('key', 'first')")
    open_sample(page, keyed_server.url)
    return page


def intercept_first(page, pattern, handle):
    """Unlike with `times=1`, interception is not switched off under the requests that follow."""
    handlers = [handle]
    page.route(pattern, lambda route: handlers.pop()(route) if handlers else route.continue_())


def test_a_job_and_its_settings_survive_a_reload(keyed_page, keyed_server):
    page = keyed_page
    page.fill("#field-k", "3")
    page.get_by_label("The role of plan").select_option("ignore")
    with keyed_server.frozen_workers():
        job = start_job(page)
        page.reload()
        expect(page.locator("#field-k")).to_have_value("3")
        expect(page.get_by_label("The role of plan")).to_have_value("ignore")
        expect(page.locator("#cancel")).to_be_visible()
    assert downloaded(page).read_bytes() == sample_after_smote(k=3, ignore=["plan"])

    page.reload()
    expect(page.frame_locator("#report").locator("h1")).to_have_text("Rebalanced with smote")
    expect(page.locator("#old")).to_be_hidden()
    assert newest_job(keyed_server.client)["id"] == job
    page.fill("#field-k", "2")
    page.click("#run")
    assert downloaded(page).read_bytes() == sample_after_smote(k=2, ignore=["plan"])


def test_a_job_is_waited_for_through_a_long_outage_and_a_bad_gateway(keyed_page, keyed_server):
    page, failed = keyed_page, []
    page.evaluate("() => { const later = setTimeout; window.setTimeout = (call, ms) => later(call, ms / 100) }")
    page.on("requestfailed", lambda request: failed.append(request))
    with keyed_server.frozen_workers():
        job = start_job(page)
        page.context.set_offline(True)
        expect(page.locator("#doing")).to_contain_text("Still trying")
        while len(failed) < 40:  # A try stands for a second.
            page.wait_for_event("requestfailed")
        with page.expect_response(lambda response: response.status == 502):
            intercept_first(page, "**/v1/jobs/*", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
            page.context.set_offline(False)
    assert downloaded(page).read_bytes() == sample_after_smote()
    assert newest_job(keyed_server.client)["id"] == job


def test_a_lost_answer_makes_no_second_job(keyed_page, keyed_server):
    made = []

    def lose_answer(route):
        made.append(route.fetch().json()["id"])
        route.abort()

    intercept_first(keyed_page, "**/v1/resample/smote", lose_answer)
    keyed_page.click("#run")
    downloaded(keyed_page)
    assert [newest_job(keyed_server.client)["id"]] == made


def test_after_its_file_has_expired_the_page_asks_for_it_and_keeps_the_settings(page, shared_server, server):
    open_sample(page, shared_server.url)
    page.fill("#field-k", "3")
    server.delete(f"/v1/datasets/{json.loads(page.evaluate('sessionStorage.state'))['dataset']}")
    page.reload()
    page.click("#run")
    expect(page.get_by_role("alert")).to_contain_text("Choose it again")
    page.click("#sample")
    expect(page.locator("#target")).to_be_focused()
    page.click("#run")
    assert downloaded(page).read_bytes() == sample_after_smote(k=3)


def test_reading_again_keeps_the_target_and_the_roles(page, shared_server):
    open_sample(page, shared_server.url)
    page.select_option("#target", "plan")
    page.get_by_label("The role of months").select_option("categorical")
    page.click("#reading summary")
    page.fill("#field-delimiter", "comma")
    page.get_by_text("Read again").click()
    expect(page.locator("#target")).to_be_focused()
    expect(page.locator("#target")).to_have_value("plan")
    expect(page.get_by_label("The role of months")).to_have_value("categorical")


def test_setting_up_a_recommendation_keeps_the_other_fields(page, shared_server):
    recommended = {"method": "smote", "params": {"k": 3}}

    def recommend(route):
        job = route.fetch().json()
        if job["operation"] == "compare" and job["diagnostics"]:
            job["diagnostics"]["recommendation"] |= recommended
        route.fulfill(json=job)

    open_sample(page, shared_server.url)
    page.route("**/v1/jobs/*wait*", recommend)
    page.fill("#field-n", "7")
    page.click("#more summary")
    page.fill("#field-test_size", "0.2")
    page.select_option("#field-output", "parquet")
    page.select_option("#method", "compare")
    page.select_option("#field-model", "logistic")
    page.get_by_label("random-under").check()
    page.click("#run")
    page.click("#use-recommended")
    expect(page.locator("#field-k")).to_have_value("3")
    expect(page.locator("#field-n")).to_have_value("")

    recommended |= {"method": "class-weight", "params": {}}
    page.reload()
    page.click("#use-recommended")
    page.click("#run")
    with zipfile.ZipFile(downloaded(page)) as archive:
        assert "test.parquet" in archive.namelist()
        assert "row_weight" in pq.read_schema(archive.open("train.parquet")).names
    expect(page.frame_locator("#report").locator("#effect")).to_contain_text("logistic")


@pytest.mark.parametrize(("field", "value"), [("missing", "pending"), ("categorical", "size"), ("ignore", "size")])
def test_each_remedy_for_a_stray_word_works(page, shared_server, field, value):
    rows = [f"{'pending' if row == 7 else row % 17 + 0.5},{row % 7}.25,{'ab'[row % 5 == 0]}" for row in range(200)]
    choose(page, shared_server.url, "stray.csv", "\n".join(["size,weight,y", *rows]))
    page.get_by_role("alert").get_by_role("button", name=f"Set {field}").click()
    page.keyboard.type(value)
    page.get_by_text("Read again").click()
    page.click("#run")
    assert len(list(csv.DictReader(io.StringIO(downloaded(page).read_text())))) == 320


def test_a_remedy_that_gives_its_value_takes_one_click(page, shared_server):
    rows = [f"{row % 17}.5,{'Yes' if row < 6 else 'yes' if row < 12 else 'no'}" for row in range(40)]
    choose(page, shared_server.url, "case.csv", "\n".join(["x,y", *rows]))
    page.click("#run")
    page.get_by_role("button", name="Set label_case=merge").click()
    expect(page.locator("#classes")).to_contain_text("2 classes")

    page.click("#sample")
    expect(page.locator("#target")).to_have_value("churned")
    page.click("#run")
    expect(page.locator("#save-report")).to_be_enabled()
    page.click("#follow-up summary")
    page.get_by_role("button", name="Set new_ids=empty").click()
    page.click("#run")
    assert downloaded(page).read_bytes() == sample_after_smote(new_ids="empty")


def test_a_method_that_the_advice_names_takes_one_click(page, shared_server):
    open_sample(page, shared_server.url)
    page.select_option("#method", "diagnose")
    page.click("#run")
    page.click("#follow-up summary")
    page.get_by_role("button", name="Set up auto").click()
    expect(page.locator("#method")).to_have_value("resample/auto")


def test_a_result_is_marked_as_old_while_a_field_differs(page, shared_server):
    open_sample(page, shared_server.url)
    page.click("#run")
    expect(page.locator("#download")).to_be_visible()
    expect(page.locator("#old")).to_be_hidden()
    page.fill("#field-k", "3")
    expect(page.locator("#old")).to_be_visible()
    page.fill("#field-k", "")
    expect(page.locator("#old")).to_be_hidden()
    page.get_by_label("The role of plan").select_option("ignore")
    expect(page.locator("#old")).to_be_visible()


def test_cancelling_the_report_leaves_the_table_on_offer(page, shared_server):
    open_sample(page, shared_server.url)
    page.route("**/report", lambda route: route.abort())
    page.click("#run")
    expect(page.locator("#save-report")).to_be_disabled()
    page.click("#cancel")
    expect(page.locator("#notice")).to_be_hidden()
    assert downloaded(page).read_bytes() == sample_after_smote()
    page.click("#draw-report")
    place = page.locator("#download").bounding_box()["x"]
    page.route("**/report", lambda route: route.continue_())
    expect(page.frame_locator("#report").locator("#classes")).to_be_visible()
    assert page.locator("#download").bounding_box()["x"] == place


def test_one_click_leads_from_a_file_to_a_recommendation_and_its_effect(page, shared_server):
    open_sample(page, shared_server.url)
    page.click("#more summary")
    page.select_option("#field-model", "logistic")
    page.click("#recommend")
    expect(page.locator("#result-title")).to_contain_text("is recommended")
    expect(page.frame_locator("#report").locator("#effect")).to_contain_text("Gains")
    assert downloaded(page).read_bytes() == resample("auto", SAMPLE.read_bytes(), "churned", model="logistic").content
