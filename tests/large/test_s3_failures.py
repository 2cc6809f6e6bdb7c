"""Whatever fails in S3, the destination is the old data or the new, and nothing else is left."""

import io
import itertools
import re
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rebalance.core.runtime import Runtime
from rebalance.jobs.engine import WorkerTask, clear_attempt, run_task
from rebalance.jobs.job import Transfer
from rebalance.jobs.storage import s3
from rebalance.jobs.storage.places import Storage
from tests.large.stores import client_of, faulty_proxy, seaweedfs
from tests.large.transfers import BUCKET, SMALL, saved
from tests.support import blobs, parquet_bytes

pytestmark = pytest.mark.xdist_group("s3 failures")
FILE, FOLDER = {"destination": "out.parquet"}, {"destination": "out/"}
DELTA = FOLDER | {"destination_format": "delta"}
KINDS = pytest.mark.parametrize("kind", [FILE, FOLDER, DELTA], ids=["file", "folder", "delta"])
PART, COMPLETE = r"PUT .*partNumber=", r"POST .*uploadId="


@pytest.fixture(scope="module", params=["moto", "seaweedfs"])
def endpoint(request, tmp_path_factory):
    if request.param == "moto":
        yield request.getfixturevalue("s3_endpoint")
    else:
        with seaweedfs(tmp_path_factory.mktemp("weed")) as found:
            yield found


class Lake:
    """Runs jobs in this process as the queue would, against a prefix of their own behind the proxy."""

    def __init__(self, endpoint, proxy, folder):
        self.client, self.proxy, self.folder, self.prefix = client_of(endpoint), proxy, folder, f"{folder.name}/"
        self.numbers = itertools.count()
        saved(folder / "in" / "shop=a" / "0.parquet", SMALL[:200])
        saved(folder / "in" / "shop=Zürich" / "0.parquet", SMALL[200:])

    def task(self, destination, attempts=1, source=None, seed=0, **fields):
        job, uri = self.folder / "data" / f"{next(self.numbers):046x}", f"s3://{BUCKET}/{self.prefix}"
        job.mkdir(parents=True)
        storage = Storage((str(self.folder / "in"), uri), (uri,), job.parent, self.proxy.url, "us-east-1", attempts)
        source = uri + source if source else str(self.folder / "in")
        transfer = Transfer(source=source, destination=uri + destination, overwrite=True, **fields)
        return WorkerTask("resample/smote", {"target": "y", "seed": seed}, str(job), transfer, storage)

    def run(self, runtime=None, **fields):
        outcome = run_task(task := self.task(**fields), runtime or Runtime())
        if outcome.error:
            clear_attempt(Path(task.folder))
        return outcome.error

    def put(self, name, content):
        self.client.put_object(Bucket=BUCKET, Key=self.prefix + name, Body=content)

    def contents(self):
        listed = self.client.list_objects_v2(Bucket=BUCKET, Prefix=self.prefix).get("Contents", [])
        keys = [each["Key"] for each in listed if not each["Key"].endswith("/")]
        return {k.removeprefix(self.prefix): self.client.get_object(Bucket=BUCKET, Key=k)["Body"].read() for k in keys}

    def rows(self):
        files = [content for name, content in self.contents().items() if name.endswith(".parquet")]
        return sum(pq.read_metadata(io.BytesIO(content)).num_rows for content in files)

    def open_uploads(self):
        uploads = self.client.list_multipart_uploads(Bucket=BUCKET).get("Uploads", [])
        return [each["Key"] for each in uploads if each["Key"].startswith(self.prefix)]


@pytest.fixture
def lake(endpoint, tmp_path):
    with faulty_proxy(endpoint) as proxy:
        yield Lake(endpoint, proxy, tmp_path)


@pytest.fixture
def waits(monkeypatch):
    """The pauses between tries, which are noted and not taken."""
    noted = []
    monkeypatch.setattr(time, "sleep", noted.append)
    return noted


@KINDS
def test_a_failed_overwrite_keeps_the_old_data_and_leaves_nothing(lake, kind):
    assert lake.run(**kind) is None
    old = lake.contents()
    faults = [(PART, "broken", 0), (COMPLETE, "broken", 0)]
    faults += [] if kind is FILE else [(PART, "broken", 1), (COMPLETE, "broken", 1)]
    faults += [] if kind is FILE else [(r"PUT .*(_rebalance_0|\.json)", "broken", 0)]
    for pattern, fault, after in faults:
        lake.proxy.fail(pattern, fault, after=after)
        assert lake.run(seed=1, **kind).code == "storage_failed"
        assert (lake.contents(), lake.open_uploads()) == (old, []), (pattern, after)


