"""The `rebalance` command."""

import io
import json
import os
import pty
import signal
import subprocess
import sys
import zipfile
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from typer.testing import CliRunner

from rebalance.cli import SUMMARIES, app
from rebalance.operations import OPERATIONS
from tests.front_doors.kinds import TABLES
from tests.front_doors.tables import SCORES
from tests.support import SAMPLE, resample

COMMAND = [sys.executable, "-m", "rebalance"]
SMOTE = ["resample", "smote", str(SAMPLE), "--target", "churned"]
OF_SCORES = [SCORES, "--target", "churned", "--score", "score", "--positive", "yes"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path):
    with chdir(tmp_path):
        yield


def rebalance(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)


def files():
    return {path.name for path in Path().iterdir()}


@pytest.mark.parametrize("arguments", [["--help"], ["resample", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    ran = subprocess.run([COMMAND[0], "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in ran.stderr.splitlines()}
    assert "Usage: rebalance" in ran.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "pyarrow", "pydantic", "rich", "httpx", "fastapi", "sklearn", "distributed"}


def test_every_operation_is_a_command_with_a_flag_for_each_field():
    assert SUMMARIES.keys() == {name for name, operation in OPERATIONS.items() if not operation.family}
    listed = rebalance("methods").stdout.split()
    for name, operation in OPERATIONS.items():
        words = rebalance(*name.split("/"), "--help").stdout.replace(",", " ").split()
        assert {f"--{field.replace('_', '-')}" for field in operation.params.model_fields} <= set(words)
        assert not operation.family or name.removeprefix("resample/") in listed


def test_flags_of_every_shape_reach_the_method():
    flags = ["--counts", '{"yes": 99}', "--ignore", "plan", "--ignore", "months", "--provenance", "--k", 2]
    ran = rebalance(*SMOTE, *flags, "-o", "out.csv")
    fields = {"counts": {"yes": 99}, "ignore": ["plan", "months"], "provenance": True, "k": 2}
    assert Path("out.csv").read_bytes() == resample("smote", SAMPLE.read_bytes(), "churned", **fields).content
    assert "600 rows in, 647 out" in ran.stdout
    assert "Warning: Taken for identifiers" in ran.stderr


def test_a_pipe_carries_the_table_and_nothing_else():
    ran = rebalance("resample", "smote", "-", "--target", "churned", input=SAMPLE.read_bytes())
    assert ran.stdout_bytes == resample("smote", SAMPLE.read_bytes(), "churned").content
    assert "600 rows in" in ran.stderr


def test_the_name_chooses_the_format():
    found = json.loads(rebalance(*SMOTE, "-o", "out.parquet", "--json").stdout)
    assert pq.read_metadata("out.parquet").num_rows == found["rows"]["output"]
    assert rebalance(*SMOTE, "--test-size", 0.2, "-o", "out.zip", "-q").output == ""
    with zipfile.ZipFile("out.zip") as archive:
        assert archive.namelist() == ["train.csv", "test.csv", "diagnostics.json"]


@pytest.mark.parametrize("output", ["csv", "parquet", "arrow", "xlsx", "json"])
def test_one_seed_gives_a_zip_the_same_bytes(output):
    for name in ("one.zip", "other.zip"):
        rebalance(*SMOTE, "--test-size", 0.2, "--output", output, "-o", name)
    assert Path("one.zip").read_bytes() == Path("other.zip").read_bytes()


@pytest.mark.parametrize("flags", [["-o", "mine"], ["-o", "out.csv", "--report", "mine"]])
def test_no_file_is_replaced_unasked_or_by_a_failure(flags):
    Path("mine").write_text("precious")
    refused = rebalance(*SMOTE, *flags)
    assert (refused.exit_code, "--overwrite" in refused.stderr) == (2, True)
    assert rebalance(*SMOTE, *flags, "--overwrite", "--ignore", "absent").exit_code == 3
    assert (files(), Path("mine").read_text()) == ({"mine"}, "precious")
    assert rebalance(*SMOTE, *flags, "--overwrite").exit_code == 0
    assert Path("mine").read_bytes() != b"precious"


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["resample", "smoot", SAMPLE], 2, "Did you mean 'smote'?"),
        (["resample", "smote", SAMPLE], 2, "--target"),
        (["resample", "smote", "absent.csv", "--target", "y"], 2, "'absent.csv': No such file"),
        ([*SMOTE, "--k", "0"], 2, "'k'"),
        (["resample", "smote", "--target", "y"], 2, "FILE"),
        ([*SMOTE, "--destination", "out/"], 2, "--url"),
        (["diagnose", ".", "--target", "y", "--url", "unused"], 2, "--source"),
        ([*SMOTE, "--json"], 2, "-o"),
        ([*SMOTE, "-o", "absent/out.csv"], 2, "'absent/out.csv'"),
        ([*SMOTE, "-o", "out.csv", "--bundle"], 2, ".zip"),
        ([*SMOTE, "-o", "out.csv", "--output", "parquet"], 2, "output is parquet"),
        ([*SMOTE, "-o", "out.csv.gz"], 2, "not compressed"),
        (["diagnose", SAMPLE, "--target", "churn", "--json"], 3, '{"code": "unknown_column"'),
    ],
)
def test_a_failure_has_its_exit_code_and_leaves_nothing(arguments, status, said):
    ran = rebalance(*arguments)
    assert (ran.exit_code, ran.stdout, files()) == (status, "", set())
    assert said in ran.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["preview", SAMPLE], "The likeliest target: churned"),
        (["diagnose", SAMPLE, "--target", "churned"], "10.5 times the size of yes"),
        (["compare", SAMPLE, "--target", "churned", "--model", "logistic", "--methods", '{"method": "smote"}'], "±"),
        (["resample", "class-weight", *SMOTE[2:], "-o", "out.csv"], f"{600 / 2 / 52:.3f}"),
        ([*SMOTE, "--test-size", 0.2, "-o", "out.zip"], "untouched: 120 more rows"),
        (["threshold", *OF_SCORES], "Predict 'yes' when"),
        (["calibrate", *OF_SCORES, "-o", "out.csv"], "brier"),
    ],
)
def test_each_operation_has_a_summary(arguments, said):
    assert said in rebalance(*arguments).stdout


