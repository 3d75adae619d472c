"""Connections and transactions, alike for SQLite and Postgres."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from thenar.errors import ThenarError
from thenar.monitoring import log
from thenar.settings import Settings

LOCK_SECONDS = 30
POSTGRES_LOCK = 0x7468656E6172  # "thenar"
POSTGRES_DISK_FULL = "53100"
POSTGRES_READ_ONLY = "25006"  # a standby, during a failover
POSTGRES_TIMEOUTS = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "15000"}


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._engine = _sqlite_engine(url) if self.is_sqlite else _postgres_engine(url)
        # SQLite's waiting writers poll; within a process they can queue instead.
        self._writer: AbstractContextManager[object] = threading.Lock() if self.is_sqlite else nullcontext()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One unchanging view of the database. It neither waits for writers nor delays them."""
        with _explained(), self._engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self, *, alone: bool = False) -> Iterator[Connection]:
        """A transaction that is on the disk when the block ends. `alone` keeps all other writers out meanwhile."""
        with self._writer, _explained(), self._engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif alone:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({POSTGRES_LOCK})")
            else:
                # The second timeout frees the locks of a replica that has frozen or lost its network.
                connection.exec_driver_sql(
                    f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s';"
                    f"SET LOCAL idle_in_transaction_session_timeout = '{4 * LOCK_SECONDS}s';"
                    f"SELECT pg_advisory_xact_lock_shared({POSTGRES_LOCK})"
                )
            yield connection

    def empty_log(self, seconds: float) -> None:
        """Empty SQLite's log, which keeps old copies of deleted rows, waiting that long for readers of them."""
        if not self.is_sqlite:
            return
        deadline = time.monotonic() + seconds
        with _explained(), self._engine.connect() as connection:
            connection.detach()  # its timeout is not for others
            connection.exec_driver_sql("PRAGMA busy_timeout = 50")  # writers are shut out while it waits
            while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                if time.monotonic() > deadline:
                    detail = "The change is made, but SQLite's log keeps a copy of the old data until an export ends."
                    raise ThenarError("erasure_pending", detail)
                time.sleep(0.05)

    def close(self) -> None:
        self._engine.dispose()


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir / "thenar.db"))
    try:
        url = make_url(settings.database_url)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg", query={**POSTGRES_TIMEOUTS, **url.query})
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise ThenarError("invalid_setting", "THENAR_DATABASE_URL must be postgresql://USER@HOST/NAME or sqlite:///FILE.")


def _postgres_engine(url: URL) -> Engine:
    return create_engine(
        url, hide_parameters=True, pool_pre_ping=True, isolation_level="READ COMMITTED", max_overflow=-1
    )


def _sqlite_engine(url: URL) -> Engine:
    file = Path(str(url.database))
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not file.exists():  # closing a handle on a file that is in use would drop this process's locks on it
        file.touch(mode=0o600)
    options = {"timeout": LOCK_SECONDS, "isolation_level": None}
    engine = create_engine(url, hide_parameters=True, connect_args=options, max_overflow=-1)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("foreign_keys = ON", "secure_delete = ON", "synchronous = FULL", "journal_size_limit = 33554432"):
        connection.execute(f"PRAGMA {pragma}")
    for tries_left in reversed(range(50)):  # this one does not wait for a process that starts at the same moment
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not tries_left:
                raise
            time.sleep(0.1)


@contextmanager
def _explained() -> Iterator[None]:
    """Turn the failures of the database itself into errors that a caller can act on."""
    try:
        yield
    except exc.DBAPIError as error:
        code = getattr(error.orig, "sqlite_errorcode" if isinstance(error.orig, sqlite3.Error) else "sqlstate", None)
        is_away = isinstance(error, exc.OperationalError | exc.InterfaceError) or error.connection_invalidated
        if not is_away and code != POSTGRES_READ_ONLY:
            raise
        log.warning("database failed", extra={"cause": str(error.orig)})
        if code in (sqlite3.SQLITE_FULL, POSTGRES_DISK_FULL):
            raise ThenarError("storage_full", "The database's disk is full. Free some space and try again.") from error
        raise ThenarError("database_unavailable", "The database is not available. Try again shortly.") from error
