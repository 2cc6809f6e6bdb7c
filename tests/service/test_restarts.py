"""What outlives a server, and what does not."""

import subprocess

import pytest
import typer

from rebalance.cli.serve import settings_from
from tests.service.calls import (
    ASYNC,
    raw_smote,
    read_answer,
    refusal,
    result,
    running,
    smote,
    state,
    submit,
)
from tests.service.servers import environment, is_gone, running_server, serve_command, until


def test_accepted_jobs_survive_a_killed_server(tmp_path):
    keyed = ASYNC | {"Idempotency-Key": "once"}
    with running_server(tmp_path) as first, first.connect() as connection:
        done = submit(first.client)
        expected = result(first.client, done)
        calls = [smote(first.client).headers["x-rebalance-job"] for _ in range(2)]
        with first.frozen_workers() as [worker]:
            started = running(first.client, submit(first.client))
            queued = smote(first.client, headers=keyed).json()["id"]
            connection.sendall(b"".join(raw_smote(first.client)))
            until(lambda: first.metric("rebalance_jobs_queued") == 2)
            first.process.kill()
            until(lambda: is_gone(worker))

    with running_server(tmp_path, max_kept_calls=1) as second:
        assert [result(second.client, job) for job in (done, started, queued)] == [expected] * 3
        assert smote(second.client, headers=keyed).json()["id"] == queued
        # The call that was cut short is gone, and so is the older of the two that were answered.
        kept = {done, calls[1], started, queued}
        until(lambda: {job["id"] for job in second.client.get("/v1/jobs").json()["jobs"]} == kept)
        assert state(second.client, calls[1])["diagnostics"]["rows"]["added"] == 20
        assert second.folders() == {done, started, queued}


def test_sigterm_lets_running_jobs_and_waiting_calls_finish(tmp_path):
    with running_server(tmp_path, drain_seconds=150) as first, first.connect() as connection:
        with first.frozen_workers() as [worker]:
            started, queued = running(first.client, submit(first.client)), submit(first.client)
            connection.sendall(b"".join(raw_smote(first.client)))
            until(lambda: first.metric("rebalance_jobs_queued") == 2)
            first.process.terminate()
            until(lambda: first.logs(event="draining"))
        answer = read_answer(connection)
        assert (answer.status_code, first.process.wait(), is_gone(worker)) == (200, 0, True)
        assert ("result-1" in first.files(started), "result-1" in first.files(queued)) == (True, False)

    with running_server(tmp_path) as second:
        assert result(second.client, started) == result(second.client, queued) == answer.content
        # With no time to drain, a job is kept for later, and a call is told to come back, however much of it came.
        head, body = raw_smote(second.client)
        with second.frozen_workers(), second.connect() as whole, second.connect() as late, second.connect() as never:
            unfinished = running(second.client, submit(second.client))
            for connection, sent in [(whole, body), (late, body[:-100]), (never, body[:-100])]:
                connection.sendall(head + sent)
            until(lambda: second.metric("rebalance_jobs_queued") == 1)
            until(lambda: len(list(second.data_dir.glob("replicas/*/work/*"))) == 4)
            second.process.terminate()
            until(lambda: second.logs(event="draining"))
            late.sendall(body[-100:])
            assert {refusal(read_answer(each)) for each in (whole, late, never)} == {(503, "shutting_down")}
            assert second.process.wait() == 0
        assert second.sql("SELECT status, holder FROM jobs WHERE id = ?", unfinished) == [("queued", None)]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"workers": 0}, "REBALANCE_WORKERS"),
        ({"no_auth": True, "api_keys": "hush"}, "contradict"),
        ({"named_keys": "hush"}, "name:key"),
        ({"allowed_callbacks": "http://127.0.0.1/"}, "REBALANCE_WEBHOOK_SECRET"),
    ],
)
def test_a_setting_that_cannot_be_used_is_named_and_its_value_is_not(capsys, settings, complaint):
    with pytest.raises(typer.Exit):
        settings_from(**settings)
    said = capsys.readouterr().err
    assert complaint in said and "hush" not in said


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [({}, "Another server is using"), ({"database_url": "mysql://user:hush@localhost/jobs"}, "postgresql://")],
)
def test_a_server_that_cannot_start_says_why(shared_server, settings, complaint):
    command = serve_command(shared_server.folder)
    ran = subprocess.run(command, env=environment(**settings), capture_output=True, text=True, timeout=150)
    assert ran.returncode != 0
    assert complaint in ran.stderr
    assert "Traceback" not in ran.stderr and "hush" not in ran.stderr
