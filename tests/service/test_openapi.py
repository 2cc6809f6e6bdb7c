"""The published spec is current, true, and good enough to generate a client from."""

import json
import subprocess
import sys
from pathlib import Path

from rebalance.operations import OPERATIONS
from rebalance.settings import Settings
from tests.service.calls import TABLE, smote, store
from tests.service.servers import running_server

ROOT = Path(__file__).parents[2]
SPEC = ROOT / "openapi" / "openapi.json"

# Made-up bytes never get past the reader, so one route is given a table to go with its made-up fields.
SEND_A_REAL_TABLE = """
from pathlib import Path
import schemathesis

@schemathesis.hook("before_call").apply_to(path="/v1/resample/smote")
def use_the_table(context, case, kwargs):
    if isinstance(case.body, dict) and case.meta.generation.mode.is_positive:
        case.body = case.body | {"file": Path("table.csv").read_text(), "target": "label", "dataset": ""}
        case.body |= {"source": "", "destination": "", "overwrite": False}
"""

USE_GENERATED_CLIENT = """
import sys
from generated import Client
from generated.api.resample import resample_smote
from generated.models import ResampleSmoteFilesBody, ResampleSmoteJsonBody
from generated.types import File

client = Client(sys.argv[1], httpx_args={"trust_env": False})
form = ResampleSmoteFilesBody(file=File(sys.stdin.buffer.read(), "train.csv"), target="label", k=3)
for body in (form, ResampleSmoteJsonBody(dataset=sys.argv[2], target="label", k=3)):
    sys.stdout.buffer.write(resample_smote.sync(client=client, body=body).payload.read())
"""


def run_python(folder: Path, *arguments: object, stdin: bytes = b"") -> bytes:
    ran = subprocess.run([sys.executable, *map(str, arguments)], cwd=folder, input=stdin, capture_output=True)
    assert ran.returncode == 0, (ran.stdout + ran.stderr).decode()
    return ran.stdout


def test_the_saved_spec_is_current(server):
    is_current = server.get("/openapi.json").json() == json.loads(SPEC.read_text())
    assert is_current, "Run: python -m rebalance.api.app > openapi/openapi.json"


def test_each_operation_takes_its_own_fields_as_a_form_and_as_json(server):
    spec = server.get("/openapi.json").json()
    for name, operation in OPERATIONS.items():
        bodies = spec["paths"][f"/v1/{name}"]["post"]["requestBody"]["content"]
        form, as_json = (bodies[kind]["schema"]["properties"] for kind in ("multipart/form-data", "application/json"))
        assert form.keys() == as_json.keys() | {"file"} >= {"dataset", "source", *operation.params.model_fields}
        for key, own in operation.params.model_json_schema()["properties"].items():
            field = spec["components"]["schemas"].get(as_json[key].get("$ref", "").rpartition("/")[2], as_json[key])
            assert field.get("description") == own.get("description"), (name, key)


def test_schemathesis_finds_no_fault(tmp_path):
    with running_server(tmp_path, api_keys="key", max_result_rows=10_000) as service:
        config = Path(__file__).with_name("schemathesis.toml")
        command = ["--config-file", config, "run", f"{service.url}/openapi.json", "-H", "Authorization: Bearer key"]
        (tmp_path / "table.csv").write_bytes(TABLE)
        (tmp_path / "hooks.py").write_text(SEND_A_REAL_TABLE)
        run_python(tmp_path, "-m", "schemathesis.cli", *command)
        assert service.logs(event="job_ended", status="succeeded")


def test_a_generated_client_sends_a_file_or_json_and_reads_the_result(shared_server, server, tmp_path):
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    (tmp_path / "spec.json").write_bytes(server.get("/openapi.json").content)
    options = ["--path", "spec.json", "--meta", "none", "--output-path", "generated", "--config", "config.json"]
    run_python(tmp_path, "-m", "openapi_python_client", "generate", *options)
    table = run_python(tmp_path, "-c", USE_GENERATED_CLIENT, shared_server.url, store(server), stdin=TABLE)
    assert table == smote(server, k=3).content * 2


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "deploying.md").read_text()
    assert [name for name in Settings.model_fields if f"`REBALANCE_{name.upper()}`" not in page] == []
