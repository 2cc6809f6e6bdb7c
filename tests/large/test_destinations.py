"""A `destination` appears whole, or not at all, and replaces nothing unasked."""

import re
import stat
from dataclasses import replace
from pathlib import Path

import duckdb
import pandas as pd
import polars
import pyarrow as pa
import pyarrow.fs as pafs
import pyarrow.parquet as pq
import pytest

from rebalance.core.runtime import Runtime
from rebalance.jobs.engine import WorkerTask, clear_attempt, run_task
from rebalance.jobs.job import Transfer
from rebalance.jobs.storage.places import Storage
from rebalance.jobs.storage.s3 import MultipartUpload
from tests.large.transfers import BUCKET, SMALL, post, saved
from tests.service.calls import ASYNC, ended, refusal


@pytest.fixture(params=["path", "s3"])
def out(request, site, s3, tmp_path):
    """An allowed prefix with nothing under it yet, and a file system to look there with."""
    if request.param == "s3":
        return f"s3://{BUCKET}/in/out/{tmp_path.name}", pafs.SubTreeFileSystem(f"in/out/{tmp_path.name}", s3)
    folder = str(site.destinations / tmp_path.name)
    return folder, pafs.SubTreeFileSystem(folder, pafs.LocalFileSystem())


def contents(filesystem):
    found = filesystem.get_file_info(pafs.FileSelector("", recursive=True, allow_not_found=True))
    return {info.path: filesystem.open_input_file(info.path).read() for info in found if info.is_file}


def names(filesystem):
    """Without the ids of the jobs that wrote them."""
    return {re.sub("[-_][0-9a-f]{16,}", "", name) for name in contents(filesystem)}


def test_the_result_is_written_there_and_replaced_only_when_asked(site, out):
    prefix, filesystem = out
    destination = f"{prefix}/a.parquet"
    answer = site.smote(destination=destination).raise_for_status().json()
    assert (answer["destination"], answer["rows"]["output"]) == (destination, 600)
    first = {"a.parquet": site.smote(output="parquet").content}
    assert contents(filesystem) == first

    assert refusal(site.smote(destination=destination, seed=1, headers=ASYNC)) == (409, "destination_exists")
    assert refusal(site.smote(destination=destination, overwrite=True, target="z")) == (422, "unknown_column")
    assert contents(filesystem) == first
    site.smote(destination=destination, overwrite=True, seed=1).raise_for_status()
    assert contents(filesystem) == {"a.parquet": site.smote(seed=1, output="parquet").content} != first


def test_bags_go_to_a_subfolder_each_that_others_can_read(site, tmp_path):
    def draw(**fields):
        files = {"file": saved(tmp_path / "small.parquet").read_bytes()}
        return post(site.server, "resample/random-under", files=files, bags=3, **fields).raise_for_status()

    folder = site.destinations / tmp_path.name
    draw(destination=f"{folder}/")
    assert sorted(path.name for path in folder.iterdir() if path.is_dir()) == ["_bag=0", "_bag=1", "_bag=2"]
    expected = pq.read_table(pa.BufferReader(draw().content)).to_pylist()
    ours = post(site.server, "resample/class-weight", source=folder, ignore="_bag").raise_for_status()
    read_back = {
        "ours": pq.read_table(pa.BufferReader(ours.content)).select(list(expected[0])).to_pylist(),
        "duckdb": duckdb.sql(f"FROM '{folder}/**/*.parquet'").df().to_dict("records"),
        "polars": polars.read_parquet(f"{folder}/").to_dicts(),
        "pandas": pd.read_parquet(folder, ignore_prefixes=[".", "_SUCCESS", "_rebalance"]).to_dict("records"),
    }
    assert [name for name, rows in read_back.items() if rows != expected] == []


def test_a_folder_is_partitioned_like_its_source_and_replaced_whole(site, out, tmp_path):
    prefix, filesystem = out
    source = site.sources / f"days-{tmp_path.name}"
    saved(source / "shop=a" / "0.parquet", SMALL[:200])
    saved(source / "shop=b" / "0.parquet", SMALL[200:])
    site.smote(source=source, destination=f"{prefix}/all/").raise_for_status()
    parts = {f"all/shop={shop}/part-00000-0.parquet" for shop in "ab"}
    assert names(filesystem) == {"all/_SUCCESS", "all/_rebalance", *parts}
    whole = pq.read_table(pa.BufferReader(site.smote(source=source).content))
    assert pq.read_table("all", filesystem=filesystem).to_pylist() == whole.sort_by("shop").to_pylist()

    assert refusal(site.smote(destination=f"{prefix}/all/")) == (409, "destination_exists")
    site.smote(destination=f"{prefix}/all/", overwrite=True).raise_for_status()
    assert names(filesystem) == {"all/_SUCCESS", "all/_rebalance", "all/part-00000-0.parquet"}
    assert refusal(site.smote(destination=f"{prefix}/", overwrite=True)) == (409, "destination_exists")


