"""Times one workload on one contender, and says what ratio it is to reach."""

import statistics
from dataclasses import dataclass
from pathlib import Path

from benchmarks.contenders import Contender, FailedError
from benchmarks.workloads import Workload

FAILS, REFUSED, TOO_LONG = "fails", "refused", "too long"


@dataclass(frozen=True)
class Measured:
    first: float
    warm: float
    peak_bytes: int | None

    @property
    def mebibytes(self) -> str:
        return f"{self.peak_bytes / 2**20:,.0f}" if self.peak_bytes else ""


def measure(
    contender: Contender, workload: Workload, source: Path, patience: float, budget: float = 3
) -> Measured | str:
    """The median of up to seven calls after the first. A first call of three budgets stands for a warm one."""
    seconds = []
    try:
        while len(seconds) < 8 and sum(seconds) < budget * (3 if len(seconds) < 4 else 1):
            seconds.append(contender.call(workload, source, patience))
    except TimeoutError:
        return TOO_LONG
    except (FailedError, ConnectionError) as error:
        return REFUSED if "its limit is" in str(error) else FAILS
    return Measured(seconds[0], statistics.median(seconds[1:] or seconds), contender.peak_bytes())


def usual_goal(peer_seconds: float) -> int:
    return 2 if peer_seconds >= 0.05 else 1
