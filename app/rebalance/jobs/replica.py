"""A server's own corner of the data folder: its name, and the folders of the work in hand."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from rebalance.errors import RebalanceError
from rebalance.jobs import disk, ids
from rebalance.settings import Settings


@dataclass(frozen=True)
class Replica:
    # It outlasts a restart, so that the jobs that were cut short need not wait for their leases to end.
    name: str
    home: Path

    @cached_property
    def work(self) -> Path:
        return self.home / "work"

    def new_folder(self) -> Path:
        (folder := self.work / ids.new_id()).mkdir()
        return folder


@contextmanager
def holding_a_place(settings: Settings) -> Iterator[Replica]:
    """Servers that are given a database may share a data folder, and each takes the first place that is free."""
    data_dir = disk.private_folder(settings.data_dir.absolute())
    (data_dir / "lock").touch()
    with ExitStack() as held:
        if not settings.database_url and not _take(data_dir / "lock", held):
            detail = f"Another server is using {settings.data_dir}. Give this one its own --data-dir."
            raise RebalanceError("data_dir_in_use", detail)
        homes = (disk.private_folder(data_dir / "replicas" / str(number)) for number in count())
        home = next(home for home in homes if _take(home / "lock", held))
        if not (home / "name").exists():
            with disk.replacing(home / "name") as draft:
                draft.write_text(ids.new_id())
        replica = Replica((home / "name").read_text(), home)
        disk.remove_folders(replica.work)
        disk.private_folder(replica.work)
        yield replica


def _take(lock: Path, held: ExitStack) -> bool:
    try:
        held.enter_context(FileLock(lock, timeout=0))
    except Timeout:
        return False
    return True