def test_the_name_chooses_the_format_and_others_may_read_the_file(site):
    path = site.destinations / "new" / "named.csv"
    site.smote(destination=path).raise_for_status()
    assert path.read_text().startswith("x0,x1,x2,y\n")
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o644, 0o755]


def test_a_destination_that_cannot_be_right_is_refused_before_the_work(site, tmp_path):
    out, file = site.destinations, saved(site.destinations / "file.parquet")
    (out / "exit").symlink_to(tmp_path)
    (out / "dangling").symlink_to(tmp_path / "a")
    (out / "folder").mkdir()
    for fields, expected in [
        ({"destination": site.sources / "a"}, (403, "destination_not_allowed")),
        ({"destination": f"{out}side/a"}, (403, "destination_not_allowed")),
        ({"destination": out / "exit" / "a"}, (403, "destination_not_allowed")),
        ({"destination": out / "dangling"}, (403, "destination_not_allowed")),
        ({"destination": site.server.data_dir / "api-key"}, (403, "destination_not_allowed")),
        ({"destination": f"s3://{BUCKET}/in/a"}, (403, "destination_not_allowed")),
        ({"destination": f"s3://{BUCKET}/in/out/"}, (422, "invalid_destination")),
        ({"destination": file / "a"}, (422, "invalid_destination")),
        ({"destination": out / "folder", "overwrite": True}, (422, "invalid_destination")),
        ({"destination": out / "a.csv", "output": "parquet"}, (422, "invalid_destination")),
        ({"destination": out / "a.csv", "bundle": True}, (422, "invalid_destination")),
        ({"overwrite": True}, (422, "invalid_field")),
    ]:
        assert refusal(site.smote(headers=ASYNC, **fields)) == expected, fields
    assert refusal(post(site.server, "diagnose", source=file, destination=out / "a")) == (422, "unknown_field")


def test_a_bucket_that_does_not_exist_is_found_before_the_job_is_queued(site):
    answer = site.smote(destination="s3://no-such-bucket/a.parquet", headers=ASYNC)
    assert refusal(answer) == (502, "storage_failed")
    assert "NoSuchBucket" in answer.json()["detail"]


def test_a_file_that_turns_up_while_the_job_waits_is_kept(site):
    path = site.destinations / "late.parquet"
    with site.server.frozen_workers():
        job = site.smote(destination=path, headers=ASYNC).json()["id"]
        path.write_text("theirs")
    assert ended(site.server.client, job)["error"]["code"] == "destination_exists"
    assert path.read_text() == "theirs"


def test_a_repeated_request_finds_its_job_and_not_a_conflict(site):
    path, headers = site.destinations / "keyed.parquet", ASYNC | {"Idempotency-Key": "destination"}
    job = site.smote(destination=path, headers=headers).json()["id"]
    assert ended(site.server.client, job)["status"] == "succeeded"
    assert site.smote(destination=path, headers=headers).json()["id"] == job
    assert refusal(site.smote(destination=f"{path}2", headers=headers)) == (422, "idempotency_key_reused")


@pytest.fixture(params=["a.parquet", "a/"])
def task(request, out, tmp_path, s3_endpoint):
    """For running in this process, where a try can be cut short at a chosen moment."""
    folder = saved(tmp_path / "job" / "input").parent
    storage = Storage((), (out[0],), folder, s3_endpoint, "us-east-1")
    transfer = Transfer(destination=f"{out[0]}/{request.param}")
    return WorkerTask("resample/smote", {"target": "y"}, str(folder), transfer, storage)


def test_a_second_try_knows_its_own_destination_and_another_job_does_not(task, out, tmp_path):
    first = run_task(task, Runtime())
    written = contents(out[1])
    clear_attempt(Path(task.folder))
    assert first.error is None
    assert run_task(task, Runtime()) == first
    assert contents(out[1]) == written
    other = replace(task, folder=str(saved(tmp_path / "other" / "input").parent))
    assert run_task(other, Runtime()).error.code == "destination_exists"


def test_a_try_that_dies_while_publishing_leaves_nothing_and_can_be_repeated(task, out, monkeypatch):
    def die(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "chmod", die)
        patch.setattr(MultipartUpload, "complete", die)
        run_task(task, Runtime())
    assert not {"a.parquet", "a/_SUCCESS"} & contents(out[1]).keys()
    clear_attempt(Path(task.folder))
    assert contents(out[1]) == {}
    assert run_task(task, Runtime()).error is None
    assert {"a.parquet", "a/_SUCCESS"} & contents(out[1]).keys()
