"""The rules of enrolment: the pictures show one person's palms, the user's own when appending, and nobody else's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np

from thenar.arrays import Codes
from thenar.engine.reading import Showing, blaming, samples_in
from thenar.errors import ThenarError
from thenar.features.extraction import Extractor, Probe
from thenar.imaging.acquisition import Capture
from thenar.imaging.palm import Palm
from thenar.matching.comparer import Comparer
from thenar.matching.scale import VERIFY_THRESHOLD, identify_threshold
from thenar.matching.search import Users, compared

Mode = Literal["enroll", "append", "replace"]

MAX_IMAGES = 20  # in one enrolment
MAX_SAMPLES = 50  # of one user
SAME_PALM_SCORE = 0.3  # a poor shot of the right palm still reaches this, and another palm once in 1,000 tries


@dataclass(frozen=True, eq=False)
class Sample(Probe):
    """A palm that is to be enrolled, with its features."""

    image: int  # the position of its picture or burst in the enrolment


def palms_in(images: Sequence[Showing | Palm], capture: Capture, *, live: bool = False) -> list[list[Palm]]:
    """The palms to enrol from each picture or burst."""
    if not images:
        raise ThenarError("invalid_request", "An enrolment needs at least one image.", field="image")
    if len(images) > MAX_IMAGES:
        raise ThenarError("too_many_images", f"Send at most {MAX_IMAGES} images at once, and append the rest.")
    palms = []
    for position, image in enumerate(images):
        with blaming(position):
            palms.append([image] if isinstance(image, Palm) else samples_in(image, capture, live=live))
    return palms


def samples_of(palms: list[list[Palm]], extractor: Extractor) -> list[Sample]:
    return [Sample(**vars(extractor.probe(palm)), image=image) for image, found in enumerate(palms) for palm in found]


def new_among(samples: Iterable[Sample], kept: Sequence[Palm], user_id: str, mode: Mode) -> list[Sample]:
    """The samples that the user does not have yet, so that a retry adds nothing."""
    new, seen = [], {palm.digest for palm in kept}
    for sample in samples:
        if sample.palm.digest not in seen:
            seen.add(sample.palm.digest)
            new.append(sample)
    if mode == "enroll" and kept and new:
        raise ThenarError("user_exists", f"User {user_id!r} is enrolled. Use append=true, replace=true or another id.")
    if len(kept) + len(new) > MAX_SAMPLES:
        raise ThenarError("too_many_samples", f"A user may have {MAX_SAMPLES} samples, and this one has {len(kept)}.")
    return new


def by_palm(samples: list[Sample]) -> list[list[Sample]]:
    """Group the samples that match each other. A person has two palms, and an odd one out is taken for a mistake."""
    groups = [samples[:1]]
    for sample in samples[1:]:
        comparer, joined, apart = Comparer(sample.lines), [sample], []
        for group in groups:
            if comparer.score(np.array([each.lines for each in group])) >= SAME_PALM_SCORE:
                joined += group
            else:
                apart.append(group)
        groups = [*apart, joined]
    groups.sort(key=lambda group: (len(group), sum(each.palm.quality for each in group)), reverse=True)
    fewest = min(2, len(groups[0]))
    if odd := [group for group in groups[:2] if len(group) < fewest] + groups[2:]:
        detail = "This picture shows another palm than the rest. Leave it out, or send two or more of each hand."
        raise ThenarError("different_palms", detail, image=min(each.image for each in chain(*odd)))
    return groups


def check_own_palm(samples: Iterable[Sample], user_id: str, own: Codes) -> None:
    """Appending is a verification."""
    for sample in samples:
        if Comparer(sample.lines).score(own) < VERIFY_THRESHOLD:
            detail = f"This palm does not match user {user_id!r}. To add their other hand, an admin can use force=true."
            raise ThenarError("palm_mismatch", detail, image=sample.image)


def suspects(users: Users, user_id: str, palms: list[list[Sample]]) -> set[str]:
    """Other users who may have these palms. Only the best sample of each palm is worth a whole search."""
    best, found = [max(samples, key=lambda sample: sample.palm.quality) for samples in palms], set()
    top_k = 2 if user_id in users else 1  # the user's own samples must not hide who comes second
    for sample in chain(*palms):
        enough = identify_threshold(len(users)) if sample in best else 0
        found |= {each.user_id for each in compared(sample, users, enough, top_k) if each.score >= SAME_PALM_SCORE}
    return found - {user_id}


def check_nobody_has(samples: Iterable[Sample], others: Mapping[str, Codes], own: Codes | None, users: int) -> None:
    """Refuse a sample that would be identified as one of the others, in a gallery of that many users."""
    for sample in samples if others else []:
        comparer = Comparer(sample.lines)
        best, other = max((comparer.score(lines), user_id) for user_id, lines in others.items())
        if best >= identify_threshold(users) and (own is None or comparer.score(own) < best):
            raise already_enrolled(sample.image, other)


def already_enrolled(image: object, user_id: str | None) -> ThenarError:
    """Without `user_id`, the refusal does not tell whose palm it is."""
    whose, facts = ("another user", {}) if user_id is None else (f"user {user_id!r}", {"user_id": user_id})
    detail = f"This palm is already enrolled for {whose}. If it should be in both, an admin can use force=true."
    return ThenarError("palm_already_enrolled", detail, image=image, **facts)
