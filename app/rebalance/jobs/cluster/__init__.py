"""The Dask engine. It needs the `dask` extra, and a data folder that every machine shares.

The server submits each job as a future (`engine`). Dask cannot stop a task or bound its memory, so the task
runs the job in a child process (`slots`). The job's blocks are futures too (`blocks`), on other Dask workers
than the slots, so a job never holds a thread that its own blocks are waiting for.
"""

from rebalance.errors import import_extra

import_extra("distributed", "dask", "A cluster")
