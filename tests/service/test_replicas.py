"""Several servers on one PostgreSQL and one storage."""

import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from tests.large.stores import client_of, moto
from tests.large.transfers import BUCKET
from tests.service.calls import ASYNC, SMOTE, TABLE, ended, refusal, result, running, smote, state, store, submit
from tests.service.chaos import run_chaos
from tests.service.servers import environment, running_server, serve_command, until


@pytest.fixture(scope="module")
def s3_endpoint(tmp_path_factory):
    with moto(tmp_path_factory.mktemp("s3")) as endpoint:
        yield endpoint


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("out")


@pytest.fixture(scope="module")
def shared(postgres, s3_endpoint, out):
    return {
        "database_url": postgres.new_database(),
        "storage_url": f"s3://{BUCKET}/service",
        "s3_endpoint": s3_endpoint,
        "s3_region": "us-east-1",
        "allowed_sources": f"s3://{BUCKET}",
        "allowed_destinations": f"s3://{BUCKET},{out}",
        "lease_seconds": 4,
    }


@pytest.fixture(scope="module")
def pair(tmp_path_factory, shared):
    with ExitStack() as stack:
        both = [stack.enter_context(running_server(tmp_path_factory.mktemp(n), warm=False, **shared)) for n in "ab"]
        for server in both:
            server.wait_until_warm()
        yield both


@pytest.fixture
def objects(s3_endpoint):
    def of(id):
        found = client_of(s3_endpoint).list_objects_v2(Bucket=BUCKET, Prefix=f"service/{id}/")
        return {each["Key"].rpartition("/")[2] for each in found.get("Contents", [])}

    return of