@KINDS
def test_a_failed_first_upload_leaves_nothing(lake, kind):
    lake.proxy.fail(COMPLETE, "broken", after=kind is not FILE)
    assert lake.run(**kind).code == "storage_failed"
    assert (lake.contents(), lake.open_uploads()) == ({}, [])


def test_the_old_folder_is_untouched_when_the_store_goes_away_for_good(lake):
    assert lake.run(**FOLDER) is None
    old, before = lake.contents(), len(lake.proxy.seen)
    lake.proxy.fault = lambda _: "broken" if any("partNumber" in each for each in lake.proxy.seen[before:]) else None
    assert lake.run(seed=1, **FOLDER).code == "storage_failed"
    assert lake.contents() == old


def test_half_a_folder_that_could_not_be_removed_is_not_read_and_can_be_replaced(lake):
    lake.proxy.fault = lambda _: "broken" if sum(bool(re.search(COMPLETE, r)) for r in lake.proxy.seen) > 1 else None
    assert lake.run(**FOLDER).code == "storage_failed"
    lake.proxy.fault = lambda _: None
    assert lake.run(source="out/", **FILE).code == "unfinished_folder"
    assert lake.run(**FOLDER) is None
    assert lake.rows() == 600


def test_a_folder_that_is_whole_is_finished_by_the_next_try(lake):
    assert lake.run(**FOLDER) is None
    old, task = lake.contents(), lake.task(seed=1, **FOLDER)
    lake.proxy.fail(r"DELETE .*\.parquet$", "broken")
    assert run_task(task, Runtime()).error.code == "storage_failed"
    assert lake.run(source="out/", **FILE).code == "unfinished_folder"
    lake.proxy.fault = lambda _: None
    assert run_task(task, Runtime()).error is None
    assert lake.contents().keys() & old.keys() == {"out/_SUCCESS"}
    assert lake.rows() == 600


@KINDS
def test_what_a_killed_worker_left_open_is_aborted(lake, kind, monkeypatch):
    def die(*_):
        raise SystemExit

    task = lake.task(**kind)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(s3.MultipartUpload, "complete", die)
        run_task(task, Runtime())
    assert lake.open_uploads()
    clear_attempt(Path(task.folder))
    assert (lake.contents(), lake.open_uploads()) == ({}, [])


def test_a_cancel_during_the_upload_aborts_it(lake):
    def cancel_once_uploading(*_):
        if any("partNumber" in request for request in lake.proxy.seen):
            raise InterruptedError

    assert run_task(lake.task(**FOLDER), Runtime(on_progress=cancel_once_uploading)).error
    assert (lake.contents(), lake.open_uploads()) == ({}, [])


def test_throttling_is_backed_off_from(lake, waits):
    lake.proxy.fail(PART, "throttled", times=9)
    assert lake.run(attempts=Storage.s3_attempts, **FILE) is None
    assert len(waits) == 9 and sum(waits) > 5
    assert lake.rows() == 600


def test_a_commit_whose_answer_is_lost_is_made_once(lake, waits):
    lake.proxy.fail(r"PUT .*\.json", "lost", times=1)
    assert lake.run(attempts=2, **DELTA) is None
    assert [name for name in lake.contents() if "_delta_log" in name] == [f"out/_delta_log/{0:020}.json"]
    assert lake.rows() == 600


def test_another_writers_commit_is_not_replaced(lake):
    assert lake.run(**DELTA) is None
    theirs = {f"out/_delta_log/{1:020}.json": b'{"commitInfo": {}}'}
    expected = lake.contents() | theirs
    lake.proxy.fault = lambda request: lake.put(*theirs, *theirs.values()) if "partNumber" in request else None
    assert lake.run(seed=1, **DELTA).code == "destination_exists"
    assert lake.contents() == expected


@KINDS
def test_a_bucket_that_may_not_be_written_is_found_before_the_source_is_read(lake, kind):
    lake.put("in.parquet", parquet_bytes(SMALL))
    lake.proxy.fail("^(PUT|POST)", "denied")
    assert lake.run(source="in.parquet", **kind).code == "storage_denied"
    assert not any("in.parquet" in request for request in lake.proxy.seen)


def test_a_download_that_breaks_off_is_taken_up_and_a_large_result_goes_in_parts(lake, monkeypatch):
    monkeypatch.setattr(s3, "PART_BYTES", 5 << 20)
    table = pa.table(blobs(30_000, 30, columns=16))
    lake.put("in.parquet", parquet_bytes(table))
    lake.proxy.fail(r"GET .*in\.parquet$", "cut", times=1)
    assert lake.run(source="in.parquet", **FILE) is None
    assert sum("partNumber" in request for request in lake.proxy.seen) == 2
    result = pq.ParquetFile(io.BytesIO(lake.contents()["out.parquet"])).read()
    assert len(result) == 60_000 and result[: len(table)].equals(table)
