"""Ink, henna and patterns on a palm. They are stronger than creases and the same on two people, so they are blanked.

A mark is what stands out from the skin round it: further than a crease does, or in another colour. Fainter ones are
left to the comparison, which asks that the skin between the strongest lines agrees too.
"""

import cv2
import numpy as np

from thenar.arrays import Mask, Pixels
from thenar.imaging.crop import UNSEEN, filled

# Contrasts are differences of log brightness. Each limit is (least, times the picture's median contrast, most).
_SHADE_LIMIT = (0.5, 12, 1.2)
_HUE_LIMIT = (0.15, 8, 0.25)
_BLACK_LEVEL = 8
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + _BLACK_LEVEL)
_GREY = np.array([[0.3, 0.59, 0.11]])
# A crease takes more blue than red. These two directions are square to that, and to each other.
_HUES = np.linalg.svd(np.array([[0.8, 1.05, 1.15]]))[2][1:]
_REDUCTION, _REACH = 4, 7  # the skin round a pixel is the median over their product
_HALO = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


def marks_on(contents: Pixels, seen: Mask) -> Mask:
    """Among the seen pixels of a grey or RGB crop."""
    if not seen.any():
        return seen
    contrast = cv2.LUT(_skin_round(contents, seen), _LOGARITHM) - cv2.LUT(contents, _LOGARITHM)
    marks = _past(abs(contrast if contents.ndim == 2 else cv2.transform(contrast, _GREY)), seen, *_SHADE_LIMIT)
    if contents.ndim == 3:
        marks |= _past(cv2.magnitude(*cv2.split(cv2.blur(cv2.transform(contrast, _HUES), (3, 3)))), seen, *_HUE_LIMIT)
    return seen & (cv2.dilate(marks.view(np.uint8), _HALO) > 0)


def _past(contrast: np.ndarray, seen: Mask, least: float, times_usual: float, most: float) -> Mask:
    """Some cameras stretch the contrast of every crease."""
    strong, usual = seen & (contrast > least), contrast[::3, ::3][seen[::3, ::3]]
    if not strong.any() or not usual.size:
        return strong
    return strong & (contrast > min(times_usual * np.median(usual), most))


def _skin_round(contents: Pixels, seen: Mask) -> Pixels:
    small, whole = (
        cv2.resize(plane, None, fx=1 / _REDUCTION, fy=1 / _REDUCTION, interpolation=cv2.INTER_AREA)
        for plane in (contents, seen * np.uint8(255))
    )
    channels = [np.where(whole == 255, np.maximum(channel, UNSEEN + 1), UNSEEN) for channel in cv2.split(small)]
    skin = cv2.medianBlur(cv2.merge([filled(channel).astype(np.uint8) for channel in channels]), _REACH)
    return np.asarray(cv2.resize(skin, contents.shape[1::-1]), np.uint8)
