"""How many cores a job has, and keeping libraries from taking them."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache, lru_cache
from typing import Any

from rebalance.process import ONE_THREAD

_STARTED_ON_ONE_THREAD = all(os.environ.get(name) == "1" for name in ONE_THREAD)


@cache
def usable_cores() -> int:
    """Within the process's affinity and a container's CPU quota."""
    from joblib import cpu_count

    return int(cpu_count())


def one_thread() -> AbstractContextManager[Any]:
    """Hold BLAS and OpenMP to one thread, so that their sums repeat and our threads own the cores.

    OpenMP's limit is per thread: enter this around a scikit-learn fit, after importing it.
    """
    if _STARTED_ON_ONE_THREAD:
        return nullcontext()
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(_modules_loaded: int) -> Any:
    """Finding the libraries takes milliseconds, and only an import can add one."""
    import scipy.linalg.cython_blas  # noqa: F401  (compiled loops call this BLAS)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
