"""Deleting users and galleries, so that nothing of their palms stays behind."""

from thenar.gallery.service import Service, gallery_for
from thenar.monitoring import stage
from thenar.store import audit, galleries, templates, users, weights
from thenar.store.galleries import Gallery
from thenar.store.keys import Key
from thenar.store.store import Transaction


def delete_user(service: Service, caller: Key, *, gallery: str | None, user_id: str) -> None:
    with stage("erase"), service.store.writing() as tx:
        target = galleries.lock(tx, gallery_for(tx, caller, gallery))
        if target.version in service.versions:
            erase_user(tx, target, user_id)
        else:
            _erase_during_rebuild(tx, target, user_id)
        audit.record(tx, caller, "user.delete", gallery=target.name, user_id=user_id)
    leave_no_copy(service, target)


def delete_gallery(service: Service, caller: Key, *, name: str) -> None:
    with stage("erase"), service.store.writing() as tx:
        gallery = galleries.lock(tx, gallery_for(tx, caller, name))
        audit.record(tx, caller, "gallery.delete", gallery=name, users=galleries.size(tx, gallery)[0])
        galleries.remove(tx, gallery)
    service.cache.drop(gallery)
    service.store.scrub()


def erase_user(tx: Transaction, gallery: Gallery, user_id: str) -> Gallery:
    """Take a user out of a locked gallery and out of its weights."""
    user = templates.of_user(tx, gallery, user_id)
    if user is None:
        raise users.not_found(gallery, user_id)
    gallery = weights.write(tx, galleries.advance(tx, gallery), without=user.hidden)
    users.remove(tx, gallery, user_id)
    return gallery


def leave_no_copy(service: Service, gallery: Gallery) -> None:
    """Call once an erasure is committed. Other processes notice by themselves, in their next round of upkeep."""
    service.store.scrub()
    with service.store.reading() as tx:
        standing = galleries.with_ids(tx, [gallery.id])
    for each in standing:
        service.cache.refresh(each)


def _erase_during_rebuild(tx: Transaction, gallery: Gallery, user_id: str) -> None:
    """This process cannot read the old version's rows, so the whole matrix goes. The other rows still determine it."""
    users.get(tx, gallery, user_id)
    users.remove(tx, gallery, user_id)
    weights.discard(tx, galleries.advance(tx, gallery))
