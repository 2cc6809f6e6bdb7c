"""Puts a finished file or folder at its destination. What was there stays until the new is whole."""

import hashlib
from pathlib import Path

from rebalance.jobs.storage.local import LocalPlace, rename_in, undo_rename
from rebalance.jobs.storage.places import Place
from rebalance.jobs.storage.s3 import S3Place, uploading
from rebalance.tables.formats.lakes.marks import FINISHED, WRITTEN_BY, is_our_mark

END_BYTES = 1 << 20


def publish_files(files: dict[Place, Path], overwrite: bool, job_id: str) -> None:
    """Each shows whole or not at all."""
    with uploading({place: file for place, file in files.items() if isinstance(place, S3Place)}):
        for place, file in files.items():
            if isinstance(place, LocalPlace):
                rename_in(file, place.path, overwrite, job_id)


def tidy_files(folder: Place, names: list[str], job_id: str) -> None:
    """Remove the drafts of these files, after a `publish_files` that was cut short."""
    if isinstance(folder, S3Place):
        keys = {(folder / name).key for name in names}
        folder.abort_uploads(keys.__contains__)
    else:
        for name in names:
            undo_rename(folder.path / name, job_id)


def publish_folder(result: Path, place: Place, overwrite: bool, job_id: str) -> None:
    if isinstance(place, LocalPlace):
        (result / _mark(job_id)).touch()
        (result / FINISHED).touch()
        rename_in(result, place.path, overwrite, job_id)
        return
    # S3 cannot rename a folder. So the new files get names that no old one has, and the job's mark is the commit:
    # until it is there a failure is undone, and from then on the rest is finished.
    files = sorted(result.rglob("part-*.parquet"))
    named = {place / file.relative_to(result).with_stem(file.stem + _tag(job_id)): file for file in files}
    with uploading(named):
        old = [name for name in place.sizes() if name != FINISHED]
        if old and not overwrite:
            raise FileExistsError
        (place / _draft_mark(job_id)).write(b"")
        if old:
            place.remove([FINISHED])
    (place / _mark(job_id)).write(b"")
    _finish(place, [*old, _draft_mark(job_id)])


def tidy_folder(place: Place, job_id: str, was_finished: bool) -> None:
    """Leave either the old folder or the new one, after a `publish_folder` that was cut short."""
    if isinstance(place, LocalPlace):
        undo_rename(place.path, job_id)
        return
    names = list(place.sizes())
    new = [name for name in names if _is_tagged(name, job_id)]
    if _mark(job_id) not in names:
        place.remove(new)
        place.remove([name for name in names if name == _draft_mark(job_id)])
        if was_finished and FINISHED not in names and any(map(is_our_mark, set(names) - {_draft_mark(job_id)})):
            (place / FINISHED).write(b"")
    elif FINISHED not in names:
        _finish(place, list(set(names) - {_mark(job_id), *new}))
    place.abort_uploads(lambda key: _is_tagged(key, job_id))


def is_written_by(folder: Place, job_id: str) -> bool:
    return (folder / _mark(job_id)).stat() is not None


def fingerprint(place: Place) -> str | None:
    """A file's size and both its ends, which is quick however large it is."""
    found = place.stat()
    if not found or not found.size:
        return None
    length = min(found.size, END_BYTES)
    return f"{found.size} {hashlib.sha256(place.read(0, length) + place.read(found.size - length, length)).hexdigest()}"


def _finish(place: S3Place, old: list[str]) -> None:
    place.remove(old)
    (place / FINISHED).write(b"")


def _mark(job_id: str) -> str:
    return f"{WRITTEN_BY}_{job_id}"


def _draft_mark(job_id: str) -> str:
    """If S3 goes away halfway, this keeps the folder ours to replace, and from being read."""
    return _mark(f"draft{job_id}")


def _tag(job_id: str) -> str:
    return f"-{job_id[-16:]}"


def _is_tagged(name: str, job_id: str) -> bool:
    return name.endswith(f"{_tag(job_id)}.parquet")
