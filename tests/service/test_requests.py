"""Waiting calls, forms, and what the service says of itself."""

import json
import re

import pytest

from rebalance.operations import OPERATIONS
from tests.service.calls import (
    SMOTE,
    TABLE,
    ended,
    raw_smote,
    read_answer,
    refusal,
    smote,
    state,
    submit,
)
from tests.service.servers import until

FILE = {"file": ("train.csv", TABLE)}
FORM = {"Content-Type": "multipart/form-data; boundary=b"}


def part(name: bytes, value: bytes) -> bytes:
    return b'--b\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n' % (name, value)


def test_a_waiting_call_answers_with_the_table_and_its_diagnostics(server):
    response = smote(server)
    assert response.content.startswith(TABLE)
    assert response.text.count("rare") == 30
    assert response.headers["content-type"].startswith("text/csv")
    assert response.headers["content-disposition"] == 'attachment; filename="smote.csv"'
    assert json.loads(response.headers["x-rebalance-diagnostics"])["rows"]["added"] == 20


@pytest.mark.parametrize("rare_rows", [30, 200_000], ids=["sent at once", "streamed"])
def test_a_waiting_call_leaves_only_its_diagnostics(shared_server, server, rare_rows):
    response = smote(server, counts=json.dumps({"rare": rare_rows}))
    job_id = response.headers["x-rebalance-job"]
    assert response.text.count("rare") == rare_rows
    until(lambda: shared_server.files(job_id) == set())
    assert state(server, job_id)["diagnostics"]["class_counts"]["after"]["rare"] == rare_rows
    assert refusal(server.get(f"/v1/jobs/{job_id}/result")) == (410, "result_gone")


def test_a_form_may_arrive_a_byte_at_a_time(server):
    body = part(b"target", b"label") + part(b"file", TABLE) + b"--b--\r\n"
    response = server.post(SMOTE, content=(bytes([byte]) for byte in body), headers=FORM)
    assert response.content == smote(server).content


def test_inputs_left_empty_count_as_not_given(server):
    assert smote(server, k="", counts="", ignore="", dataset="").content == smote(server).content


@pytest.mark.parametrize(
    ("request_parts", "expected"),
    [
        ({"data": {"target": "label"}}, (422, "input_required")),
        ({"data": {"target": "label", "dataset": "a"}, "files": FILE}, (422, "input_required")),
        ({"data": {"target": "label"}, "files": {"file": (None, b"train.csv")}}, (422, "input_required")),
        ({"data": {"target": "label", "file": "@train.csv"}}, (415, "not_a_form")),
        ({"content": b"a,b", "headers": {"Content-Type": "text/csv"}}, (415, "not_a_form")),
        ({"data": {"target": "x" * (3 << 20)}, "files": FILE}, (422, "invalid_field")),
        ({"files": FILE}, (422, "invalid_field")),
        ({"data": {"target": "label", "k": "few"}, "files": FILE}, (422, "invalid_field")),
        ({"data": {"targte": "label"}, "files": FILE}, (422, "unknown_field")),
        ({"data": {"target": "label"}, "files": [*FILE.items()] * 2}, (422, "invalid_field")),
        ({"data": {"target": "x" * (5 << 20)}, "files": FILE}, (413, "fields_too_large")),
        ({"content": part(b"target", b"\xff") + b"--b--\r\n", "headers": FORM}, (422, "invalid_field")),
        ({"content": part(b"file", TABLE), "headers": FORM}, (400, "malformed_request")),
        ({"content": b"--b\r\nno header\r\n\r\n", "headers": FORM}, (400, "malformed_request")),
    ],
)
def test_a_bad_form_is_refused_and_leaves_nothing(shared_server, server, request_parts, expected):
    before = shared_server.folders()
    assert refusal(server.post(SMOTE, **request_parts)) == expected
    assert shared_server.folders() == before


