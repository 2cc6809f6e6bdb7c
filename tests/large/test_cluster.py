"""A real scheduler and two worker processes, joined by TLS, do what the local pool does.

Starting them is slow, so these tests share one cluster, and each leaves it whole.
"""

import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import psutil
import pyarrow.csv
import pytest
import trustme

from rebalance.core.runtime import Runtime
from rebalance.fields import parse_values
from rebalance.jobs.lineage import execute_traced
from rebalance.operations import OPERATIONS
from tests.large.clusters import running_cluster
from tests.large.transfers import STREAMED, many_blocks, post, saved
from tests.service import calls
from tests.service.servers import PATIENCE_SECONDS, environment, is_gone, until
from tests.support import SAMPLE, resample, run

pytestmark = pytest.mark.xdist_group("cluster")


def tls_files(folder: Path) -> dict[str, Path]:
    authority = trustme.CA()
    own = authority.issue_cert("127.0.0.1")
    pems = {"tls_ca_file": authority.cert_pem, "tls_cert": own.cert_chain_pems[0], "tls_key": own.private_key_pem}
    for name, pem in pems.items():
        pem.write_to_path(folder / name)
    return {name: folder / name for name in pems}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    saved(folder / "tables" / "input", many_blocks(), row_group_size=10_007)
    allowed = {"allowed_sources": folder / "tables", "allowed_destinations": folder / "tables"}
    with running_cluster(folder, small_job_seconds=1000, **allowed, **tls_files(folder)) as running:
        yield running


def submit(cluster, **fields):
    answer = post(
        cluster.server, "resample/smote", source=cluster.folder / "tables/input", headers=calls.ASYNC, **fields
    )
    return answer.raise_for_status().json()["id"]


def in_memory(cluster, method, **fields):
    """Parquet carries its lineage, so the input and the fields are spelled as the service has them."""
    name, result = f"resample/{method}", cluster.folder / "in-memory"
    request = parse_values(OPERATIONS[name].params, {"target": "y"} | fields)
    sent = request.model_dump(mode="json", exclude_unset=True)
    execute_traced(name, sent, cluster.folder / "tables/input", result, Runtime())
    return result.read_bytes()


def ask(cluster, expression):
    """From another process, since a Dask client leaves threads behind."""
    script = f"""
import json
from distributed import Client
from rebalance.jobs.cluster.connection import security_of
from rebalance.settings import Settings
with Client(Settings().scheduler, security=security_of(Settings()), timeout=3) as client:
    for_blocks = [address for address, each in client.scheduler_info()["workers"].items() if each["resources"]]
    print(json.dumps({expression}))
"""
    variables = environment(scheduler=cluster.scheduler.address(), **cluster.settings)
    return json.loads(
        subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True, check=True).stdout
    )


def blocks_run(cluster):
    return ask(cluster, "client.run(lambda dask_worker: dask_worker.state.executed_count, workers=for_blocks)")


@contextmanager
def frozen_jobs(cluster):
    """Suspend the processes that run whole jobs, so that a job stays running."""
    cluster.wait_until_warm()
    processes = [process for worker in cluster.workers for process in worker.job_processes()]
    for process in processes:
        process.suspend()
    try:
        yield processes
    finally:
        for process in processes:
            if not is_gone(process):
                process.resume()


def test_each_streamed_method_gives_the_bytes_of_a_run_in_memory(cluster):
    for method, fields in STREAMED.items():
        answer = post(cluster.server, f"resample/{method}", source=cluster.folder / "tables/input", **fields)
        assert answer.raise_for_status().content == in_memory(cluster, method, **fields), method


def test_one_job_uses_both_workers(cluster):
    text = cluster.folder / "tables" / "input.csv"
    pyarrow.csv.write_csv(many_blocks(), text)
    before = blocks_run(cluster)
    answer = post(cluster.server, "resample/smote", source=text)
    after = blocks_run(cluster)
    assert [after[worker] > before[worker] for worker in before] == [True, True]
    assert answer.content == resample("smote", text.read_bytes()).content


def test_a_comparison_gives_the_same_scores_and_warnings(cluster):
    table, fields = calls.table(60, 6), {"target": "label", "methods": "smote", "model": "logistic", "folds": 2}
    answer = post(cluster.server, "compare", files={"file": table}, **fields).raise_for_status().json()
    local = run("compare", table, **fields | {"methods": ["smote"]}).diagnostics
    assert answer["results"] == local["results"]
    assert any(result["warnings"] for result in answer["results"])


def test_an_error_in_a_block_is_the_callers_answer_and_no_cell_is_logged(cluster):
    fields = {"target": "label", "methods": json.dumps({"method": "smote", "classes": ["private"]}), "folds": 2}
    answer = post(cluster.server, "compare", files={"file": calls.TABLE}, **fields)
    assert calls.refusal(answer) == (422, "unknown_class")
    assert "private" not in "".join(node.output.read_text() for node in [cluster.scheduler, *cluster.workers])


