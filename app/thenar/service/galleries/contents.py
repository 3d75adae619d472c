"""Putting samples into a locked gallery and taking them out, so that palms, counts and weights keep in step."""

from collections.abc import Collection, Sequence

import numpy as np

from thenar.engine.palms import KnownPalm, Placement
from thenar.store.galleries import galleries, sketches, weights
from thenar.store.galleries.galleries import StoredGallery
from thenar.store.people import palms, samples, templates, users
from thenar.store.people.users import StoredUser
from thenar.store.store import Transaction


def known_palms(tx: Transaction, gallery: StoredGallery, user: StoredUser) -> list[KnownPalm]:
    lines = templates.of_user(tx, gallery, user.user_id).lines
    palm_ids = np.array([entry.palm_id for entry in samples.entries(tx, gallery, user.user_id)])
    return [KnownPalm(palm.id, palm.hand, lines[palm_ids == palm.id]) for palm in palms.of_user(tx, user)]


def add_samples(tx: Transaction, gallery: StoredGallery, user: StoredUser, placements: Sequence[Placement]) -> None:
    """Store samples at the gallery's present revision. The caller sees to the weights."""
    for placement in placements:
        palms.grow(tx, user, placement.palm_id, placement.hand, len(placement.samples))
        ids = samples.add(tx, gallery, user.user_id, placement.palm_id, [each.palm for each in placement.samples])
        made = [(user.user_id, each.template) for each in placement.samples]
        templates.add(tx, gallery, dict(zip(ids, made, strict=True)))
    users.note_samples(tx, user, sum(len(placement.samples) for placement in placements))
    sketches.renew(tx, gallery, [user.user_id])


def put_in(tx: Transaction, gallery: StoredGallery, user: StoredUser, placements: Sequence[Placement]) -> StoredGallery:
    gallery = galleries.advance(tx, gallery)
    add_samples(tx, gallery, user, placements)
    return weights.write_if_due(tx, gallery)


def take_out(
    tx: Transaction,
    gallery: StoredGallery,
    owners: Sequence[StoredUser],
    *,
    only: Collection[str] | None = None,
    readable: bool = True,
) -> StoredGallery:
    """Remove these users' palms, or `only` those with these ids, and write the weights once. The users stay."""
    going = {
        user: [each for each in samples.entries(tx, gallery, user.user_id) if only is None or each.palm_id in only]
        for user in owners
    }
    gallery = galleries.advance(tx, gallery)
    gallery = weights.subtract(tx, gallery, [each.id for own in going.values() for each in own], readable=readable)
    for user, own in going.items():
        samples.remove(tx, [each.id for each in own])
        palms.remove(tx, user, [each.palm_id for each in own])
        users.note_samples(tx, user, -len(own))
    sketches.renew(tx, gallery, [user.user_id for user in owners])
    return gallery


def remove_users(
    tx: Transaction, gallery: StoredGallery, going: Sequence[StoredUser], *, readable: bool = True
) -> StoredGallery:
    """Remove users with all that is theirs, and write the weights once."""
    gallery, user_ids = galleries.advance(tx, gallery), [user.user_id for user in going]
    gallery = weights.subtract(tx, gallery, templates.sample_ids(tx, gallery, user_ids), readable=readable)
    users.remove(tx, going)
    sketches.renew(tx, gallery, user_ids)
    return gallery
