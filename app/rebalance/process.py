"""Settings for a process that is ours alone: a worker, or the command. Python callers keep their own."""

import atexit
import gc
import sys

# Our threads own the cores. A library reads these as it is loaded.
ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"], "1")
# An array of this size or more is mapped on its own, and goes back to the system when it is freed.
MAPPED_BYTES = 32 << 20
# Arrow, NumPy and all threads reuse each other's freed blocks: a quarter off a worker's peak memory in SMOTE.
ONE_HEAP = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(MAPPED_BYTES),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


def put_off_collecting() -> None:
    """Collecting among freshly imported modules adds a tenth to a short command, and again at exit two fifths."""
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


def hide_pandas() -> None:
    """Where it is installed, Arrow and scikit-learn would import it: a fifth more time for a short command."""
    sys.meta_path.insert(0, _NoPandas())


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)
