"""From colour to grey, under light of any colour."""

import cv2
import numpy as np

from thenar.arrays import Pixels

_WEIGHTS = np.array([0.3, 0.59, 0.11])


def grey_of_skin(pixels: Pixels) -> Pixels:
    """Grey in which a palm's lines show best."""
    if pixels.ndim == 2:
        return pixels
    return np.asarray(cv2.transform(pixels, _WEIGHTS[None]), np.uint8)


def brightest_channel(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])


def could_be_daylight(pixels: Pixels) -> bool:
    """Whether anything in the picture has the warm colour that skin has in white light."""
    if pixels.ndim == 2:
        return False
    red, green, blue = pixels[::8, ::8].reshape(-1, 3).T.astype(np.float32)
    return bool(np.mean((red > 1.06 * green + 2) & (red > 1.06 * blue + 2) & (green > 0.35 * red)) > 0.005)
