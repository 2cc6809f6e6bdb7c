"""What every process of a cluster sets up before it connects."""

import logging

import dask
from distributed import Security

from rebalance import __version__
from rebalance.process import ONE_HEAP, ONE_THREAD
from rebalance.settings import Settings

# The Dask resource of a worker that runs blocks. One of another version gets none of ours.
BLOCKS = f"rebalance-{__version__}-blocks"
# A worker that says nothing for this long counts as dead.
SILENCE_SECONDS = 30
DASK_CONFIG = {
    "distributed.scheduler.worker-ttl": f"{SILENCE_SECONDS}s",
    # Blocks hold little for long, so there is nothing to spill, and a paused worker would stall its jobs.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    "distributed.worker.profile.enabled": False,
    # Blocks run as they do in a local worker.
    "distributed.nanny.pre-spawn-environ": ONE_HEAP | ONE_THREAD,
    # These pages would be served without a key or TLS.
    "distributed.worker.http.routes": [],
    "distributed.scheduler.http.routes": [],
}


def configure_dask() -> None:
    dask.config.set(DASK_CONFIG)
    # Dask logs a failed task with its arguments, which hold cells.
    logger = logging.getLogger("distributed")
    logger.handlers.clear()
    logger.propagate = True
    logger.setLevel(logging.CRITICAL)


def security_of(settings: Settings) -> Security:
    """With TLS, each end proves itself to the other with a certificate from the one authority."""
    if settings.tls_ca_file is None:
        return Security()
    files = {
        f"tls_{role}_{kind}": str(path)
        for role in ("client", "scheduler", "worker")
        for kind, path in (("cert", settings.tls_cert), ("key", settings.tls_key))
    }
    return Security(require_encryption=True, tls_ca_file=str(settings.tls_ca_file), **files)
