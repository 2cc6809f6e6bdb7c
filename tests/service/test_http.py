"""Listing, conditions and ranges, slow clients, and a proxy's prefix."""

import re

import httpx
import pytest

from tests.service.calls import ASYNC, TABLE, ended, read_answer, refusal, result, smote, store, submit
from tests.service.servers import running_server

PREFIX = "/ml/rebalance"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("http"), root_path=f"{PREFIX}/", api_keys="k", stall_seconds=1) as own:
        yield own


def test_jobs_are_filtered_by_status_operation_and_time(service):
    client = service.client
    previewed = client.post("/v1/preview", files={"file": ("a.csv", TABLE)}).headers["x-rebalance-job"]
    good, bad, last = (ended(client, submit(client, target=target)) for target in ("label", "nothing", "label"))

    def listed(**query):
        return [job["id"] for job in client.get("/v1/jobs", params=query).raise_for_status().json()["jobs"]]

    assert listed(status="failed", limit=1) == [bad["id"]]
    assert listed(status="succeeded", limit=3) == [last["id"], good["id"], previewed]
    assert listed(status=["failed", "succeeded"], limit=2, after=last["id"]) == [bad["id"], good["id"]]
    assert listed(operation="preview") == [previewed]
    assert listed(operation=["preview", "resample/smote"], limit=4) == [last["id"], bad["id"], good["id"], previewed]
    assert listed(created_after=bad["created_at"].replace("Z", " 00:00")) == [last["id"]]
    assert listed(operation="preview", status="failed") == []
    assert listed(created_after=good["created_at"], created_before=last["created_at"]) == [bad["id"]]
    assert listed(created_before="0001-01-01T00:00:00Z") == listed(created_after="9999-01-01") == []


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("/v1/jobs?state=failed", "unknown_field"),
        ("/v1/datasets?status=failed", "unknown_field"),
        ("/v1/jobs?status=done", "invalid_field"),
        ("/v1/jobs?operation=smote", "invalid_field"),
        ("/v1/jobs?created_after=2027", "invalid_field"),
        ("/v1/jobs?after=%00", "invalid_field"),
    ],
)
def test_a_filter_that_would_do_nothing_is_refused(server, url, code):
    assert refusal(server.get(url)) == (422, code)


def test_datasets_are_listed_newest_first_in_pages(service):
    made = [store(service.client) for _ in range(3)]
    first = service.client.get("/v1/datasets", params={"limit": 2}).json()
    second = service.client.get("/v1/datasets", params={"limit": 1, "after": first["next"]}).json()
    assert [dataset["id"] for dataset in first["datasets"] + second["datasets"]] == made[::-1]


def test_conditions_and_ranges_are_as_rfc_9110_says(server):
    job_id = submit(server)
    whole, url = result(server, job_id), f"/v1/jobs/{job_id}/result"
    etag, modified = (server.get(url).headers[name] for name in ("etag", "last-modified"))
    long_ago = "Sat, 01 Jan 2000 00:00:00 GMT"
    for headers, status, content in [
        ({"Range": "rows=1-2"}, 200, whole),
        ({"Range": "bytes=-10"}, 206, whole[-10:]),
        ({"Range": "bytes=5-9", "If-Range": etag}, 206, whole[5:10]),
        ({"Range": "bytes=5-999999", "If-Range": modified}, 206, whole[5:]),
        ({"Range": "bytes=5-9", "If-Range": '"other"'}, 200, whole),
        ({"If-Match": f'"other", {etag}'}, 200, whole),
        ({"If-Match": "*", "If-Unmodified-Since": long_ago}, 200, whole),
        ({"If-None-Match": f"W/{etag}"}, 304, b""),
        ({"If-Modified-Since": modified}, 304, b""),
        ({"If-Modified-Since": "yesterday"}, 200, whole),
    ]:
        response = server.get(url, headers=headers)
        assert (response.status_code, response.content) == (status, content), headers
    for headers in [{"If-Match": '"other"'}, {"If-Match": f"W/{etag}"}, {"If-Unmodified-Since": long_ago}]:
        assert refusal(server.get(url, headers=headers)) == (412, "precondition_failed")


def test_an_event_source_that_has_had_the_last_event_is_told_to_stop(server):
    url = f"/v1/jobs/{ended(server, submit(server))['id']}/events"
    [last_id] = re.findall("^id: (.+)$", server.get(url).text, re.MULTILINE)
    assert server.get(url, headers={"Last-Event-ID": last_id}).status_code == 204


@pytest.mark.parametrize("sent", [b"", b"POST /v1/diagnose HTTP/1.1\r\nHost: localh"])
@pytest.mark.parametrize("is_reused", [False, True])
def test_a_client_that_never_ends_its_headers_is_timed_out(service, sent, is_reused):
    with service.connect() as connection:
        if is_reused:
            connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert read_answer(connection).is_success
        connection.settimeout(60)  # Less than an idle connection is kept.
        connection.sendall(sent or b"\r\n" * is_reused)
        assert connection.recv(1) == b""


def test_behind_a_prefix_links_keep_it_and_routes_do_not(service):
    client = service.client
    created = client.post("/v1/datasets", files={"file": ("a.csv", TABLE)})
    links = [smote(client, headers=ASYNC).headers["location"], created.headers["location"]]
    links += re.findall(r"""(?:src="|href="|url: ')([^"']+)""", client.get("/docs").text)
    assert len(links) > 4
    assert all(link.startswith(f"{PREFIX}/") and client.get(link.removeprefix(PREFIX)).is_success for link in links)
    assert client.get("/openapi.json").json()["servers"] == [{"url": PREFIX}]
    assert refusal(client.post("/v1/resample/smoet")) == (404, "unknown_method")
    with httpx.Client(base_url=service.url, trust_env=False) as stranger:
        assert [stranger.get(path).status_code for path in ("/metrics", f"{PREFIX}/metrics")] == [401, 404]
