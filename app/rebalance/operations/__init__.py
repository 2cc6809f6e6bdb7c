"""The few things that a job can be: a file and parameters in, a result and diagnostics out."""

from rebalance.models.diagnostics import Diagnostics
from rebalance.operations.delivering import Answer, diagnostics_header
from rebalance.operations.operation import Operation
from rebalance.operations.registry import JOB_KINDS, OPERATIONS, execute
from rebalance.operations.warming import warm_up

__all__ = ["JOB_KINDS", "OPERATIONS", "Answer", "Diagnostics", "Operation", "diagnostics_header", "execute", "warm_up"]
