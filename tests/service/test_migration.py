"""What version 0.1.0 stored opens whole.

written_by_0_1_0 is the data folder of a real 0.1.0 that was killed. Each job's request id says what it is.
format_1 holds states that are hard to bring about.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.service.calls import ASYNC, SMOTE, refusal, result, smote, state
from tests.service.servers import environment, running_server

REAL, MADE_UP = Path(__file__).with_name("written_by_0_1_0"), Path(__file__).with_name("format_1")
RECORDS = {record["request_id"]: record for record in map(json.loads, map(Path.read_bytes, REAL.glob("*/*/job.json")))}
IDS = {name: record["id"] for name, record in RECORDS.items()}
[DATASET] = (json.loads(path.read_text()) for path in REAL.glob("*/*/dataset.json"))
SUCCEEDED = ["reported", "succeeded", "auto", "diagnose", "compare", "threshold"]
BOB = {"Authorization": "Bearer key-of-bob"}
FOR_EVER = 3e9


def saved(name, file):
    return (REAL / "jobs" / IDS[name] / file).read_bytes()


def check_whole(client):
    expected = smote(client).content
    for name in [*SUCCEEDED, "failed", "cancelled", "waited"]:
        shown, record = state(client, IDS[name]), RECORDS[name]
        kept = ("status", "operation", "attempts", "created_at", "finished_at", "diagnostics", "error")
        assert {key: shown[key] for key in kept} == {key: record[key] for key in kept}
    assert [result(client, IDS[name]) for name in SUCCEEDED] == [saved(name, "result") for name in SUCCEEDED]
    assert result(client, IDS["running"]) == result(client, IDS["queued"]) == expected
    assert client.get(f"/v1/jobs/{IDS['reported']}/report").content == saved("reported", "report.html")
    assert refusal(client.get(f"/v1/jobs/{IDS['waited']}/result")) == (410, "result_gone")

    assert client.get("/v1/datasets").json()["datasets"][0].items() <= DATASET.items()
    assert client.post(SMOTE, json={"dataset": DATASET["id"], "target": "label"}).content == expected
    assert refusal(client.get(f"/v1/jobs/{IDS['bobs']}")) == (404, "unknown_job")
    assert [job["id"] for job in client.get("/v1/jobs", headers=BOB).json()["jobs"]] == [IDS["bobs"]]
    keyed = ASYNC | {"Idempotency-Key": "once"}
    assert smote(client, headers=keyed, k=3).json()["id"] == IDS["reported"]
    assert refusal(smote(client, headers=keyed, k=4)) == (422, "idempotency_key_reused")


def test_it_moves_into_postgresql_and_shared_storage_under_named_keys(tmp_path, postgres):
    shutil.copytree(REAL, tmp_path / "data")
    shared = {"database_url": postgres.new_database(), "storage_url": tmp_path / "shared", "keep_seconds": FOR_EVER}
    with running_server(tmp_path, warm=False, named_keys="alice:key-of-alice,bob:key-of-bob", **shared):
        pass
    with running_server(tmp_path / "other", named_keys="alice:her-new-key,bob:key-of-bob", **shared) as other:
        check_whole(other.client)


def test_a_folder_that_0_1_0_wrote_opens_whole_however_often_its_migration_is_killed(tmp_path):
    shutil.copytree(REAL, data_dir := tmp_path / "data")
    command = [sys.executable, "-m", "tests.service.killed_starts", data_dir]
    assert int(subprocess.check_output(command, env=environment(), cwd=REAL.parents[2])) > len(RECORDS)
    kept = {
        path.relative_to(REAL).parts[1:]: path.read_bytes() for path in REAL.glob("*/*/*") if path.suffix != ".json"
    }
    assert {name: data_dir.joinpath("files", *name).read_bytes() for name in kept} == kept
    with closing(sqlite3.connect(data_dir / "records.db")) as db:
        assert db.execute("SELECT sum(size) FROM usage").fetchone() == (sum(map(len, kept.values())),)
    with running_server(tmp_path, api_keys="key-of-alice,key-of-bob", keep_seconds=FOR_EVER) as server:
        check_whole(server.client)
        for name in SUCCEEDED:
            assert server.client.get(f"/v1/jobs/{IDS[name]}/report").text.startswith("<!doctype html>"), name
        assert list(server.data_dir.glob("jobs/*")) == list(server.data_dir.glob("datasets/*")) == []


def test_odd_and_damaged_records_harm_no_others_and_are_kept(tmp_path):
    shutil.copytree(MADE_UP, tmp_path / "data")
    jobs = tmp_path / "data" / "jobs"
    done, interrupted, deadly, from_the_future = sorted(path.name for path in jobs.iterdir())
    without_input, torn, cut_off_upload = (done[:-1] + digit for digit in "123")
    record = (jobs / interrupted / "job.json").read_text()
    for id in (without_input, torn, cut_off_upload):
        (jobs / id).mkdir()
    (jobs / without_input / "job.json").write_text(record.replace(interrupted, without_input))
    (jobs / torn / "job.json").write_text(record[:100])
    with running_server(tmp_path, keep_seconds=FOR_EVER) as server:
        client = server.client
        assert result(client, interrupted) == smote(client).content
        assert state(client, deadly)["error"]["code"] == "worker_crashed"
        assert state(client, without_input)["error"]["code"] == "job_failed"
        assert refusal(client.get(f"/v1/jobs/{from_the_future}")) == (404, "unknown_job")
        assert {path.name for path in jobs.iterdir()} == {from_the_future, torn}
        assert {Path(line["kept_in"]).name for line in server.logs(event="record_damaged")} == {from_the_future, torn}
