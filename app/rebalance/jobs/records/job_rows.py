"""Adding, finding, listing and removing jobs and datasets."""

import logging
from collections.abc import Sequence
from typing import Any, get_args

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, delete, or_, select, update

from rebalance.jobs.job import UNFINISHED, Job
from rebalance.jobs.logs import log
from rebalance.jobs.records import Lease, PageFilter, folders
from rebalance.jobs.records.database import clock, upsert
from rebalance.jobs.records.rows import job_of, row_of, state_of
from rebalance.jobs.records.schema import datasets, jobs
from rebalance.models.jobs import Dataset, Status

BATCH = 500


def add_job(db: Connection, job: Job) -> bool:
    """Queue a job and keep its folder. False if its idempotency key already stands for a stored job."""
    added = db.scalar(upsert(db, jobs).on_conflict_do_nothing().returning(jobs.c.id), row_of(job))
    if added:
        folders.keep(db, job.id)
    else:
        folders.discard(db, [job.id])
    return bool(added)


def import_jobs(db: Connection, imported: Sequence[Job]) -> None:
    """Add jobs in any state, passing over those that are there already."""
    adding = upsert(db, jobs).on_conflict_do_nothing(index_elements=["id"])
    if calls := [row_of(job) for job in imported if not job.durable]:
        db.execute(adding, calls)
    for job in (job for job in imported if job.durable):
        if job.idempotency:  # An earlier job may have had the key, and expired just before it could be removed.
            others = jobs.c.idempotency_key == job.idempotency.key, jobs.c.id != job.id
            db.execute(update(jobs).where(*others).values(idempotency_key=None))
        db.execute(adding, row_of(job))
        folders.keep(db, job.id)


def save_calls(db: Connection, calls: Sequence[Job], lease: Lease) -> list[str]:
    """Record waiting calls, and return the ids of those that someone has asked to cancel."""
    if lease not in db.info:  # Building it costs more than a few calls do, so it is kept with the connection.
        adding = upsert(db, jobs).values(holder=lease.replica, lease_until=clock(db) + lease.seconds)
        changed = {name: adding.excluded[name] for name in (*state_of(calls[0]), "lease_until")}
        unfinished = jobs.c.finished_at.is_(None)
        db.info[lease] = adding.on_conflict_do_update(index_elements=["id"], set_=changed, where=unfinished)
    db.execute(db.info[lease], [row_of(call) for call in calls])
    live = [call.id for call in calls if not call.ended]
    return list(db.scalars(select(jobs.c.id).where(jobs.c.id.in_(live), jobs.c.cancel_asked))) if live else []


def find_job(db: Connection, id: str) -> Job | None:
    row = db.execute(select(jobs).where(jobs.c.id == id)).first()
    return job_of(row) if row else None


def job_by_key(db: Connection, keys: Sequence[str]) -> Job | None:
    keyed = select(jobs).where(jobs.c.idempotency_key.in_(keys))
    row = db.execute(keyed.order_by(jobs.c.durable.desc(), jobs.c.id.desc()).limit(1)).first()
    return job_of(row) if row else None


def list_jobs(db: Connection, page_filter: PageFilter) -> list[Job]:
    """Without their diagnostics and lineage."""
    rows = [row for query in page_queries(page_filter) for row in db.execute(query)]
    return [job_of(row) for row in sorted(rows, key=lambda row: row.id, reverse=True)[: page_filter.limit]]


def page_queries(page_filter: PageFilter) -> list[Select[Any]]:
    """Each reads one stretch of an index, which is in the order wanted. So a page costs a page."""
    query = select(*(column for column in jobs.c if column is not jobs.c.findings))
    query = _page(query, jobs, page_filter).where(
        or_(jobs.c.finished_at.is_(None), jobs.c.finished_at > page_filter.kept_since)
    )
    statuses = set(page_filter.statuses or (get_args(Status) if page_filter.operations else ()))
    queries = [query.where(jobs.c.operation == name) for name in set(page_filter.operations)] or [query]
    return [each.where(jobs.c.status == status) for each in queries for status in statuses] or queries


def queued_ids(db: Connection, owner: str) -> list[str]:
    return list(db.scalars(select(jobs.c.id).where(jobs.c.status == "queued", jobs.c.owner == owner)))


def remove_job(db: Connection, id: str) -> None:
    _remove(db, jobs, jobs.c.id == id, jobs.c.status.not_in(UNFINISHED))


def add_dataset(db: Connection, dataset: Dataset, owner: str) -> None:
    row = {"id": dataset.id, "owner": owner, "expires_at": dataset.expires_at.timestamp()}
    db.execute(upsert(db, datasets).on_conflict_do_nothing(), row | {"record": dataset.model_dump_json()})
    folders.keep(db, dataset.id)


def find_dataset(db: Connection, id: str, owner: str) -> Dataset | None:
    own = select(datasets).where(datasets.c.id == id, datasets.c.owner == owner, datasets.c.expires_at > clock(db))
    row = db.execute(own).first()
    return _dataset_of(row) if row else None


def list_datasets(db: Connection, page_filter: PageFilter) -> list[Dataset]:
    rows = db.execute(_page(select(datasets), datasets, page_filter).where(datasets.c.expires_at > clock(db)))
    return [dataset for row in rows if (dataset := _dataset_of(row))]


def remove_dataset(db: Connection, id: str) -> None:
    _remove(db, datasets, datasets.c.id == id)


def remove_expired(db: Connection, kept_since: float, most_calls: int) -> bool:
    """Remove a batch of jobs and datasets, and tell whether there may be more."""
    # Waiting calls can come by the hundred a second, so their records are bounded in number too.
    calls = select(jobs.c.finished_at).where(~jobs.c.durable, jobs.c.finished_at.is_not(None))
    surplus_until = db.scalar(calls.order_by(jobs.c.finished_at.desc()).offset(most_calls).limit(1)) or 0
    removed = [
        _remove(db, jobs, jobs.c.durable.in_([True, False]), jobs.c.finished_at <= kept_since),
        _remove(db, jobs, ~jobs.c.durable, jobs.c.finished_at <= surplus_until, jobs.c.callback_due.is_(None)),
        _remove(db, datasets, datasets.c.expires_at <= clock(db)),
    ]
    return BATCH in removed


def _remove(db: Connection, table: Table, *conditions: ColumnElement[bool]) -> int:
    found = list(db.scalars(select(table.c.id).where(*conditions).limit(BATCH)))
    if found:
        db.execute(delete(table).where(table.c.id.in_(found)))
        folders.discard(db, found)
    return len(found)


def _page(query: Select[Any], table: Table, page_filter: PageFilter) -> Select[Any]:
    query = query.where(table.c.owner == page_filter.owner)
    if page_filter.below:
        query = query.where(table.c.id < page_filter.below)
    if page_filter.above:
        query = query.where(table.c.id > page_filter.above)
    return query.order_by(table.c.id.desc()).limit(page_filter.limit)


def _dataset_of(row: Row[Any]) -> Dataset | None:
    try:
        return Dataset.model_validate_json(row.record)
    except ValueError:
        log("record_damaged", logging.ERROR, dataset=row.id)
        return None
