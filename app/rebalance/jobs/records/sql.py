"""The records, in SQLite or PostgreSQL.

Each call is one transaction. It raises OutageError if the database does not answer, and may then have happened or not.
"""

from rebalance.jobs.records import folders, job_rows, leases
from rebalance.jobs.records.database import Database, upgrade


class Records:
    def __init__(self, database: Database) -> None:
        reading, writing = database.reading, database.writing
        self.upgrade = writing(upgrade, seconds=None)

        self.add_job = writing(job_rows.add_job)
        self.job = reading(job_rows.find_job)
        self.job_by_key = reading(job_rows.job_by_key)
        self.jobs = reading(job_rows.list_jobs)
        self.queued_ids = reading(job_rows.queued_ids)
        self.save_calls = writing(job_rows.save_calls)
        self.remove_job = writing(job_rows.remove_job)
        self.remove_expired = writing(job_rows.remove_expired)
        self.import_jobs = writing(job_rows.import_jobs, seconds=None)

        self.overview = reading(leases.overview)
        self.claim = writing(leases.claim)
        self.renew = writing(leases.renew)
        self.release = writing(leases.release)
        self.take_over = writing(leases.take_over)
        self.ask_to_cancel = writing(leases.ask_to_cancel)
        self.claim_callbacks = writing(leases.claim_callbacks)
        self.save_callback = writing(leases.save_callback)

        self.add_dataset = writing(job_rows.add_dataset)
        self.dataset = reading(job_rows.find_dataset)
        self.datasets = reading(job_rows.list_datasets)
        self.remove_dataset = writing(job_rows.remove_dataset)

        self.charge = writing(folders.charge)
        self.discarded_folders = reading(folders.discarded)
        self.forget_folders = writing(folders.forget)
        self.name_owners = writing(folders.name_owners, seconds=None)
        self.storage_id = writing(folders.storage_id)
