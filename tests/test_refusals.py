"""Refusals whose code no test of a feature names."""

import json
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from scipy.sparse import eye_array
from sklearn.linear_model import LogisticRegression
from typer.testing import CliRunner

import rebalance
from rebalance.cli import app
from rebalance.core.runtime import Runtime
from rebalance.jobs.cluster.slots import is_slot
from rebalance.jobs.problems import problem_of
from rebalance.limits import Limits
from rebalance.operations import execute
from tests.service.servers import PATIENCE_SECONDS, environment, running_server

RNG = np.random.default_rng(0)
ROWS, LONG = 60, 400_000
TABLE = {"a": RNG.normal(size=ROWS), "b": RNG.random(ROWS), "y": ["no", "no", "yes"] * 20}
SCORES = {"score": "b", "positive": "yes", "target": "y"}
ROWS_OF = "".join(f"{i}.5,{'pq'[i % 2]},{i % 3 // 2}\n" for i in range(ROWS))


def refusal(call, *arguments, **fields):
    with pytest.raises(rebalance.RebalanceError) as refused:
        call(*arguments, **fields)
    return refused.value.code, refused.value.detail


def ids(cases):
    return [case[0] for case in cases]


OF_TABLES = [
    ("ambiguous_column", "'Age', 'AGE'", "smote", {"Age": TABLE["a"], "AGE": TABLE["b"]}, {"ignore": "age"}),
    ("invalid_role", "'c'", "smote", {"c": [{"k": 1}] * ROWS}, {"numeric": "c"}),
    (
        "invalid_sparse_row",
        "row 1",
        "smote",
        {
            "c": pa.array(
                [[{"index": 3, "value": 1.0}, {"index": 1, "value": 1.0}]] * ROWS,
                pa.list_(pa.struct([("index", pa.int32()), ("value", pa.float64())])),
            )
        },
        {},
    ),
    (
        "kernel_overflow",
        "scale=range",
        "kernel-undersample",
        {"a": TABLE["a"] * 1e60},
        {"scale": "none", "epsilon": 0.5, "kernel_grid": [{"name": "poly", "degree": [4]}]},
    ),
    (
        "too_many_pairs",
        "random-under",
        "svm-smote",
        {"a": np.arange(LONG) % 99, "b": np.ones(LONG), "y": np.arange(LONG) % 9 // 5},
        {},
    ),
    (
        "too_large_to_make_dense",
        "smote",
        "rose",
        {"a": eye_array(6000, format="csr"), "b": np.ones(6000), "y": np.arange(6000) % 3 // 2},
        {},
    ),
]


@pytest.mark.parametrize(("code", "said", "method", "columns", "fields"), OF_TABLES, ids=ids(OF_TABLES))
def test_a_table_that_does_not_fit_the_request_is_refused(code, said, method, columns, fields):
    given, detail = refusal(rebalance.resample, method, TABLE | columns, target="y", **fields)
    assert (given, said in detail) == (code, True)


OF_SCORES = [
    ("invalid_score", "'b'", {"b": np.full(ROWS, np.nan)}, SCORES),
    ("not_probabilities", "from 0 to 1", {}, {"score": "a", "positive": "yes", "train_counts": {"yes": 1, "no": 1}}),
    ("invalid_cost", "negative", {}, SCORES | {"cost_fp": 1, "cost_column": "a"}),
]


@pytest.mark.parametrize(("code", "said", "columns", "fields"), OF_SCORES, ids=ids(OF_SCORES))
def test_unusable_scores_and_costs_are_refused(code, said, columns, fields):
    given, detail = refusal(rebalance.threshold, TABLE | columns, **fields)
    assert (given, said in detail) == (code, True)


OF_FILES = [
    ("ambiguous_delimiter", "delimiter", b"a;b|c\n" + b"p;q|r\n" * 9, {}, {}),
    ("ambiguous_encoding", "encoding", f"a,c,y\n{ROWS_OF}".replace("p", "Poznań").encode("cp1250"), {}, {}),
    ("row_too_long", "Line 2", lambda: b"a,c,y\n1," + b"x" * (24 << 20) + b",0\n", {}, {}),
    ("cell_too_long", "'c'", f"a,c,y\n{ROWS_OF}1.5,{'x' * 33_000},1\n".encode(), {"output": "xlsx"}, {}),
    ("too_large_for_method", "streams", f"a,c,y\n{ROWS_OF}".encode(), {}, {"max_job_memory_bytes": 1000}),
    ("too_many_kernels", "limit of 2", f"a,c,y\n{ROWS_OF}".encode(), {}, {"max_kernels": 2}),
]


@pytest.mark.parametrize(("code", "said", "content", "fields", "limits"), OF_FILES, ids=ids(OF_FILES))
def test_a_file_that_cannot_be_read_or_written_is_refused(code, said, content, fields, limits, tmp_path):
    (tmp_path / "in").write_bytes(content() if callable(content) else content)
    method = "kernel-undersample" if "max_kernels" in limits else "near-miss"
    values, runtime = {"target": "y"} | fields, Runtime(limits=Limits(**limits))
    given, detail = refusal(execute, f"resample/{method}", values, tmp_path / "in", tmp_path / "out", runtime)
    assert (given, said in detail) == (code, True)


@pytest.mark.parametrize(("code", "fields"), [("ambiguous_sheet", {}), ("unknown_sheet", {"sheet": "East"})])
def test_a_workbook_of_two_tables_needs_one_named(code, fields, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        for name in ("North", "South"):
            sheet = book.add_worksheet(name)
            for place, (heading, cells) in enumerate(TABLE.items()):
                sheet.write_column(0, place, [heading, *cells])
    given, detail = refusal(rebalance.resample, "smote", tmp_path / "t.xlsx", target="y", **fields)
    assert (given, "'North', 'South'" in detail) == (code, True)


def test_more_levels_than_the_codes_can_count_are_refused():
    parts = [
        pa.DictionaryArray.from_arrays(np.arange(100, dtype=np.int8), [f"{p}{i}" for i in range(100)]) for p in "pq"
    ]
    table = pa.table({"c": pa.chunked_array(parts), "a": RNG.normal(size=200), "y": np.arange(200) % 3 // 2})
    assert refusal(rebalance.resample, "smote", table, target="y")[0] == "too_many_levels"


def test_a_minority_that_all_comes_last_cannot_be_cross_validated_in_time():
    late = TABLE | {"t": np.arange(ROWS), "y": ["no"] * 50 + ["yes"] * 10}
    assert refusal(rebalance.compare, late, target="y", time_column="t")[0] == "too_few_rows"


def test_an_estimator_that_cannot_be_fitted_is_refused():
    assert refusal(rebalance.compare, TABLE, target="y", model=LogisticRegression(C=-1))[0] == "model_failed"


def test_boosting_without_openmp_names_the_library(monkeypatch, tmp_path):
    (tmp_path / "lightgbm.py").write_text("raise OSError('cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    given, detail = refusal(rebalance.compare, TABLE, target="y")
    assert (given, "libgomp1" in detail) == ("model_unavailable", True)


def test_a_missing_extra_names_its_install_command_and_the_way_around_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    given, detail = refusal(rebalance.resample, "enn", TABLE, target="y", search="approximate")
    assert given == "missing_extra"
    assert detail.endswith("pip install 'rebalance-service[approximate]'. Or use search=exact.")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("wrong_use", "in.parquet"),
        ("file_exists", "in.parquet -o in.parquet"),
        ("unusable_path", "absent.csv -o out.csv"),
        ("system_error", f"in.parquet -o {'x' * 300}.csv"),
    ],
    ids=lambda value: value[:20],
)
def test_the_command_gives_its_own_errors_a_code(code, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(pa.table(TABLE), "in.parquet")
    ran = CliRunner().invoke(app, ["resample", "smote", *words.split(), "--target", "y", "--json"])
    assert json.loads(ran.stderr)["code"] == code


SERVE_EACH = """
import json, sys
from rebalance import RebalanceError
from rebalance.api.server import serve
from rebalance.settings import Settings
for settings in json.loads(sys.argv[1]):
    try:
        serve(Settings(**settings))
    except RebalanceError as error:
        print(error.code)
"""


def test_a_server_with_no_workers_or_storage_says_so_and_others_do_not_start_in_its_place(tmp_path):
    with closing(sqlite3.connect(tmp_path / "later.db")) as db:
        db.executescript("CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('99')")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        port = silent.getsockname()[1]
        with running_server(tmp_path, warm=False, scheduler=f"tcp://127.0.0.1:{port}") as server:
            assert server.client.get("/readyz").json()["code"] == "warming_up"
            others = {
                "data_dir_in_use": {"data_dir": server.data_dir},
                "cannot_listen": {"port": port},
                "invalid_setting": {"allowed_callbacks": "ftp://127.0.0.1/", "webhook_secret": "whsec_" + "a" * 32},
                "storage_not_shared": {"database_url": f"sqlite:///{server.data_dir}/records.db"},
                "unknown_format": {"database_url": f"sqlite:///{tmp_path}/later.db"},
            }
            each = json.dumps([{"data_dir": tmp_path / "b", "port": 0} | own for own in others.values()], default=str)
            command = [sys.executable, "-c", SERVE_EACH, each]
            printed = subprocess.check_output(command, env=environment(), text=True, timeout=PATIENCE_SECONDS)
            assert printed.split() == list(others)

            (server.data_dir / "files").rename(tmp_path / "moved")
            (server.data_dir / "files").touch()
            answer = server.client.post("/v1/datasets", files={"file": f"a,c,y\n{ROWS_OF}".encode()})
            assert (answer.status_code, answer.json()["code"]) == (503, "storage_unavailable")


def test_a_worker_of_another_version_or_with_other_files_is_refused(tmp_path):
    assert refusal(is_slot, "0.0.1", tmp_path, None)[0] == "other_version"
    assert refusal(is_slot, rebalance.__version__, tmp_path, None)[0] == "data_dir_not_shared"


def test_a_fault_of_ours_does_not_show_its_message():
    problem = problem_of(KeyError("a patient's name"))
    assert (problem.status, problem.code, "patient" in problem.detail) == (500, "internal_error", False)
