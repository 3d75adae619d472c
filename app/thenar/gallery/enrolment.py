"""Enrolling. The slow work is done first, and every decision is made under the gallery's lock."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from thenar.errors import ThenarError
from thenar.features.extraction import Extractor, Template
from thenar.gallery import erasure
from thenar.gallery.palm_checks import Offer, by_palm, check_nobody_has, find_mismatch, find_suspects
from thenar.gallery.pictures import Shot, Uploads, digest, palm_in, shots
from thenar.gallery.service import Service, gallery_for
from thenar.imaging.acquisition import Palm
from thenar.monitoring import stage
from thenar.store import audit, galleries, samples, templates, users, weights
from thenar.store.galleries import Gallery
from thenar.store.keys import Key
from thenar.store.samples import Sample
from thenar.store.store import Transaction

Mode = Literal["enroll", "append", "replace"]

MAX_SAMPLES = 50


@dataclass(frozen=True)
class Enrolled:
    gallery: str
    samples: int
    added: int
    palms: list[Palm]


def enroll(
    service: Service, caller: Key, uploads: Uploads, *, gallery: str | None, user_id: str, mode: Mode, force: bool
) -> Enrolled:
    if (force or mode == "replace") and not caller.is_admin:
        raise ThenarError("forbidden", "Only an admin key may use replace or force.")
    with service.store.reading() as tx:
        target = gallery_for(tx, caller, gallery)
    extractor = service.extractor(target)
    offers = [_offer(extractor, target, shot, n) for n, shot in enumerate(shots(uploads, target.bands))]
    palms = [offer.palm for offer in offers]

    with service.store.reading() as tx:
        kept, new = _sort_out(tx, target, user_id, offers, mode)
    if not new:
        return Enrolled(target.name, kept, 0, palms)
    with stage("search"):
        groups = [new] if mode == "append" or force else by_palm(new)
        suspects = None if force else find_suspects(service.cache.index(target), user_id, groups)

    with stage("enroll"), service.store.writing() as tx:
        target = galleries.require_version(galleries.lock(tx, target), extractor.version)
        kept, new = _sort_out(tx, target, user_id, offers, mode)
        mismatch = find_mismatch(tx, target, caller, user_id, new) if mode == "append" and not force else None
        if new and not mismatch:
            if suspects:
                check_nobody_has(tx, target, caller, suspects, new, own=user_id, keeps=kept > 0)
            _store(tx, target, user_id, new, mode)
            audit.record(
                tx, caller, f"user.{mode}", gallery=target.name, user_id=user_id, samples=len(new), force=force
            )
    if mismatch:
        raise mismatch
    if mode == "replace":
        erasure.leave_no_copy(service, target)
    return Enrolled(target.name, kept + len(new), len(new), palms)


def add_samples(
    tx: Transaction, gallery: Gallery, user_id: str, new: Sequence[Sample], made: Sequence[Template]
) -> None:
    for sample_id, template in zip(samples.add(tx, gallery, user_id, new), made, strict=True):
        templates.add(tx, gallery, user_id, sample_id, template)


def _offer(extractor: Extractor, gallery: Gallery, shot: Shot, position: int) -> Offer:
    palm = palm_in(shot, gallery.capture, position)
    probe = extractor.probe(palm.crop, palm.place)
    with stage("extract"):
        return Offer(position, palm, Sample(palm.crop, palm.place, digest(shot)), probe, probe.template)


def _sort_out(
    tx: Transaction, gallery: Gallery, user_id: str, offers: list[Offer], mode: Mode
) -> tuple[int, list[Offer]]:
    """How many of the user's samples stay, and which offers are new."""
    kept = [] if mode == "replace" else samples.of_user(tx, gallery, user_id)
    if mode == "append" and not kept:
        raise users.not_found(gallery, user_id)
    new, seen = [], {sample.digest for sample in kept}
    for offer in offers:
        if offer.sample.digest not in seen:
            seen.add(offer.sample.digest)
            new.append(offer)
    if mode == "enroll" and kept and new:
        raise ThenarError("user_exists", f"User {user_id!r} is enrolled. Use append=true, replace=true or another id.")
    if len(kept) + len(new) > MAX_SAMPLES:
        raise ThenarError("too_many_samples", f"A user may have {MAX_SAMPLES} samples, and this one has {len(kept)}.")
    return len(kept), new


def _store(tx: Transaction, gallery: Gallery, user_id: str, offers: list[Offer], mode: Mode) -> None:
    if mode == "replace" and users.find(tx, gallery, user_id):
        gallery = erasure.erase_user(tx, gallery, user_id)
    gallery = galleries.advance(tx, gallery)
    users.count_samples(tx, gallery, user_id, len(offers))
    add_samples(tx, gallery, user_id, [offer.sample for offer in offers], [offer.template for offer in offers])
    weights.write_if_due(tx, gallery)
