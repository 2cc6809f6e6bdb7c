"""A server's own corner of the data folder: its name, and the folders of the work in hand."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from rebalance.errors import RebalanceError
from rebalance.jobs import disk, ids
from rebalance.settings import Settings


class Replica:
    def __init__(self, name: str, home: Path) -> None:
        # It outlasts a restart, so that the jobs that were cut short need not wait for their leases to end.
        self.name = name
        self.home = home
        disk.remove_folders(home / "work", home / "spare")
        self.work, self._spare = disk.private_folder(home / "work"), disk.private_folder(home / "spare")
        self._spare_folders: list[Path] = []

    def new_folder(self) -> Path:
        folder = self.work / ids.new_id()
        try:
            self._spare_folders.pop().rename(folder)
        except (IndexError, FileNotFoundError):
            folder.mkdir()
        return folder

    def recycle(self, folder: Path) -> None:
        """Empty a call's folder and keep it for the next, since removing one can wait for the disk."""
        try:
            for file in folder.iterdir():
                file.unlink()
            self._spare_folders.append(folder.rename(self._spare / folder.name))
        except OSError:  # Scratch that a cluster's last blocks kept alive.
            disk.remove_folders(folder)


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
            disk.write_text(home / "name", ids.new_id())
        yield Replica((home / "name").read_text(), home)


def _take(lock: Path, held: ExitStack) -> bool:
    try:
        held.enter_context(FileLock(lock, timeout=0))
    except Timeout:
        return False
    return True
