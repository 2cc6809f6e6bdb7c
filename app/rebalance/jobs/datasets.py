"""Uploads that are stored once and used by many jobs."""

import asyncio
from datetime import timedelta
from pathlib import Path

from rebalance.errors import shown
from rebalance.jobs import ids
from rebalance.jobs.job import INPUT, now
from rebalance.jobs.problems import ServiceError
from rebalance.jobs.store import JobStore
from rebalance.models.jobs import Dataset


class DatasetStore:
    def __init__(self, store: JobStore, keep_seconds: float) -> None:
        self._store = store
        self._lifetime = timedelta(seconds=keep_seconds)

    async def add(self, upload: Path, owner: str, filename: str | None) -> Dataset:
        store, id = self._store, ids.new_id()
        created, size = now(), upload.stat().st_size
        dataset = Dataset(id=id, filename=filename, size=size, created_at=created, expires_at=created + self._lifetime)
        await store.store_folder(id, owner, size, lambda name: store.files.put(name, upload))
        await store.records.add_dataset(dataset, owner)
        await store.refresh()
        return dataset

    async def get(self, id: str, owner: str) -> Dataset:
        dataset = await self._store.records.dataset(id, owner) if ids.ID.fullmatch(id) else None
        if dataset is None:
            raise _unknown(id)
        return dataset

    def copy(self, dataset: Dataset, name: str) -> None:
        """A job gets the data under a name of its own, so that deleting the dataset does not harm it."""
        try:
            self._store.files.copy(f"{dataset.id}/{INPUT}", name)
        except FileNotFoundError:
            raise _unknown(dataset.id) from None

    async def fetch(self, dataset: Dataset, owner: str, local: Path) -> None:
        try:
            await asyncio.to_thread(self._store.fetch_input, dataset.id, dataset.size, local)
        except ServiceError:
            await self.get(dataset.id, owner)  # If it has just been deleted, that is the thing to say.
            raise

    async def remove(self, dataset: Dataset) -> None:
        await self._store.records.remove_dataset(dataset.id)
        await self._store.clear(dataset.id)


def _unknown(id: str) -> ServiceError:
    return ServiceError("unknown_dataset", f"There is no dataset {shown(id)}. It may have expired.")
