"""Stored things that are damaged, and work that is asked for in vain."""

import json
from uuid import uuid4

import pytest

from tests.service.calls import ASYNC, TABLE, ended, refusal, result, smote, state, submit
from tests.service.servers import running_server, until


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    with running_server(tmp_path_factory.mktemp("damage"), max_queued_jobs=2, allowed_destinations=out) as started:
        started.out = out
        yield started


def test_a_damaged_record_is_logged_and_kept_and_the_others_are_served(service):
    client = service.client
    damaged, sound = (ended(client, submit(client))["id"] for _ in range(2))
    service.sql("UPDATE jobs SET record = substr(record, 1, 50) WHERE id = ?", damaged)
    listed = client.get("/v1/jobs", params={"limit": 2}).json()["jobs"]
    assert [(job["id"], job["status"]) for job in listed] == [(sound, "succeeded"), (damaged, "failed")]
    assert state(client, damaged)["error"]["code"] == "record_damaged"
    assert service.logs(event="record_damaged", job=damaged)
    assert service.files(damaged) == {"input", "result-1"}
    assert client.delete(f"/v1/jobs/{damaged}").status_code == 204
    assert service.files(damaged) == set()


def test_a_result_cut_short_on_disk_is_an_error(service):
    job_id = submit(service.client)
    (service.data_dir / "files" / job_id / "result-1").write_bytes(result(service.client, job_id)[:-1])
    for headers in ({}, {"Range": "bytes=0-9"}):
        assert refusal(service.client.get(f"/v1/jobs/{job_id}/result", headers=headers)) == (500, "result_damaged")


def test_an_input_cut_short_on_disk_fails_its_job(service):
    with service.frozen_workers():
        _, queued = submit(service.client), submit(service.client)
        (service.data_dir / "files" / queued / "input").write_bytes(TABLE[:-19])
    assert ended(service.client, queued)["error"]["code"] == "input_lost"


def test_a_report_asked_for_by_many_who_hang_up_is_one_piece_of_work(service):
    client = service.client
    url = f"/v1/jobs/{ended(client, submit(client))['id']}/report"
    drawn = service.metric("rebalance_jobs_total", operation="report")
    with service.frozen_workers():
        for _ in range(10):
            with service.connect() as connection:
                connection.sendall(f"GET {url} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        until(lambda: service.metric("rebalance_jobs_running"))
        other = submit(client)
        assert state(client, other)["queue_position"] == 1
    assert client.get(url).is_success
    ended(client, other)
    assert service.metric("rebalance_jobs_total", operation="report") == drawn + 1


def test_a_threshold_job_on_margins_has_its_report(server):
    rows = [f"{number / 3 - 9},{int(number % 7 + number > 45)}\n" for number in range(60)]
    request = {
        "files": {"file": ("a.csv", "margin,y\n" + "".join(rows))},
        "data": {"target": "y", "score": "margin", "positive": "1"},
    }
    job = ended(server, server.post("/v1/threshold", headers=ASYNC, **request).json()["id"])
    assert "</html>" in server.get(f"/v1/jobs/{job['id']}/report").text


def test_a_repeated_waiting_call_with_a_destination_gets_the_first_answer(service):
    key, destination = {"Idempotency-Key": str(uuid4())}, service.out / "once.csv"
    first, second = (smote(service.client, headers=key, destination=str(destination)) for _ in range(2))
    assert (first.status_code, second.status_code) == (200, 200)
    assert (first.content, first.headers["x-rebalance-job"]) == (second.content, second.headers["x-rebalance-job"])
    assert destination.read_bytes() == smote(service.client).content
    assert first.json()["lineage"] == state(service.client, first.headers["x-rebalance-job"])["lineage"]


def test_one_that_failed_is_run_again(service):
    request = {"headers": {"Idempotency-Key": str(uuid4())}, "destination": str(service.out / "never.csv")}
    tries = [smote(service.client, counts=json.dumps({"absent": 5}), **request) for _ in range(2)]
    assert [refusal(each) for each in tries] == [(422, "unknown_class")] * 2
    assert tries[0].headers["x-rebalance-job"] != tries[1].headers["x-rebalance-job"]
