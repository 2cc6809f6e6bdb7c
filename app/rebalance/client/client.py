"""The operations, run on a service."""

import os
import secrets
import weakref
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx
import pyarrow as pa

from rebalance import __version__
from rebalance.calls.calls import Calls, OnProgress, Returned
from rebalance.calls.frames import Data, as_file, temporary_folder
from rebalance.client.connection import Connection
from rebalance.client.errors import UnreachableError
from rebalance.client.forms import Upload, form_fields
from rebalance.client.job import Job
from rebalance.errors import InvalidInputError, shown
from rebalance.models.jobs import JobState, MethodInfo, MethodList


class Client(Calls):
    """`data` is a path, a data frame or an Arrow table. Leave it out to name a `dataset` or `source` field instead.

    `api_key` defaults to REBALANCE_API_KEY. `timeout` is for each silence on the line; a job may take any time.
    """

    def __init__(
        self, url: str = "http://localhost:8000", api_key: str | None = None, *, timeout: float = 60, retries: int = 6
    ) -> None:
        headers = {"User-Agent": f"rebalance/{__version__}"}
        if key := (api_key or os.environ.get("REBALANCE_API_KEY", "")).strip():
            if not (key.isascii() and key.isprintable()):
                raise InvalidInputError("invalid_field", "The API key holds characters that no header can carry.")
            headers["Authorization"] = f"Bearer {key}"
        try:
            http = httpx.Client(base_url=url if "://" in url else f"http://{url}", headers=headers, timeout=timeout)
        except httpx.InvalidURL as error:
            raise UnreachableError("unreachable", f"{shown(url)} is not an address: {error}.") from None
        self._connection = Connection(http, retries)
        # `Client(url).resample(...)` should leave no socket open. Jobs hold the connection, and so keep it alive.
        weakref.finalize(self._connection, http.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def methods(self) -> list[MethodInfo]:
        return self._connection.fetch(MethodList, "GET", "/v1/methods").methods

    def submit(self, operation: str, data: Data = None, *, on_progress: OnProgress | None = None, **fields: Any) -> Job:
        """Start a job without waiting for it. `operation` is its route after /v1/, such as "resample/smote"."""
        # With this key, sending the request again cannot start a second job.
        headers = {"Prefer": "respond-async", "Idempotency-Key": secrets.token_urlsafe(16)}
        with ExitStack() as stack:
            files = {}
            if data is not None:
                path = as_file(data, stack.enter_context(temporary_folder()))
                if path.is_dir():
                    raise InvalidInputError("invalid_table", "A folder cannot be uploaded. Give it as source instead.")
                files["file"] = (path.name, stack.enter_context(Upload(path, on_progress)))
            form = form_fields(fields)
            state = self._connection.fetch(
                JobState, "POST", f"/v1/{quote(operation)}", headers=headers, data=form, files=files
            )
        return self.job(state.id)

    def job(self, job_id: str) -> Job:
        """A job that was submitted earlier, perhaps by another process."""
        return Job(job_id, self._connection)

    def _call(self, operation: str, data: Data, fields: dict[str, Any], on_progress: OnProgress | None) -> Returned:
        if fields.get("destination"):
            raise InvalidInputError("invalid_field", "With destination no table comes back. Use Client.submit.")
        with self.submit(operation, data, on_progress=on_progress, **fields).deleted_afterwards() as job:
            if "output" not in fields:
                return {}, job.wait(on_progress)
            with temporary_folder() as folder:
                job.download(folder / "result", on_progress=on_progress)
                return _read_tables(folder / "result"), job.wait()


def _read_tables(path: Path) -> dict[str, pa.Table]:
    """The tables of a result that was written as Arrow: one file, or a zip of several."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return {"data": pa.ipc.open_file(file).read_all()}
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".arrow")]
        return {Path(name).stem: pa.ipc.open_file(archive.read(name)).read_all() for name in names}
