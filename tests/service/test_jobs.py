"""Jobs that are not waited for, and stored datasets."""

import json
from uuid import uuid4

import pytest

from tests.service.calls import ASYNC, SMOTE, TABLE, ended, refusal, result, running, smote, state, store, submit
from tests.service.servers import until

# Far more rows than a test waits for.
ENDLESS = json.dumps({"rare": 150_000_000})


def test_a_job_gives_what_a_waiting_call_does(server):
    accepted, waited = smote(server, headers={"Prefer": "wait=5, Respond-Async"}), smote(server)
    assert accepted.status_code == 202
    job = server.get(accepted.headers["location"], params={"wait": 150}).json()
    assert (job["status"], job["progress"], job["error"]) == ("succeeded", 1, None)
    assert job["diagnostics"]["rows"]["added"] == 20
    fetched = server.get(accepted.headers["location"] + "/result")
    assert fetched.content == waited.content
    assert fetched.headers["x-rebalance-diagnostics"] == waited.headers["x-rebalance-diagnostics"]


def test_a_result_can_be_fetched_in_parts(server):
    job_id = submit(server)
    whole, url = result(server, job_id), f"/v1/jobs/{job_id}/result"
    tail = server.get(url, headers={"Range": "bytes=100-"})
    assert (tail.status_code, tail.content) == (206, whole[100:])
    beyond = server.get(url, headers={"Range": f"bytes={len(whole)}-"})
    assert refusal(beyond) == (416, "range_not_satisfiable")
    assert beyond.headers["content-range"] == f"bytes */{len(whole)}"


def test_a_failed_job_keeps_its_error_and_no_data(shared_server, server):
    job = ended(server, submit(server, target="nothing"))
    assert (job["status"], job["error"]["status"], job["diagnostics"]) == ("failed", 422, None)
    assert refusal(server.get(f"/v1/jobs/{job['id']}/result")) == (409, "job_failed")
    assert shared_server.files(job["id"]) == set()


def test_queued_jobs_know_their_place_and_can_be_cancelled(shared_server, server):
    with shared_server.frozen_workers():
        first, second, third, fourth = jobs = [submit(server) for _ in range(4)]
        assert [state(server, job)["queue_position"] for job in jobs] == [None, None, 1, 2]
        assert server.get(f"/v1/jobs/{third}", params={"wait": 0.05}).json()["status"] == "queued"
        assert refusal(server.get(f"/v1/jobs/{third}/result")) == (409, "not_ready")
        assert server.delete(f"/v1/jobs/{third}").status_code == 204
        assert state(server, fourth)["queue_position"] == 1
    assert [ended(server, job)["status"] for job in jobs] == ["succeeded"] * 2 + ["cancelled", "succeeded"]
    assert result(server, first) == result(server, second)
    assert refusal(server.get(f"/v1/jobs/{third}/result")) == (409, "job_cancelled")


def test_a_running_job_reports_progress_and_stops_when_cancelled(shared_server, server):
    job_id = submit(server, counts=ENDLESS)
    first = until(lambda: state(server, job_id)["progress"])
    until(lambda: first < state(server, job_id)["progress"] < 1)
    server.delete(f"/v1/jobs/{job_id}").raise_for_status()
    assert state(server, job_id)["status"] == "cancelled"
    assert shared_server.files(job_id) == set()
    assert shared_server.metric("rebalance_jobs_running") == 0


def test_events_follow_a_job_to_its_end(shared_server, server):
    with shared_server.frozen_workers() as workers:
        job_id = running(server, submit(server))
        with server.stream("GET", f"/v1/jobs/{job_id}/events") as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            events = (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))
            assert next(events)["status"] == "running"
            for worker in workers:
                worker.resume()
            assert list(events)[-1] == state(server, job_id)
    assert state(server, job_id)["status"] == "succeeded"


