"""Looking after users, galleries and keys."""

from collections.abc import Sequence
from typing import Any

from thenar.features.methods import MethodName
from thenar.imaging.acquisition import Capture
from thenar.service.service import Service, gallery_for
from thenar.store import audit, galleries, keys, users
from thenar.store.galleries import Gallery
from thenar.store.keys import Key, Role
from thenar.store.store import Transaction

Record = dict[str, Any]


def list_users(
    service: Service, caller: Key, *, gallery: str | None, search: str, after: str, limit: int
) -> tuple[str, list[Record]]:
    with service.store.reading() as tx:
        target = gallery_for(tx, caller, gallery)
        found = users.page(tx, target, after=after, limit=limit, search=search)
    return target.name, [{"gallery": target.name, **vars(user)} for user in found]


def get_user(service: Service, caller: Key, *, gallery: str | None, user_id: str) -> Record:
    with service.store.reading() as tx:
        target = gallery_for(tx, caller, gallery)
        return {"gallery": target.name, **vars(users.get(tx, target, user_id))}


def create_gallery(
    service: Service, caller: Key, *, name: str, capture: Capture, method: MethodName, bands: Sequence[str] | None
) -> Record:
    version = service.extractors[method].version
    with service.store.writing() as tx:
        keys.confirm(tx, caller)
        gallery = galleries.create(tx, name=name, capture=capture, method=method, bands=bands or [], version=version)
        audit.record(tx, caller, "gallery.create", gallery=name, capture=capture, method=method, bands=gallery.bands)
        return _with_size(tx, gallery)


def list_galleries(service: Service, *, after: str, limit: int) -> list[Record]:
    with service.store.reading() as tx:
        return [_with_size(tx, gallery) for gallery in galleries.page(tx, after=after, limit=limit)]


def get_gallery(service: Service, caller: Key, *, name: str) -> Record:
    with service.store.reading() as tx:
        return _with_size(tx, gallery_for(tx, caller, name))


def galleries_of(service: Service, caller: Key) -> list[Gallery]:
    with service.store.reading() as tx:
        return [gallery_for(tx, caller, None)] if caller.gallery else galleries.page(tx)


def get_key(service: Service, token: str) -> Key:
    with service.store.reading() as tx:
        return keys.get(tx, token)


def create_key(
    service: Service,
    caller: Key,
    *,
    role: Role,
    gallery: str | None,
    min_threshold: float | None,
    name: str | None,
    live: bool,
) -> Record:
    token = keys.new_token()
    with service.store.writing() as tx:
        keys.confirm(tx, caller)
        tie = galleries.lock(tx, gallery_for(tx, caller, gallery)) if gallery else None
        key = keys.create(tx, token, role, gallery=tie, min_threshold=min_threshold, name=name, live=live)
        audit.record(tx, caller, "key.create", gallery=gallery, id=key.id, role=role, min_threshold=min_threshold)
    return {"key": token, **vars(key)}


def list_keys(service: Service, *, after: str, limit: int) -> list[Record]:
    with service.store.reading() as tx:
        return [vars(key) for key in keys.page(tx, after=after, limit=limit)]


def revoke_key(service: Service, caller: Key, *, key_id: str) -> None:
    with service.store.writing() as tx:
        keys.confirm(tx, caller)
        key = keys.revoke(tx, key_id)
        audit.record(tx, caller, "key.revoke", gallery=key.gallery, id=key.id, role=key.role)


def list_audit(service: Service, *, gallery: str | None, after: str, limit: int) -> list[Record]:
    with service.store.reading() as tx:
        return audit.page(tx, gallery=gallery, after=int(after or 0), limit=limit)


def _with_size(tx: Transaction, gallery: Gallery) -> Record:
    user_count, sample_count = galleries.size(tx, gallery)
    return {"users": user_count, "samples": sample_count, **vars(gallery)}