def test_nothing_listens_beyond_loopback_and_a_strangers_certificate_is_refused(cluster, tmp_path):
    processes = [process for node in [cluster.scheduler, *cluster.workers] for process in node.processes()]
    sockets = [each for process in processes for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    stranger = replace(cluster, settings=tls_files(tmp_path) | {"tls_ca_file": cluster.settings["tls_ca_file"]})
    stranger.scheduler = cluster.scheduler
    with pytest.raises(subprocess.CalledProcessError) as refused:
        blocks_run(stranger)
    assert b"SSL" in refused.value.stderr


def test_a_job_shows_progress_and_a_cancel_stops_it(cluster):
    client, destination = cluster.server.client, cluster.folder / "tables" / "cancelled.parquet"
    job = submit(cluster, n=500_000, destination=destination)
    until(lambda: calls.state(client, job)["stage"] == "resample")
    assert calls.state(client, job)["progress"] >= 0.3
    client.delete(f"/v1/jobs/{job}").raise_for_status()
    assert calls.state(client, job)["status"] == "cancelled"
    assert "scratch" not in cluster.server.files(job)
    assert not destination.exists()


def test_blocks_of_a_killed_worker_run_elsewhere_and_give_the_same_bytes(cluster):
    client, [victim] = cluster.server.client, cluster.workers[0].block_processes()
    victim.suspend()
    job = submit(cluster)
    until(
        lambda: ask(cluster, "any(key.startswith('run_sent_block') for key in sum(client.processing().values(), ()))")
    )
    victim.kill()
    assert calls.result(client, job) == in_memory(cluster, "smote")
    assert calls.state(client, job)["attempts"] == 1


def test_a_job_whose_process_is_killed_is_tried_again(cluster):
    with frozen_jobs(cluster) as processes:
        job = calls.submit(cluster.server.client)
        until(lambda: calls.state(cluster.server.client, job)["stage"])
        for process in processes:
            process.kill()
    assert calls.result(cluster.server.client, job) == resample("smote", calls.TABLE, target="label").content
    assert calls.state(cluster.server.client, job)["attempts"] == 2


def test_jobs_spread_over_workers_and_outlive_a_killed_worker_and_scheduler(cluster):
    client = cluster.server.client
    expected = resample("smote", calls.TABLE, target="label").content
    with frozen_jobs(cluster):
        jobs = [calls.running(client, calls.submit(client)) for _ in cluster.workers]
        cluster.workers.pop().kill()
        until(lambda: [calls.state(client, job)["status"] for job in jobs].count("queued") == 1)
    assert [calls.result(client, job) for job in jobs] == [expected] * 2
    assert sorted(calls.state(client, job)["attempts"] for job in jobs) == [1, 2]

    destination, port = cluster.folder / "tables" / "kept.parquet", cluster.scheduler.address().rpartition(":")[2]
    with frozen_jobs(cluster):
        running = calls.running(client, submit(cluster, destination=destination))
        cluster.scheduler.kill()
        until(lambda: client.get("/readyz").status_code == 503)
        waiting = calls.submit(client)
    cluster.start_scheduler(port)
    cluster.start_worker()
    assert calls.result(client, waiting) == expected
    assert calls.ended(client, running)["status"] == "succeeded"
    assert destination.read_bytes() == in_memory(cluster, "smote", output="parquet")
    cluster.wait_until_warm()


def test_a_job_outlives_a_killed_server_whose_successor_stops_the_old_try(cluster):
    with frozen_jobs(cluster) as processes:
        job = calls.submit(cluster.server.client)
        until(lambda: calls.state(cluster.server.client, job)["stage"])
        cluster.server.process.kill()
        cluster.server.process.wait()
        cluster.start_server()
        until(lambda: any(map(is_gone, processes)))
    assert calls.result(cluster.server.client, job) == resample("smote", calls.TABLE, target="label").content


def test_a_worker_that_is_told_to_stop_leaves_no_process_and_a_clean_log(cluster):
    worker = cluster.workers.pop()
    processes = worker.processes()
    worker.process.terminate()
    assert worker.process.wait(PATIENCE_SECONDS) == 0
    until(lambda: all(map(is_gone, processes)))
    assert "Traceback" not in worker.output.read_text()
    cluster.start_worker()
    cluster.wait_until_warm()


def test_a_worker_that_lacks_the_data_folder_is_named_and_not_counted(tmp_path):
    with running_cluster(tmp_path, workers=0) as cluster:
        cluster.server.data_dir.rename(tmp_path / "elsewhere")
        cluster.start_worker()
        until(lambda: len(cluster.server.logs(event="worker_unusable")) == 2)  # For its blocks, and its slot.
        assert str(cluster.server.data_dir) in cluster.server.logs(event="worker_unusable")[0]["reason"]
        assert cluster.server.metric("rebalance_workers_ready") == 0


def test_the_servers_time_and_memory_limits_hold_on_a_worker(tmp_path):
    with running_cluster(tmp_path, workers=1, max_job_memory_bytes=100 << 20) as cluster:
        client = cluster.server.client
        # So many neighbours of so many rows are far past the limit, and are asked for at once.
        assert calls.refusal(calls.smote(client, calls.table(30_001, 30_000), k=1000, n=1)) == (413, "memory_limit")
        assert calls.smote(client).is_success

        cluster.server.process.terminate()
        cluster.server.process.wait()
        cluster.settings["max_job_seconds"] = 2
        cluster.start_server()
        client = cluster.server.client
        with frozen_jobs(cluster) as [process]:
            assert calls.refusal(calls.smote(client)) == (504, "time_limit")
            assert is_gone(process)


@pytest.mark.parametrize(
    ("arguments", "settings", "said"),
    [
        (["worker"], {}, "--scheduler"),
        (["worker", "--scheduler", "127.0.0.1"], {}, "tcp://host:port"),
        (["worker", "--scheduler", "tls://127.0.0.1:1"], {}, "REBALANCE_TLS_"),
        (["scheduler"], {"tls_cert": SAMPLE}, "REBALANCE_TLS_KEY"),
    ],
)
def test_a_node_that_is_set_up_wrongly_says_so(arguments, settings, said):
    command = [sys.executable, "-m", "rebalance", *arguments]
    ran = subprocess.run(command, env=environment(**settings), capture_output=True, text=True)
    assert (ran.returncode, said in ran.stderr) == (2, True)
