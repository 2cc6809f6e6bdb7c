"""Which replica runs which job, and which sends which callback."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, delete, func, select, update

from rebalance.jobs.job import UNFINISHED, Job, now
from rebalance.jobs.records import Lane, Lease, Overview, folders
from rebalance.jobs.records.database import clock
from rebalance.jobs.records.rows import DAMAGED, due, job_of, state_of
from rebalance.jobs.records.schema import jobs, usage
from rebalance.models.jobs import Callback

_GROUPS = (jobs.c.owner, jobs.c.status, jobs.c.large, jobs.c.holder)
_COUNTS = select(*_GROUPS, func.count(), func.min(jobs.c.id)).where(jobs.c.status.in_(UNFINISHED)).group_by(*_GROUPS)
_USAGE = select(usage.c.owner, usage.c.size)
_NEXT_CALLBACK = select(func.min(jobs.c.callback_due)).where(jobs.c.callback_due.is_not(None))


def overview(db: Connection, lease: Lease) -> Overview:
    lanes, elsewhere = [], {status: Counter[str]() for status in UNFINISHED}
    for owner, status, large, holder, count, oldest in db.execute(_COUNTS):
        if holder is None:
            lanes.append(Lane(owner, large, count, oldest))
        elif holder != lease.replica:
            elsewhere[status][owner] += count
    callback_due = db.scalar(_NEXT_CALLBACK)
    stored = {row.owner: row.size for row in db.execute(_USAGE)}
    is_due = callback_due is not None and callback_due <= now().timestamp()
    return Overview(lanes, elsewhere["queued"], elsewhere["running"], stored, is_due)


def claim(db: Connection, lane: Lane, lease: Lease) -> Job | None:
    """Start a new try at the lane's oldest job."""
    in_lane = jobs.c.status == "queued", jobs.c.owner == lane.owner, jobs.c.large == lane.large
    for job in _locked(db, select(jobs).where(*in_lane, jobs.c.holder.is_(None)).order_by(jobs.c.id).limit(1)):
        job.status, job.started_at = "running", now()
        job.attempts += 1
        _hold(db, job.id, lease, **state_of(job))
        return job
    return None


def renew(db: Connection, held: Sequence[Job], lease: Lease) -> dict[tuple[str, int], bool]:
    """Write progress. For each try that is still held, by id and number: whether to cancel it."""
    found = {}
    for job in held:
        values = {"lease_until": clock(db) + lease.seconds, "progress": job.progress, "stage": job.stage}
        renewing = update(jobs).where(_fence(job, lease), jobs.c.finished_at.is_(None)).values(values)
        if (asked := db.scalar(renewing.returning(jobs.c.cancel_asked))) is not None:
            found[job.id, job.attempts] = asked
    return found


def release(db: Connection, job: Job, lease: Lease) -> bool:
    """Write a job's end, or queue it again. False, with nothing written, if that try is no longer held."""
    # An ended job keeps its holder, so that writing its end again, after an answer that was lost, succeeds too.
    values = state_of(job) | {"lease_until": None, "holder": lease.replica if job.ended else None}
    if not db.execute(update(jobs).where(_fence(job, lease)).values(values)).rowcount:
        return False
    if job.status in ("failed", "cancelled"):
        folders.discard(db, [job.id])
    return True


def take_over(db: Connection, lease: Lease, restarted: bool) -> list[Job]:
    """Hold the jobs whose lease has run out, or after a restart those that this replica had."""
    lapsed = jobs.c.holder == lease.replica if restarted else jobs.c.lease_until < clock(db)
    found = _locked(db, select(jobs).where(jobs.c.status.in_(UNFINISHED), lapsed))
    for job in found:
        if job.durable:
            _hold(db, job.id, lease)
        else:  # Its connection went with its replica.
            db.execute(delete(jobs).where(jobs.c.id == job.id))
    return [job for job in found if job.durable]


def ask_to_cancel(db: Connection, id: str, lease: Lease) -> Job | None:
    """Tell a job's holder. If it has none, hold it and return it."""
    unfinished = jobs.c.id == id, jobs.c.status.in_(UNFINISHED)
    db.execute(update(jobs).where(*unfinished).values(cancel_asked=True))
    for job in _locked(db, select(jobs).where(*unfinished, jobs.c.holder.is_(None))):
        _hold(db, id, lease)
        return job
    return None


def claim_callbacks(db: Connection, most: int, seconds: float) -> list[Job]:
    """Jobs whose callback is due. It falls due again after `seconds`, should no outcome be saved."""
    moment = now().timestamp()
    found = _locked(db, select(jobs).where(jobs.c.callback_due <= moment).order_by(jobs.c.callback_due).limit(most))
    db.execute(update(jobs).where(jobs.c.id.in_([job.id for job in found])).values(callback_due=moment + seconds))
    return found


def save_callback(db: Connection, id: str, callback: Callback) -> None:
    pending = select(jobs).where(jobs.c.id == id, jobs.c.callback_due.is_not(None))
    for job in _locked(db, pending, skip_locked=False):
        job.callback = callback
        values = {"record": state_of(job)["record"], "callback_due": due(callback)}
        db.execute(update(jobs).where(jobs.c.id == id).values(values))


def _fence(job: Job, lease: Lease) -> ColumnElement[bool]:
    return and_(jobs.c.id == job.id, jobs.c.attempts == job.attempts, jobs.c.holder == lease.replica)


def _hold(db: Connection, id: str, lease: Lease, **values: Any) -> None:
    values |= {"holder": lease.replica, "lease_until": clock(db) + lease.seconds}
    db.execute(update(jobs).where(jobs.c.id == id).values(values))


def _locked(db: Connection, query: Select[Any], skip_locked: bool = True) -> list[Job]:
    """A damaged record is taken out of the queue as it stands, so that it holds up no other."""
    found = [job_of(row) for row in db.execute(query.with_for_update(skip_locked=skip_locked))]
    if damaged := [job.id for job in found if job.error is DAMAGED]:
        db.execute(update(jobs).where(jobs.c.id.in_(damaged)).values(status="failed", callback_due=None))
    return [job for job in found if job.error is not DAMAGED]
