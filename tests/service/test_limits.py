"""Limits on uploads, downloads and how long things are kept."""

import json

import pytest

from tests.service.calls import SMOTE, TABLE, ended, raw_smote, read_answer, refusal, smote, submit
from tests.service.servers import running_server, until


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    settings = {"max_upload_bytes": len(TABLE), "max_result_rows": 2_000_000, "stall_seconds": 1}
    with running_server(tmp_path_factory.mktemp("limits"), keep_seconds=2, **settings) as started:
        yield started


def test_the_upload_limit_is_on_the_file(service):
    assert smote(service.client).is_success
    assert refusal(smote(service.client, TABLE + b"\n")) == (413, "upload_too_large")


def test_the_upload_limit_holds_without_a_content_length(service):
    form = service.client.build_request("POST", SMOTE, files={"file": ("a.csv", TABLE * 100)})
    headers = {"Content-Type": form.headers["content-type"]}
    response = service.client.post(SMOTE, content=iter([form.read()]), headers=headers)
    assert refusal(response) == (413, "upload_too_large")


def test_the_limits_on_a_job_reach_its_worker(service):
    response = smote(service.client, counts=json.dumps({"rare": 2_000_000}))
    assert refusal(response)[0] == 413
    assert "2,000,000" in response.json()["detail"]


def test_a_stalled_upload_times_out(service):
    head, body = raw_smote(service.client)
    with service.connect() as connection:
        connection.sendall(head + body[:-100])
        assert refusal(read_answer(connection)) == (408, "upload_stalled")
        assert connection.recv(1) == b""


def test_a_download_that_is_not_read_does_not_keep_the_result(service):
    form = {"target": "label", "counts": json.dumps({"rare": 1_900_000})}
    with service.client.stream("POST", SMOTE, files={"file": ("a.csv", TABLE)}, data=form) as response:
        assert response.is_success
        until(lambda: service.logs(event="request", request_id=response.headers["x-request-id"]))
        assert "result" not in service.files(response.headers["x-rebalance-job"])


def test_jobs_and_datasets_expire(service):
    client = service.client
    job_id = submit(client)
    dataset_id = client.post("/v1/datasets", files={"file": ("a.csv", TABLE)}).json()["id"]
    assert ended(client, job_id)["status"] == "succeeded"
    until(lambda: not service.folders())
    assert refusal(client.get(f"/v1/jobs/{job_id}")) == (404, "unknown_job")
    assert refusal(client.get(f"/v1/datasets/{dataset_id}")) == (404, "unknown_dataset")
