"""Enrolling. The pictures are read first; the checks are made under the gallery's lock, so races change nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from thenar.errors import ThenarError
from thenar.features.extraction import Extractor, Probe, Template
from thenar.gallery import erasure
from thenar.gallery.index import Index
from thenar.gallery.pictures import Shot, Uploads, digest, palm_in, shots
from thenar.gallery.service import Service, gallery_for
from thenar.imaging.acquisition import Palm
from thenar.matching.scale import VERIFY_THRESHOLD, identify_threshold
from thenar.matching.search import score
from thenar.monitoring import stage
from thenar.store import attempts, audit, galleries, samples, templates, users, weights
from thenar.store.galleries import Gallery
from thenar.store.keys import Key
from thenar.store.samples import Sample
from thenar.store.store import Transaction

Mode = Literal["enroll", "append", "replace"]

MAX_SAMPLES = 50
# Within one enrolment, a poor shot of the right palm still reaches this, and another palm once in 1,000 tries.
SAME_PALM_SCORE = 0.3


@dataclass(frozen=True)
class Enrolled:
    gallery: str
    samples: int
    added: int
    palms: list[Palm]


@dataclass(frozen=True, eq=False)
class _Offer:
    position: int
    palm: Palm
    sample: Sample
    probe: Probe
    template: Template


def enroll(
    service: Service, caller: Key, uploads: Uploads, *, gallery: str | None, user_id: str, mode: Mode, force: bool
) -> Enrolled:
    if (force or mode == "replace") and not caller.is_admin:
        raise ThenarError("forbidden", "Only an admin key may use replace or force.")
    with service.store.reading() as tx:
        target = gallery_for(tx, caller, gallery)
    extractor = service.extractor(target)
    offers = [_offer(extractor, target, shot, n) for n, shot in enumerate(shots(uploads, target.bands))]
    service.cache.index(target)  # a long load should not hold the lock

    with stage("enroll"), service.store.writing() as tx:
        target = galleries.require_version(galleries.lock(tx, target), extractor.version)
        kept, new = _sort_out(tx, target, user_id, offers, mode)
        mismatch = None
        if new and not force:
            if mode == "append":
                mismatch = _first_mismatch(tx, target, caller, user_id, new)
            else:
                _check_one_palm(new)
            if mismatch is None:
                _check_nobody_has(service.cache.index(target), caller, user_id, new, mode)
        if new and mismatch is None:
            _store(tx, target, user_id, new, mode)
            audit.record(
                tx, caller, f"user.{mode}", gallery=target.name, user_id=user_id, samples=len(new), force=force
            )
    if mismatch is not None:  # only now, since the transaction had to count it
        detail = f"This palm does not match user {user_id!r}. To add their other hand, an admin can use force=true."
        raise ThenarError("palm_mismatch", detail, image=mismatch)
    if mode == "replace":
        erasure.leave_no_copy(service, target)
    return Enrolled(target.name, kept + len(new), len(new), [offer.palm for offer in offers])


def add_samples(
    tx: Transaction, gallery: Gallery, user_id: str, new: Sequence[Sample], made: Sequence[Template]
) -> None:
    for sample_id, template in zip(samples.add(tx, gallery, user_id, new), made, strict=True):
        templates.add(tx, gallery, user_id, sample_id, template)


def _offer(extractor: Extractor, gallery: Gallery, shot: Shot, position: int) -> _Offer:
    palm = palm_in(shot, gallery.capture, position)
    with stage("extract"):
        probe = extractor.probe(palm.crop, palm.place)
        return _Offer(position, palm, Sample(palm.crop, palm.place, digest(shot)), probe, probe.template)


def _sort_out(
    tx: Transaction, gallery: Gallery, user_id: str, offers: list[_Offer], mode: Mode
) -> tuple[int, list[_Offer]]:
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


def _store(tx: Transaction, gallery: Gallery, user_id: str, offers: list[_Offer], mode: Mode) -> None:
    if mode == "replace" and users.find(tx, gallery, user_id):
        gallery = erasure.erase_user(tx, gallery, user_id)
    gallery = galleries.advance(tx, gallery)
    users.count_samples(tx, gallery, user_id, len(offers))
    add_samples(tx, gallery, user_id, [offer.sample for offer in offers], [offer.template for offer in offers])
    weights.write_if_due(tx, gallery)


def _first_mismatch(tx: Transaction, gallery: Gallery, caller: Key, user_id: str, offers: list[_Offer]) -> int | None:
    """The position of the first picture that is not of the user's palm. This is a verification, and has its limit."""
    if not caller.is_admin:
        attempts.check_failures(tx, gallery, user_id)
    own = templates.of_user(tx, gallery, user_id).lines
    position = next((offer.position for offer in offers if score(offer.probe, own) < VERIFY_THRESHOLD), None)
    if position is not None and not caller.is_admin:
        attempts.count_try(tx, gallery, user_id, failed=True)
    return position


def _check_nobody_has(index: Index, caller: Key, user_id: str, offers: list[_Offer], mode: Mode) -> None:
    top_k = 2 if mode == "replace" else 1  # samples that are being replaced must not hide the user who comes second
    for offer in offers:
        found = index.search(offer.probe, identify_threshold(len(index)), top_k)
        if other := next((match.user_id for match in found if match.user_id != user_id), None):
            whose, facts = (f"user {other!r}", {"user_id": other}) if caller.is_admin else ("another user", {})
            detail = f"This palm is already enrolled for {whose}. If it should be in both, an admin can use force=true."
            raise ThenarError("palm_already_enrolled", detail, image=offer.position, **facts)


def _check_one_palm(offers: list[_Offer]) -> None:
    """Group the pictures that match each other. All but the largest group, or of equals the best, are at fault."""
    groups: list[list[_Offer]] = []
    for offer in offers:
        joined, apart = [offer], []
        for group in groups:
            if score(offer.probe, np.array([each.template.lines for each in group])) >= SAME_PALM_SCORE:
                joined += group
            else:
                apart.append(group)
        groups = [*apart, joined]
    groups.remove(max(groups, key=lambda group: (len(group), sum(each.palm.quality for each in group))))
    if groups:
        detail = "This picture does not show the same palm as the others. Enrol one hand, and take the picture again."
        raise ThenarError("different_palms", detail, image=min(each.position for group in groups for each in group))
