"""The defaults fit the container, and not its host."""

import subprocess
import sys

from tests.service.servers import environment

UNDER_A_QUOTA_OF_THREE_CORES = """
import builtins, io, os
quota, real_open, exists = "/sys/fs/cgroup/cpu.max", open, os.path.exists
os.cpu_count, os.sched_getaffinity = lambda: 64, lambda _: set(range(64))
os.path.exists = lambda path: path == quota or exists(path)
builtins.open = lambda path, *a, **k: io.StringIO("300000 100000") if path == quota else real_open(path, *a, **k)

from rebalance.core.runtime import Runtime
from rebalance.settings import Settings
print(Settings().workers, Runtime().threads)
"""


def test_workers_and_threads_are_sized_to_a_cpu_quota():
    printed = subprocess.check_output([sys.executable, "-c", UNDER_A_QUOTA_OF_THREE_CORES], env=environment())
    assert printed.split() == [b"4", b"3"]
