"""A job on the service."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rebalance.calls.calls import OnProgress
from rebalance.calls.frames import FilePath
from rebalance.calls.saving import saving
from rebalance.client.connection import Connection
from rebalance.client.errors import ServerError, error_of
from rebalance.models.jobs import JobState

# How long one poll waits. The service answers sooner when the job ends.
WATCHED_POLL_SECONDS, QUIET_POLL_SECONDS = 0.25, 20


@dataclass(frozen=True)
class Job:
    """It runs whether or not anyone waits, and the service keeps its result until it expires or is deleted."""

    id: str
    connection: Connection = field(repr=False)

    @property
    def _path(self) -> str:
        return f"/v1/jobs/{quote(self.id, safe='')}"

    def state(self, wait: float = 0) -> JobState:
        """The job as it is now, or after waiting up to `wait` seconds for it to end."""
        timeout = self.connection.http.timeout.read
        return self.connection.fetch(
            JobState, "GET", self._path, params={"wait": wait}, timeout=timeout and timeout + wait
        )

    def wait(self, on_progress: OnProgress | None = None) -> dict[str, Any]:
        """Wait until the job ends, and return its diagnostics or raise its error."""
        while True:
            state = self.state(WATCHED_POLL_SECONDS if on_progress else QUIET_POLL_SECONDS)
            if state.error:
                raise error_of(state.error)
            if state.status == "cancelled":
                raise ServerError("job_cancelled", "The job was cancelled.", 409)
            if on_progress:
                on_progress(state.stage or state.status, state.progress)
            if state.status == "succeeded":
                return state.diagnostics or {}

    def download(self, path: FilePath, *, overwrite: bool = False, on_progress: OnProgress | None = None) -> None:
        """Wait for the result, and stream it to a file."""
        with saving(Path(path), overwrite=overwrite) as partial:
            self.wait(on_progress)
            self.connection.download(f"{self._path}/result", partial, on_progress)

    def save_report(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Wait for the job, and save its HTML report."""
        with saving(Path(path), overwrite=overwrite) as partial:
            self.wait()
            # Drawing it can take as long as the job did, and the service has its own limit on that.
            self.connection.download(f"{self._path}/report", partial, timeout=None)

    def delete(self) -> None:
        """Cancel the job if it has not ended, and delete its files."""
        try:
            self.connection.send("DELETE", self._path)
        except ServerError as error:
            if error.code != "unknown_job":  # It is gone, perhaps by a first try whose answer was lost.
                raise

    @contextmanager
    def deleted_afterwards(self) -> Iterator["Job"]:
        """Leave no work running and no data behind, also after an error or Ctrl-C."""
        try:
            yield self
        finally:
            # Should this fail, the job expires by itself.
            with suppress(ServerError):
                replace(self, connection=replace(self.connection, retries=0)).delete()
