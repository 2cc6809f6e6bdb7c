"""The Dask engine. It needs the `dask` extra, and a data folder that every machine shares.

The server submits each job as a future (`engine`). Dask cannot stop a task or bound its memory, so the task
runs the job in a child process (`slots`). The job's blocks are futures too (`blocks`), on other Dask workers
than the slots, so a job never holds a thread that its own blocks are waiting for.
"""

from importlib.util import find_spec

from rebalance.errors import RebalanceError

if find_spec("distributed") is None:
    raise RebalanceError("missing_extra", "A cluster needs Dask: pip install 'rebalance-service[dask]'")
