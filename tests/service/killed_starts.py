"""python -m tests.service.killed_starts DATA_DIR

Starts the service again and again. Each start is sent SIGKILL a little later than the last, just before it
renames, links or removes a file or runs a statement. Prints how many were killed before one got through.
"""

import asyncio
import os
import signal
import sys
from itertools import count

from sqlalchemy import Engine, event

from rebalance.jobs.pool import LocalPool
from rebalance.jobs.replica import holding_a_place
from rebalance.jobs.service import Service
from rebalance.settings import Settings

STRIDE = 5


async def start(settings: Settings, last_step: int) -> None:
    steps = count()

    def step(*_):
        if next(steps) == last_step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(lambda name, _: name in ("os.rename", "os.link", "os.remove", "os.rmdir") and step())
    event.listen(Engine, "before_cursor_execute", step)
    event.listen(Engine, "commit", step)
    with holding_a_place(settings) as replica:
        async with Service(settings, LocalPool(0, settings), replica).running():
            os._exit(0)


if __name__ == "__main__":
    for kills in count():
        if not (child := os.fork()):
            asyncio.run(start(Settings(data_dir=sys.argv[1], keep_seconds=3e9), kills * STRIDE))
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            print(kills)
            sys.exit(status)
