"""Connections and transactions, and all that differs between SQLite and PostgreSQL."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, ColumnElement, Connection, Double, Engine, Table, create_engine, event, exc, make_url
from sqlalchemy import literal_column as sql
from sqlalchemy.dialects import postgresql, sqlite

from rebalance.errors import RebalanceError, import_extra
from rebalance.jobs.logs import log
from rebalance.jobs.problems import OutageError

READERS, POSTGRES_WRITERS = 3, 4
ANSWER_SECONDS = 10
# A replica that is paused inside a transaction must not keep its locks.
IDLE_TRANSACTION_SECONDS = 4
UPGRADE_LOCK = 0x7265_6261

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class Database:
    """Turns a function of a connection into a coroutine that runs it in a thread, as one transaction."""

    def __init__(self, url: str | None, data_dir: Path) -> None:
        self.engine = _engine(_parsed(url) if url else URL.create("sqlite", database=str(data_dir / "records.db")))
        self._readers = ThreadPoolExecutor(READERS)
        # SQLite lets in one writer, and makes others sleep.
        self._writers = ThreadPoolExecutor(1 if self.engine.name == "sqlite" else POSTGRES_WRITERS)

    def reading(
        self, work: Callable[Concatenate[Connection, Arguments], Value]
    ) -> Callable[Arguments, Coroutine[Any, Any, Value]]:
        return self._in_thread(work, self._readers, self.engine.execution_options(isolation_level="AUTOCOMMIT"))

    def writing(
        self, work: Callable[Concatenate[Connection, Arguments], Value], seconds: float | None = ANSWER_SECONDS
    ) -> Callable[Arguments, Coroutine[Any, Any, Value]]:
        return self._in_thread(work, self._writers, self.engine.execution_options(writes=True), seconds)

    def close(self) -> None:
        for threads in (self._readers, self._writers):
            threads.shutdown(wait=False, cancel_futures=True)
        self.engine.dispose()

    def _in_thread(
        self,
        work: Callable[Concatenate[Connection, Arguments], Value],
        threads: ThreadPoolExecutor,
        engine: Engine,
        seconds: float | None = ANSWER_SECONDS,
    ) -> Callable[Arguments, Coroutine[Any, Any, Value]]:
        async def run(*arguments: Arguments.args, **named: Arguments.kwargs) -> Value:
            def transaction() -> Value:
                with engine.begin() as db:
                    return work(db, *arguments, **named)

            try:
                async with asyncio.timeout(seconds):
                    return await asyncio.wrap_future(threads.submit(transaction))
            except (TimeoutError, exc.OperationalError, exc.InterfaceError, exc.InternalError) as error:
                cause = getattr(error, "orig", error)
                log("database_failed", logging.DEBUG, during=work.__name__, exception=type(cause).__name__)
                raise OutageError("database_unavailable", UNAVAILABLE) from cause

        return run


UNAVAILABLE = "The service cannot reach its database. Nothing that it accepted is lost. Send the request again."


def clock(db: Connection) -> ColumnElement[float]:
    """The database's own time, so that replicas need not agree on theirs."""
    if db.dialect.name == "sqlite":
        return sql("((julianday('now') - 2440587.5) * 86400)", Double)
    return sql("date_part('epoch', statement_timestamp())", Double)


def upsert(db: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    return sqlite.insert(table) if db.dialect.name == "sqlite" else postgresql.insert(table)


def upgrade(db: Connection) -> None:
    """Bring the tables up to date. Of replicas that start together, one does it and the others wait."""
    if db.dialect.name == "postgresql":
        db.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
        db.exec_driver_sql(f"SELECT pg_advisory_xact_lock({UPGRADE_LOCK})")
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError:
        detail = "The database was written by a newer version, or by another program. Upgrade, or use another one."
        raise RebalanceError("unknown_format", detail) from None


def _parsed(text: str) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg", query={"connect_timeout": "5", **url.query})
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    detail = "Give REBALANCE_DATABASE_URL as postgresql://user:password@host/database, or sqlite:////path/file."
    raise RebalanceError("invalid_setting", detail)


def _engine(url: URL) -> Engine:
    options: dict[str, Any] = {"pool_size": READERS + POSTGRES_WRITERS, "hide_parameters": True}
    if url.drivername == "sqlite":
        engine = create_engine(url, **options)
        event.listen(engine, "connect", _set_up_sqlite)
        event.listen(engine, "begin", _begin_sqlite)
        return engine
    import_extra("psycopg", "postgres", "PostgreSQL")
    # Unprepared, so that each query is planned for its values, and a pooler may stand between.
    engine = create_engine(url, pool_pre_ping=True, connect_args={"prepare_threshold": None}, **options)
    event.listen(engine, "connect", _set_up_postgres)
    return engine


def _set_up_sqlite(connection: Any, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")


def _begin_sqlite(db: Connection) -> None:
    """It has no row locks, so a transaction that will write takes the one lock before it reads."""
    if db.get_execution_options().get("writes"):
        db.exec_driver_sql("BEGIN IMMEDIATE")


def _set_up_postgres(connection: Any, _: object) -> None:
    connection.execute(f"SET idle_in_transaction_session_timeout = '{IDLE_TRANSACTION_SECONDS}s'")
    connection.commit()
