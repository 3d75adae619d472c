"""Whose palm an enrolment shows: one person's, the user's own when appending, and nobody else's."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from thenar.errors import ThenarError
from thenar.features.extraction import Probe, Template
from thenar.gallery.index import Index
from thenar.imaging.acquisition import Palm
from thenar.matching.scale import VERIFY_THRESHOLD, identify_threshold
from thenar.matching.search import Scorer, compared, score
from thenar.store import attempts, samples, templates, users
from thenar.store.galleries import Gallery
from thenar.store.keys import Key
from thenar.store.samples import Sample
from thenar.store.store import Transaction

# A poor shot of the right palm still reaches this, and another palm once in 1,000 tries.
SAME_PALM_SCORE = 0.3


@dataclass(frozen=True, eq=False)
class Offer:
    """One picture of an enrolment."""

    position: int
    palm: Palm
    sample: Sample
    probe: Probe
    template: Template


@dataclass(frozen=True)
class Suspects:
    """The users who may have a palm, as far as the gallery showed at one revision."""

    user_ids: set[str]
    revision: int
    users: int  # in the gallery


def by_palm(offers: list[Offer]) -> list[list[Offer]]:
    """Group the pictures that match each other. A person has two palms, and an odd one out is taken for a mistake."""
    groups = [offers[:1]]
    for offer in offers[1:]:
        scorer, joined, apart = Scorer(offer.probe), [offer], []
        for group in groups:
            if scorer.score(np.array([each.template.lines for each in group])) >= SAME_PALM_SCORE:
                joined += group
            else:
                apart.append(group)
        groups = [*apart, joined]
    groups.sort(key=lambda group: (len(group), sum(each.palm.quality for each in group)), reverse=True)
    odd = [group for rank, group in enumerate(groups) if rank >= 2 or len(group) == 1 < len(groups[0])]
    if odd:
        detail = "This picture shows another palm than the rest. Leave it out, or send two or more of each hand."
        raise ThenarError("different_palms", detail, image=min(each.position for group in odd for each in group))
    return groups


def find_mismatch(
    tx: Transaction, gallery: Gallery, caller: Key, user_id: str, offers: list[Offer]
) -> ThenarError | None:
    """Appending is a verification and has its limit. The error is returned, so that its count can be committed."""
    if not caller.is_admin:
        attempts.check_failures(tx, gallery, user_id)
    own = templates.of_user(tx, gallery, user_id).lines
    for offer in offers:
        if score(offer.probe, own) < VERIFY_THRESHOLD:
            if not caller.is_admin:
                attempts.count_try(tx, gallery, user_id, failed=True)
            detail = f"This palm does not match user {user_id!r}. To add their other hand, an admin can use force=true."
            return ThenarError("palm_mismatch", detail, image=offer.position)
    return None


def find_suspects(index: Index, user_id: str, palms: list[list[Offer]]) -> Suspects:
    """Only the best picture of each palm gets a whole search. The others stop at the first shortlist."""
    best, found = [max(offers, key=lambda offer: offer.palm.quality) for offers in palms], set()
    top_k = 2 if user_id in index.roster.columns else 1  # the user's own samples must not hide who comes second
    for offer in chain(*palms) if len(index) else []:
        enough = identify_threshold(len(index)) if offer in best else 0
        found |= {each.user for each in compared(offer.probe, index, enough, top_k) if each.score >= SAME_PALM_SCORE}
    return Suspects({index.roster.members[user].user_id for user in found}, index.gallery.revision, len(index))


def check_nobody_has(
    tx: Transaction, gallery: Gallery, caller: Key, suspects: Suspects, offers: list[Offer], *, own: str, keeps: bool
) -> None:
    """Under the gallery's lock, judge each picture against the suspects and all who have enrolled since the search.

    A user who `keeps` their samples competes with those too, as in /identify.
    """
    user_ids = suspects.user_ids | samples.owners(tx, gallery, since=suspects.revision)
    others = [
        templates.of_user(tx, gallery, each) for each in sorted(user_ids - {own}) if users.find(tx, gallery, each)
    ]
    for offer in offers if others else []:
        scorer = Scorer(offer.probe)
        best, other = max((scorer.score(each.lines), each.user_id) for each in others)
        if best < identify_threshold(suspects.users):
            continue
        if keeps and scorer.score(templates.of_user(tx, gallery, own).lines) >= best:
            continue
        whose, facts = (f"user {other!r}", {"user_id": other}) if caller.is_admin else ("another user", {})
        detail = f"This palm is already enrolled for {whose}. If it should be in both, an admin can use force=true."
        raise ThenarError("palm_already_enrolled", detail, image=offer.position, **facts)