def test_json_that_escapes_half_a_character_is_bad_input(server):
    assert refusal(smote(server, counts=r'{"\ud800": 1}'))[0] == 422


def test_a_job_that_fails_names_the_cause_and_leaves_no_data(shared_server, server):
    response = smote(server, target="lable")
    assert refusal(response)[0] == 422
    assert "'label'" in response.json()["detail"]
    assert shared_server.files(response.headers["x-rebalance-job"]) == set()


def test_an_upload_that_is_cut_off_leaves_nothing(shared_server, server):
    before = shared_server.folders()
    head, body = raw_smote(server)
    with shared_server.connect() as connection:
        connection.sendall(head + body[:-100])
        until(lambda: shared_server.folders() - before)
    until(lambda: shared_server.folders() == before)


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(shared_server, server):
    with shared_server.connect() as connection:
        connection.sendall(raw_smote(server, content_length=str(3 << 30))[0])
        assert refusal(read_answer(connection)) == (413, "upload_too_large")


def test_an_unknown_method_suggests_the_nearest(server):
    response = server.post("/v1/resample/smoet", files=FILE)
    assert refusal(response) == (404, "unknown_method")
    assert "Did you mean 'smote'?" in response.json()["detail"]


def test_routing_errors_are_problems_too(server):
    assert refusal(server.get("/v1/nothing")) == (404, "not_found")
    assert refusal(server.get(SMOTE)) == (405, "method_not_allowed")
    assert server.put("/v1/jobs/1").headers["allow"] == "GET, DELETE"
    assert refusal(server.get("/v1/jobs", params={"limit": "all"})) == (422, "invalid_field")


def test_methods_are_listed_with_their_fields(server):
    methods = {method["name"]: method for method in server.get("/v1/methods").json()["methods"]}
    assert len(methods) == sum(bool(operation.family) for operation in OPERATIONS.values())
    assert "k" in methods["smote"]["params"]["properties"]


def test_the_docs_page_needs_no_other_host(server):
    links = re.findall(r'(?:src|href)="([^"]+)"', server.get("/docs").text)
    assert links
    assert all(link.startswith("/") and server.get(link).is_success for link in links)


def test_metrics_count_requests_and_jobs(shared_server, server):
    def counts():
        return (
            shared_server.metric("rebalance_requests_total", route=SMOTE, status="200"),
            shared_server.metric("rebalance_requests_total", route="/v1/jobs/{id}", status="200"),
            shared_server.metric("rebalance_jobs_total", operation="resample/smote", status="succeeded"),
            shared_server.metric("rebalance_job_seconds_count", operation="resample/smote"),
        )

    before = counts()
    state(server, smote(server).headers["x-rebalance-job"])
    assert counts() == tuple(count + 1 for count in before)


def test_a_request_id_links_the_answer_the_request_and_the_job(shared_server, server):
    response = smote(server, headers={"X-Request-Id": "trace-1"})
    assert response.headers["x-request-id"] == "trace-1"
    until(lambda: shared_server.logs(event="request", request_id="trace-1", status=200))
    assert shared_server.logs(request_id="trace-1", job=response.headers["x-rebalance-job"])
    assert server.get("/healthz", headers={"X-Request-Id": '"<odd>'}).headers["x-request-id"].isalnum()


def test_logs_hold_no_cell_values(shared_server, server):
    response = smote(server, TABLE + b"1,confidential,rare\n", numeric="y")
    assert "confidential" in response.json()["detail"]
    until(lambda: shared_server.logs(event="request", request_id=response.headers["x-request-id"]))
    assert "confidential" not in shared_server.log_text()


def test_files_are_private_to_the_user(shared_server, server):
    job_id = ended(server, submit(server))["id"]
    assert shared_server.files(job_id) == {"input", "result-1"}
    paths = [shared_server.data_dir, *shared_server.data_dir.rglob("*")]
    assert [path for path in paths if path.stat().st_mode & 0o077] == []
