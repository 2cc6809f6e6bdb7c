"""Compiles inner loops with numba when they are first called, so that importing stays quick.

numba's cache watches only a loop's own file, and trusts whatever it reads. So a loop is cached under a
digest of all that goes into it, and each cached file has a checksum.
"""

import hashlib
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums run in vector lanes. Unlike full fast-math, it keeps NaN and infinity meaningful.
ANY_ORDER = {"reassoc", "nsz", "contract"}
# Is told of each loop that has no cache, before the wait for it.
COMPILING = logging.getLogger(__name__)
# How long to wait for another process that is compiling the same loop, and may have been stopped.
PATIENCE_SECONDS = 30

_unregistered: list[Callable[..., Any]] = []
_lock = threading.Lock()


def inlined(function: Function) -> Function:
    """Mark a helper that compiled loops call. They import it, and any constant, by its own name."""
    _unregistered.append(function)
    return function


def compiled(function: Function) -> Function:
    """A loop that does its arithmetic in the order written, without the GIL."""
    return _lazily(function, fastmath=False)


def compiled_sums(function: Function) -> Function:
    """A loop whose sums may be reordered. On one platform they still repeat exactly."""
    return _lazily(function, fastmath=ANY_ORDER)


def _lazily(function: Function, fastmath: bool | set[str]) -> Function:
    loop: _Loop | None = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal loop
        if loop is None:
            with _lock:
                loop = loop or _Loop(function, fastmath, arguments)
        return loop.run(arguments)

    return cast(Function, call)


class _Loop:
    def __init__(self, function: Any, fastmath: bool | set[str], first_arguments: tuple[Any, ...]) -> None:
        from numba import njit
        from numba.extending import register_jitable

        while _unregistered:
            register_jitable(forceinline=True, error_model="numpy")(_unregistered.pop())
        options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
        inputs = [function.__code__.co_firstlineno, fastmath and sorted(ANY_ORDER), *_inputs(function)]
        digest = hashlib.sha256(Path(__file__).read_bytes() + repr(inputs).encode()).hexdigest()[:16]
        # numba names a loop's files after it.
        function.__qualname__ = f"{function.__name__}-{digest}"
        self._uncached = self._dispatcher = njit(**options)(function)
        self._signatures = 0
        self.name = f"{Path(function.__code__.co_filename).stem}.{function.__name__}"
        with suppress(RuntimeError):  # No cache folder is writable.
            self._dispatcher = njit(cache=True, **options)(function)
        self._folder = self._dispatcher.stats.cache_path
        _remove([file for file in self._files() if digest not in file.name or _is_damaged(file)])
        if not {".nbc", ".sha256"} <= {file.suffix for file in self._files()}:
            COMPILING.debug(self.name)
            self._compile_in_turn(first_arguments)

    def _compile_in_turn(self, arguments: tuple[Any, ...]) -> None:
        """Of workers that start together, one compiles the loop and the rest load it. A fault is left to `run`."""
        from filelock import FileLock

        if self._folder:
            with suppress(Exception), FileLock(Path(self._folder, f"{self.name}.lock"), PATIENCE_SECONDS):
                self._dispatcher.compile(_signature(arguments))
                self._write_checksums()
                self._signatures = 1

    def run(self, arguments: tuple[Any, ...]) -> Any:
        dispatcher = self._dispatcher
        try:
            result = dispatcher(*arguments)
        except Exception as error:
            began = _signature(arguments) in dispatcher.signatures and not isinstance(error, OSError)
            if began or dispatcher is self._uncached:
                raise
            # The cache could not be read or written. The next process makes it anew.
            _remove(self._files())
            self._dispatcher = self._uncached
            return self.run(arguments)
        if self._signatures != (signatures := len(dispatcher.signatures)):
            self._signatures = signatures
            if dispatcher.stats.cache_misses:
                self._write_checksums()
        return result

    def _files(self) -> list[Path]:
        return list(Path(self._folder).glob(f"{self.name}-*")) if self._folder else []

    def _write_checksums(self) -> None:
        for file in self._files():
            if file.suffix == ".nbc":
                with suppress(OSError):
                    file.with_suffix(".sha256").write_bytes(hashlib.sha256(file.read_bytes()).digest())


def _signature(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    from numba import typeof

    return tuple(map(typeof, arguments))


def _inputs(value: Any, names: dict[str, Any] | None = None) -> Iterator[object]:
    """A function's code, and that of the helpers and constants which it names, as they are in this process."""
    if isinstance(value, FunctionType):
        yield value.__defaults__
        yield from _inputs(value.__code__, value.__globals__)
    elif isinstance(value, CodeType) and names:
        yield value.co_code, value.co_names
        for part in (*value.co_consts, *(names[name] for name in value.co_names if name in names)):
            yield from _inputs(part, names)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.tolist()
    else:
        yield getattr(value, "__name__", value)


def _is_damaged(file: Path) -> bool:
    """Damaged machine code would crash the process, where a damaged index only raises."""
    with suppress(OSError):
        if file.suffix == ".nbc":
            checksum = file.with_suffix(".sha256").read_bytes()  # Empty while another process writes it.
            return checksum not in (b"", hashlib.sha256(file.read_bytes()).digest())
    return False


def _remove(files: list[Path]) -> None:
    for file in files:
        with suppress(OSError):
            file.unlink()