def test_jobs_are_listed_newest_first_in_pages(server):
    made = [smote(server).headers["x-rebalance-job"] for _ in range(4)]
    first = server.get("/v1/jobs", params={"limit": 2}).json()
    second = server.get("/v1/jobs", params={"limit": 2, "after": first["next"]}).json()
    assert [job["id"] for job in first["jobs"] + second["jobs"]] == made[::-1]
    assert server.get("/v1/jobs", params={"after": "0"}).json() == {"jobs": [], "next": None}


def test_deleting_an_ended_job_forgets_it(shared_server, server):
    job_id = ended(server, submit(server))["id"]
    assert server.delete(f"/v1/jobs/{job_id}").status_code == 204
    assert refusal(server.get(f"/v1/jobs/{job_id}")) == (404, "unknown_job")
    assert job_id not in shared_server.folders()


def test_an_idempotency_key_stands_for_one_job(server):
    key = {"Idempotency-Key": str(uuid4())}
    job_id = smote(server, headers=ASYNC | key).json()["id"]
    assert smote(server, headers=ASYNC | key).json()["id"] == job_id
    waited = smote(server, headers=key)
    assert (waited.headers["x-rebalance-job"], waited.content) == (job_id, result(server, job_id))


@pytest.mark.parametrize("change", [{"k": 3}, {"content": TABLE + b"1,1,rare\n"}])
def test_an_idempotency_key_is_refused_for_another_request(server, change):
    key = {"Idempotency-Key": str(uuid4())}
    assert smote(server, headers=key).content == smote(server, headers=key).raise_for_status().content
    assert refusal(smote(server, headers=key, **change)) == (422, "idempotency_key_reused")


def test_a_dataset_stands_in_for_a_file(server):
    created = server.post("/v1/datasets", files={"file": ("données <b>.csv", TABLE)})
    dataset = created.json()
    assert (created.status_code, dataset["filename"], dataset["size"]) == (201, "données <b>.csv", len(TABLE))
    assert server.get(created.headers["location"]).json() == dataset
    assert "owner" not in dataset
    for _ in range(2):
        response = server.post(SMOTE, data={"dataset": dataset["id"], "target": "label"})
        assert response.content == smote(server).content


def test_deleting_a_dataset_does_not_harm_a_job_that_uses_it(shared_server, server):
    form = {"dataset": store(server), "target": "label"}
    with shared_server.frozen_workers():
        job_id = server.post(SMOTE, data=form, headers=ASYNC).json()["id"]
        assert server.delete(f"/v1/datasets/{form['dataset']}").status_code == 204
    assert result(server, job_id) == smote(server).content
    assert refusal(server.post(SMOTE, data=form)) == (404, "unknown_dataset")


def test_a_report_names_the_file_that_was_uploaded(server):
    of_dataset = server.post(SMOTE, json={"dataset": store(server), "target": "label"}, headers=ASYNC).json()["id"]
    for job_id in (submit(server), of_dataset):
        assert "train.csv" in server.get(f"/v1/jobs/{ended(server, job_id)['id']}/report").text


def test_a_dataset_id_is_not_a_path(server):
    form = {"dataset": f"../datasets/{store(server)}", "target": "label"}
    assert refusal(server.post(SMOTE, data=form)) == (404, "unknown_dataset")


def test_a_dataset_takes_a_file_and_nothing_else(server):
    assert refusal(server.post("/v1/datasets", files={"file": ("a.csv", b"")})) == (422, "input_required")
    with_field = server.post("/v1/datasets", files={"file": ("a.csv", TABLE)}, data={"target": "label"})
    assert refusal(with_field) == (422, "unknown_field")


def test_a_repeated_request_gets_its_job_after_its_dataset_is_gone(server):
    dataset = server.post("/v1/datasets", files={"file": ("a.csv", TABLE)}).json()["id"]
    request = {"data": {"dataset": dataset, "target": "label"}, "headers": ASYNC | {"Idempotency-Key": str(uuid4())}}
    job_id = server.post("/v1/resample/smote", **request).json()["id"]
    server.delete(f"/v1/datasets/{dataset}").raise_for_status()
    assert server.post("/v1/resample/smote", **request).json()["id"] == job_id
