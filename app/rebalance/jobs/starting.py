"""What a replica sees to before it serves."""

import asyncio
import logging
import time

from filelock import FileLock, Timeout

from rebalance.errors import RebalanceError
from rebalance.jobs import format_1, ids
from rebalance.jobs.attempts import retry_through_outage
from rebalance.jobs.logs import log
from rebalance.jobs.problems import OutageError
from rebalance.jobs.store import JobStore
from rebalance.settings import Settings

# A database that is started together with the service needs a moment.
DATABASE_SECONDS = 30
MIGRATION_SECONDS = 600


async def open_store(store: JobStore, settings: Settings) -> None:
    await _upgrade_database(store, settings)
    await _check_storage(store, settings)
    await _migrate_old_folders(store, settings)
    await store.calls.recover()


async def _upgrade_database(store: JobStore, settings: Settings) -> None:
    deadline = time.monotonic() + (DATABASE_SECONDS if settings.database_url else 0)
    try:
        await retry_through_outage(store.records.upgrade, lambda: time.monotonic() > deadline)
    except OutageError as error:
        where = "REBALANCE_DATABASE_URL" if settings.database_url else str(settings.data_dir / "records.db")
        reason = str(error.__cause__).partition("\n")[0]
        raise RebalanceError(error.code, f"Cannot open the database ({where}): {reason}") from None


async def _check_storage(store: JobStore, settings: Settings) -> None:
    """The database and its storage carry one mark, so that a replica with other storage is found out at once."""
    mark = await store.records.storage_id(None)
    if mark is None:
        (local := store.replica.home / "mark").write_bytes(b"rebalance\n")
        await asyncio.to_thread(store.files.put, f"marks/{(proposed := ids.new_id())}", local)
        local.unlink()
        mark = await store.records.storage_id(proposed)
    try:
        await asyncio.to_thread(store.files.size, f"marks/{mark}")
    except FileNotFoundError:
        raise RebalanceError(
            "storage_not_shared",
            f"The database's jobs have their files elsewhere than in {settings.files_url()}. Give every replica the "
            f"same REBALANCE_STORAGE_URL. If the files have moved or are given up, create marks/{mark} there.",
        ) from None


async def _migrate_old_folders(store: JobStore, settings: Settings) -> None:
    if not format_1.has_old_folders(settings.data_dir):
        return
    log("migrating", logging.WARNING, data_dir=str(settings.data_dir))
    if not settings.database_url:  # The server has the folder to itself.
        return await format_1.migrate(settings.data_dir, store)
    try:
        with FileLock(settings.data_dir / "lock", timeout=MIGRATION_SECONDS):
            await format_1.migrate(settings.data_dir, store)
    except Timeout:
        raise RebalanceError("data_dir_in_use", f"An older server is still using {settings.data_dir}.") from None
