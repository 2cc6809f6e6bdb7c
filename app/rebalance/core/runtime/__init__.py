"""What surrounds a running job: its limits, progress, warnings, cores and the map over its blocks."""

from rebalance.core.runtime.context import Runtime, current, running
from rebalance.core.runtime.cores import one_thread, usable_cores
from rebalance.core.runtime.mapping import WORTH_THREADS, Result, map_blocks, run_block
from rebalance.core.runtime.stages import stage
from rebalance.core.runtime.warning import collecting_warnings, warn, warnings_so_far

__all__ = [
    "WORTH_THREADS",
    "Result",
    "Runtime",
    "collecting_warnings",
    "current",
    "map_blocks",
    "one_thread",
    "run_block",
    "running",
    "stage",
    "usable_cores",
    "warn",
    "warnings_so_far",
]
