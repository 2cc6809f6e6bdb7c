"""Keeps a try that has lost its lease from a `destination`, which knows nothing of the records.

The replica notes in the job's folder how long it is sure to hold the job. Past that time the worker stands still, until
the lease is renewed or it is told to stop.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

HELD_UNTIL = "held-until"
# The rest of a lease is for the last step of publishing, which cannot be called back.
SURE_SHARE = 2 / 3
LOOK_SECONDS = 0.05


def note_lease(folder: Path, since: float, seconds: float) -> None:
    # The try has just ended, or the disk is full. Either way the worker stays behind the fence.
    with suppress(OSError):
        (folder / HELD_UNTIL).write_text(str(since + seconds * SURE_SHARE))


def fenced(folder: Path, on_progress: Callable[[str, float], None]) -> Callable[[str, float], None]:
    def when_held(stage: str, fraction: float) -> None:
        on_progress(stage, fraction)
        while not is_surely_held(folder):
            time.sleep(LOOK_SECONDS)
            on_progress(stage, fraction)

    return when_held


def is_surely_held(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        return time.time() < float((folder / HELD_UNTIL).read_text())
    return False
