"""Ink, henna and grit: whatever is far darker than the skin on both sides of it. It would drown the wrinkles round it.

The deepest creases may be taken for marks. That costs little, since strangers share their course, and the stored crop
keeps them.
"""

import cv2
import numpy as np

from thenar.common.arrays import Mask, Pixels
from thenar.common.planes import quantile
from thenar.imaging.crop import LOG_LEVELS, UNSEEN

_WIDEST = np.ones((9, 9), np.uint8)
_LEAST_DEPTH, _TIMES_USUAL = 0.22, 10  # a mark passes both; depths are differences of log brightness
_EDGE, _EDGE_DEPTH = np.ones((5, 5), np.uint8), 0.35  # where a stroke fades out, and down to what share of the limit
_HALO = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def bare_skin(band: Pixels) -> Mask:
    """The pixels that are seen, and are not marked."""
    seen = band != UNSEEN
    depth = (cv2.LUT(cv2.morphologyEx(band, cv2.MORPH_CLOSE, _WIDEST), LOG_LEVELS) - cv2.LUT(band, LOG_LEVELS)) * seen
    if depth.max() <= _LEAST_DEPTH:  # as is usual
        return seen
    limit = max(_LEAST_DEPTH, _TIMES_USUAL * quantile(depth[::3, ::3][seen[::3, ::3]], 0.5))
    strokes = cv2.dilate((depth > limit).view(np.uint8), _EDGE) & (depth > _EDGE_DEPTH * limit)
    return seen & (cv2.dilate(strokes, _HALO) == 0)
