"""A report draws the step that its job chose, and fits no model to find it again."""

import html
import json
from pathlib import Path

import pytest

from rebalance.evaluation.trials import classifiers
from rebalance.operations.report import report_fields
from rebalance.report.page import report_policy
from tests.front_doors.test_report import dots
from tests.support import blobs, resample, run

LINEAR = {"kernel_grid": [{"name": "linear"}]}


@pytest.mark.parametrize(
    ("method", "fields"),
    [
        ("auto", {"budget": 12, "test_size": 0.2}),
        ("kernel-undersample", LINEAR),
        ("chain", {"steps": [{"method": "smote", "ratio": 0.2}, {"method": "kernel-undersample"} | LINEAR]}),
        ("random-under", {"effect": True}),
    ],
)
def test_it_draws_what_the_job_did_with_no_model_at_hand(method, fields, monkeypatch):
    data, fields = blobs(300, 30), fields | {"target": "y", "model": "logistic"}
    found = resample(method, data, **fields).diagnostics
    monkeypatch.delitem(classifiers.MODELS, "logistic")
    page = run("report", data, **report_fields(f"resample/{method}", fields, found)).content.decode()
    rows = found["rows"]
    assert rows["added"] + rows["removed"]
    assert dots(page) == (rows["input"] - rows["removed"], rows["added"], rows["removed"])


def test_a_job_in_the_first_stored_format_is_drawn():
    folder = min((Path(__file__).parents[1] / "service" / "format_1" / "jobs").iterdir())
    job = json.loads((folder / "job.json").read_text())
    fields = report_fields(job["operation"], job["params"], job["diagnostics"])
    assert sum(dots(run("report", (folder / "input").read_bytes(), **fields).content.decode()))


def test_a_job_that_would_now_be_refused_has_a_report_without_its_rows():
    data = blobs(30, 9)
    fields = report_fields("resample/smote", {"target": "y", "retired": 1}, resample("smote", data).diagnostics)
    page = run("report", data, **fields).content.decode()
    assert "could not be run again. There is no field" in page
    assert 'id="classes"' in page


def test_a_report_that_an_earlier_version_drew_is_allowed_its_own_style():
    [kept] = (Path(__file__).parents[1] / "service" / "written_by_0_1_0").glob("jobs/*/report.html")
    assert report_policy(kept.read_bytes()) != report_policy()
    assert report_policy(kept.read_bytes()) in html.unescape(kept.read_text())
