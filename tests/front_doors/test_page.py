"""The web page, in a real browser."""

import csv
import json
import subprocess
from collections import Counter

from playwright.sync_api import expect

from tests.front_doors.tables import MARKUP_COLUMN, MARKUP_LABEL, MARKUP_LEVEL, MARKUP_TARGET, table_with_markup
from tests.service.servers import until
from tests.support import SAMPLE, resample


def downloaded(page, button="#download"):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path()


def open_sample(page, url):
    page.goto(url)
    page.click("#sample")
    expect(page.locator("#target")).to_be_focused()


def start_job(page):
    """It may run or wait its turn, behind the report of an earlier test."""
    with page.expect_response("**/v1/resample/*") as answer:
        page.click("#run")
    return answer.value.json()["id"]


def test_upload_resample_download_with_markup_staying_text(page, shared_server, tmp_path):
    file = tmp_path / '<u>it\'s "a";b,$HOME.csv'
    file.write_bytes(table_with_markup())
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(shared_server.url)
    with page.expect_file_chooser() as chooser:
        page.click("#choose")
    chooser.value.set_files(file)

    expect(page.locator("#classes")).to_contain_text(MARKUP_LABEL)
    expect(page.locator("#file-name")).to_have_text(file.name)
    expect(page.locator("#columns th")).to_have_text([MARKUP_COLUMN, "kind", MARKUP_TARGET])
    page.get_by_label("k", exact=True).fill("4")
    page.get_by_text("More options").click()
    page.get_by_label("counts").fill(json.dumps({MARKUP_LABEL: 20}))
    page.click("#run")

    result = downloaded(page).read_bytes()
    assert result.startswith(file.read_bytes())
    rows = csv.DictReader(result.decode().splitlines())
    assert Counter(row[MARKUP_TARGET] for row in rows) == {"@common": 30, MARKUP_LABEL: 20}

    report = page.frame_locator("#report")
    expect(report.locator("#classes")).to_contain_text(MARKUP_LABEL)
    expect(report.locator("#warnings")).to_contain_text(MARKUP_LABEL)
    expect(report.locator("#new-values")).to_contain_text(MARKUP_COLUMN)
    expect(report.locator("#new-values")).to_contain_text(MARKUP_LEVEL)
    assert page.locator("u").count() == report.locator("u").count() == 0
    assert b"Rebalanced with smote" in downloaded(page, "#save-report").read_bytes()
    assert all(url.removeprefix("blob:").startswith(shared_server.url) for url in asked)

    page.click("#copy")
    expect(page.locator("#copy")).to_have_text("Copied")
    subprocess.run(["sh", "-c", page.evaluate("navigator.clipboard.readText()")], cwd=tmp_path, check=True)
    assert (tmp_path / f"{file.stem}-balanced.csv").read_bytes() == result


def test_with_a_key_by_keyboard_on_a_narrow_screen(page, keyed_server):
    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        raise AssertionError(f"Tab never reaches {selector}.")

    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(keyed_server.url)
    expect(page.locator("#key")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.locator("#key-note")).to_contain_text("refused")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("second\n")
    expect(page.locator("#choose")).to_be_focused()
    tab_to("#sample")
    page.keyboard.press("Enter")
    expect(page.locator("#target")).to_be_focused()
    tab_to("#run")
    page.keyboard.press("Enter")
    expect(page.locator("#result-title")).to_be_focused()
    tab_to("#download")
    with page.expect_download() as download:
        page.keyboard.press("Enter")

    assert download.value.suggested_filename == "churn-balanced.csv"
    assert download.value.path().read_bytes() == resample("smote", SAMPLE.read_bytes(), "churned").content
    assert "Bearer $REBALANCE_API_KEY" in page.inner_text("#curl")
    expect(page.frame_locator("#report").locator("#projection")).to_be_visible()
    for frame in page.frames:
        assert frame.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_cancel_stops_the_job(page, keyed_server):
    page.add_init_script("sessionStorage.setItem('key', 'first')")
    open_sample(page, keyed_server.url)
    with keyed_server.frozen_workers():
        job = start_job(page)
        page.click("#cancel")
        expect(page.locator("#notice")).to_have_text("Cancelled.")
        until(lambda: keyed_server.client.get(f"/v1/jobs/{job}").json()["status"] == "cancelled")
    expect(page.locator("#result")).to_be_hidden()


def test_compare_shows_error_bars(page, shared_server):
    open_sample(page, shared_server.url)
    page.select_option("#method", "compare")
    page.get_by_label("model", exact=True).select_option("logistic")
    page.get_by_label("random-under").check()
    page.click("#run")
    answer = json.loads(downloaded(page).read_bytes())
    assert {each["method"] for each in answer["results"]} == {"random-under", "none", "threshold", "class-weight"}
    expect(page.frame_locator("#report").locator("#comparison svg")).to_have_count(4)


def test_a_refusal_is_shown_and_can_be_mended(page, shared_server):
    page.goto(shared_server.url)
    expect(page.locator("#drop")).to_be_visible()

    def drop(text):
        script = "text => { const data = new DataTransfer(); data.items.add(new File([text], 't.csv')); return data }"
        page.dispatch_event("#drop", "drop", {"dataTransfer": page.evaluate_handle(script, text)})

    drop("%PDF-1.7\n")
    expect(page.get_by_role("alert")).to_contain_text("PDF")
    drop(SAMPLE.read_text())
    page.get_by_label("ratio").fill("7")
    page.click("#run")
    expect(page.get_by_role("alert")).to_contain_text("'ratio'")
    page.get_by_label("ratio").fill("0.5")
    page.get_by_label("The role of plan").select_option("ignore")
    page.click("#run")
    expected = resample("smote", SAMPLE.read_bytes(), "churned", ratio=0.5, ignore=["plan"])
    assert downloaded(page).read_bytes() == expected.content


def test_every_field_of_every_method_has_a_control(page, shared_server, server):
    open_sample(page, shared_server.url)
    page.click("#target-more summary")
    for method in server.get("/v1/methods").json()["methods"]:
        page.select_option("#field-task", method["tasks"][0])
        page.select_option("#method", f"resample/{method['name']}")
        controls = page.eval_on_selector_all("main [name]", "all => all.map(each => each.name)")
        assert {*controls, "table_version"} == set(method["params"]["properties"])
