"""A job's report, and the preview of a table."""

import re
from html.parser import HTMLParser

import pyarrow as pa
import pytest

import rebalance
from tests.front_doors.tables import SCORES
from tests.service.calls import refusal, smote, submit
from tests.support import SAMPLE, blobs, run


@pytest.fixture
def report_of(client, tmp_path):
    def report(operation, data, **fields):
        job = client.submit(operation, data, **fields)
        job.save_report(tmp_path / "report.html", overwrite=True)
        return (tmp_path / "report.html").read_text(), job.wait()

    return report


def sections(html):
    return set(re.findall(r'<section id="([\w-]+)"', html))


def dots(html):
    """The kept, new and removed rows in the two pictures. Kept rows are in both."""
    kept, new, removed = (len(re.findall(rf'class="{fate} c\d"', html)) for fate in ("kept", "new", "removed"))
    return kept // 2, new, removed


def test_it_is_drawn_once_on_request_and_deleted_with_the_job(keyed_server):
    http = keyed_server.client
    job = submit(http)
    http.get(f"/v1/jobs/{job}", params={"wait": 150})
    assert keyed_server.files(job) == {"input", "result-1"}
    drawn, listed = keyed_server.metric("rebalance_jobs_total", operation="report"), http.get("/v1/jobs").json()

    first, second = (http.get(f"/v1/jobs/{job}/report") for _ in range(2))
    assert first.headers["content-type"] == "text/html; charset=utf-8"
    assert first.headers["content-security-policy"].startswith("default-src 'none'; style-src 'sha256-")
    assert first.text == second.text
    assert keyed_server.metric("rebalance_jobs_total", operation="report") == drawn + 1
    assert http.get("/v1/jobs").json() == listed

    as_another = http.get(f"/v1/jobs/{job}/report", headers={"Authorization": "Bearer second"})
    assert refusal(as_another) == (404, "unknown_job")
    http.delete(f"/v1/jobs/{job}")
    assert keyed_server.files(job) == set()


def test_a_job_without_kept_data_has_none(server):
    waited, failed = smote(server).headers["x-rebalance-job"], submit(server, target="absent")
    server.get(f"/v1/jobs/{failed}", params={"wait": 150})
    assert refusal(server.get(f"/v1/jobs/{waited}/report")) == (410, "result_gone")
    assert refusal(server.get(f"/v1/jobs/{failed}/report")) == (409, "job_failed")


def test_a_job_that_read_a_source_has_one_without_its_rows(keyed_server, tmp_path):
    source, destination = (keyed_server.folder / "lake" / name for name in ("in.csv", "out.csv"))
    source.write_bytes(SAMPLE.read_bytes())
    client = rebalance.Client(keyed_server.url, "first")
    job = client.submit("resample/smote", source=source, destination=destination, target="churned")
    job.save_report(tmp_path / "report.html")
    assert len(destination.read_text().splitlines()) == 1097
    assert sections((tmp_path / "report.html").read_text()) == {"warnings", "classes", "rules", "left-out"}


def test_it_draws_the_rows_that_the_job_kept_made_and_removed(report_of):
    steps = [{"method": "random-under", "counts": {"no": 200}}, {"method": "smote"}]
    html, found = report_of("resample/chain", SAMPLE, target="churned", steps=steps, test_size=0.25)
    rows = found["rows"]
    assert dots(html) == (rows["input"] - rows["removed"], rows["added"], rows["removed"])
    assert sections(html) == {"warnings", "classes", "rules", "left-out", "projection", "new-values", "removed-values"}
    assert re.search(r"<span>(≤ )?2025-\d\d-\d\d</span>", html), "A date column is labelled with dates."


def test_it_needs_nothing_from_outside(report_of):
    html, _ = report_of("resample/kernel-undersample", blobs(120, 40), target="y")
    assert sections(html) >= {"kernels", "epsilon"}
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append({tag, *dict(attributes)})
    parser.feed(html)
    assert not set().union(*tags) & {"script", "link", "img", "src", "href"}
    assert "url(" not in html


