"""Every method and operation on every shape of table, beside the peer, to find what is slow:

    python -m benchmarks.matrix [--doors http command call] [--patience 10] [--log FILE]

A cell is the ratio, in bold where it misses its goal and with † where our memory is the greater. The peer gets three
times as long as we took, and at least two seconds; ≥ says that it was stopped. Where it has no answer, the cell is our
seconds, and … is past our patience. Each side is started once for a shape, and again after it is stopped.
"""

import argparse
import json
import tempfile
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path

from benchmarks.contenders import DOORS
from benchmarks.measuring import TOO_LONG, Measured, measure, usual_goal
from benchmarks.workloads import OPERATIONS, SHAPES, Workload, needed_fields
from rebalance.methods import METHODS

BUDGET_SECONDS = 0.4
# These come last, since scikit-learn would stay in the memory of all that follow.
FITTING = ("instance-hardness", "calibrate", "compare", "auto")


class Side(ExitStack):
    """A contender that is replaced when a call had to be stopped."""

    def __init__(self, start) -> None:
        super().__init__()
        self._start, self._contender = start, None

    def measure(self, workload: Workload, source: Path, patience: float) -> Measured | str:
        self._contender = self._contender or self.enter_context(self._start())
        self._contender.forget_peak()
        found = measure(self._contender, workload, source, patience, BUDGET_SECONDS)
        if found == TOO_LONG:
            self.close()
            self._contender = None
        return found


def peers_patience(ours: Measured) -> float:
    return max(3 * ours.warm, 2)


def cell(ours: Measured | str, peer: Measured | str) -> str:
    if isinstance(ours, str):
        return "…" if ours == TOO_LONG else ours
    if peer == TOO_LONG:
        return f"≥ {int(peers_patience(ours) / ours.warm + 1e-9)}×"
    if isinstance(peer, str):
        return f"{ours.warm:.2g} s"
    ratio = peer.warm / ours.warm
    text = f"{ratio:.1f}×" if ratio < 10 else f"{ratio:.0f}×"
    return (f"**{text}**" if ratio < usual_goal(peer.warm) else text) + "†" * (ours.peak_bytes > peer.peak_bytes)


def column(door: str, shape: Workload, source: Path, options: argparse.Namespace) -> list[str]:
    cells = []
    with Side(DOORS[door][0]) as our_side, Side(DOORS[door][1]) as peers_side:
        for method in options.methods:
            workload, peer = replace(shape, method=method, fields=needed_fields(method)), "none"
            ours = our_side.measure(workload, source, options.patience)
            if workload.has_peer and isinstance(ours, Measured):
                peer = peers_side.measure(workload, source, peers_patience(ours))
            cells.append(cell(ours, peer))
            if options.log:
                record = {"door": door, "shape": shape.name, "method": method, "ours": ours, "peer": peer}
                with options.log.open("a") as log:
                    print(json.dumps(record | {"cell": cells[-1]}, default=asdict), file=log)
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--doors", nargs="+", choices=DOORS, default=list(DOORS))
    for_classes = [name for name, method in METHODS.items() if method.plan or method.steps]
    parser.add_argument(
        "--methods", nargs="+", default=sorted([*for_classes, "auto", *OPERATIONS], key=FITTING.__contains__)
    )
    parser.add_argument("--without", nargs="+", default=[], help="methods to leave out")
    parser.add_argument("--only", nargs="+", default=[""], help="the shapes whose name has one of these words")
    parser.add_argument("--patience", type=float, default=10, help="seconds to wait for one call of ours")
    parser.add_argument("--log", type=Path, help="gets each cell's seconds and peak memory, as JSON lines")
    options = parser.parse_args()
    options.methods = [method for method in options.methods if method not in options.without]
    shapes = [shape for shape in SHAPES if any(word in shape.name for word in options.only)]
    with tempfile.TemporaryDirectory() as folder:
        sources = [shape.save(Path(folder), str(number)) for number, shape in enumerate(shapes)]
        for door in options.doors:
            columns = [column(door, *pair, options) for pair in zip(shapes, sources, strict=True)]
            print(
                f"\n| {door} | "
                + " | ".join(shape.name for shape in shapes)
                + " |\n"
                + "|---" * (len(shapes) + 1)
                + "|"
            )
            for method, cells in zip(options.methods, zip(*columns, strict=True), strict=True):
                print(f"| `{method}` | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
