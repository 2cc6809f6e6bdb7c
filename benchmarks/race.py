"""Races the service against FastAPI around pandas and imbalanced-learn. Run it from the checkout:

    python -m benchmarks.race [--data FOLDER] [--doors http command call]

It prints a Markdown table. Each side starts afresh for each row, answers once (the "first" column), and
is then timed warm: the median of up to seven calls, from the first byte sent to the last byte received.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.contenders import DOORS
from benchmarks.measuring import TOO_LONG, Measured, measure, usual_goal
from benchmarks.workloads import Workload, headline


def afresh(start, workload: Workload, source: Path, patience: float) -> Measured | str:
    with start() as contender:
        found = measure(contender, workload, source, patience)
    return f"over {patience:g} s" if found == TOO_LONG else found


def row(workload: Workload, door: str, ours: Measured | str, peer: Measured | str) -> str:
    ratio = goal = ""
    if isinstance(ours, Measured) and isinstance(peer, Measured):
        wanted = (door == "http" and workload.goal) or usual_goal(peer.warm)
        ratio, goal = f"**{peer.warm / ours.warm:,.1f}×**", f"{wanted:g}×{' missed' * (peer.warm < wanted * ours.warm)}"
    seconds = [side if isinstance(side, str) else f"{side.warm:.3g} s" for side in (peer, ours)]
    memory = ["" if isinstance(side, str) else side.mebibytes for side in (peer, ours)]
    first = "" if isinstance(ours, str) else f"{ours.first:.3g} s"
    return (
        "| " + " | ".join([door, f"`{workload.method}`", workload.name, *seconds, ratio, goal, first, *memory]) + " |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, help="a folder with creditcard_fraud, adult, phoneme and pima as CSV")
    parser.add_argument("--doors", nargs="+", choices=DOORS, default=list(DOORS))
    parser.add_argument("--only", nargs="+", default=[""], help="the rows whose method or table has one of these words")
    parser.add_argument("--patience", type=float, default=300, help="seconds to wait for one call")
    options = parser.parse_args()
    print(
        "| Door | Method | Table | Peer | Ours | Ratio | Goal | Our first | Peer MiB | Our MiB |\n" + "|---" * 10 + "|"
    )
    for workload in headline(options.data):
        if not any(word in f"{workload.method} {workload.name}" for word in options.only):
            continue
        with tempfile.TemporaryDirectory() as folder:
            arguments = workload, workload.save(Path(folder)), options.patience
            for door in (door for door in options.doors if door in workload.doors):
                ours, peer = DOORS[door]
                measured = afresh(ours, *arguments), afresh(peer, *arguments)
                print(row(workload, door, *measured), flush=True)


if __name__ == "__main__":
    main()
