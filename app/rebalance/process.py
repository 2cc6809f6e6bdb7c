"""Settings for a process that is ours alone: a worker, or the command. Python callers keep their own."""

import atexit
import gc
import sys

# Our threads own the cores. A library reads these as it is loaded.
ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"], "1")
# An array of this size or more is mapped on its own, and goes back to the system when it is freed.
MAPPED_BYTES = 32 << 20
# Arrow, NumPy and all threads reuse each other's freed blocks, where each would otherwise fault in pages of its own.
ONE_HEAP = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(MAPPED_BYTES),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


def put_off_collecting() -> None:
    """Collecting garbage among freshly imported modules, and again at exit, is a fifth of a short run."""
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


def resume_collecting() -> None:
    """For a process that goes on. Collections pass over all that it has imported."""
    gc.freeze()
    gc.set_threshold(10_000)


def hide_pandas() -> None:
    """Where it is installed, Arrow and scikit-learn would import it: 50 MB and 0.3 s for nothing."""
    sys.meta_path.insert(0, _NoPandas())


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)
