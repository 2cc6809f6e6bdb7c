"""Moves what version 0.1.0 stored into the database and the storage. Nothing else reads that format.

Files are stored first, then records, and only then is the old folder removed. So after a kill it can simply run again.
"""

import asyncio
import json
import logging
from pathlib import Path
from typing import Any

from rebalance.jobs import disk, ids
from rebalance.jobs.endings import after_server_death, conclude
from rebalance.jobs.engine import Outcome
from rebalance.jobs.job import INPUT, KEPT_REPORT, RECEIPT, RESULT, Job
from rebalance.jobs.logs import log
from rebalance.jobs.problems import problem
from rebalance.jobs.store import JobStore
from rebalance.models.jobs import Dataset

BATCH = 500
UNRECORDED_END = "The job failed or was cancelled, and the service stopped before it could record which."


def has_old_folders(data_dir: Path) -> bool:
    return bool(_folders(data_dir / "jobs") or _folders(data_dir / "datasets"))


async def migrate(data_dir: Path, store: JobStore) -> None:
    folders, moved = _folders(data_dir / "jobs"), 0
    for start in range(0, len(folders), BATCH):
        jobs = {folder: job for folder in folders[start : start + BATCH] if (job := _job_in(folder))}
        for folder, job in jobs.items():
            if job.durable and job.status not in ("failed", "cancelled"):
                await _store_files(folder, job.owner, store)
        await store.records.import_jobs(list(jobs.values()))
        for folder in jobs:
            _remove(folder / "job.json")
        moved += len(jobs)
    for folder in _folders(data_dir / "datasets"):
        if found := _dataset_in(folder):
            await _store_files(folder, found[1], store)
            await store.records.add_dataset(*found)
            _remove(folder / "dataset.json")
            moved += 1
    log("migrated", records=moved)


def _folders(parent: Path) -> list[Path]:
    return sorted(path for path in parent.glob("*") if ids.ID.fullmatch(path.name))


def _job_in(folder: Path) -> Job | None:
    try:
        job = Job.model_validate(_record(folder / "job.json"))
    except (OSError, ValueError) as error:
        _pass_over(folder, error)
        return None
    has_input = (folder / INPUT).exists()
    job.input_bytes = (folder / INPUT).stat().st_size if has_input else 0
    if not job.ended:
        outcome = after_server_death(job) if has_input else Outcome(error=problem("job_failed", UNRECORDED_END))
        conclude(job, outcome, None)
        (folder / RESULT).unlink(missing_ok=True)
    return job


def _dataset_in(folder: Path) -> tuple[Dataset, str] | None:
    try:
        record = _record(folder / "dataset.json")
        return Dataset.model_validate(record), record["owner"]
    except (OSError, ValueError) as error:
        _pass_over(folder, error)
        return None


def _record(path: Path) -> dict[str, Any]:
    match json.loads(path.read_bytes()):
        case {"format": 1, "id": path.parent.name, "owner": str()} as record:
            return record
    raise ValueError


def _pass_over(folder: Path, error: Exception) -> None:
    if isinstance(error, FileNotFoundError):
        disk.remove_folders(folder)  # An upload or a waiting call that was cut short: nobody was promised anything.
    else:
        log("record_damaged", logging.ERROR, kept_in=str(folder))


async def _store_files(folder: Path, owner: str, store: JobStore) -> None:
    files = [folder / name for name in (INPUT, RESULT, KEPT_REPORT, RECEIPT) if (folder / name).exists()]
    await store.records.charge(folder.name, owner, sum(file.stat().st_size for file in files), None)
    for file in files:
        await asyncio.to_thread(store.files.put, f"{folder.name}/{file.name}", file)


def _remove(record: Path) -> None:
    record.unlink()  # First, since a record without its files would mean something else.
    disk.remove_folders(record.parent)
