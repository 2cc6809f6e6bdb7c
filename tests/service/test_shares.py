"""Each key's share of the queue, the workers and the disk; and keys with names."""

import gzip
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from rebalance.jobs.problems import ServiceError
from rebalance.jobs.space import Allowance, DiskWatch
from tests.service.calls import (
    ASYNC,
    SMOTE,
    TABLE,
    ended,
    raw_smote,
    read_answer,
    refusal,
    result,
    smote,
    store,
    submit,
    table,
)
from tests.service.servers import running_server, until

BOB = {"Authorization": "Bearer key-of-bob"}
QUOTA = 2_000_000
# 30 MB in a file of 60 KB.
PACKED = gzip.compress(TABLE + b"0.5,0.5,common\n" * 2_000_000)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    settings = {"named_keys": "alice:key-of-alice,bob:key-of-bob", "max_queued_jobs": 3, "quota_bytes": QUOTA}
    with running_server(tmp_path_factory.mktemp("shares"), spill_bytes=0, **settings) as started:
        yield started


def chunked(client, path, content):
    form = client.build_request("POST", path, files={"file": ("a.csv", content)})
    body = form.read()
    pieces = (body[start : start + 65_536] for start in range(0, len(body), 65_536))
    return client.post(path, content=pieces, headers={"Content-Type": form.headers["content-type"]})


@pytest.mark.parametrize("headers", [ASYNC, {}], ids=["a job", "a waiting call"])
def test_with_one_keys_queue_full_anothers_job_gets_the_next_free_worker(service, headers):
    client = service.client
    with ThreadPoolExecutor() as threads, service.frozen_workers():
        jobs = [submit(client) for _ in range(4)]
        assert refusal(smote(client)) == (429, "queue_full")
        answer = threads.submit(smote, client, headers=headers | BOB)
        until(lambda: service.metric("rebalance_jobs_queued") == 4)
    bobs = client.get(f"/v1/jobs/{answer.result().headers['x-rebalance-job']}?wait=150", headers=BOB).json()
    first, *later = (ended(client, job)["started_at"] for job in jobs)
    assert first < bobs["started_at"] < min(later)


def test_a_quota_is_each_keys_own_and_deleting_gives_it_back(service):
    client, half = service.client, b"x\n" * (QUOTA * 3 // 10)
    dataset = store(client, half)
    assert refusal(client.post("/v1/datasets", files={"file": ("a.csv", half)})) == (507, "quota_exceeded")
    assert refusal(chunked(client, "/v1/datasets", half)) == (507, "quota_exceeded")
    client.delete(f"/v1/datasets/{store(client, half, headers=BOB)}", headers=BOB).raise_for_status()
    client.delete(f"/v1/datasets/{dataset}").raise_for_status()
    client.delete(f"/v1/datasets/{store(client, half)}").raise_for_status()


@pytest.mark.parametrize(
    "fields", [{"content": PACKED, "n": 1, "output": "parquet"}, {"counts": json.dumps({"rare": 500_000})}]
)
def test_scratch_and_results_count_against_the_quota(service, fields):
    job = ended(service.client, submit(service.client, **fields))
    assert job["error"]["code"] == "quota_exceeded"
    assert service.files(job["id"]) == set()
    assert smote(service.client).is_success


# Others use this disk too. The margins are wide, but they may free or fill more than that meanwhile.
@pytest.mark.flaky(reruns=2)
def test_the_reserve_holds_against_uploads_results_and_scratch(tmp_path):
    room = 150 << 20
    with running_server(tmp_path, min_free_disk_bytes=shutil.disk_usage(tmp_path).free - room, spill_bytes=0) as server:
        client = server.client
        with server.connect() as connection:
            connection.sendall(raw_smote(client, content_length=str(2 << 30))[0])
            assert refusal(read_answer(connection)) == (507, "disk_full")
        with ExitStack() as stack:
            head = "POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n"
            head += "Content-Type: multipart/form-data; boundary=b\r\n\r\n"
            part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
            uploads = [stack.enter_context(server.connect()) for _ in range(4)]
            for upload in uploads:
                upload.sendall(head.encode())
            for chunk in [part, *[b"x" * (1 << 20)] * 130]:
                for upload in uploads:
                    upload.sendall(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            assert until(lambda: server.logs(code="disk_full", route="/v1/datasets"))
        until(lambda: not server.folders())
        wide = table().replace(b",rare", b",rare" + b"e" * 200)
        assert refusal(smote(client, wide, n=500_000)) == (507, "disk_full")
        bomb = gzip.compress(TABLE) + gzip.compress((b"0.5,0.5," + b"c" * 1000 + b"\n") * 10_000) * 100
        assert refusal(smote(client, bomb, n=1, output="parquet")) == (507, "disk_full")
        assert server.folders() == set()


def test_a_job_is_stopped_before_the_block_that_would_pass_the_reserve(tmp_path, monkeypatch):
    def disk_usage(_):
        return usage._replace(free=1000 - sum(path.stat().st_size for path in tmp_path.iterdir()))

    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", disk_usage)
    watch = DiskWatch(tmp_path, Allowance(reserve=250), None)
    with pytest.raises(ServiceError, match="reserve"):
        for number in range(10):
            watch.check(expect_more=True)
            (tmp_path / str(number)).write_bytes(bytes(100))
    assert disk_usage(tmp_path).free == 300


def test_a_key_that_is_given_a_name_can_be_replaced_without_losing_anything(tmp_path):
    keyed = ASYNC | {"Idempotency-Key": "once"}
    with running_server(tmp_path, api_keys="old-key") as server:
        job_id, dataset = smote(server.client, headers=keyed).json()["id"], store(server.client)
        expected = result(server.client, job_id)
    with running_server(tmp_path, warm=False, named_keys="alice:new-key,alice:old-key") as server:
        assert result(server.client, job_id) == expected
    with running_server(tmp_path, named_keys="alice:new-key") as server:
        client = server.client
        assert smote(client, headers=keyed).json()["id"] == job_id
        assert client.post(SMOTE, json={"dataset": dataset, "target": "label"}).content == expected
        assert refusal(client.get("/v1/jobs", headers={"Authorization": "Bearer old-key"})) == (401, "unauthorized")
