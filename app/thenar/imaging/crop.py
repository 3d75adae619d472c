"""The palm crop: the form in which a sample is stored, and from which all features are made.

A crop is grey, `CROP_SIZE` pixels square, with the fingers beyond its top edge when the palm was found in a picture.
Its central `CORE_SIZE` pixels are the palm square; the margin leaves room to realign it. The value `UNSEEN` marks
pixels that show no palm: background, or whatever lay outside the picture.
"""

import cv2
import numpy as np

from thenar.arrays import Floats, Pixels

CORE_SIZE = 128
MARGIN = 16
CROP_SIZE = CORE_SIZE + 2 * MARGIN
CORE = np.s_[..., MARGIN:-MARGIN, MARGIN:-MARGIN]
UNSEEN = 0

# A crop's place is where the corners of its core lay, clockwise from the top left, as shares of the picture's size.
WHOLE_PICTURE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


def with_margin(square: Pixels) -> Pixels:
    """Make a crop of a ready grey palm square of any size."""
    interpolation = cv2.INTER_AREA if min(square.shape) >= CORE_SIZE else cv2.INTER_CUBIC
    core = cv2.resize(square, (CORE_SIZE, CORE_SIZE), interpolation=interpolation)
    return widened(np.maximum(core, UNSEEN + 1)[None])[0]


def widened(bands: Pixels) -> Pixels:
    """The middle of a crop [bands, size, size], with an unseen rim round it."""
    before = (CROP_SIZE - bands.shape[1]) // 2
    rim = before, CROP_SIZE - bands.shape[1] - before
    return np.pad(bands, ((0, 0), rim, rim), constant_values=UNSEEN)


def filled(crop: Pixels) -> Floats:
    """Continue the skin's tone over the unseen pixels of one band, so that their border is no edge."""
    seen = (crop != UNSEEN).astype(np.float32)
    picture = crop.astype(np.float32)
    tone = picture.sum() / max(seen.sum(), 1)
    for reach in (41, 7):
        tone = (cv2.blur(picture, (reach, reach)) + 0.01 * tone) / (cv2.blur(seen, (reach, reach)) + 0.01)
    return picture + (1 - seen) * tone
