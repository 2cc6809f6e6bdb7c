"""The tables. A change here needs a new file in migrations/versions/. Times are seconds since 1970."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, MetaData, Table, Text, text

metadata = MetaData()


def _index_where(condition: str, name: str, *columns: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(condition), postgresql_where=text(condition))


jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("operation", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("durable", Boolean, nullable=False),
    Column("large", Boolean, nullable=False),
    Column("idempotency_key", Text),
    # The holder and the number of the try fence every write that ends it.
    Column("holder", Text),
    Column("attempts", Integer, nullable=False),
    Column("lease_until", Double),
    Column("cancel_asked", Boolean, nullable=False),
    Column("progress", Double, nullable=False),
    Column("stage", Text),
    Column("finished_at", Double),
    Column("callback_due", Double),
    # A `Job` as JSON, in two parts so that a list need not read the larger.
    Column("record", Text, nullable=False),
    Column("findings", Text, nullable=False),
    Index("jobs_by_owner", "owner", "id"),
    Index("jobs_by_status", "status", "owner", "id"),
    Index("jobs_by_operation", "owner", "operation", "status", "id"),
    Index("jobs_by_end", "durable", "finished_at"),
    _index_where("idempotency_key IS NOT NULL", "jobs_by_key", "idempotency_key"),
    _index_where("idempotency_key IS NOT NULL AND durable", "one_job_for_a_key", "idempotency_key", unique=True),
    _index_where("callback_due IS NOT NULL", "jobs_by_callback", "callback_due"),
)

datasets = Table(
    "datasets",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("record", Text, nullable=False),
    Index("datasets_by_owner", "owner", "id"),
    Index("datasets_by_expiry", "expires_at"),
)

# A row is made before a job's or dataset's first file is stored, and goes after its last. So no crash leaks a file.
folders = Table(
    "folders",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("discard_at", Double),
    Index("folders_by_owner", "owner"),
    _index_where("discard_at IS NOT NULL", "folders_to_discard", "discard_at"),
)

# The sum of each owner's folders.
usage = Table(
    "usage",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("size", BigInteger, nullable=False),
)

key_names = Table(
    "key_names",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("name", Text, nullable=False),
)

storage = Table(
    "storage",
    metadata,
    Column("only_row", Integer, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False),
)
