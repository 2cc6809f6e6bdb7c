"""The operations, run on a service."""

import os
import secrets
import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Self
from urllib.parse import quote

import httpx
import pyarrow as pa

from rebalance import __version__
from rebalance.client.connection import Connection
from rebalance.client.errors import UnreachableError
from rebalance.client.forms import Upload, form_fields
from rebalance.client.job import Job
from rebalance.errors import InvalidInputError, shown
from rebalance.library.frames import Data, as_file, temporary_folder
from rebalance.library.results import Calibrated, OnProgress, Result, asking_for_arrow, read_tables
from rebalance.models.jobs import JobState, MethodInfo, MethodList
from rebalance.operations.compare import Comparison
from rebalance.operations.diagnose import Diagnosis
from rebalance.operations.threshold import ThresholdReport


class Client:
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

    def resample(
        self, method: str, data: Data | None = None, *, on_progress: OnProgress | None = None, **fields: Any
    ) -> Result:
        """Rebalance a table. `fields` are those of POST /v1/resample/{method}."""
        return Result.of(*self._tables(f"resample/{method}", data, fields, on_progress))

    def diagnose(self, data: Data | None = None, *, on_progress: OnProgress | None = None, **fields: Any) -> Diagnosis:
        """Say how imbalanced and how separable a table is, and what to try."""
        return Diagnosis.model_validate(self._answer("diagnose", data, fields, on_progress))

    def compare(self, data: Data | None = None, *, on_progress: OnProgress | None = None, **fields: Any) -> Comparison:
        """Score methods against not resampling, inside cross-validation."""
        return Comparison.model_validate(self._answer("compare", data, fields, on_progress))

    def threshold(
        self, data: Data | None = None, *, on_progress: OnProgress | None = None, **fields: Any
    ) -> ThresholdReport:
        """Find the decision threshold for a table of scores."""
        return ThresholdReport.model_validate(self._answer("threshold", data, fields, on_progress))

    def calibrate(
        self, data: Data | None = None, *, on_progress: OnProgress | None = None, **fields: Any
    ) -> Calibrated:
        """Correct a table of scores to the true class priors."""
        return Calibrated.of(*self._tables("calibrate", data, fields, on_progress))

    def submit(
        self, operation: str, data: Data | None = None, *, on_progress: OnProgress | None = None, **fields: Any
    ) -> Job:
        """Start a job without waiting for it. `operation` is its route after /v1/, such as "resample/smote"."""
        # With this key, sending the request again cannot start a second job.
        headers = {"Prefer": "respond-async", "Idempotency-Key": secrets.token_urlsafe(16)}
        with ExitStack() as stack:
            files = {}
            if data is not None:
                path = as_file(data, stack.enter_context(temporary_folder()))
                files["file"] = ("table", stack.enter_context(Upload(path, on_progress)))
            form = form_fields(operation, fields)
            state = self._connection.fetch(
                JobState, "POST", f"/v1/{quote(operation)}", headers=headers, data=form, files=files
            )
        return self.job(state.id)

    def job(self, job_id: str) -> Job:
        """A job that was submitted earlier, perhaps by another process."""
        return Job(job_id, self._connection)

    def _answer(
        self, operation: str, data: Data | None, fields: Mapping[str, Any], on_progress: OnProgress | None
    ) -> dict[str, Any]:
        with self.submit(operation, data, on_progress=on_progress, **fields).deleted_afterwards() as job:
            return job.wait(on_progress)

    def _tables(
        self, operation: str, data: Data | None, fields: Mapping[str, Any], on_progress: OnProgress | None
    ) -> tuple[dict[str, pa.Table], dict[str, Any]]:
        if fields.get("destination"):
            raise InvalidInputError("invalid_field", "With destination no table comes back. Use Client.submit.")
        job = self.submit(operation, data, on_progress=on_progress, **asking_for_arrow(fields))
        with job.deleted_afterwards(), temporary_folder() as folder:
            job.download(folder / "result", on_progress=on_progress)
            return read_tables(folder / "result"), job.wait()
