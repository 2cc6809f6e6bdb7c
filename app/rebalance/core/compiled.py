"""Compiles inner loops with numba when they are first called, so that importing stays quick."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums run in vector lanes. Unlike full fast-math, it keeps NaN and infinity meaningful.
ANY_ORDER = {"reassoc", "nsz", "contract"}

_unregistered: list[Callable[..., Any]] = []
_lock = threading.Lock()


def inlined(function: Function) -> Function:
    """Mark a helper that compiled loops call."""
    _unregistered.append(function)
    return function


def compiled(function: Function) -> Function:
    """A loop that does its arithmetic in the order written, without the GIL."""
    return _lazily(function, fastmath=False)


def compiled_sums(function: Function) -> Function:
    """A loop whose sums may be reordered. On one platform they still repeat exactly."""
    return _lazily(function, fastmath=ANY_ORDER)


def _lazily(function: Function, fastmath: bool | set[str]) -> Function:
    machine_code: Any = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal machine_code
        if machine_code is None:
            with _lock:
                machine_code = machine_code or _jit(function, fastmath)
        return machine_code(*arguments)

    return cast(Function, call)


def _jit(function: Callable[..., Any], fastmath: bool | set[str]) -> Any:
    from numba import njit
    from numba.core.runtime import rtsys
    from numba.extending import register_jitable

    while _unregistered:
        register_jitable(forceinline=True, error_model="numpy")(_unregistered.pop())
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        loop = njit(cache=True, **options)(function)
    except RuntimeError:  # No cache folder is writable.
        return njit(**options)(function)

    def load_cached(signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return loop._cache._load_overload(signature, context)

    # numba would first set up its whole compiler, which is a quarter of a short command's time and which cached
    # code does not need. This reaches into numba, so pyproject.toml holds it to one minor version.
    loop._cache.load_overload = load_cached
    return loop
