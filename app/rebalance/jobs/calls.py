"""The records of waiting calls. A transaction takes longer than a small call, so they are written behind it.

Until then an ended call is a line in a journal, which the next start reads if this server is killed.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from io import FileIO
from pathlib import Path

from rebalance.jobs import ids
from rebalance.jobs.job import Job
from rebalance.jobs.logs import log
from rebalance.jobs.problems import OutageError
from rebalance.jobs.records import Lease
from rebalance.jobs.records.sql import Records
from rebalance.operations import OPERATIONS

WRITE_SECONDS = 0.25
# A call that is older than this is in the database before it is answered.
QUICK_SECONDS = 0.5
# So another replica, asked for an id that it does not know, looks again until the id is this old.
WRITTEN_WITHIN_SECONDS = 2


class CallLog:
    def __init__(self, records: Records, lease: Lease, folder: Path) -> None:
        self._records = records
        self._lease = lease
        self._folder = folder
        self._unwritten: dict[str, Job] = {}
        self._shown_unfinished: set[str] = set()
        self._journal: FileIO | None = None
        self._journals = sorted(folder.glob("*.journal"))
        self._writing = asyncio.Lock()
        self.on_cancel: Callable[[str], None] = lambda _: None

    async def recover(self) -> None:
        for line in (line for journal in self._journals for line in journal.read_bytes().splitlines()):
            with suppress(ValueError):  # A power cut tore it.
                call = Job.model_validate_json(line)
                self._unwritten[call.id] = call
        await self.write()

    def get(self, id: str) -> Job | None:
        return self._unwritten.get(id)

    def begin(self, call: Job) -> None:
        if call.operation in OPERATIONS:  # Drawing a report leaves no record.
            self._unwritten[call.id] = call

    async def end(self, call: Job) -> None:
        if not self._unwritten.pop(call.id, None):
            return
        line = call.model_dump_json().encode() + b"\n"  # Should this fail, it holds up no other call's record.
        self._unwritten[call.id] = call
        try:
            if self._journal is None:
                self._journals.append(path := self._folder / f"{ids.new_id()}.journal")
                self._journal = path.open("ab", buffering=0)
            self._journal.write(line)
        except OSError as error:
            log("record_not_written", logging.WARNING, job=call.id, errno=error.errno)
        if call.id in self._shown_unfinished or ids.age_seconds(call.id) > QUICK_SECONDS:
            with suppress(OutageError):
                await self.write()

    async def write(self, everything: bool = False) -> None:
        """Unfinished calls are written once they have proved slow, and each time renew their lease."""
        async with self._writing:
            calls = [
                call if call.ended else call.model_copy()
                for call in self._unwritten.values()
                if call.ended or everything or ids.age_seconds(call.id) > QUICK_SECONDS
            ]
            if not calls:
                return
            self._shown_unfinished.update(call.id for call in calls if not call.ended)
            if self._journal:  # Calls that end meanwhile begin another.
                self._journal.close()
            self._journal, covered = None, list(self._journals)
            ended = [call.id for call in calls if call.ended]
            for id in await self._records.save_calls(calls, self._lease):
                self.on_cancel(id)
            for id in ended:
                del self._unwritten[id]
                self._shown_unfinished.discard(id)
            for journal in covered:
                self._journals.remove(journal)
                journal.unlink(missing_ok=True)
