"""Checks a `destination`: that it is allowed, free or ours to replace, and writable."""

from dataclasses import dataclass
from typing import Literal

from rebalance.errors import InvalidInputError, shown
from rebalance.jobs.job import Transfer
from rebalance.jobs.problems import ServiceError
from rebalance.jobs.storage.local import LocalPlace
from rebalance.jobs.storage.places import Place, Storage, locate, names_beside, reaching, real_path
from rebalance.tables.formats.lakes.delta import require_deltalake
from rebalance.tables.formats.lakes.marks import (
    DELTA,
    DELTA_LOG,
    FINISHED,
    enclosing_table,
    is_our_mark,
    table_format,
)

DestinationKind = Literal["file", "parquet", "delta"]


@dataclass(frozen=True)
class Destination:
    text: str  # as the request gave it
    place: Place
    kind: DestinationKind
    exists: bool


def is_folder(destination: str) -> bool:
    return destination.endswith("/")


def check_destination(transfer: Transfer, storage: Storage) -> Destination:
    text = transfer.destination or ""
    place, name = locate(text, "destination", storage), shown(text, 200)
    if any(place.path == real_path(prefix) for prefix in storage.destinations):
        raise _invalid(f"{name} is an allowed prefix itself. Name a file or folder under it.")
    with reaching("destination", text):
        folder_there = place.is_folder()
        file_there = not folder_there and _holds_file(place)
        if file_there if is_folder(text) else folder_there:
            raise _invalid(f"{name} is {'a' if folder_there else 'no'} folder. End only a folder's name with /.")
        if table := enclosing_table(place.path, names_beside(place)):
            raise _invalid(f"{name} lies inside the {table[0]} table {shown(table[1].name)}. Name a place outside it.")
        names = list(place.names()) if folder_there else []
        there = table_format(place.path, names_beside(place)) if names else None

    kind: DestinationKind = transfer.destination_format or (
        "delta" if there == DELTA else "parquet" if is_folder(text) else "file"
    )
    if kind == "delta":
        require_deltalake()
    if there and (there, kind) != (DELTA, "delta"):
        raise _stays(f"{name} holds a table in the {there} format")
    if names and kind == "delta" and not there:
        raise _stays(f"{name} is a folder that is no Delta table")
    if (file_there or names) and not transfer.overwrite:
        raise exists_already(text)
    if names and kind == "parquet" and not any(map(is_our_mark, names)):
        raise _stays(f"{name} is a folder that this service did not write")
    return Destination(text, place, kind, file_there or bool(names))


def check_writable(destination: Destination) -> None:
    place = destination.place
    if destination.kind == "delta" and destination.exists:
        place = place / DELTA_LOG / FINISHED
    elif destination.kind != "file" and not isinstance(place, LocalPlace):  # A folder on a disk is renamed in.
        place = place / FINISHED
    with reaching("destination", destination.text):
        try:
            place.check_writable()
        except NotADirectoryError:
            raise _invalid(f"{shown(destination.text, 200)} lies under a file, not a folder.") from None


def exists_already(destination: str) -> ServiceError:
    detail = f"The destination {shown(destination, 200)} exists. Send overwrite=true to replace it."
    return ServiceError("destination_exists", detail)


def _holds_file(place: Place) -> bool:
    return place.path.exists() if isinstance(place, LocalPlace) else place.stat() is not None


def _stays(fact: str) -> ServiceError:
    return ServiceError("destination_exists", f"{fact}, so it stays. Name another destination.")


def _invalid(reason: str) -> InvalidInputError:
    return InvalidInputError("invalid_destination", f"The destination {reason}")