def test_on_a_service_it_writes_the_same_files_and_leaves_no_job(keyed_server):
    remote = [*SMOTE, "-o", "there.csv", "--report", "there.html", "--url", keyed_server.url]
    refused = rebalance(*remote, env={"REBALANCE_API_KEY": None})
    assert (refused.exit_code, "REBALANCE_API_KEY" in refused.stderr, files()) == (4, True, set())

    jobs = keyed_server.client.get("/v1/jobs").json()
    there = rebalance(*remote, env={"REBALANCE_API_KEY": "first"})
    here = rebalance(*SMOTE, "-o", "here.csv", "--report", "here.html")
    assert there.stdout == here.stdout
    for suffix in ("csv", "html"):
        assert Path(f"there.{suffix}").read_bytes() == Path(f"here.{suffix}").read_bytes()
    assert keyed_server.client.get("/v1/jobs").json() == jobs


def test_a_delta_table_is_read_here_and_written_on_a_service(keyed_server):
    source, destination = (keyed_server.folder / "lake" / name for name in ("command-in", "command-out"))
    write_deltalake(source, TABLES["subgroups"])
    smote = ["resample", "smote", "--target", "y"]
    rebalance(*smote, source, "-o", "here.parquet")
    remote = [*smote, "--url", keyed_server.url, "--source", source, "--destination", f"{destination}/"]
    there = partial(rebalance, *remote, "--destination-format", "delta", env={"REBALANCE_API_KEY": "first"})
    assert f"Wrote {destination}/" in there().stderr
    assert (there().exit_code, there("--overwrite").exit_code, DeltaTable(destination).version()) == (2, 0, 1)
    assert pq.read_table(DeltaTable(destination).file_uris()).to_pylist() == pq.read_table("here.parquet").to_pylist()


