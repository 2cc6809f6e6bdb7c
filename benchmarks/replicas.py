"""Three replicas take jobs while they are killed and paused and PostgreSQL restarts. Run it from the checkout:

    python -m benchmarks.replicas [--jobs 2000] [--rounds 3]

It exits with 1 if a job is lost, has two results or other bytes than on a quiet run, or if a callback never comes.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from tests.service.chaos import run_chaos
from tests.service.postgres import running_postgres


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3, help="Each has a kill, a pause and a database crash.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, running_postgres() as postgres:
        found = run_chaos(Path(folder), postgres, options.jobs, replicas=3, rounds=options.rounds)
    print(json.dumps(found.figures | {"faults": found.faults}, indent=1))
    sys.exit(bool(found.faults))


if __name__ == "__main__":
    main()
