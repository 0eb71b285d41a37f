"""The connection to SQLite or PostgreSQL, and bringing its tables up to date."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Insert, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, IntegrityError

from millsight.core.errors import ConfigError, MillsightError
from millsight.store.settings import StoreSettings

SQLITE_FILE = "millsight.db"
WAIT_S = 5
"""How long a connection, a lock or an unanswered packet is waited for."""

_migrating = threading.Lock()  # Alembic's context is global.


class StoreError(MillsightError):
    """The database or the disk cannot be used just now."""


class NotFound(MillsightError):
    """No such record or file, or retention has removed it."""


class RefusedRows(StoreError):
    """The database works, but will never take these rows."""


class Database:
    """Connects when first used, so it can be made while the server is away."""

    def __init__(self, folder: Path, settings: StoreSettings) -> None:
        self._current = False
        if settings.url is None:
            url = URL.create("sqlite", database=str(folder / SQLITE_FILE))
            self.engine = create_engine(url, connect_args={"timeout": WAIT_S}, max_overflow=-1)
            event.listen(self.engine, "connect", _configure_sqlite)
        else:
            patience = {
                "connect_timeout": WAIT_S,
                "tcp_user_timeout": 1000 * WAIT_S,
                "keepalives_idle": WAIT_S,
            }
            url = _postgresql_url(settings.url.get_secret_value())
            self.engine = create_engine(url, connect_args=patience, pool_pre_ping=True, max_overflow=-1)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """A transaction on tables that are up to date."""
        try:
            if not self._current:
                self._migrate()
            with self.engine.begin() as connection:
                yield connection
        except (DataError, IntegrityError) as error:
            raise RefusedRows(_describe(error)) from None
        except DBAPIError as error:
            self._current = False  # It may come back as a new, empty database.
            raise StoreError(_describe(error)) from None

    def insert_new(self, table: Table) -> Insert:
        """An insert that skips rows already there, so that a write of unknown fate can be repeated."""
        return self._insert(table).on_conflict_do_nothing()

    def upsert(self, table: Table) -> Insert:
        insert = self._insert(table)
        return insert.on_conflict_do_update(index_elements=table.primary_key, set_=dict(insert.excluded))

    def _insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        return sqlite.insert(table) if self.engine.name == "sqlite" else postgresql.insert(table)

    def _migrate(self) -> None:
        with self.engine.connect() as connection, _migrating, connection.begin():
            if self.engine.name == "sqlite":
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                # The driver starts no transaction for CREATE, and half a migration would never open.
                connection.exec_driver_sql("BEGIN")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "millsight.store:migrations")
            try:
                command.upgrade(config, "head")
            except CommandError:
                raise StoreError("database: it was written by a newer Millsight") from None
        self._current = True


def check_database(folder: Path, settings: StoreSettings) -> str:
    """Connect without changing anything, and say where results will go."""
    engine = Database(folder, settings).engine
    if settings.url is None and not (folder / SQLITE_FILE).exists():
        return f"{folder / SQLITE_FILE} will be created"
    try:
        engine.connect().close()
    except DBAPIError as error:
        raise ConfigError(_describe(error)) from None
    finally:
        engine.dispose()
    return f"connected to {engine.url.set(query={})}"


def _postgresql_url(text: str) -> URL:
    if text.count("@") > 1:  # The password's end would be taken for the host, which error messages show.
        raise ConfigError(
            "url in [store] is postgresql://user:password@host/database: write another @ as %40"
        )
    try:
        url = make_url(text)
    except ArgumentError, ValueError:
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise ConfigError("url in [store] must be postgresql://user:password@host/database, or left out")
    return url.set(drivername="postgresql+psycopg")


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # FULL: the journal of slab verdicts is emptied on a commit, so a commit must survive a power cut.
    for pragma in ("synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _describe(error: DBAPIError) -> str:
    return "database: " + str(error.orig).partition("\n")[0]
