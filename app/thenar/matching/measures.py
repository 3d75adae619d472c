"""What two aligned pictures have in common, and what they do not, as named measures.

A pattern that strangers share agrees as well as skin does. But their own creases still disagree, and a palm's lines
are few, dark and nearly straight, where a pattern's are many, curl, or are no lines at all.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from thenar.common.arrays import Floats, Mask
from thenar.common.planes import TINY, blurred, quantile
from thenar.imaging.creases import MAP_SIZE, directions, straightness
from thenar.matching.bending import bending_of
from thenar.matching.long_lines import like_a_palms, shared_long_lines

_Y, _X = np.indices((MAP_SIZE, MAP_SIZE), np.float32) / MAP_SIZE - 0.5
_RIM = np.hypot(_X, _Y) > 0.29
_NEARBY = np.ones((5, 5), np.uint8)
_DEEP = 1.7  # in a crease map: the marks, and the deepest creases


class Maps(NamedTuple):
    """One picture's, laid over the other's, and zero wherever either shows no palm."""

    lines: Floats
    creases: Floats
    contrast: float


class Measures(NamedTuple):
    # In standard deviations of chance, of the line maps:
    agreement: float  # all over
    on_skin: float  # away from the darkest lines
    in_calm: float  # where neither picture has much contrast
    on_rim: float  # outside the palm square, which few designs reach
    # Correlations:
    usual_patches: float  # of the line maps, in the median patch; stretched near 1, where a hand has not moved
    best_patches: float  # in the patch that a tenth exceed
    fine_detail: float  # of the creases' finest part; pictures so clear have no excuse for skin that disagrees
    broad_shading: float
    # What the shared lines are like:
    fine_share: float  # of their energy; a logarithm, as are the next two
    depth: float
    prominence: float  # their depth over the skin's usual contrast
    straightness: float
    longest_lines: float  # the strength that a fiftieth of the palm exceeds: a palm has a few strong, long lines
    lesser_lines: float  # and that three tenths exceed: a pattern has many
    course: float  # how far they run as a palm's do; 0 in a close view, which may lie any way up
    # What is not shared:
    unshared_lines: float  # the straightness of the pictures' difference, which is low for noise
    # How the alignment bent, as logarithms:
    bend: float
    owed_to_bend: float
    # How much was compared:
    area: float  # a share of the map
    is_wide: float


def measures_of(first: Maps, second: Maps, field: Floats, agreement: float, *, is_wide: bool) -> Measures:
    seen, votes = first.creases != 0, first.lines * second.lines
    patches = (blurred(votes, 3) / np.sqrt(blurred(first.lines**2, 3) * blurred(second.lines**2, 3) + 1e-3))[seen]
    smooth = [blurred(maps.creases, 1) * seen for maps in (first, second)]
    fine = first.creases - smooth[0], second.creases - smooth[1]
    shared = first.creases * second.creases
    energy = max(float(shared.sum()), TINY)
    prominence = math.log(max(quantile(blurred(shared, 1)[seen], 0.97), 0) + 0.1) / 2
    a, b = (plane / np.float32(np.linalg.norm(plane) + TINY) for plane in smooth)
    on_skin, in_calm = _between_the_lines(votes, first.creases, second.creases, seen)
    vectors, long_lines = directions(a, b), shared_long_lines(first.creases, second.creases, seen)
    bending = bending_of(field, first.lines, second.lines)
    return Measures(
        agreement=agreement,
        on_skin=on_skin,
        in_calm=in_calm,
        on_rim=_significance(votes[_RIM]),
        usual_patches=-math.log(1.01 - min(quantile(patches, 0.5), 1)),
        best_patches=quantile(patches, 0.9),
        fine_detail=_correlation(*fine),
        broad_shading=_correlation(*(blurred(plane, 1.7) * seen for plane in smooth)),
        fine_share=math.log(min(max(float(np.vdot(*fine)) / energy, 0), 1) + 0.01),
        depth=prominence + math.log(first.contrast * second.contrast + TINY) / 2,
        prominence=prominence,
        straightness=straightness(vectors),
        longest_lines=quantile(long_lines, 0.98),
        lesser_lines=quantile(long_lines, 0.7),
        course=like_a_palms(vectors) if is_wide else 0,
        unshared_lines=straightness(directions(a - b)),
        bend=math.log(bending.reach + 0.02),
        owed_to_bend=math.log(bending.share + 0.02),
        area=np.count_nonzero(seen) / seen.size,
        is_wide=is_wide,
    )


def _between_the_lines(votes: Floats, first: Floats, second: Floats, seen: Mask) -> tuple[float, float]:
    """The agreement away from the darkest lines, and where there is least contrast. Marks do not count among either."""
    skin = seen & (np.maximum(first, second) < _DEEP)
    a, b = (blurred(creases * skin, 0.8) for creases in (first, second))
    both, contrast = a + b, blurred(a * a + b * b, 1.2)
    is_lined = cv2.dilate((both > quantile(both[skin], 0.8)).view(np.uint8), _NEARBY) > 0
    is_calm = contrast < quantile(contrast[skin], 0.45)
    return _significance(votes[skin & ~is_lined]), _significance(votes[skin & is_calm])


def _correlation(first: Floats, second: Floats) -> float:
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + TINY))


def _significance(votes: Floats) -> float:
    return float(votes.sum() / np.sqrt(votes @ votes + 1))
