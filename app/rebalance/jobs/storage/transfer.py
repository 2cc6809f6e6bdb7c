"""Runs an operation from its `source` to its `destination`."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rebalance.core.runtime import Runtime, running, stage, warnings_so_far
from rebalance.errors import RebalanceError
from rebalance.jobs import disk
from rebalance.jobs.files import Files
from rebalance.jobs.job import INPUT, RECEIPT, RESULT, SCRATCH, Transfer
from rebalance.jobs.logs import log
from rebalance.jobs.storage import delta_commits, publishing
from rebalance.jobs.storage.destinations import Destination, check_destination, check_writable, exists_already
from rebalance.jobs.storage.local import LocalPlace
from rebalance.jobs.storage.places import Place, Storage, locate, reaching
from rebalance.jobs.storage.sources import fetch
from rebalance.operations import Answer
from rebalance.tables.formats.lakes.marks import FINISHED
from rebalance.tables.formats.parquet_folder import write_parquet_folder
from rebalance.tables.formats.plain import json_bytes
from rebalance.tables.results.added_columns import BAG


class Receipt(BaseModel):
    """Written just before a result is published, so that a later try knows the destination for its own."""

    destination: str
    storage: Storage
    answer: str
    fingerprint: str | None = None  # of a file; a folder holds its job's id
    replaces: int | None = None  # when what was there before was finished
    commit: delta_commits.Commit | None = None


def run_transfer(
    operate: Callable[[Path, Path], Answer],
    folder: Path,
    transfer: Transfer,
    version: int | None,
    storage: Storage,
    runtime: Runtime,
    files: Files | None,
) -> Answer:
    """`operate` takes an input and a result path. With a destination, the job's result is the diagnostics.

    The receipt is also kept in `files`, for a try on another replica.
    """
    source, scratch = folder / INPUT, folder / SCRATCH
    runtime.check_in()  # Looking for an earlier try's result also tidies after it, which only the holder may do.
    if transfer.destination and (receipt := _already_published(folder, storage, files)):
        return _answer(folder, receipt)
    scratch.mkdir(exist_ok=True)
    with running(runtime), stage("read", until=0):
        if transfer.destination:
            check_writable(destination := check_destination(transfer, storage))
            if destination.kind == "delta":
                delta_commits.check_replaceable(destination, storage, scratch / "checked")
        if transfer.source:
            source = scratch / "source"
            fetch(transfer.source, version, storage, source)
    if not transfer.destination:
        return operate(source, folder / RESULT)

    diagnostics = operate(source, scratch / "table").diagnostics
    runtime.check_in()
    # A replica that was paused in the last step of publishing may have finished it meanwhile.
    if files and (receipt := _already_published(folder, storage, files)):
        return _answer(folder, receipt)
    with running(runtime), stage("write", until=1):
        # Again, since much may have happened there while the job ran.
        destination = check_destination(transfer, storage)
        result, receipt = _prepared(scratch / "table", diagnostics, destination, storage)
        runtime.check_in()
        disk.write_text(folder / RECEIPT, receipt.model_dump_json())
        if files:
            files.put(f"{folder.name}/{RECEIPT}", folder / RECEIPT)
        runtime.check_in()
    with running(runtime), reaching("destination", destination.text):
        _publish(result, receipt, destination, transfer.overwrite, folder.name)
    return _answer(folder, receipt)


def fetch_receipt(folder: Path, files: Files) -> None:
    (folder / RECEIPT).unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        files.fetch(f"{folder.name}/{RECEIPT}", folder / RECEIPT)


def discard_unfinished(folder: Path) -> None:
    """Tidy the destination of a job that failed or was cut short."""
    try:
        if receipt := _receipt(folder):
            _tidy(receipt, locate(receipt.destination, "destination", receipt.storage), folder.name)
    except (OSError, RebalanceError) as error:
        log("destination_not_tidied", logging.WARNING, job=folder.name, exception=type(error).__name__)


def _prepared(
    table: Path, diagnostics: dict[str, Any], destination: Destination, storage: Storage
) -> tuple[Path, Receipt]:
    """The result in the form that its destination takes."""
    result, partitions = table.with_name("parts"), diagnostics.get("input", {}).get("partitions", [])
    if diagnostics.get("bags"):  # Each is read by a model of its own.
        partitions = [BAG, *partitions]
    answer = diagnostics | {"destination": destination.text}
    known_by: dict[str, Any] = {}
    if destination.kind == "delta":
        known_by["commit"] = commit = delta_commits.prepare_commit(table, partitions, destination, storage, result)
        answer["destination_version"] = commit.version
        answer["warnings"] = [*answer.get("warnings", []), *warnings_so_far()]
    elif destination.kind == "parquet":
        write_parquet_folder(table, result, partitions)
    else:
        result, known_by["fingerprint"] = table, publishing.fingerprint(LocalPlace(table))
    with reaching("destination", destination.text):
        if old := (destination.place if destination.kind == "file" else destination.place / FINISHED).stat():
            known_by["replaces"] = old.mtime_ns
    return result, Receipt(
        destination=destination.text, storage=storage, answer=json_bytes(answer).decode(), **known_by
    )


def _publish(result: Path, receipt: Receipt, destination: Destination, overwrite: bool, job_id: str) -> None:
    try:
        if receipt.commit:
            delta_commits.publish_commit(receipt.commit, result, destination, job_id)
        elif receipt.fingerprint:
            publishing.publish_files({destination.place: result}, overwrite, job_id)
        else:
            publishing.publish_folder(result, destination.place, overwrite, job_id)
    except FileExistsError:
        raise exists_already(destination.text) from None


def _tidy(receipt: Receipt, place: Place, job_id: str) -> None:
    if receipt.commit:
        delta_commits.tidy_commit(receipt.commit, place, job_id)
    elif receipt.fingerprint:
        publishing.tidy_files(place, [""], job_id)
    else:
        publishing.tidy_folder(place, job_id, was_finished=receipt.replaces is not None)


def _receipt(folder: Path) -> Receipt | None:
    with suppress(FileNotFoundError):
        return Receipt.model_validate_json((folder / RECEIPT).read_bytes())
    return None


def _already_published(folder: Path, storage: Storage, files: Files | None) -> Receipt | None:
    if files:
        fetch_receipt(folder, files)
    receipt = _receipt(folder)
    if receipt is None:
        return None
    place = locate(receipt.destination, "destination", storage)
    with reaching("destination", receipt.destination):
        _tidy(receipt, place, folder.name)
        if receipt.commit:
            published = delta_commits.is_committed(receipt.commit, place)
        elif receipt.fingerprint:
            is_new = (found := place.stat()) is not None and found.mtime_ns != receipt.replaces
            published = is_new and publishing.fingerprint(place) == receipt.fingerprint
        else:
            published = publishing.is_written_by(place, folder.name)
    return receipt if published else None


def _answer(folder: Path, receipt: Receipt) -> Answer:
    (folder / RESULT).write_bytes(receipt.answer.encode())
    return Answer("application/json", "json", json.loads(receipt.answer))
