"""Users, without their samples."""

import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, insert, select, update

from thenar.errors import ThenarError
from thenar.store.galleries import Gallery
from thenar.store.store import Transaction
from thenar.store.tables import users

_USERS = select(users.c.user_id, users.c.samples, users.c.created_at, users.c.updated_at)


@dataclass(frozen=True)
class User:
    user_id: str
    samples: int
    created_at: float
    updated_at: float


def is_user(gallery: Gallery, user_id: str) -> ColumnElement[bool]:
    return (users.c.gallery_id == gallery.id) & (users.c.user_id == user_id)


def not_found(gallery: Gallery, user_id: str) -> ThenarError:
    return ThenarError("unknown_user", f"Gallery {gallery.name!r} has no user {user_id!r}. Check the id, or enrol it.")


def find(tx: Transaction, gallery: Gallery, user_id: str) -> User | None:
    row = tx.sql.execute(_USERS.where(is_user(gallery, user_id))).first()
    return User(*row) if row else None


def get(tx: Transaction, gallery: Gallery, user_id: str) -> User:
    user = find(tx, gallery, user_id)
    if user is None:
        raise not_found(gallery, user_id)
    return user


def page(
    tx: Transaction, gallery: Gallery, *, after: str = "", limit: int | None = None, search: str = ""
) -> list[User]:
    query = _USERS.where(users.c.gallery_id == gallery.id, users.c.user_id > after)
    if search:
        query = query.where(users.c.folded_id.contains(search.casefold(), autoescape=True))
    return [User(*row) for row in tx.sql.execute(query.order_by(users.c.user_id).limit(limit))]


def ids(tx: Transaction, gallery: Gallery) -> set[str]:
    return set(tx.sql.scalars(select(users.c.user_id).where(users.c.gallery_id == gallery.id)).all())


def create(tx: Transaction, gallery: Gallery, user: User) -> None:
    row = {"gallery_id": gallery.id, "folded_id": user.user_id.casefold(), "failures": 0, "tried_at": 0.0}
    tx.sql.execute(insert(users), row | vars(user))


def count_samples(tx: Transaction, gallery: Gallery, user_id: str, added: int) -> None:
    """Note new samples, creating the user if they are the first."""
    now = time.time()
    grow = update(users).where(is_user(gallery, user_id)).values(samples=users.c.samples + added, updated_at=now)
    if not tx.sql.execute(grow).rowcount:
        create(tx, gallery, User(user_id, added, now, now))


def remove(tx: Transaction, gallery: Gallery, user_id: str) -> None:
    """Their samples and templates go with them."""
    tx.sql.execute(delete(users).where(is_user(gallery, user_id)))
