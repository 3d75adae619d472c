"""Enrolling. The slow work is done first, and every decision is made under the gallery's lock."""

from collections.abc import Sequence
from dataclasses import dataclass

from thenar.engine import enrolment as rules
from thenar.engine.enrolment import Mode, Sample
from thenar.errors import ThenarError
from thenar.features.extraction import Probe
from thenar.imaging.palm import Palm
from thenar.monitoring import stage
from thenar.service import erasure
from thenar.service.pictures import Uploads, showings
from thenar.service.service import Service, gallery_for
from thenar.store import attempts, audit, galleries, samples, sketches, templates, users, weights
from thenar.store.galleries import Gallery
from thenar.store.keys import Key
from thenar.store.store import Transaction


@dataclass(frozen=True)
class _Suspects:
    """The users who may have a palm, as far as the gallery showed at one revision."""

    user_ids: set[str]
    revision: int
    users: int  # in the gallery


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
    with stage("acquire"):
        found = rules.palms_in(showings(uploads, target.bands), target.capture, live=caller.live)
    with stage("extract"):
        offered = rules.samples_of(found, extractor)
    palms = [of_one_image[0] for of_one_image in found]

    with service.store.reading() as tx:
        kept, new = _sort_out(tx, target, user_id, offered, mode)
    if not new:
        return Enrolled(target.name, kept, 0, palms)
    with stage("search"):
        suspects = None if force else _find_suspects(service, target, user_id, new, mode)

    with stage("enroll"), service.store.writing() as tx:
        target = galleries.require_version(galleries.lock(tx, target), extractor.version)
        kept, new = _sort_out(tx, target, user_id, offered, mode)
        mismatch = _find_mismatch(tx, target, caller, user_id, new) if mode == "append" and not force else None
        if new and not mismatch:
            if suspects:
                _check_nobody_has(tx, target, caller, suspects, new, own=user_id, keeps=kept > 0)
            _store(tx, target, user_id, new, mode)
            audit.record(
                tx, caller, f"user.{mode}", gallery=target.name, user_id=user_id, samples=len(new), force=force
            )
    if mismatch:
        raise mismatch
    if mode == "replace":
        erasure.leave_no_copy(service, target)
    return Enrolled(target.name, kept + len(new), len(new), palms)


def add_samples(tx: Transaction, gallery: Gallery, user_id: str, new: Sequence[Probe]) -> None:
    for sample_id, template in zip(samples.add(tx, gallery, user_id, [each.palm for each in new]), new, strict=True):
        templates.add(tx, gallery, user_id, sample_id, template)


def _sort_out(
    tx: Transaction, gallery: Gallery, user_id: str, offered: list[Sample], mode: Mode
) -> tuple[int, list[Sample]]:
    """How many of the user's samples stay, and which of those offered are new."""
    kept = [] if mode == "replace" else samples.of_user(tx, gallery, user_id)
    if mode == "append" and not kept:
        raise users.not_found(gallery, user_id)
    return len(kept), rules.new_among(offered, kept, user_id, mode)


def _find_suspects(service: Service, gallery: Gallery, user_id: str, new: list[Sample], mode: Mode) -> _Suspects:
    palms = [new] if mode == "append" else rules.by_palm(new)
    index = service.cache.index(gallery)
    return _Suspects(rules.suspects(index, user_id, palms), index.gallery.revision, len(index))


def _find_mismatch(
    tx: Transaction, gallery: Gallery, caller: Key, user_id: str, new: list[Sample]
) -> ThenarError | None:
    """Appending is a verification and has its limit. The error is returned, so that its count can be committed."""
    if not caller.is_admin:
        attempts.check_failures(tx, gallery, user_id)
    own = templates.of_user(tx, gallery, user_id).lines
    try:
        rules.check_own_palm(new, user_id, own)
    except ThenarError as mismatch:
        if not caller.is_admin:
            attempts.count_try(tx, gallery, user_id, failed=True)
        return mismatch
    return None


def _check_nobody_has(
    tx: Transaction, gallery: Gallery, caller: Key, suspects: _Suspects, new: list[Sample], *, own: str, keeps: bool
) -> None:
    """Under the gallery's lock, judge the samples against the suspects and all who have enrolled since the search."""
    user_ids = (suspects.user_ids | samples.owners(tx, gallery, since=suspects.revision)) - {own}
    others = {each: templates.of_user(tx, gallery, each).lines for each in user_ids if users.find(tx, gallery, each)}
    own_lines = templates.of_user(tx, gallery, own).lines if keeps else None
    try:
        rules.check_nobody_has(new, others, own_lines, suspects.users)
    except ThenarError as error:
        raise error if caller.is_admin else rules.already_enrolled(error.facts["image"], None) from None


def _store(tx: Transaction, gallery: Gallery, user_id: str, new: list[Sample], mode: Mode) -> None:
    if mode == "replace" and users.find(tx, gallery, user_id):
        gallery = erasure.erase_user(tx, gallery, user_id)
    gallery = galleries.advance(tx, gallery)
    users.count_samples(tx, gallery, user_id, len(new))
    add_samples(tx, gallery, user_id, new)
    sketches.renew(tx, gallery, [user_id])
    weights.write_if_due(tx, gallery)
