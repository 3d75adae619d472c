"""Consecutive frames of one showing of one hand, made into one palm or a few."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thenar.errors import UnusableImageError
from thenar.imaging import liveness, posture
from thenar.imaging.acquisition import Capture, Shot, digest, inspect_pictures
from thenar.imaging.decoding import Picture, decode
from thenar.imaging.networks import Skeleton
from thenar.imaging.palm import Palm
from thenar.imaging.refusals import refusal
from thenar.imaging.tracking import carried_over, track
from thenar.matching.merging import Reference

FRAMES_MERGED = 8  # more add little, and take time
_FEWEST_MERGED = 4  # for a sample of their own
_MOST_SEARCHED = 3  # frames that are read as stills where no hand could be followed, as in a scanner
_NEARLY_BEST = 0.9  # share of the best frame's quality

Frame = tuple[list[Picture], Skeleton | None]  # its bands, and the hand that was followed into it


def palms_in_burst(shots: Sequence[Shot], capture: Capture, *, most: int, live: bool) -> list[Palm]:
    """Up to `most` palms, each merged from one stretch of the burst. All show the same palm, and the best is first."""
    refusals: list[UnusableImageError] = []
    frames = _decoded(shots, refusals)
    if capture == "hand" and frames:
        frames = _followed([bands for bands, _ in frames], refusals, live=live)
    usable = []
    for bands, hand in _spread(frames, most * FRAMES_MERGED):
        seen = inspect_pictures(bands, capture, hand)
        if seen.refusal:
            refusals.append(seen.refusal)
        elif seen.palm:
            usable.append(seen.palm)
    if not usable:
        raise _main_cause(refusals)

    stretches = np.array_split(np.arange(len(usable)), np.clip(len(usable) // _FEWEST_MERGED, 1, most))
    best, *others = sorted((_merged([usable[n] for n in each]) for each in stretches), key=lambda palm: -palm.quality)
    palms = [best, *(palm for palm in others if Reference(best).shows_same_palm(palm))]
    whole = digest([file for shot in shots for file in shot])
    return [replace(palm, digest=digest([whole, bytes([number])])) for number, palm in enumerate(palms)]


def _decoded(shots: Sequence[Shot], refusals: list[UnusableImageError]) -> list[Frame]:
    frames: list[Frame] = []
    for shot in shots:
        try:
            frames.append(([decode(file) for file in shot], None))
        except UnusableImageError as error:
            refusals.append(error)
    return frames


def _followed(frames: list[list[Picture]], refusals: list[UnusableImageError], *, live: bool) -> list[Frame]:
    """The frames in which the hand shows its open palm."""
    skeletons = track([bands[0].pixels for bands in frames])
    kept = set(range(len(frames)))
    if live:
        for band in zip(*frames, strict=True):
            film = [picture.pixels for picture in band]
            hands = [hand and carried_over(hand, pixels) for hand, pixels in zip(skeletons, film, strict=True)]
            kept.intersection_update(liveness.opened(film, hands))
        if not kept:
            raise refusal("not_live")
    open_palms: list[Frame] = []
    for bands, hand in ((frames[number], skeletons[number]) for number in sorted(kept)):
        if hand and (fault := posture.fault_of(hand)):
            refusals.append(refusal(fault))
        elif hand:
            open_palms.append((bands, hand))
    return open_palms if open_palms or live else _spread([(bands, None) for bands in frames], _MOST_SEARCHED)


def _spread(frames: list[Frame], most: int) -> list[Frame]:
    if len(frames) <= most:
        return frames
    return [frames[number] for number in np.linspace(0, len(frames) - 1, most).round().astype(int)]


def _merged(palms: list[Palm]) -> Palm:
    """A hand is steadiest and flattest in the middle of a showing."""
    least = _NEARLY_BEST * max(palm.quality for palm in palms)
    good = [palm for palm in palms if palm.quality >= least]
    middle = good[len(good) // 2]
    return Reference(middle).merged_with([palm for palm in palms if palm is not middle])


def _main_cause(refusals: list[UnusableImageError]) -> UnusableImageError:
    ((commonest, _),) = Counter(error.code for error in refusals).most_common(1)
    return next(error for error in refusals if error.code == commonest)
