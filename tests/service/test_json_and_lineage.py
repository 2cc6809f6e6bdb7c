"""JSON bodies, and making a result again from its lineage."""

import hashlib
import io
import json
import subprocess
from uuid import uuid4
from zipfile import ZipFile

import pytest
from jsonschema import Draft202012Validator
from pyarrow.parquet import read_schema

from rebalance import __version__
from rebalance.jobs.lineage import input_digest
from tests.service.calls import ASYNC, SMOTE, TABLE, ended, refusal, result, smote, state, store, table

JSON = {"Content-Type": "application/json"}
STEPS = [{"method": "smote", "ratio": 0.5}, {"method": "kernel-undersample", "epsilon": 0.5}]


@pytest.fixture(scope="module")
def dataset(server):
    return store(server)


@pytest.fixture(scope="module")
def spec(server):
    return server.get("/openapi.json").json()


def validator(spec, url, media_type="application/json"):
    body = spec["paths"][url]["post"]["requestBody"]["content"][media_type]
    return Draft202012Validator(body["schema"] | {"components": spec["components"]})


@pytest.mark.parametrize(
    ("operation", "fields"),
    [
        ("resample/smote", {"k": 3, "counts": {"rare": 25}, "ignore": ["y"], "provenance": True, "ratio": None}),
        ("resample/chain", {"steps": STEPS}),
        ("threshold", {"score": ["x"], "positive": "rare"}),
    ],
)
def test_a_json_body_gives_what_the_form_does_and_its_lineage_makes_it_again(server, spec, dataset, operation, fields):
    def content(response):
        return response.json() | {"timings": None} if operation == "threshold" else response.raise_for_status().content

    url, body = f"/v1/{operation}", {"dataset": dataset, "target": "label"} | fields
    assert validator(spec, url).is_valid(body)
    assert not validator(spec, url).is_valid(body | {"ignore": 3.5, "target": {}})

    form = {name: json.dumps(value) if name in ("counts", "steps") else value for name, value in body.items()}
    answer = server.post(url, json=body)
    assert content(answer) == content(server.post(url, data=form))
    lineage = state(server, answer.headers["x-rebalance-job"])["lineage"]
    assert (lineage["input_sha256"], lineage["version"]) == (hashlib.sha256(TABLE).hexdigest(), __version__)
    assert lineage["input_sha256"] in answer.headers["x-rebalance-lineage"]
    assert content(server.post(url, json={"dataset": dataset} | lineage["fields"])) == content(answer)


def test_several_targets_are_repeated_in_a_form_and_a_list_in_json(server, spec):
    rows = [f"{row / 7:.3f},{int(row % 5 == 0)},{int(row % 2 == 0)}" for row in range(100)]
    url = "/v1/resample/random-over"
    body = {"dataset": store(server, "\n".join(["x,a,b", *rows, ""]).encode()), "target": ["a", "b"]}
    answer = server.post(url, json=body).raise_for_status()
    assert state(server, answer.headers["x-rebalance-job"])["diagnostics"]["task"] == "multilabel"
    assert server.post(url, data=body).content == answer.content
    alone = [server.post(url, json=body | {"target": one, "ignore": "b"}).content for one in ("a", ["a"])]
    assert alone == [server.post(url, data=body | {"target": "a", "ignore": "b"}).raise_for_status().content] * 2

    for target in ("a", ["a", "b"]):
        for media_type in ("application/json", "multipart/form-data"):
            validator(spec, url, media_type).validate(body | {"target": target})
    assert spec["paths"][url]["post"]["requestBody"]["content"]["multipart/form-data"]["encoding"]["target"]["explode"]


def test_each_method_says_which_targets_it_suits(server):
    tasks = {method["name"]: method["tasks"] for method in server.get("/v1/methods").json()["methods"]}
    assert tasks["random-over"] == ["classification", "regression", "multilabel"]
    assert tasks["adasyn"] == ["classification"]


