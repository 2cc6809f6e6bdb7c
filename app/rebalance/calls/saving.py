"""Writes a file so that it appears whole or not at all, and replaces none unasked."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def saving(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Gives a temporary name to write to. A path that cannot be used fails before the work, not after it."""
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    _check_free(path, overwrite)
    path = path.resolve() if path.is_symlink() else path  # What a link leads to is replaced, and not the link.
    partial = path.with_name(f".rebalance-{secrets.token_hex(6)}.partial")
    try:
        partial.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        if path.exists():  # A private file stays private.
            partial.chmod(path.stat().st_mode & 0o777 | 0o600)
        yield partial
        _check_free(path, overwrite)  # The work may have taken an hour.
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _check_free(path: Path, overwrite: bool) -> None:
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))
