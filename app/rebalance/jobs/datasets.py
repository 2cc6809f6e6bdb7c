"""Uploads that are stored once and used by many jobs."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Literal

from rebalance.errors import shown
from rebalance.jobs import disk
from rebalance.jobs.job import INPUT, now
from rebalance.jobs.problems import ServiceError
from rebalance.models.jobs import Dataset
from rebalance.settings import Settings

RECORD = "dataset.json"


class StoredDataset(Dataset):
    format: Literal[1] = 1
    owner: str


class DatasetStore:
    def __init__(self, settings: Settings) -> None:
        self.root = disk.private_folder(settings.data_dir.absolute() / "datasets")
        self._lifetime = timedelta(seconds=settings.keep_seconds)

    def recover(self) -> None:
        """Remove the uploads that an earlier run was cut short in."""
        disk.remove_folders(*(path for path in disk.id_folders(self.root) if not (path / RECORD).exists()))

    async def add(self, folder: Path, owner: str, filename: str | None) -> Dataset:
        created = now()
        dataset = StoredDataset(
            id=folder.name,
            owner=owner,
            filename=filename,
            size=(folder / INPUT).stat().st_size,
            created_at=created,
            expires_at=created + self._lifetime,
        )
        await asyncio.to_thread(disk.flush, folder / INPUT, self.root)
        await asyncio.to_thread(disk.write_record, folder / RECORD, dataset)
        return dataset

    def get(self, dataset_id: str, owner: str) -> Dataset:
        dataset = self._read(dataset_id) if disk.ID.fullmatch(dataset_id) else None
        if dataset is None or dataset.owner != owner or dataset.expires_at <= now():
            raise _unknown(dataset_id)
        return dataset

    async def lend(self, dataset: Dataset, destination: Path) -> None:
        """Give a job its own name for the data, so that deleting the dataset does not harm it."""
        try:
            await asyncio.to_thread(disk.share, self.root / dataset.id / INPUT, destination)
        except FileNotFoundError:
            raise _unknown(dataset.id) from None

    async def remove(self, dataset: Dataset) -> None:
        await asyncio.to_thread(disk.remove_folders, self.root / dataset.id)

    async def remove_expired(self) -> None:
        await asyncio.to_thread(self._remove_expired)

    def _remove_expired(self) -> None:
        for folder in disk.id_folders(self.root):
            dataset = self._read(folder.name)
            if dataset and dataset.expires_at <= now():
                disk.remove_folders(folder)

    def _read(self, dataset_id: str) -> StoredDataset | None:
        with suppress(FileNotFoundError, ValueError):
            return StoredDataset.model_validate_json((self.root / dataset_id / RECORD).read_bytes())
        return None


def _unknown(dataset_id: str) -> ServiceError:
    return ServiceError("unknown_dataset", f"There is no dataset {shown(dataset_id)}. It may have expired.")
