"""The requests that the service's tests make."""

import http.client
import random
import socket
from typing import Any

import httpx

from tests.service.servers import until

SMOTE = "/v1/resample/smote"
ASYNC = {"Prefer": "respond-async"}


def table(common: int = 30, rare: int = 10) -> bytes:
    draw = random.Random(0).random
    rows = [f"{draw():.4f},{draw():.4f},{label}" for label in ["common"] * common + ["rare"] * rare]
    return "\n".join(["x,y,label", *rows, ""]).encode()


TABLE = table()


def smote(
    client: httpx.Client, content: bytes = TABLE, headers: dict[str, str] | None = None, **fields: Any
) -> httpx.Response:
    data = {"target": "label"} | fields
    return client.post(SMOTE, files={"file": ("train.csv", content)}, data=data, headers=headers)


def submit(client: httpx.Client, content: bytes = TABLE, **fields: Any) -> str:
    response = smote(client, content, ASYNC, **fields)
    assert response.status_code == 202, response.text
    return response.json()["id"]


def store(client: httpx.Client, content: bytes = TABLE, **options: Any) -> str:
    return (
        client.post("/v1/datasets", files={"file": ("train.csv", content)}, **options).raise_for_status().json()["id"]
    )


def state(client: httpx.Client, job_id: str) -> dict[str, Any]:
    return client.get(f"/v1/jobs/{job_id}").raise_for_status().json()


def running(client: httpx.Client, job_id: str, attempt: int = 1) -> str:
    until(lambda: {"status": "running", "attempts": attempt}.items() <= state(client, job_id).items())
    return job_id


def ended(client: httpx.Client, job_id: str) -> dict[str, Any]:
    return client.get(f"/v1/jobs/{job_id}", params={"wait": 150}).raise_for_status().json()


def result(client: httpx.Client, job_id: str) -> bytes:
    ended(client, job_id)
    return client.get(f"/v1/jobs/{job_id}/result").raise_for_status().content


def newest_job(client: httpx.Client) -> dict[str, Any]:
    return client.get("/v1/jobs", params={"limit": 1}).json()["jobs"][0]


def refusal(response: httpx.Response) -> tuple[int, str]:
    """The status and code of an answer, which must be a well-formed problem."""
    assert response.headers["content-type"] == "application/problem+json", response.text[:200]
    body = response.json()
    assert body["status"] == response.status_code
    assert body["detail"]
    return response.status_code, body["code"]


def raw_smote(client: httpx.Client, **headers: str) -> tuple[bytes, bytes]:
    """A request's head and body, for tests that send only a part or hang up."""
    request = client.build_request("POST", SMOTE, files={"file": ("t.csv", TABLE)}, data={"target": "label"})
    request.headers.update({name.replace("_", "-"): value for name, value in headers.items()})
    lines = [f"POST {SMOTE} HTTP/1.1", *(f"{name}: {value}" for name, value in request.headers.items())]
    return "\r\n".join([*lines, "", ""]).encode(), request.read()


def read_answer(connection: socket.socket) -> httpx.Response:
    with http.client.HTTPResponse(connection) as answer:
        answer.begin()
        return httpx.Response(answer.status, headers=answer.getheaders(), content=answer.read())
