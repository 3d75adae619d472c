"""Several frames of one palm, aligned and averaged into one crop. The lines add up, and the noise does not."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from thenar.common.arrays import Floats, Pixels
from thenar.features.line_code import WIDE, line_code, view_of, whitened
from thenar.imaging.crop import CROP_SIZE, UNSEEN
from thenar.imaging.palm import Palm
from thenar.matching.agreement import Agreement
from thenar.matching.alignment.elastic import Warpable, elastic_field, enlarged
from thenar.matching.alignment.pose import PoseFinder
from thenar.matching.comparison import TUNINGS
from thenar.matching.grouping import matching_groups
from thenar.matching.scale import SAME_PALM_SCORE, to_score
from thenar.matching.score import likeness

FRAMES_MERGED = 8  # more add little, and take time

_ENOUGH_QUALITY = 3  # the sum over the frames
_FEWEST_MERGED = 4  # for a sample of their own
_NEARLY_BEST = 0.9  # share of the best frame's quality
_SHADING = (15, 15)  # pixels; what is broader changes as the hand moves, and is taken from one frame


def frames_worth_merging(so_far: Sequence[Palm]) -> int:
    """The poorer the frames, the more each further one adds."""
    total = sum(frame.quality for frame in so_far)
    return min(math.ceil(_ENOUGH_QUALITY * len(so_far) / total), FRAMES_MERGED) if total else FRAMES_MERGED


def merged(frames: Sequence[Palm]) -> Palm:
    """The palm to recognise. Frames of another palm are left out."""
    best = max(frame.quality for frame in frames)
    good = [frame for frame in frames if frame.quality >= _NEARLY_BEST * best]
    middle = good[len(good) // 2]  # a hand is steadiest and flattest in the middle of a showing
    if middle.quality == 1 or len(frames) == 1:
        return middle
    reference = _Reference(middle)
    fitted = [(frame, field) for frame in frames if frame is not middle if (field := reference.fit(frame)) is not None]
    if not fitted:
        return middle
    bands = enumerate(middle.crop)
    crop = np.stack([_averaged(band, [(frame.crop[n], field) for frame, field in fitted]) for n, band in bands])
    return replace(middle, crop=crop).assessed()


def samples_from(frames: Sequence[Palm], most: int) -> list[Palm]:
    """Up to `most` palms, each merged from one stretch of the frames. All show the same palm, and the best is first."""
    stretches = np.array_split(np.arange(len(frames)), np.clip(len(frames) // _FEWEST_MERGED, 1, most))
    palms = sorted((merged([frames[n] for n in each]) for each in stretches), key=lambda palm: -palm.quality)
    if len(palms) == 1:
        return palms
    groups = matching_groups([line_code(palm) for palm in palms], range(len(palms)))
    return [palms[position] for position in max(groups, key=len)]


class _Reference:
    """The frame over which the others are laid."""

    def __init__(self, palm: Palm) -> None:
        self._view = view_of(palm)
        self._lines = whitened(palm.creases[0].map, self._view)
        self._agreement = Agreement(self._lines, TUNINGS[self._view].trust)

    def fit(self, frame: Palm) -> Floats | None:
        """The field that lays the frame's crop over this one, if it shows the same palm."""
        if view_of(frame) != self._view:
            return None
        lines = whitened(frame.creases[0].map, self._view)
        _, (pose,) = PoseFinder(lines, TUNINGS[self._view].reach).find(self._lines[None])
        warpable = Warpable(lines)
        field = elastic_field(self._lines, warpable, pose)
        evidence = likeness(self._agreement(warpable.at(field)), is_wide=self._view == WIDE, mirrored=False)
        return enlarged(field, self._view.span, CROP_SIZE) if to_score(evidence) >= SAME_PALM_SCORE else None


def _averaged(reference: Pixels, others: list[tuple[Pixels, Floats]]) -> Pixels:
    shading, detail = _split(reference)
    layers = [detail]
    for band, field in others:
        moved = cv2.remap(_split(band)[1], field, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        layers.append(np.where(cv2.remap(band, field, None, cv2.INTER_NEAREST) != UNSEEN, moved, detail))
    return np.rint(shading * _trimmed_mean(layers)).clip(UNSEEN + 1, 255).astype(np.uint8) * (reference != UNSEEN)


def _trimmed_mean(layers: Sequence[Floats]) -> Floats:
    """Without the highest and the lowest, so that a speck which crosses the skin is left out and not smeared."""
    stack = np.stack(layers)
    if len(stack) < 3:
        return stack.mean(axis=0)
    return (stack.sum(axis=0) - stack.max(axis=0) - stack.min(axis=0)) / (len(stack) - 2)


def _split(band: Pixels) -> tuple[Floats, Floats]:
    """Shading and detail, whose product is the band where it is seen."""
    seen = band != UNSEEN
    light, coverage = (cv2.boxFilter(plane, cv2.CV_32F, _SHADING) for plane in (band, seen.view(np.uint8)))
    shading = np.asarray((light + 1e-3) / (coverage + 1e-3), np.float32)
    return shading, np.where(seen, band / shading, 1)