def test_ctrl_c_leaves_nothing():
    os.mkfifo("pipe")
    arguments = [*COMMAND, "resample", "smote", "pipe", "--target", "y", "-o", "out.csv"]
    # A test run that is in the background ignores the signal, and its children would too.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(arguments, preexec_fn=listen) as process, Path("pipe").open("wb"):
        assert len(files()) == 2, "By now the result has its temporary name."
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert files() == {"pipe"}


def on_a_terminal(*arguments):
    screen, terminal = pty.openpty()
    variables = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with (
        subprocess.Popen([*COMMAND, *arguments], stdout=terminal, stderr=terminal, env=variables),
        io.FileIO(screen) as reader,
    ):
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := reader.read(4096):
                shown += chunk
    return shown


def test_only_the_first_run_says_that_it_is_compiling(tmp_path):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "loops")}
    runs = [subprocess.run([*COMMAND, "preview", SAMPLE], env=variables, capture_output=True) for _ in range(2)]
    assert [ran.stderr.count(b"Compiling") for ran in runs] == [1, 0]
    assert b"churned" in runs[1].stdout


def test_a_terminal_gets_a_progress_bar_and_labels_as_text():
    label = "[red]:smile:\x1b]0;title\x07"
    Path("in.csv").write_text("x,y\n" + "".join(f"{i * i}.5,{'a' if i % 3 else label}\n" for i in range(12)))
    shown = on_a_terminal("resample", "smote", "in.csv", "--target", "y", "-o", "out.csv")
    assert b"100%" in shown
    assert rb"[red]:smile:\x1b]0;title\x07" in shown
    assert b"\x1b]" not in shown


def test_a_threshold_for_margins_is_summarised():
    Path("margins.csv").write_text("margin,y\n" + "".join(f"{i - 30.5},{int(i > 30)}\n" for i in range(40)))
    ran = rebalance("threshold", "margins.csv", "--target", "y", "--score", "margin", "--positive", "1")
    assert (ran.exit_code, "above 0," in ran.stdout) == (0, True)


@pytest.mark.parametrize("flags", [["-o", "results/"], ["-o", "out.csv", "--report", "reports/"]])
def test_a_folders_name_does_not_become_a_file(flags):
    ran = rebalance(*SMOTE, *flags)
    assert (ran.exit_code, files()) == (2, set())
    assert "names a folder" in ran.stderr


def test_every_method_runs_from_cached_loops_alone():
    script = f"""
import rebalance
from numba.core.event import install_recorder
from rebalance.methods import METHODS
with install_recorder("numba:compile") as compiles:
    for method in (name for name, each in METHODS.items() if (each.plan or each.steps) and name != "chain"):
        rebalance.resample(method, {str(SAMPLE)!r}, target="churned")
print(bool(compiles.buffer))
"""
    ran = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert ran[1] == "False\n"


def test_a_flag_that_takes_one_value_refuses_a_second():
    ran = rebalance(*SMOTE, "--k", 3, "--k", 4, "-o", "out.csv")
    assert (ran.exit_code, files()) == (2, set())
    assert "'k' is given more than once" in ran.stderr


def test_the_summary_and_report_tell_of_bags_columns_left_out_and_the_file():
    ran = rebalance("resample", "random-under", *SMOTE[2:], "--bags", 2, "-o", "out.csv", "--report", "report.html")
    assert "each of the 2 bags" in ran.stdout
    assert "Left out: customer_id (identifier)" in ran.stdout
    assert "<title>churn.csv: " in Path("report.html").read_text()


def test_a_repeated_target_uses_each_column():
    pq.write_table(TABLES["flags"], "in.parquet")
    ran = rebalance("diagnose", "in.parquet", "--target", "news", "--target", "sport", "--json")
    assert json.loads(ran.stdout)["class_counts"]["before"].keys() == {"news", "sport"}