@contextmanager
def paused(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def holder_first(pair):
    until(lambda: any(server.metric("rebalance_jobs_running") for server in pair))
    return sorted(pair, key=lambda server: -server.metric("rebalance_jobs_running"))


def test_any_replica_answers_for_any_job(pair, objects):
    one, other = (server.client for server in pair)
    waited = smote(one)
    assert state(other, waited.headers["x-rebalance-job"])["diagnostics"]["rows"]["added"] == 20

    body, keyed = {"dataset": store(one), "target": "label"}, ASYNC | {"Idempotency-Key": "once"}
    with ThreadPoolExecutor() as threads:
        [job_id] = set(threads.map(lambda by: by.post(SMOTE, json=body, headers=keyed).json()["id"], [one, other] * 3))
    assert other.post(SMOTE, json=body).content == result(one, job_id) == result(other, job_id) == waited.content
    assert other.get(f"/v1/jobs/{job_id}/result", headers={"Range": "bytes=9-"}).content == waited.content[9:]
    assert one.get(f"/v1/jobs/{job_id}/report").text == other.get(f"/v1/jobs/{job_id}/report").text
    assert objects(job_id) == {"input", "result-1", "report.html"}
    other.delete(f"/v1/jobs/{job_id}").raise_for_status()
    assert objects(job_id) == set()


def test_large_files_go_through_the_bucket_whole(pair):
    counts = json.dumps({"rare": 600_000})
    expected = smote(pair[0].client, counts=counts).content
    assert len(expected) > 8 << 20
    assert result(pair[1].client, submit(pair[0].client, counts=counts)) == expected


def test_the_services_own_storage_is_no_source_or_destination(pair):
    client = pair[0].client
    own = f"s3://{BUCKET}/service/{store(client)}/input"
    assert refusal(client.post(SMOTE, json={"source": own, "target": "label"})) == (403, "source_not_allowed")
    assert refusal(smote(client, destination=own, overwrite=True)) == (403, "destination_not_allowed")


@pytest.mark.parametrize("headers", [ASYNC, {}], ids=["a job", "a waiting call"])
def test_progress_and_cancelling_reach_across_replicas(pair, objects, headers):
    with ThreadPoolExecutor() as threads:
        threads.submit(smote, pair[0].client, headers=headers, counts=json.dumps({"rare": 150_000_000}))
        holder, other = holder_first(pair)
        [job] = until(lambda: other.client.get("/v1/jobs?status=running").json()["jobs"])
        until(lambda: state(other.client, job["id"])["progress"])
        other.client.delete(f"/v1/jobs/{job['id']}").raise_for_status()
    assert state(other.client, job["id"])["status"] == "cancelled"
    assert (holder.metric("rebalance_jobs_running"), objects(job["id"])) == (0, set())


@pytest.mark.parametrize("is_published", [False, True], ids=["kept", "with a destination"])
def test_a_paused_replicas_job_is_taken_over_and_it_cannot_overwrite_the_result(pair, objects, out, is_published):
    expected, fields = smote(pair[0].client).content, {"destination": str(out / "a.csv")} if is_published else {}
    with pair[0].frozen_workers() as one, pair[1].frozen_workers() as two:
        job_id = submit(pair[0].client, **fields)
        holder, other = holder_first(pair)
        until(lambda: list(holder.data_dir.rglob("input")))
        holder.client.get("/healthz")
        with paused(holder):
            for worker in one + two:  # The paused replica's own worker finishes the job too.
                worker.resume()
            finished = ended(other.client, job_id)
    until(lambda: holder.logs(event="late_try_dropped", job=job_id))
    assert (finished["status"], finished["attempts"]) == ("succeeded", 2)
    assert state(holder.client, job_id) == finished
    assert ((out / "a.csv").read_bytes() if is_published else result(holder.client, job_id)) == expected
    until(lambda: objects(job_id) - {"receipt.json"} == {"input", "result-2"})


def test_a_paused_replica_does_not_publish_a_job_that_was_taken_from_it(pair, out):
    destination = out / "late.csv"
    with pair[0].frozen_workers() as one, pair[1].frozen_workers() as two:
        job_id = submit(pair[0].client, destination=str(destination), overwrite=True)
        holder, other = holder_first(pair)
        late, second = (one, two) if holder is pair[0] else (two, one)
        until(lambda: [file for file in holder.data_dir.rglob(f"{job_id}/input") if file.stat().st_size])
        for _ in range(3):  # Turns of its loop, for the task to reach the worker's pipe.
            holder.client.get("/healthz")
        with paused(holder):
            second[0].resume()
            assert ended(other.client, job_id)["attempts"] == 2
            destination.write_text("a later job's")
            late[0].resume()
            until(lambda: late[0].cpu_percent(interval=1.5) < 3)
    until(lambda: holder.logs(event="late_try_dropped", job=job_id))
    assert destination.read_text() == "a later job's"


def test_a_database_outage_gives_503_and_loses_nothing(pair, postgres):
    server, client = pair[0], pair[0].client
    expected = smote(client).content
    with pair[0].frozen_workers(), pair[1].frozen_workers():
        jobs = [running(client, submit(client)), running(client, submit(client)), submit(client)]
        postgres.crash()
    try:
        until(lambda: server.logs(event="waiting_out_an_outage"))
        until(lambda: client.get("/readyz").status_code == 503)
        answers = [smote(client), smote(client, headers=ASYNC), client.get(f"/v1/jobs/{jobs[0]}")]
        answers += [client.get("/v1/jobs"), client.post("/v1/datasets", files={"file": TABLE})]
        assert {refusal(answer) for answer in answers} == {(503, "database_unavailable")}
        assert client.get("/healthz").is_success
    finally:
        postgres.start()
    until(lambda: all(each.client.get("/readyz").is_success for each in pair))
    assert [result(client, job) for job in jobs] == [expected] * 3


def test_a_replica_with_other_storage_does_not_start(pair, shared, tmp_path):
    variables = environment(**shared | {"storage_url": tmp_path / "elsewhere"})
    ran = subprocess.run(serve_command(tmp_path), env=variables, capture_output=True, text=True, timeout=150)
    assert (ran.returncode, "Traceback" in ran.stderr) == (1, False)
    assert "same REBALANCE_STORAGE_URL" in ran.stderr


def test_replicas_may_share_one_data_folder(tmp_path, postgres):
    url = postgres.new_database()
    with running_server(tmp_path, database_url=url) as one, one.frozen_workers():
        held, queued = running(one.client, submit(one.client)), submit(one.client)
        (tmp_path / "other").mkdir()
        (tmp_path / "other" / "data").symlink_to(one.data_dir)
        with running_server(tmp_path / "other", database_url=url) as other:
            assert result(other.client, queued) == smote(other.client).content
            assert {"status": "running", "attempts": 1}.items() <= state(other.client, held).items()
            assert one.files(held) == {"input"}


def test_no_job_is_lost_while_replicas_are_killed_and_paused_and_the_database_restarts(tmp_path, postgres):
    assert run_chaos(tmp_path, postgres, jobs=60, replicas=2, rounds=1, lease_seconds=3).faults == {}
