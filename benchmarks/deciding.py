"""How long diagnose, compare and auto take with their defaults: python -m benchmarks.deciding FILE [FILE ...]"""

import sys
from pathlib import Path

from benchmarks.contenders import our_server
from benchmarks.workloads import Workload

if __name__ == "__main__":
    print("| Seconds | `diagnose` | `compare` | `auto` |\n|---|---|---|---|")
    with our_server() as server:
        for path in map(Path, sys.argv[1:]):
            cells = [
                f"{server.call(Workload('', name, None), path, 600):.2f}" for name in ("diagnose", "compare", "auto")
            ]
            print(f"| {path.name.partition('.')[0]} | " + " | ".join(cells) + " |", flush=True)
