"""Deleting users and galleries, so that nothing of their palms stays behind."""

from thenar.monitoring import stage
from thenar.service.service import Service, gallery_for
from thenar.store import audit, galleries, sketches, templates, users, weights
from thenar.store.galleries import Gallery
from thenar.store.keys import Key
from thenar.store.store import Transaction


def delete_user(service: Service, caller: Key, *, gallery: str | None, user_id: str) -> None:
    with stage("erase"), service.store.writing() as tx:
        target = galleries.lock(tx, gallery_for(tx, caller, gallery))
        users.get(tx, target, user_id)
        erase_user(tx, target, user_id, readable=target.version in service.versions)
        audit.record(tx, caller, "user.delete", gallery=target.name, user_id=user_id)
    leave_no_copy(service, target)


def delete_gallery(service: Service, caller: Key, *, name: str) -> None:
    with stage("erase"), service.store.writing() as tx:
        gallery = galleries.lock(tx, gallery_for(tx, caller, name))
        audit.record(tx, caller, "gallery.delete", gallery=name, users=galleries.size(tx, gallery)[0])
        galleries.remove(tx, gallery)
    leave_no_copy(service, gallery)


def erase_user(tx: Transaction, gallery: Gallery, user_id: str, *, readable: bool = True) -> Gallery:
    """Take a user out of a locked gallery and out of its weights."""
    gallery = galleries.advance(tx, gallery)
    gallery = weights.subtract(tx, gallery, templates.sample_ids(tx, gallery, [user_id]), readable=readable)
    users.remove(tx, gallery, user_id)
    sketches.renew(tx, gallery, [user_id])
    return gallery


def leave_no_copy(service: Service, gallery: Gallery) -> None:
    """Call once an erasure is committed. Other processes notice by themselves, in their next round of upkeep."""
    service.cache.refresh(gallery)
    service.store.scrub()
