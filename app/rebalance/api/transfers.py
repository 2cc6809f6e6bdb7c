"""The fields `source`, `destination` and `overwrite`, which belong to a job and not to its operation."""

from typing import Any

from rebalance.errors import InvalidInputError
from rebalance.jobs.job import Transfer
from rebalance.jobs.storage.destinations import check_destination, check_writable, is_folder
from rebalance.jobs.storage.places import Storage
from rebalance.jobs.storage.sources import check_source
from rebalance.operations.operation import Operation
from rebalance.settings import Settings
from rebalance.tables.naming import fields_for_name


def transfer_fields(operation: Operation) -> list[str]:
    """Only a table is worth writing elsewhere."""
    return ["source"] if operation.response else list(Transfer.model_fields)


def valid_transfer(transfer: Transfer) -> Transfer | None:
    if transfer.overwrite and not transfer.destination:
        raise InvalidInputError("invalid_field", "The field 'overwrite' needs a 'destination'.")
    if transfer.destination_format and not is_folder(transfer.destination or ""):
        raise InvalidInputError("invalid_field", "The field 'destination_format' needs a 'destination' that ends in /.")
    return transfer if transfer.source or transfer.destination else None


def with_output(params: dict[str, Any], transfer: Transfer | None) -> dict[str, Any]:
    """The destination's name says what to write, so that no CSV lands in a file named .parquet."""
    return fields_for_name(transfer.destination, params) if transfer and transfer.destination else params


def check_transfer(transfer: Transfer, settings: Settings) -> int:
    """Refuse now what the worker would refuse later. Returns the source's size."""
    storage = Storage.of(settings)
    size = check_source(transfer.source, storage, settings.max_decompressed_bytes) if transfer.source else 0
    if transfer.destination:
        check_writable(check_destination(transfer, storage))
    # Only its log tells a Delta table's size, and reading that is a worker's job.
    return settings.small_job_bytes + 1 if size is None else size
