"""Sends requests, and sends them again when that may help. Every request that the client makes is safe to repeat."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from rebalance.calls.calls import OnProgress
from rebalance.client.errors import UnreachableError, error_in, unexpected

# A full queue, a proxy whose service is away, and a service that is starting or stopping.
TRY_LATER = (429, 502, 503)
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.25, 30

Value = TypeVar("Value")
Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Connection:
    http: httpx.Client
    retries: int

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        return self._retrying(lambda: self.http.request(method, path, **options).raise_for_status())

    def fetch(self, model: type[Model], method: str, path: str, **options: Any) -> Model:
        response = self.send(method, path, **options)
        try:
            return model.model_validate_json(response.content)
        except ValidationError:
            raise unexpected(response) from None

    def download(self, path: str, to: Path, on_progress: OnProgress | None = None, **options: Any) -> None:
        """Stream an answer to a file. After a dropped connection, ask only for the rest."""
        with to.open("wb") as file:

            def attempt() -> None:
                # Offsets count the bytes as they are stored, so no proxy may compress them.
                headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={file.tell()}-"} if file.tell() else {})
                with self.http.stream("GET", path, headers=headers, **options) as response:
                    if not response.is_success:
                        response.read()
                        response.raise_for_status()
                    if response.status_code != 206:
                        file.truncate(file.seek(0))
                    size = file.tell() + int(response.headers.get("content-length", 0))
                    for chunk in response.iter_bytes():
                        file.write(chunk)
                        if on_progress:
                            on_progress("download", file.tell() / max(size, file.tell()))

            self._retrying(attempt)

    def _retrying(self, attempt: Callable[[], Value]) -> Value:
        retried = 0
        while True:
            # Jitter keeps clients that were refused together from coming back together.
            pause = FIRST_PAUSE_SECONDS * 2 ** min(retried, 10) * random.uniform(1, 1.5)
            try:
                return attempt()
            except httpx.HTTPStatusError as error:
                if retried >= self.retries or error.response.status_code not in TRY_LATER:
                    raise error_in(error.response) from None
                asked = error.response.headers.get("retry-after", "")
                pause = max(pause, int(asked) if asked.isdecimal() else 0)
            except httpx.TransportError as error:
                if retried >= self.retries or isinstance(error, httpx.UnsupportedProtocol):
                    address = self.http.base_url.copy_with(userinfo=b"")
                    reason = str(error).rstrip(".") or type(error).__name__
                    raise UnreachableError("unreachable", f"No answer from {address}: {reason}.") from error
            time.sleep(min(pause, LONGEST_PAUSE_SECONDS))
            retried += 1
