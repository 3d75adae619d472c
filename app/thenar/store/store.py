"""The opened store: a migrated database, and the cipher for what it holds."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, insert, inspect, select

from thenar.errors import ThenarError
from thenar.monitoring import log
from thenar.resources import MIGRATIONS
from thenar.settings import Settings
from thenar.store import tables
from thenar.store.cipher import Cipher, UnreadableError
from thenar.store.database import LOCK_SECONDS, Database
from thenar.store.secret_files import find_secrets, keep_secret, make_secret

_SALT = select(tables.installation.c.salt)


@dataclass(frozen=True)
class Transaction:
    sql: Connection
    cipher: Cipher
    pepper: bytes  # keys the hashes of API keys; it is stored sealed, and outlives a change of secret


class Store:
    def __init__(self, database: Database, cipher: Cipher, pepper: bytes) -> None:
        self.database = database
        self._cipher = cipher
        self._pepper = pepper
        self.needs_scrub = True  # the last process may have died between a deletion and its scrub

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        with self.database.reading() as connection, self._transaction(connection) as tx:
            yield tx

    @contextmanager
    def writing(self, *, alone: bool = False) -> Iterator[Transaction]:
        with self.database.writing(alone=alone) as connection, self._transaction(connection) as tx:
            check_secret(tx)
            yield tx

    def scrub(self, seconds: float = LOCK_SECONDS) -> None:
        """Leave no old copy of deleted rows in the database's files, as far as a client of it can."""
        self.needs_scrub = False
        try:
            self.database.empty_log(seconds)
        except ThenarError:
            self.needs_scrub = True
            raise

    def close(self) -> None:
        self.database.close()

    @contextmanager
    def _transaction(self, connection: Connection) -> Iterator[Transaction]:
        tx = Transaction(connection, self._cipher, self._pepper)
        try:
            yield tx
        except UnreadableError as error:
            check_secret(tx)
            log.error("unreadable data", extra={"sealed_for": error.context})
            raise


def check_secret(tx: Transaction) -> None:
    """What a process sealed with a secret that has since been replaced could never be read again."""
    if tx.sql.scalar(_SALT) != tx.cipher.salt:
        raise ThenarError("secret_rotated", "The secret has been rotated. Restart this replica with the new one.")


def open_store(settings: Settings, *, create: bool = True) -> Store:
    """Migrate and unlock in one transaction, so that replicas take turns and a wrong secret changes nothing."""
    database = Database(settings)
    try:
        with database.writing(alone=True) as connection:
            if not create and not inspect(connection).has_table(tables.installation.name):
                raise ThenarError(
                    "no_database", "There is no data here. Check THENAR_DATA_DIR and THENAR_DATABASE_URL."
                )
            migrate(connection)
            return Store(database, *_unlock(connection, settings, database.is_sqlite))
    except BaseException:
        database.close()
        raise


def migrate(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise ThenarError("newer_database", f"This database belongs to a later release of Thenar ({error}).") from None


def _unlock(connection: Connection, settings: Settings, may_generate: bool) -> tuple[Cipher, bytes]:
    if settings.secret is None and not may_generate:
        raise ThenarError("missing_secret", "Set THENAR_SECRET to a long random text, the same on every replica.")
    row = connection.execute(select(tables.installation)).first()
    if row is None:
        cipher, pepper = Cipher(make_secret(settings)), secrets.token_bytes(32)
        sealed = cipher.seal(pepper, "pepper")
        connection.execute(insert(tables.installation).values(salt=cipher.salt, features="", sealed=sealed))
        return cipher, pepper
    for secret in find_secrets(settings):
        cipher = Cipher(secret, row.salt)
        with suppress(UnreadableError):
            pepper = cipher.open(row.sealed, "pepper")
            keep_secret(settings, secret)
            return cipher, pepper
    source = "THENAR_SECRET" if settings.secret else f"THENAR_SECRET is not set, and {settings.secret_file}"
    raise ThenarError("wrong_secret", f"{source} does not hold this database's secret. Nothing was changed.")
