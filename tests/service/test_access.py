"""Keys, and the guards of a service that has none."""

import re

import httpx
import pytest

from tests.service.calls import ASYNC, SMOTE, TABLE, ended, raw_smote, read_answer, refusal, smote, submit
from tests.service.servers import running_server

BOB = {"Authorization": "Bearer key-of-bob"}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("keys"), api_keys="key-of-alice, key-of-bob") as started:
        yield started


@pytest.mark.parametrize("given", ["", "Bearer", "Bearer key-of", "Basic key-of-alice"])
def test_a_wrong_key_is_refused_before_the_body_is_read(service, given):
    with service.connect() as connection:
        connection.sendall(raw_smote(service.client, authorization=given)[0])
        response = read_answer(connection)
    assert refusal(response) == (401, "unauthorized")
    assert response.headers["www-authenticate"] == "Bearer"


def test_only_probes_and_docs_are_open(service):
    paths = ["/healthz", "/readyz", "/docs", "/openapi.json", "/metrics", "/v1/methods", "/v1/jobs"]
    with httpx.Client(base_url=service.url, trust_env=False) as stranger:
        assert [stranger.get(path).status_code for path in paths] == [200] * 4 + [401] * 3


def test_a_key_sees_only_its_own_jobs(service):
    client = service.client
    url = f"/v1/jobs/{ended(client, submit(client))['id']}"
    for method, path in [("GET", url), ("GET", f"{url}/result"), ("GET", f"{url}/events"), ("DELETE", url)]:
        assert refusal(client.request(method, path, headers=BOB)) == (404, "unknown_job")
    assert url[9:] in client.get("/v1/jobs").text
    assert url[9:] not in client.get("/v1/jobs", headers=BOB).text


def test_a_key_sees_only_its_own_datasets(service):
    client = service.client
    dataset = client.post("/v1/datasets", files={"file": ("a.csv", TABLE)}).json()["id"]
    form = {"dataset": dataset, "target": "label"}
    for method in ("GET", "DELETE"):
        assert refusal(client.request(method, f"/v1/datasets/{dataset}", headers=BOB))[0] == 404
    assert refusal(client.post(SMOTE, data=form, headers=BOB)) == (404, "unknown_dataset")
    assert client.post(SMOTE, data=form).is_success


def test_idempotency_keys_are_each_callers_own(service):
    keyed = ASYNC | {"Idempotency-Key": "1"}
    ids = {smote(service.client, headers=keyed | caller).json()["id"] for caller in ({}, BOB)}
    assert len(ids) == 2


def test_keys_are_in_neither_the_logs_nor_the_files(service):
    ended(service.client, submit(service.client))
    written = [path.read_bytes() for path in service.folder.rglob("*") if path.is_file()]
    assert not any(b"key-of" in text for text in written)


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Origin": "https://other.example"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
        ({"Host": "other.example", "Origin": "http://other.example"}, "foreign_host"),
        ({"Host": "localhost.other.example"}, "foreign_host"),
        ({"Host": "["}, "foreign_host"),
    ],
)
def test_without_keys_foreign_pages_are_refused(server, headers, code):
    assert refusal(smote(server, headers=headers)) == (403, code)


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:8000"])
def test_without_keys_the_services_own_page_is_let_in(server, host):
    assert smote(server, headers={"Host": host, "Origin": f"http://{host}"}).is_success


def test_beyond_loopback_the_service_makes_a_key_and_keeps_it(tmp_path):
    keys = set()
    for _ in range(2):
        with running_server(tmp_path, warm=False, host="0.0.0.0") as exposed:
            [key] = re.findall(r"made one: (\S+)", exposed.printed())
            assert refusal(exposed.client.get("/v1/jobs")) == (401, "unauthorized")
            assert exposed.client.get("/v1/jobs", headers={"Authorization": f"Bearer {key}"}).is_success
            assert key not in exposed.log_text()
            keys.add(key)
    assert len(keys) == 1


def test_no_auth_opens_it_to_any_host_name_but_not_to_foreign_pages(tmp_path):
    with running_server(tmp_path, warm=False, host="0.0.0.0", no_auth=True, allowed_hosts="proxy.example") as exposed:

        def status(**headers):
            return exposed.client.get("/v1/jobs", headers=headers).status_code

        assert status(host="box.example") == status(origin="https://proxy.example") == 200
        assert status(origin="https://other.example") == 403
