"""The client, against real servers."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import rebalance
from rebalance.client.forms import form_fields
from tests.front_doors.flaky_proxy import flaky_proxy
from tests.front_doors.tables import SCORES
from tests.support import SAMPLE, blobs, resample


@pytest.fixture
def pauses(monkeypatch):
    """The client's pauses between tries, noted and not taken."""
    taken = []
    monkeypatch.setattr("rebalance.client.connection.time", SimpleNamespace(sleep=taken.append))
    return taken


@pytest.mark.parametrize(
    ("method", "fields"),
    [
        ("smote", {"counts": {1: np.int64(25)}, "ignore": ("x0",), "provenance": True, "ratio": None}),
        ("smote", {"classes": np.array([1]), "k": np.int64(2), "test_size": 0.25, "output": "csv"}),
        ("kernel-undersample", {"eps": 0.5, "kernel_grid": [{"name": "rbf", "gamma": [0.1, 1]}]}),
        ("chain", {"steps": [{"method": "random-under", "ratio": 0.5}, {"method": "smote"}]}),
    ],
)
def test_python_values_mean_the_same_as_in_process(client, method, fields):
    there, here = (door.resample(method, blobs(60, 12), target="y", **fields) for door in (client, rebalance))
    assert (there.table, there.test) == (here.table, here.test)
    assert there.diagnostics.model_dump(exclude={"timings"}) == here.diagnostics.model_dump(exclude={"timings"})


def test_the_other_operations_answer_as_in_process(client):
    def answers(door):
        scores = {"target": "churned", "score": ["score"], "positive": "yes"}
        methods = ["random-under", {"method": "smote", "k": 2}]
        return (
            door.diagnose(SAMPLE, target="churned").minority_types,
            door.compare(blobs(60, 20), target="y", model="logistic", methods=methods).results,
            door.threshold(SCORES, **scores).threshold,
            door.calibrate(SCORES, **scores).table,
        )

    assert answers(client) == answers(rebalance)


def test_progress_runs_from_upload_to_download(client):
    seen = []
    client.resample("smote", SAMPLE, target="churned", on_progress=lambda *step: seen.append(step))
    assert (seen[0], seen[-1]) == (("upload", 1), ("download", 1))


def test_a_job_can_be_taken_up_by_its_id(client, shared_server, server, tmp_path):
    dataset = server.post("/v1/datasets", files={"file": SAMPLE.read_bytes()}).json()["id"]
    job_id = client.submit("resample/smote", dataset=dataset, target="churned").id
    job = rebalance.Client(shared_server.url).job(job_id)
    job.download(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == resample("smote", SAMPLE.read_bytes(), "churned").content
    with pytest.raises(FileExistsError):
        job.download(tmp_path / "out.csv")
    job.delete()
    with pytest.raises(rebalance.ServerError) as raised:
        job.state()
    assert (raised.value.status, raised.value.code) == (404, "unknown_job")


@pytest.mark.parametrize(
    ("method", "content", "fields", "kind", "code"),
    [
        ("smoot", b"x,y\n", {}, rebalance.InvalidInputError, "unknown_method"),
        ("smote", b"x,y\n", {"kk": 1}, rebalance.InvalidInputError, "unknown_field"),
        ("smote", b"x,z\n1,a\n2,b\n", {}, rebalance.InvalidInputError, "unknown_column"),
        ("smote", b"%PDF-1.7\n", {}, rebalance.UnsupportedFormatError, "unsupported_format"),
    ],
)
def test_bad_input_raises_as_in_process(client, tmp_path, method, content, fields, kind, code):
    (tmp_path / "table").write_bytes(content)
    for door in (client, rebalance):
        with pytest.raises(kind) as raised:
            door.resample(method, tmp_path / "table", target="y", **fields)
        assert raised.value.code == code


def test_a_folder_is_refused_with_the_field_that_takes_one(client, tmp_path):
    with pytest.raises(rebalance.InvalidInputError, match="as source"):
        client.diagnose(tmp_path, target="y")


def test_retries_start_one_job_and_resume_the_download(keyed_server, pauses):
    before = keyed_server.metric("rebalance_jobs_total")
    with flaky_proxy(keyed_server.client, {"/smote": ["busy", "lost"], "/result": ["cut", "cut"]}) as proxy:
        result = rebalance.Client(proxy.url, "first").resample("smote", SAMPLE, target="churned")
    assert result.table == rebalance.resample("smote", SAMPLE, target="churned").table
    assert keyed_server.metric("rebalance_jobs_total") == before + 1
    ranges = [request.headers.get("range") for request in proxy.seen if request.url.path.endswith("/result")]
    assert ranges == [None, "bytes=1000-", "bytes=2000-"]
    assert pauses[0] == 7


@pytest.mark.parametrize(
    ("fault", "code", "tries"),
    [("busy", "queue_full", 3), ("lost", "unreachable", 3), ("foreign", "unexpected_answer", 1)],
)
def test_retries_end(server, pauses, fault, code, tries):
    with flaky_proxy(server, {"/methods": [fault] * 9}) as proxy, pytest.raises(rebalance.ServerError) as raised:
        rebalance.Client(proxy.url, retries=2).methods()
    assert (raised.value.code, len(proxy.seen)) == (code, tries)


def test_an_interrupted_call_cancels_its_job(keyed_server):
    def interrupt(stage, _):
        if stage != "upload":
            raise KeyboardInterrupt

    with keyed_server.frozen_workers(), pytest.raises(KeyboardInterrupt):
        rebalance.Client(keyed_server.url, "first").resample("smote", SAMPLE, target="churned", on_progress=interrupt)
    assert keyed_server.client.get("/v1/jobs").json()["jobs"][0]["status"] == "cancelled"


def test_it_loads_none_of_the_engine_and_leaves_the_process_as_it_was(shared_server):
    script = """
import csv, gc, os, signal, sys, warnings
import httpx, pyarrow, pydantic
def settings():
    handler = signal.getsignal(signal.SIGINT)
    return csv.field_size_limit(), gc.get_threshold(), dict(os.environ), [*sys.meta_path], [*warnings.filters], handler
before = settings()
import rebalance
rebalance.Client(sys.argv[1]).resample("smote", sys.argv[2], target="churned")
assert settings() == before
assert not {"numba", "sklearn", "scipy", "fastapi"} & sys.modules.keys()
print(*{name.split(".")[1] for name in sys.modules if name.startswith("rebalance.")})
"""
    loaded = subprocess.check_output([sys.executable, "-c", script, shared_server.url, SAMPLE], text=True)
    assert set(loaded.split()) == {"client", "calls", "models", "errors"}


@pytest.mark.parametrize(
    ("value", "texts"),
    [
        (range(2), ["0", "1"]),
        ({"a": np.int64(1)}, ['{"a": 1}']),
        (({"a": 1}, {"b": 2}), ['[{"a": 1}, {"b": 2}]']),
        (["a", {"b": 2}], ["a", '{"b": 2}']),
        ([], []),
    ],
)
def test_a_field_that_it_does_not_know_is_spelled_by_its_value(value, texts):
    assert form_fields({"newer": value}) == {"newer": texts}
