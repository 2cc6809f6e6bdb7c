"""`callback_url`."""

from datetime import datetime

import pytest

from tests.service.calls import ASYNC, ended, refusal, smote, state, submit
from tests.service.servers import running_server, until


@pytest.fixture(scope="module")
def service(tmp_path_factory, receiver):
    with running_server(tmp_path_factory.mktemp("callbacks"), **receiver.settings) as started:
        yield started


@pytest.fixture
def client(service):
    return service.client


def delivery_of(client, job_id, **wanted):
    return until(lambda: wanted.items() <= (found := state(client, job_id)["callback"]).items() and found)


@pytest.mark.parametrize(("target", "status"), [("label", "succeeded"), ("nothing", "failed")])
def test_an_ended_job_is_posted_signed(client, receiver, target, status):
    job_id = submit(client, target=target, callback_url=f"{receiver.url}/hooks/done?run=7")
    assert delivery_of(client, job_id, status="delivered")["attempts"] == 1
    [delivery] = receiver.about(job_id)
    assert delivery.is_signed()
    assert (delivery.path, delivery.job["status"]) == ("/hooks/done?run=7", status)
    assert delivery.job | {"callback": None} == ended(client, job_id) | {"callback": None}


def test_a_waiting_call_may_have_one_too(client, receiver):
    job_id = smote(client, callback_url=f"{receiver.url}/hooks").headers["x-rebalance-job"]
    assert until(lambda: receiver.about(job_id))[0].job["status"] == "succeeded"


def test_a_redirect_is_not_followed_and_retries_back_off_and_survive_a_killed_server(tmp_path, receiver):
    def after_tries(server, least):
        """With no wait for the pause, which is still as the job shows it."""
        server.sql("UPDATE jobs SET callback_due = 0 WHERE callback_due IS NOT NULL")
        return until(lambda: (found := state(server.client, job_id)["callback"])["attempts"] >= least and found)

    def pause(tried):
        return datetime.fromisoformat(tried["next_attempt_at"]) - datetime.fromisoformat(tried["last_attempt_at"])

    receiver.answers["/hooks/down"] = [307] * 100
    with running_server(tmp_path, **receiver.settings) as first:
        job_id = submit(first.client, callback_url=f"{receiver.url}/hooks/down")
        earlier = until(lambda: (found := state(first.client, job_id)["callback"])["attempts"] and found)
        later = after_tries(first, earlier["attempts"] + 1)
        first.process.kill()
    assert (earlier["status"], earlier["last_error"]) == ("pending", "It answered 307.")
    assert pause(earlier) < pause(later)
    receiver.answers["/hooks/down"].clear()
    with running_server(tmp_path, warm=False, **receiver.settings) as second:
        after_tries(second, later["attempts"] + 1)
        attempts = delivery_of(second.client, job_id, status="delivered")["attempts"]
    deliveries = receiver.about(job_id)
    assert len(deliveries) >= attempts > later["attempts"]
    assert {(delivery.path, delivery.is_signed()) for delivery in deliveries} == {("/hooks/down", True)}


@pytest.mark.parametrize(
    "url",
    [
        "{}/other",
        "{}/hooks-of-others",
        "{}/hooks/../other",
        "{}/hooks/%2e%2e/other",
        "{}/hooks/..%2Fother",
        "{}/other?/hooks",
        "{}",
        "not a URL",
    ],
)
def test_a_url_outside_the_allowed_prefixes_is_refused(client, receiver, url):
    assert refusal(smote(client, headers=ASYNC, callback_url=url.format(receiver.url))) == (403, "callback_not_allowed")


@pytest.mark.parametrize("change", [("http://", "https://"), ("http://", "http://user@"), ("127.0.0.1", "localhost")])
def test_a_prefix_names_one_scheme_and_host(client, receiver, change):
    url = f"{receiver.url}/hooks".replace(*change)
    assert refusal(smote(client, headers=ASYNC, callback_url=url)) == (403, "callback_not_allowed")


def test_by_default_none_is_allowed(server, receiver):
    assert refusal(smote(server, callback_url=f"{receiver.url}/hooks")) == (403, "callback_not_allowed")