@pytest.mark.parametrize("fields", [{"output": "parquet"}, {"bundle": True}], ids=["parquet", "zip"])
def test_a_result_carries_its_lineage_from_which_the_same_bytes_are_made(server, dataset, fields):
    answer = smote(server, k=3, **fields).raise_for_status()
    file = io.BytesIO(answer.content)
    carried = ZipFile(file).read("diagnostics.json") if "bundle" in fields else read_schema(file).metadata[b"rebalance"]
    lineage = json.loads(carried)["lineage"]
    assert lineage == state(server, answer.headers["x-rebalance-job"])["lineage"]
    assert server.post(SMOTE, json={"dataset": dataset} | lineage["fields"]).content == answer.content


def test_an_upload_of_many_chunks_arrives_whole_and_its_lineage_has_the_fields_that_were_not_sent(server):
    large = table(common=100_000)
    answer = smote(server, large, n=1)
    assert answer.content.startswith(large)
    lineage = state(server, answer.headers["x-rebalance-job"])["lineage"]
    assert lineage["input_sha256"] == hashlib.sha256(large).hexdigest()
    assert (lineage["fields"]["n"], lineage["fields"]["seed"], lineage["defaults"]["scale"]) == (1, 0, "standard")


def test_a_folders_digest_is_what_the_documented_command_gives(tmp_path):
    for name in ("b.parquet", "a=1/part.parquet", "a=10/part.parquet"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    command = "find * -type f | LC_ALL=C sort | xargs sha256sum | sha256sum"
    assert subprocess.check_output(command, shell=True, cwd=tmp_path, text=True).split()[0] == input_digest(tmp_path)


def test_json_and_a_form_are_one_request_to_an_idempotency_key(server, dataset):
    fields, headers = {"dataset": dataset, "target": "label", "k": 3}, ASYNC | {"Idempotency-Key": str(uuid4())}
    job_id = server.post(SMOTE, json=fields, headers=headers).json()["id"]
    assert server.post(SMOTE, data=fields, headers=headers).json()["id"] == job_id
    assert result(server, job_id) == smote(server, k=3).content
    assert ended(server, job_id)["lineage"]["input_sha256"] == hashlib.sha256(TABLE).hexdigest()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b'{"target": "label"}', (422, "input_required")),
        (b'{"target": "label", "file": "a,b"}', (422, "input_required")),
        (b'{"target": "label", "dataset": 7}', (422, "invalid_field")),
        (b'{"target": "label", "dataset": "a", "k": "few"}', (422, "invalid_field")),
        (b'{"target": "label", "dataset": "a", "ratio": NaN}', (422, "invalid_field")),
        (b'{"target": "label", "dataset": "a", "k": 1, "k": 2}', (422, "invalid_field")),
        (b'{"target": "label", "source": "/\\ud800"}', (422, "invalid_field")),
        (b'{"target": "label", "dataset": "a", "params": {"k": 3}}', (422, "unknown_field")),
        (b'{"target": "label", "dataset": "\\u0000"}', (404, "unknown_dataset")),
        (b'{"target": ', (400, "malformed_request")),
        (b"[]", (400, "malformed_request")),
        pytest.param(b'{"dataset": "a", "target": "%s"}' % (b"x" * 3_000_000), (422, "invalid_field"), id="long"),
        pytest.param(b"[" * 100_000, (400, "malformed_request"), id="deep"),
    ],
)
def test_a_bad_json_body_is_refused(server, body, expected):
    assert refusal(server.post(SMOTE, content=body, headers=JSON)) == expected


def test_a_field_in_the_url_is_refused_and_not_ignored(server, dataset):
    body = {"dataset": dataset, "target": "label"}
    assert refusal(server.post(f"{SMOTE}?k=2", json=body)) == (422, "invalid_field")
    assert server.post(f"{SMOTE}?trace=2", json=body).is_success


@pytest.mark.parametrize(("typed", "meant"), [("datset", "dataset"), ("callback_ulr", "callback_url")])
def test_a_misspelt_field_of_the_job_is_told_the_right_one(server, typed, meant):
    assert f"mean '{meant}'" in server.post(SMOTE, json={typed: "a", "target": "label"}).json()["detail"]


def test_json_sent_as_a_form_is_told_the_header(server):
    response = server.post(SMOTE, content=b'{"k": 3}', headers={"Content-Type": "application/x-www-form-urlencoded"})
    assert refusal(response) == (415, "not_a_form")
    assert "application/json" in response.json()["detail"]
