"""API keys, of which only a keyed hash is stored."""

import hmac
import secrets
import time
from dataclasses import dataclass
from typing import Literal, get_args

from sqlalchemy import bindparam, delete, insert, select, update

from thenar.errors import ThenarError
from thenar.store.galleries import Gallery
from thenar.store.store import Transaction
from thenar.store.tables import galleries, keys

Role = Literal["match", "enroll", "admin"]

_LIVE = (
    select(keys.c.id, keys.c.role, galleries.c.name, keys.c.gallery_id, keys.c.min_threshold, keys.c.created_at)
    .outerjoin_from(keys, galleries)
    .where(~keys.c.revoked)
)
_BY_DIGEST = _LIVE.where(keys.c.digest == bindparam("digest"))
_IS_REVOKED = select(keys.c.revoked).where(keys.c.id == bindparam("id"))
_FULL_ADMINS = select(keys.c.id).where(keys.c.role == "admin", keys.c.gallery_id.is_(None), ~keys.c.revoked)


@dataclass(frozen=True)
class Key:
    id: str
    role: Role
    gallery: str | None  # the name of the gallery that it is tied to
    gallery_id: str | None
    min_threshold: float | None
    created_at: float

    def has_role(self, role: Role) -> bool:
        return get_args(Role).index(self.role) >= get_args(Role).index(role)

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"


def new_token() -> str:
    return f"thenar_{secrets.token_urlsafe(32)}"


def create(
    tx: Transaction,
    token: str,
    role: Role,
    *,
    gallery: Gallery | None = None,
    min_threshold: float | None = None,
    initial: bool = False,
) -> Key:
    name, gallery_id = (gallery.name, gallery.id) if gallery else (None, None)
    key = Key(secrets.token_hex(8), role, name, gallery_id, min_threshold, time.time())
    row = {column: value for column, value in vars(key).items() if column != "gallery"}
    tx.sql.execute(insert(keys), row | {"digest": _digest(tx, token), "initial": initial, "revoked": False})
    return key


def get(tx: Transaction, token: str) -> Key:
    row = tx.sql.execute(_BY_DIGEST, {"digest": _digest(tx, token)}).first()
    if row is None:
        raise _unauthorized()
    return Key(*row)


def confirm(tx: Transaction, key: Key) -> None:
    """A key is first checked before the request's body is read, and may have been revoked while that was sent."""
    if tx.sql.scalar(_IS_REVOKED, {"id": key.id}) is not False:
        raise _unauthorized()


def page(tx: Transaction, *, after: str, limit: int) -> list[Key]:
    return [Key(*row) for row in tx.sql.execute(_LIVE.where(keys.c.id > after).order_by(keys.c.id).limit(limit))]


def revoke(tx: Transaction, key_id: str) -> Key:
    if tx.sql.scalars(_FULL_ADMINS.order_by(keys.c.id).with_for_update()).all() == [key_id]:
        raise ThenarError("last_admin_key", "This is the only key that can make keys. Make another admin key first.")
    row = tx.sql.execute(_LIVE.where(keys.c.id == key_id)).first()
    if row is None:
        raise ThenarError("unknown_key", "There is no such key. Use an id that GET /keys lists.")
    tx.sql.execute(update(keys).where(keys.c.id == key_id).values(revoked=True))
    return Key(*row)


def has_admin(tx: Transaction) -> bool:
    return tx.sql.scalar(_FULL_ADMINS.limit(1)) is not None


def set_initial(tx: Transaction, token: str) -> Key | None:
    """Make this the first admin key in place of any earlier one. None if it is already known, or was revoked."""
    if tx.sql.scalar(select(keys.c.id).where(keys.c.digest == _digest(tx, token))):
        return None
    tx.sql.execute(delete(keys).where(keys.c.initial, ~keys.c.revoked))
    return create(tx, token, "admin", initial=True)


def _unauthorized() -> ThenarError:
    return ThenarError("unauthorized", "This key is unknown or has been revoked. Ask an admin for a new one.")


def _digest(tx: Transaction, token: str) -> bytes:
    return hmac.digest(tx.pepper, token.encode(), "sha256")
