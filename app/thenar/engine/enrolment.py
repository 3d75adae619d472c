"""The rules of enrolment: the pictures show nobody else's palm, and leave the user with one palm or with both hands'.

The library's gallery and the service take the same steps: `palms_in`, `samples_of`, `new_among`, `by_palm`,
`suspects`, `check_nobody_has`, `place`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Literal

from thenar.common.arrays import Codes
from thenar.engine.advice import advice_for
from thenar.engine.palms import KnownPalm, Placement, Sample, hand_of, lines_of, nearest
from thenar.engine.reading import Showing, blaming, samples_in
from thenar.errors import ThenarError
from thenar.features.extraction import Extractor
from thenar.imaging.acquisition import Capture
from thenar.imaging.palm import Hand, Palm
from thenar.matching.comparer import Comparer
from thenar.matching.scale import SAME_PALM_SCORE, VERIFY_THRESHOLD, identify_threshold, to_score
from thenar.matching.search.candidates import Users, compared

Mode = Literal["enroll", "append", "replace"]
Group = list[Sample]  # of one palm

MAX_IMAGES = 20  # in one enrolment
MAX_SAMPLES = 50  # of one user
MAX_PALMS = 2  # of one user, unless forced


@dataclass(frozen=True)
class Terms:
    """What an enrolment asks for."""

    user_id: str
    mode: Mode = "enroll"
    other_hand: bool = False
    force: bool = False


def palms_in(images: Sequence[Showing | Palm], capture: Capture, *, live: bool = False) -> list[list[Palm]]:
    """The palms to enrol from each picture or burst."""
    if not images:
        raise ThenarError("invalid_request", "An enrolment needs at least one image.", field="image")
    if len(images) > MAX_IMAGES:
        raise ThenarError("too_many_images", f"Send at most {MAX_IMAGES} images at once, and append the rest.")
    palms = []
    for position, image in enumerate(images):
        with blaming(position):
            palms.append(samples_in(image, capture, live=live))
    return palms


def samples_of(palms: list[list[Palm]], extractor: Extractor) -> list[Sample]:
    return [Sample.of(extractor.probe(palm), image) for image, found in enumerate(palms) for palm in found]


def new_among(samples: Iterable[Sample], kept: Sequence[Palm], terms: Terms) -> list[Sample]:
    """The samples that the user does not have yet, so that a retry adds nothing."""
    new, seen = [], {palm.digest for palm in kept}
    for sample in samples:
        if sample.palm.digest not in seen:
            seen.add(sample.palm.digest)
            new.append(sample)
    if kept and new and terms.mode == "enroll" and not terms.other_hand:
        detail = f"User {terms.user_id!r} is enrolled. Use append=true, other_hand=true, replace=true or another id."
        raise ThenarError("user_exists", detail)
    if len(kept) + len(new) > MAX_SAMPLES:
        raise ThenarError("too_many_samples", f"A user may have {MAX_SAMPLES} samples, and this one has {len(kept)}.")
    return new


def suspects(users: Users, user_id: str, groups: Sequence[Group]) -> set[str]:
    """Other users who may have these palms. Only the best sample of each palm is worth a whole search."""
    best, found = [max(group, key=lambda sample: sample.palm.quality) for group in groups], set()
    top_k = 2 if user_id in users else 1  # the user's own samples must not hide who comes second
    for sample in chain(*groups):
        scored = compared(sample, users, identify_threshold(len(users)), top_k, widely=sample in best)
        found |= {each.user_id for each in scored if each.score >= SAME_PALM_SCORE}
    return found - {user_id}


def check_nobody_has(
    samples: Iterable[Sample], others: Mapping[str, Codes], own: Sequence[KnownPalm], users: int
) -> None:
    """Refuse a sample that would be identified as one of the others, in a gallery of that many users."""
    if not others:
        return
    for sample in samples:
        comparer = Comparer(sample.views)
        best, other = max((comparer.evidence(lines), user_id) for user_id, lines in others.items())
        if to_score(best) >= identify_threshold(users) and (not own or comparer.evidence(lines_of(own)) < best):
            raise already_enrolled(sample.image, other)


def already_enrolled(image: object, user_id: str | None) -> ThenarError:
    """Without `user_id`, the refusal does not tell whose palm it is."""
    whose, facts = ("another user", {}) if user_id is None else (f"user {user_id!r}", {"user_id": user_id})
    detail = f"This palm is already enrolled for {whose}. Check who is showing it."
    return ThenarError("palm_already_enrolled", detail, image=image, **facts)


def place(groups: Sequence[Group], known: Sequence[KnownPalm], terms: Terms) -> list[Placement]:
    """Decide which palm each sample goes to, or refuse. `known` are the palms that the user keeps."""
    if terms.force:
        return [_place_anyhow(group, known) for group in groups]
    if not known:
        _check_one_person(groups, terms.other_hand)
        return [Placement(group) for group in groups]
    strange = [group for group in groups if terms.other_hand and nearest(group, known)[0] < SAME_PALM_SCORE]
    own = [group for group in groups if group not in strange]
    if strange:
        _check_second_palm(strange, known)
    elif terms.mode != "append":
        detail = f"User {terms.user_id!r} has this palm already. Show the other hand, or use append=true."
        raise ThenarError("same_palm", detail, image=own[0][0].image)
    showings = [list(samples) for _, samples in groupby(chain(*own), key=lambda sample: sample.image)]
    return [*(_place_verified(each, known, terms.user_id) for each in showings), *map(Placement, strange)]


def _place_anyhow(group: Group, known: Sequence[KnownPalm]) -> Placement:
    if known:
        score, palm = nearest(group, known)
        if score >= SAME_PALM_SCORE:
            return Placement(group, palm.id)
    return Placement(group)


def _place_verified(showing: Group, known: Sequence[KnownPalm], user_id: str) -> Placement:
    """Appending is a verification of each picture or burst."""
    if max(Comparer(sample.views).score(lines_of(known)) for sample in showing) < VERIFY_THRESHOLD:
        _check_none_is_poor([showing])
        detail = f"This palm does not match user {user_id!r}. If it is their other hand, use other_hand=true."
        raise ThenarError("palm_mismatch", detail, image=showing[0].image)
    palm = known[0] if len(known) == 1 else nearest(showing, known)[1]
    return Placement(showing, palm.id)


def _check_one_person(groups: Sequence[Group], other_hand: bool) -> None:
    """A new user shows one palm, or a left and a right. Unless two were announced, a lone picture is a mistake."""
    if len(groups) == 1:
        return
    first, second, *more = _largest_first(groups)
    is_lone = not other_hand and _pictures(second) == 1 and _pictures(first) > 1
    sides = _hand(first), _hand(second)
    if more or is_lone:
        reason = "odd_one_out"
    elif sides[0] and sides[0] == sides[1]:
        reason = "same_side"
    elif None in sides and not other_hand:
        reason = "unknown_sides"
    else:
        return
    _check_none_is_poor([*more, second, first])
    raise _different_palms(reason, more[0] if more else second)


def _check_second_palm(strange: Sequence[Group], known: Sequence[KnownPalm]) -> None:
    first, *more = _largest_first(strange)
    is_same_side = _hand(first) is not None and _hand(first) == known[0].hand
    if more or is_same_side or len(known) >= MAX_PALMS:
        _check_none_is_poor([*more, first])
    if len(known) >= MAX_PALMS:
        detail = "This user has both palms already, and this is neither. An admin can erase one of them first."
        raise ThenarError("too_many_palms", detail, image=first[0].image)
    if more:
        raise _different_palms("odd_one_out", more[0])
    if is_same_side:
        raise _different_palms("same_side", first)


def _check_none_is_poor(groups: Iterable[Group]) -> None:
    """Poor pictures fail to match their own palm, so their fault is the likelier cause."""
    for group in groups:
        if fault := advice_for(max((sample.palm for sample in group), key=lambda palm: palm.quality)):
            with blaming(group[0].image):
                raise fault


def _different_palms(reason: str, blamed: Group) -> ThenarError:
    details = {
        "odd_one_out": "This picture shows another palm than the rest. Leave it out.",
        "same_side": f"There are two different {_hand(blamed)} palms. Show one person's hands.",
        "unknown_sides": "The pictures show two palms. If they are one person's two hands, use other_hand=true.",
    }
    return ThenarError("different_palms", details[reason], image=blamed[0].image, reason=reason)


def _largest_first(groups: Sequence[Group]) -> list[Group]:
    return sorted(groups, key=_pictures, reverse=True)


def _pictures(group: Group) -> int:
    return len({sample.image for sample in group})


def _hand(group: Group) -> Hand | None:
    return hand_of(sample.palm for sample in group)
