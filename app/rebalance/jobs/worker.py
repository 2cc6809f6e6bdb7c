"""A worker process of the local pool: python -m rebalance.jobs.worker SERVER_PID.

It reads its runner, warms up, and writes None or else why it could not. Then it reads tasks with their limits, and
for each writes some (stage, fraction) pairs and an outcome. SIGUSR1 asks it to give up the task in hand.
"""

import ctypes
import gc
import os
import signal
import sys
import threading
import time
import traceback
import warnings
from contextlib import suppress
from typing import BinaryIO

import pyarrow as pa

from rebalance.core.runtime import Runtime
from rebalance.jobs import pipe
from rebalance.process import hide_pandas, put_off_collecting

HEARTBEAT_SECONDS = 0.1
# After such a task, freed memory goes back to the system. After a shorter one, the next can use it.
LONG_TASK_SECONDS = 1
PR_SET_PDEATHSIG = 1


class Link:
    """The worker's end of the pipe. Progress goes out on a heartbeat, so a short task sends none."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._lock = threading.Lock()
        self._unsent: tuple[str, float] | None = None
        self.stop_asked = False

    def on_progress(self, stage: str, fraction: float) -> None:
        if self.stop_asked:
            raise InterruptedError
        self._unsent = (stage, float(fraction))

    def send(self, message: object) -> None:
        with self._lock:
            self._write(message)

    def beat(self, server_pid: int) -> None:
        with suppress(BrokenPipeError):
            while os.getppid() == server_pid:
                with self._lock:
                    if self._unsent:
                        self._write(self._unsent)
                time.sleep(HEARTBEAT_SECONDS)
        os._exit(1)

    def _write(self, message: object) -> None:
        self._unsent = None
        self._stream.write(pipe.encode(message))
        self._stream.flush()


def main(server_pid: int) -> None:
    if sys.platform == "linux":
        # The heartbeat notices a dead server too, but not while a library holds the interpreter lock.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    link = Link(os.fdopen(os.dup(1), "wb"))
    # A library that prints must not write into the pipe, nor complain of a cell's value into the log.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    warnings.simplefilter("ignore")
    sys.unraisablehook = lambda _: None
    signal.signal(signal.SIGUSR1, lambda *_: setattr(link, "stop_asked", True))
    threading.Thread(target=link.beat, args=[server_pid], daemon=True).start()

    usual_thresholds = gc.get_threshold()
    put_off_collecting()
    hide_pandas()
    run_task = pipe.read(sys.stdin.buffer)
    try:
        from rebalance.operations import warm_up

        warm_up()
    except Exception:  # It has seen no table of a user's yet, so the message is safe to log.
        link.send(traceback.format_exc())
        return
    gc.freeze()  # Or each collection would go over every library's objects, which takes as long as ten small jobs.
    gc.set_threshold(*usual_thresholds)
    link.send(None)
    while True:
        task, limits = pipe.read(sys.stdin.buffer)
        link.stop_asked, started = False, time.monotonic()
        outcome = run_task(task, Runtime(limits=limits, on_progress=link.on_progress))
        if outcome.error:
            gc.collect()  # A traceback's cycles hold the job's arrays, and its deleted files open.
        link.send(outcome)
        if time.monotonic() - started > LONG_TASK_SECONDS:
            pa.default_memory_pool().release_unused()


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):
        main(int(sys.argv[1]))
