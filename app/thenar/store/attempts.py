"""Failed attempts, counted in the database so that all replicas share them.

A claim to be a user is checked, judged and counted under a lock on that user, so parallel tries earn no more answers
than serial ones. A search is too long for that: its key's limit is checked before it and again after it.
"""

import math
import time

from sqlalchemy import bindparam, delete, insert, select, update

from thenar.errors import ThenarError
from thenar.store.galleries import Gallery
from thenar.store.keys import Key
from thenar.store.store import Transaction
from thenar.store.tables import keys, misses, users
from thenar.store.users import is_user

FREE_FAILURES = 5
PAUSE_SECONDS = 30
MISS_WINDOW_SECONDS = 60

_NTH_LAST_MISS = (
    select(misses.c.at)
    .where(misses.c.key_id == bindparam("key"))
    .order_by(misses.c.at.desc())
    .offset(bindparam("skip"))
).limit(1)


def check_failures(tx: Transaction, gallery: Gallery, user_id: str) -> None:
    """Wait for other tries at this user, keep new ones out until the transaction ends, and refuse if it is paused."""
    query = select(users.c.failures, users.c.tried_at).where(is_user(gallery, user_id))
    failures, tried_at = tx.sql.execute(query.with_for_update(key_share=True)).first() or (0, 0.0)
    if failures >= FREE_FAILURES:
        _refuse_until(tried_at + PAUSE_SECONDS, "This user has failed verification too many times in a row.")


def count_try(tx: Transaction, gallery: Gallery, user_id: str, *, failed: bool) -> None:
    """A success is written too, so that a database which cannot count failures gives no answers either."""
    failures = users.c.failures + 1 if failed else 0
    tx.sql.execute(update(users).where(is_user(gallery, user_id)).values(failures=failures, tried_at=time.time()))


def check_misses(tx: Transaction, key: Key, limit: int) -> None:
    oldest = tx.sql.scalar(_NTH_LAST_MISS, {"key": key.id, "skip": limit - 1})
    if oldest is not None:
        _refuse_until(oldest + MISS_WINDOW_SECONDS, f"This key has shown {limit} unknown palms within a minute.")


def count_miss(tx: Transaction, key: Key, limit: int) -> None:
    if tx.sql.scalar(select(keys.c.id).where(keys.c.id == key.id).with_for_update(key_share=True)) is None:
        return  # its gallery has just been deleted
    check_misses(tx, key, limit)
    now = time.time()
    tx.sql.execute(delete(misses).where(misses.c.key_id == key.id, misses.c.at < now - MISS_WINDOW_SECONDS))
    tx.sql.execute(insert(misses), {"key_id": key.id, "at": now})


def _refuse_until(moment: float, reason: str) -> None:
    wait = math.ceil(moment - time.time())
    if wait > 0:
        raise ThenarError("too_many_attempts", f"{reason} Try again in {wait} seconds.", retry_after=wait)