def test_a_large_table_is_sampled_and_its_rare_class_still_seen(report_of):
    html, _ = report_of("resample/random-under", blobs(60_000, 12, columns=40), target="y", ratio=0.001)
    assert 2000 < sum(dots(html)) < 2500
    assert html.count('class="kept c1"') == 2 * 12
    assert len(html) < 400_000


@pytest.mark.parametrize(
    ("operation", "data", "fields", "shown"),
    [
        ("diagnose", SAMPLE, {"target": "churned"}, "μ over the kernel grid"),
        ("threshold", SCORES, {"target": "churned", "score": "score", "positive": "yes"}, "Choosing the threshold"),
        ("calibrate", SCORES, {"target": "churned", "score": "score", "positive": "yes"}, "brier"),
        ("preview", SAMPLE, {}, "Columns"),
        ("resample/auto", blobs(60, 20), {"target": "y", "model": "logistic", "budget": 6}, "applied"),
        ("resample/smote", blobs(*range(3, 43)), {"target": "y"}, "10 in between are not shown"),
        ("resample/smote", blobs(30, 9, columns=1), {"target": "y"}, "along their one column"),
        ("resample/smote", {"x": list("abc" * 4), "y": [0] * 8 + [1] * 3 + [None]}, {"target": "y"}, "Every row"),
        ("resample/class-weight", blobs(30, 9), {"target": "y", "weight_column": "w"}, "Every row"),
        ("resample/random-over", {"y": [0, 0, 0, 1, 1]}, {"target": "y"}, "every column but the target is ignored"),
        ("resample/smote", blobs(30, 9) | {"_synthetic": [False] * 39}, {"target": "y"}, "an earlier run"),
    ],
)
def test_every_kind_of_job_has_one(report_of, operation, data, fields, shown):
    html, _ = report_of(operation, data, **fields)
    assert shown in html
    assert not re.search(r"\bnan\b", html)


def test_a_preview_spells_labels_as_a_request_must():
    text = "id,paid,size,Class,note\n" + "".join(f"r{i},{'No' if i % 4 else 'Yes'},{i}.5,{i % 3},\n" for i in range(40))
    found = run("preview", text).diagnostics
    columns = {column["name"]: column for column in found["columns"]}
    assert columns["paid"]["classes"] == {"No": 30, "Yes": 10}
    assert columns["id"]["classes"] is columns["size"]["classes"] is None
    assert (columns["note"]["missing"], found["rows"], found["likely_target"]) == (40, 40, "Class")


def test_a_preview_takes_columns_that_cannot_be_labels():
    table = pa.table({"nested": [[1], [2], None], "empty": [None] * 3, "bytes": [b"\xff", b"a", b"a"]})
    assert [bool(each["classes"]) for each in run("preview", table).diagnostics["columns"]] == [False, False, True]
    with pytest.raises(rebalance.InvalidInputError, match="empty"):
        run("preview", "")


def test_rows_left_out_by_a_split_are_not_drawn_as_removed(report_of):
    rows = range(200)
    data = blobs(150, 50) | {"day": list(rows), "owner": [row % 3 if row % 5 == 0 else row + 3 for row in rows]}
    html, found = report_of("resample/random-over", data, target="y", test_size=0.3, group="owner", time_column="day")
    assert f"<dt>Left out by the split</dt><dd>{found['split']['left_out']}</dd>" in html
    assert found["split"]["left_out"] > 0
    assert dots(html) == (found["split"]["train_rows"], found["rows"]["added"], 0)


def test_the_effect_shows_losses_beside_gains(report_of):
    html, _ = report_of("resample/random-under", blobs(300, 20, apart=0.5), target="y", effect=True, model="logistic")
    assert re.search(r"g_mean</th>.*better", html)
    assert re.search(r"brier</th>.*worse", html)
