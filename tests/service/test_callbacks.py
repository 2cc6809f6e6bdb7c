"""`callback_url`."""

from datetime import datetime

import pytest

from tests.service.calls import ASYNC, ended, refusal, smote, state, submit
from tests.service.servers import running_server, until


@pytest.fixture(scope="module")
def client(tmp_path_factory, receiver):
    with running_server(tmp_path_factory.mktemp("callbacks"), **receiver.settings) as started:
        yield started.client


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


def test_a_redirect_is_a_failure_and_is_not_followed(client, receiver):
    receiver.answers["/hooks/old"] = [307]
    job_id = submit(client, callback_url=f"{receiver.url}/hooks/old")
    delivery_of(client, job_id, status="delivered", attempts=2)
    assert [delivery.path for delivery in receiver.about(job_id)] == ["/hooks/old"] * 2


def test_retries_back_off_and_survive_a_killed_server(tmp_path, receiver):
    receiver.answers["/hooks/down"] = [500] * 100
    with running_server(tmp_path, **receiver.settings) as first:
        job_id = submit(first.client, callback_url=f"{receiver.url}/hooks/down")
        tries = [delivery_of(first.client, job_id, attempts=number) for number in (1, 2)]
        first.process.kill()
    assert (tries[0]["status"], tries[0]["last_error"]) == ("pending", "It answered 500.")
    first_pause, second_pause = (
        datetime.fromisoformat(each["next_attempt_at"]) - datetime.fromisoformat(each["last_attempt_at"])
        for each in tries
    )
    assert first_pause < second_pause
    receiver.answers["/hooks/down"].clear()
    with running_server(tmp_path, warm=False, **receiver.settings) as second:
        assert delivery_of(second.client, job_id, status="delivered")["attempts"] == 3
    assert [delivery.is_signed() for delivery in receiver.about(job_id)] == [True] * 3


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
