"""Tells `callback_url` that a job has ended, signed as Standard Webhooks, at least once."""

import asyncio
import logging
import random
import re
import ssl
from contextlib import suppress
from datetime import timedelta
from functools import cache

import httpx
from standardwebhooks import Webhook

from rebalance import __version__
from rebalance.errors import InvalidInputError, RebalanceError, shown
from rebalance.jobs import metrics
from rebalance.jobs.job import Job, now
from rebalance.jobs.logs import log
from rebalance.jobs.problems import OutageError, ServiceError
from rebalance.jobs.store import JobStore
from rebalance.settings import Settings

ANSWER_SECONDS = 10
# The pauses between tries, about 21 hours in all.
PAUSES = (2, 4, 8, 16, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14_400, 21_600, 25_200)
AT_ONCE = 64
LONGEST_URL = 2000
# A receiver might take any of these for a way out of the allowed path.
_ESCAPES = re.compile(r"%2e|%2f|%5c|%25|\\|/\.\.?;", re.IGNORECASE)


class Callbacks:
    def __init__(self, store: JobStore, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._sending: set[asyncio.Task[None]] = set()
        try:
            self._allowed = [_parsed(prefix) for prefix in settings.allowed_callbacks]
        except ValueError as error:
            raise RebalanceError("invalid_setting", f"In REBALANCE_ALLOWED_CALLBACKS, {error}.") from None
        try:
            self._signer = Webhook(settings.webhook_secret) if settings.webhook_secret else None
        except Exception:  # The library has no one class for a bad secret.
            detail = "Give REBALANCE_WEBHOOK_SECRET as whsec_ and base64: echo whsec_$(openssl rand -base64 32)"
            raise RebalanceError("invalid_setting", detail) from None

    def check(self, text: str) -> None:
        if not self._allowed:
            detail = "The field 'callback_url' is off until the operator sets REBALANCE_ALLOWED_CALLBACKS."
            raise ServiceError("callback_not_allowed", detail)
        try:
            is_allowed = any(_is_under(_parsed(text), prefix) for prefix in self._allowed)
        except ValueError:
            is_allowed = False
        if len(text) > LONGEST_URL:
            raise InvalidInputError("invalid_field", f"The field 'callback_url' may have {LONGEST_URL:,} characters.")
        if not is_allowed:
            raise ServiceError(
                "callback_not_allowed",
                f"The callback_url {shown(text, 200)} is not allowed. It must be under a prefix in "
                "REBALANCE_ALLOWED_CALLBACKS, with no user name and no escaped dots or slashes.",
            )

    async def send_due(self) -> None:
        room = AT_ONCE - len(self._sending)
        if self._signer and room and self._store.overview.has_callbacks_due:
            for job in await self._store.records.claim_callbacks(room, ANSWER_SECONDS + 5):
                self._sending.add(task := asyncio.create_task(self._deliver(job)))
                task.add_done_callback(self._sending.discard)

    async def finish(self, seconds: float) -> None:
        """One that is cut short is sent again later."""
        if self._sending:
            await asyncio.wait(self._sending, timeout=seconds)

    async def _deliver(self, job: Job) -> None:
        callback = job.callback
        assert callback
        callback.attempts, callback.last_attempt_at, callback.next_attempt_at = callback.attempts + 1, now(), None
        callback.last_error = await self._post(callback.url, job)
        if callback.last_error is None:
            callback.status = "delivered"
        elif callback.attempts > len(PAUSES):
            callback.status = "failed"
        else:
            pause = PAUSES[callback.attempts - 1] * random.uniform(0.9, 1.1)
            callback.next_attempt_at = now() + timedelta(seconds=pause)
        metrics.CALLBACKS.labels("failed" if callback.last_error else "delivered").inc()
        level = logging.WARNING if callback.last_error else logging.INFO
        log("callback_sent", level, job=job.id, attempt=callback.attempts, error=callback.last_error)
        with suppress(OutageError):
            await self._store.records.save_callback(job.id, callback)

    async def _post(self, url: str, job: Job) -> str | None:
        """What went wrong, if anything did."""
        assert self._signer
        body, moment = job.state(self._settings.keep_seconds).model_dump_json(), now()
        headers = {
            "Content-Type": "application/json",
            "User-Agent": f"rebalance/{__version__}",
            "webhook-id": job.id,
            "webhook-timestamp": str(int(moment.timestamp())),
            "webhook-signature": self._signer.sign(job.id, moment, body),
        }
        try:
            self.check(url)  # The operator may since have withdrawn its prefix.
            # A client for each, so that no receiver's cookie goes with another key's callback.
            async with (
                asyncio.timeout(ANSWER_SECONDS),
                httpx.AsyncClient(verify=_trusted(), trust_env=False, timeout=None) as client,
                client.stream("POST", url, content=body, headers=headers) as answer,
            ):
                return None if answer.is_success else f"It answered {answer.status_code}."
        except ServiceError:
            return "Its URL is no longer allowed."
        except TimeoutError:
            return f"It did not answer within {ANSWER_SECONDS} seconds."
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            return f"It could not be reached ({type(error).__name__})."


_trusted = cache(ssl.create_default_context)


def _parsed(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text)
        path = url.raw_path.partition(b"?")[0].decode()
        if url.scheme in ("http", "https") and url.host and not url.userinfo and not _ESCAPES.search(path):
            return url
    raise ValueError(f"{shown(text, 200)} is not a plain http:// or https:// URL")


def _is_under(url: httpx.URL, prefix: httpx.URL) -> bool:
    """Whole names are compared, so http://a/hook allows neither http://a.example nor http://a/hooks."""
    is_same_server = (url.scheme, url.host, url.port) == (prefix.scheme, prefix.host, prefix.port)
    return is_same_server and f"{url.path}/".startswith(f"{prefix.path.removesuffix('/')}/")
