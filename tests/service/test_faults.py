"""A job that goes wrong fails alone, and the service carries on."""

import gzip
import sys

import psutil
import pytest

from tests.service.calls import (
    TABLE,
    ended,
    newest_job,
    raw_smote,
    read_answer,
    refusal,
    result,
    running,
    smote,
    state,
    submit,
    table,
)
from tests.service.servers import is_gone, running_server, until

LARGE_TABLE = table(common=1_000)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    settings = {"workers": 2, "max_attempts": 2, "max_queued_jobs": 2, "small_job_bytes": len(TABLE)}
    with running_server(tmp_path_factory.mktemp("faults"), small_job_seconds=1000, **settings) as started:
        yield started


@pytest.fixture
def client(service):
    return service.client


def test_a_job_whose_worker_is_killed_runs_again(service, client):
    expected, restarts = smote(client).content, service.metric("rebalance_worker_restarts_total")
    with service.frozen_workers() as workers:
        jobs = [running(client, submit(client)) for _ in workers]
        workers[0].kill()
    assert [result(client, job) for job in jobs] == [expected, expected]
    assert sorted(state(client, job)["attempts"] for job in jobs) == [1, 2]
    assert service.metric("rebalance_worker_restarts_total") == restarts + 1


def test_a_job_that_keeps_killing_its_worker_fails_with_the_reason(service, client):
    with service.frozen_workers() as workers:
        job_id = running(client, submit(client))
        # A job goes to the idle worker that has been warm for longest.
        by_warmth = [line["pid"] for line in service.logs(event="worker_ready")]
        for attempt, worker in enumerate(sorted(workers, key=lambda one: by_warmth.index(one.pid)), 1):
            running(client, job_id, attempt)
            worker.kill()
        error = ended(client, job_id)["error"]
    assert error["code"] == "worker_crashed"
    assert "2 tries" in error["detail"] and "signal 9" in error["detail"]
    assert smote(client).is_success


def test_hanging_up_stops_the_work_and_harms_no_other_job(service, client):
    with service.frozen_workers() as workers:
        other = running(client, submit(client))
        with service.connect() as connection:
            connection.sendall(b"".join(raw_smote(client)))
            until(lambda: service.metric("rebalance_jobs_running") == 2)
        abandoned = ended(client, newest_job(client)["id"])
        assert abandoned["status"] == "cancelled"
        assert service.files(abandoned["id"]) == set()
        assert sum(map(is_gone, workers)) == 1
    assert {"status": "succeeded", "attempts": 1}.items() <= ended(client, other).items()


def test_a_full_queue_is_refused_before_the_body_is_read(service, client):
    with service.frozen_workers():
        jobs = [submit(client) for _ in range(4)]
        assert service.metric("rebalance_jobs_queued") == 2
        with service.connect() as connection:
            connection.sendall(raw_smote(client)[0])
            response = read_answer(connection)
    assert refusal(response) == (429, "queue_full")
    assert int(response.headers["retry-after"]) > 0
    assert {ended(client, job)["status"] for job in jobs} == {"succeeded"}


def test_large_jobs_leave_a_worker_for_small_ones(service, client):
    with service.frozen_workers():
        jobs = [submit(client, LARGE_TABLE), submit(client, LARGE_TABLE), submit(client)]
        assert [state(client, job)["status"] for job in jobs] == ["running", "queued", "running"]
    assert {ended(client, job)["status"] for job in jobs} == {"succeeded"}


def test_a_small_file_that_makes_a_long_job_gives_way(tmp_path):
    with running_server(tmp_path, workers=2, small_job_seconds=1) as service:
        client = service.client
        with service.frozen_workers():
            older, newer = submit(client), submit(client)
            assert smote(client).is_success
            assert [state(client, job)["status"] for job in (older, newer)] == ["running", "queued"]
        assert result(client, older) == result(client, newer)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can set another process's limits.")
@pytest.mark.parametrize("writer", ["server", "worker"])
def test_a_write_that_finds_no_room_is_a_507(service, client, writer):
    service.wait_until_warm()
    processes = service.workers() if writer == "worker" else [psutil.Process(service.process.pid)]
    limits = processes[0].rlimit(psutil.RLIMIT_FSIZE)
    for process in processes:
        process.rlimit(psutil.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        assert refusal(smote(client, table(common=20_000))) == (507, "disk_full")
    finally:
        for process in processes:
            process.rlimit(psutil.RLIMIT_FSIZE, limits)
    assert list(service.data_dir.glob("replicas/*/work/*")) == []
    assert smote(client).is_success


def test_a_job_past_the_time_limit_is_stopped(tmp_path):
    with running_server(tmp_path, max_job_seconds=2) as limited:
        with limited.frozen_workers() as [worker]:
            assert refusal(smote(limited.client)) == (504, "time_limit")
            assert is_gone(worker)
        assert smote(limited.client).is_success


def test_a_job_past_the_memory_limit_is_stopped(tmp_path):
    with running_server(tmp_path, max_job_memory_bytes=100 << 20, spill_bytes=1 << 40) as limited:
        [worker] = limited.workers()
        response = smote(limited.client, gzip.compress(TABLE + b"0.5,0.5,common\n" * 15_000_000, 1))
        assert refusal(response) == (413, "memory_limit")
        assert is_gone(worker)
        assert limited.files(response.headers["x-rebalance-job"]) == set()
        assert smote(limited.client).is_success
