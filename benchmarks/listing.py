"""Times pages of GET /v1/jobs with a thousand records and with a million. Run it from the checkout:

python -m benchmarks.listing [--records 1000000] [--postgres]
"""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from rebalance.jobs.records.database import Database
from tests.service.calls import ended, submit
from tests.service.postgres import running_postgres
from tests.service.servers import running_server

# Copies of one real job, under made-up ids. One in a hundred has failed.
COPIES = """
WITH RECURSIVE numbers(n) AS (SELECT {start} UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {stop})
INSERT INTO jobs (id, owner, operation, status, durable, large, attempts, cancel_asked, progress, finished_at, record,
                  findings)
SELECT '0' || (100000000 + n), owner, operation, CASE WHEN n / 100 * 100 = n THEN 'failed' ELSE status END, durable,
       large, attempts, cancel_asked, progress, finished_at, record, '{{}}'
FROM numbers, jobs WHERE id = '{model}'
"""
PAGES = [
    "",
    "after=0100000500",
    "status=succeeded",
    "status=failed&limit=10",
    "operation=resample/smote",
    "status=queued",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        url = stack.enter_context(running_postgres()).new_database() if options.postgres else ""
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(running_server(folder, database_url=url))
        database = stack.enter_context(closing(Database(url, server.data_dir)))
        model = ended(server.client, submit(server.client))["id"]

        def milliseconds(query: str) -> float:
            started = time.perf_counter()
            server.client.get(f"/v1/jobs?{query}").raise_for_status()
            return (time.perf_counter() - started) * 1000

        for start, stop in [(0, 1000), (1000, options.records)]:
            with database.engine.begin() as db:
                db.exec_driver_sql(COPIES.format(start=start, stop=stop, model=model))
                if options.postgres:  # As it would have done by itself, had they come over time.
                    db.exec_driver_sql("ANALYZE")
            for query in PAGES:
                median = statistics.median(milliseconds(query) for _ in range(50))
                print(f"{stop:>9,} records  {median:6.1f} ms  /v1/jobs?{query}")


if __name__ == "__main__":
    main()
