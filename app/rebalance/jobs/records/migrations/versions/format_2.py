"""Format 2: the first in a database. Format 1 was a JSON file in each folder."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Text, text

revision = "2"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "jobs",
        Column("id", Text, primary_key=True),
        *_required(owner=Text, operation=Text, status=Text, durable=Boolean, large=Boolean, attempts=Integer),
        *_required(cancel_asked=Boolean, progress=Double),
        *(Column(name, Text) for name in ("idempotency_key", "holder", "stage")),
        *(Column(name, Double) for name in ("lease_until", "finished_at", "callback_due")),
        *_required(record=Text, findings=Text),
    )
    op.create_index("jobs_by_owner", "jobs", ["owner", "id"])
    op.create_index("jobs_by_status", "jobs", ["status", "owner", "id"])
    op.create_index("jobs_by_operation", "jobs", ["owner", "operation", "status", "id"])
    op.create_index("jobs_by_end", "jobs", ["durable", "finished_at"])
    _index_where_set("jobs_by_key", "jobs", "idempotency_key")
    _index_where_set("one_job_for_a_key", "jobs", "idempotency_key", " AND durable", unique=True)
    _index_where_set("jobs_by_callback", "jobs", "callback_due")

    op.create_table(
        "datasets", Column("id", Text, primary_key=True), *_required(owner=Text, expires_at=Double, record=Text)
    )
    op.create_index("datasets_by_owner", "datasets", ["owner", "id"])
    op.create_index("datasets_by_expiry", "datasets", ["expires_at"])

    op.create_table(
        "folders",
        Column("id", Text, primary_key=True),
        *_required(owner=Text, size=BigInteger),
        Column("discard_at", Double),
    )
    op.create_index("folders_by_owner", "folders", ["owner"])
    _index_where_set("folders_to_discard", "folders", "discard_at")

    op.create_table("usage", Column("owner", Text, primary_key=True), *_required(size=BigInteger))
    op.create_table("key_names", Column("digest", Text, primary_key=True), *_required(name=Text))
    op.create_table("storage", Column("only_row", Integer, primary_key=True, autoincrement=False), *_required(id=Text))


def _required(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in types.items()]


def _index_where_set(name: str, table: str, column: str, also: str = "", unique: bool = False) -> None:
    where = text(f"{column} IS NOT NULL{also}")
    op.create_index(name, table, [column], unique=unique, sqlite_where=where, postgresql_where=where)
