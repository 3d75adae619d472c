"""The palm crop: the form in which a sample is stored, and from which all features are made.

A crop is grey, `CROP_SIZE` pixels square, with the fingers beyond its top edge when the palm was found in a picture.
Its central `CORE_SIZE` pixels are the papers' palm square. Round that lies the rest of the palm, out to the roots of
the fingers and the ball of the thumb. The value `UNSEEN` marks pixels that show no palm: background, or whatever lay
outside the picture. Samples of 0.2.0 also have it where that release saw ink.
"""

from types import EllipsisType

import cv2
import numpy as np

from thenar.common.arrays import Floats, Pixels

CORE_SIZE = 128
CLOSE_SIZE = 160  # the palm square with room to realign it: all that is cut where the palm's bounds are unknown
CROP_SIZE = 224
UNSEEN = 0
LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 8)  # the offset keeps the noise in shadows from being magnified

# A crop's place is where the corners of its core lay, clockwise from the top left, as shares of the picture's size.
WHOLE_PICTURE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


def middle(size: int) -> tuple[EllipsisType, slice, slice]:
    """The index of a crop's central square of that size."""
    span = slice((CROP_SIZE - size) // 2, (CROP_SIZE + size) // 2)
    return np.s_[..., span, span]


CORE, CLOSE = middle(CORE_SIZE), middle(CLOSE_SIZE)


def widened(bands: Pixels) -> Pixels:
    """The crop [bands, CROP_SIZE, CROP_SIZE] of which only this middle [bands, size, size] is seen."""
    crop = np.full((len(bands), CROP_SIZE, CROP_SIZE), UNSEEN, np.uint8)
    crop[middle(bands.shape[1])] = bands
    return crop


def is_wide(crop: Pixels) -> bool:
    """Whether it shows more of the palm than a ready crop or a scanner can."""
    return bool(np.count_nonzero(crop) > np.count_nonzero(crop[CLOSE]))


def filled(band: Pixels, reaches: tuple[int, ...] = (41, 7)) -> Floats:
    """Continue the skin's tone over the unseen pixels of one band, so that their border is no edge.

    The tone is a local mean over each of the `reaches` in turn, in pixels.
    """
    picture = band.astype(np.float32)
    if band.all():
        return picture
    seen = (band != UNSEEN).astype(np.float32)
    tone = cv2.sumElems(band)[0] / (np.count_nonzero(band) or 1)
    for reach in reaches:
        tone = (cv2.blur(picture, (reach, reach)) + 0.01 * tone) / (cv2.blur(seen, (reach, reach)) + 0.01)
    return picture + (1 - seen) * tone
