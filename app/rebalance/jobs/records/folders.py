"""Whose the stored folders are, how large, and when they are to go."""

from collections import Counter
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete, select, update

from rebalance.jobs.records.database import clock, upsert
from rebalance.jobs.records.schema import datasets, folders, jobs, key_names, storage, usage
from rebalance.jobs.space import over_quota

# How long a folder may take to be written, before its record is.
WRITING_SECONDS = 3600


def charge(db: Connection, id: str, owner: str, size: int, quota: int | None) -> None:
    """Count a folder as this large, before it is written. One that no record comes to keep is discarded."""
    new = {"id": id, "owner": owner, "size": 0, "discard_at": clock(db) + WRITING_SECONDS}
    db.execute(upsert(db, folders).values(new).on_conflict_do_nothing())
    before = db.execute(select(folders).where(folders.c.id == id).with_for_update()).one()
    db.execute(update(folders).where(folders.c.id == id).values(size=size))
    total = _count(db, before.owner, size - before.size)
    if quota is not None and size > before.size and total > quota:
        raise over_quota(quota)


def keep(db: Connection, id: str) -> None:
    db.execute(update(folders).where(folders.c.id == id).values(discard_at=None))


def discard(db: Connection, ids: Sequence[str]) -> None:
    db.execute(update(folders).where(folders.c.id.in_(ids)).values(discard_at=0))


def discarded(db: Connection) -> list[str]:
    return list(db.scalars(select(folders.c.id).where(folders.c.discard_at <= clock(db)).limit(200)))


def forget(db: Connection, ids: Sequence[str]) -> None:
    freed = Counter[str]()
    gone = delete(folders).where(folders.c.id.in_(ids), folders.c.discard_at.is_not(None))
    for owner, size in db.execute(gone.returning(folders.c.owner, folders.c.size)).all():
        freed[owner] += size
    for owner in sorted(freed):
        _count(db, owner, -freed[owner])


def name_owners(db: Connection, names: Mapping[str, str]) -> dict[str, str]:
    """Move records from these keys' digests to their names. Returns the names of all digests ever moved."""
    for digest, name in sorted(names.items()):
        naming = upsert(db, key_names).values(digest=digest, name=name)
        db.execute(naming.on_conflict_do_update(index_elements=["digest"], set_={"name": name}))
        for table in (jobs, datasets, folders):
            db.execute(update(table).where(table.c.owner == digest).values(owner=name))
        _count(db, name, db.scalar(delete(usage).where(usage.c.owner == digest).returning(usage.c.size)) or 0)
    return {row.digest: row.name for row in db.execute(select(key_names))}


def storage_id(db: Connection, proposed: str | None) -> str | None:
    """The mark of the storage that belongs with these records. The first that is proposed stays."""
    if proposed:
        db.execute(upsert(db, storage).values(only_row=1, id=proposed).on_conflict_do_nothing())
    return db.scalar(select(storage.c.id))


def _count(db: Connection, owner: str, change: int) -> int:
    adding = upsert(db, usage).values(owner=owner, size=change)
    counting = adding.on_conflict_do_update(index_elements=["owner"], set_={"size": usage.c.size + change})
    return db.execute(counting.returning(usage.c.size)).scalar_one()
