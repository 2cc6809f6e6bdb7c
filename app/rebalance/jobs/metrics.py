"""What /metrics reports."""

from prometheus_client import Counter, Gauge, Histogram

SECONDS = (0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300, 1800)

REQUESTS = Counter("rebalance_requests", "HTTP requests answered.", ["method", "route", "status"])
REQUEST_SECONDS = Histogram("rebalance_request_seconds", "Time to answer.", ["route"], buckets=SECONDS)
JOBS = Counter("rebalance_jobs", "Jobs ended.", ["operation", "status"])
JOB_SECONDS = Histogram("rebalance_job_seconds", "Time on a worker.", ["operation"], buckets=SECONDS)
CALLBACKS = Counter("rebalance_callbacks", "Tries at sending a callback.", ["outcome"])
JOBS_QUEUED = Gauge("rebalance_jobs_queued", "Jobs waiting for a worker.")
JOBS_RUNNING = Gauge("rebalance_jobs_running", "Jobs on a worker.")
WORKERS_READY = Gauge("rebalance_workers_ready", "Warm workers, busy or idle.")
WORKER_RESTARTS = Counter("rebalance_worker_restarts", "Workers replaced.")
