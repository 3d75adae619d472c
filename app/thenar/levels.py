"""Pixels of any depth, with or without alpha, as the 8-bit grey or colour that every later stage takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from thenar.arrays import Pixels

_DEPTHS = (1, 8, 10, 12, 14, 16, 32)  # the first is for floats from 0 to 1


def plain_pixels(levels: NDArray[Any]) -> Pixels:
    """[height, width] or [height, width, 3] from one to four channels. What is transparent becomes black."""
    levels = np.atleast_3d(levels)
    colours = 1 if levels.shape[2] < 3 else 3
    pixels, alpha = _eight_bits(levels[..., :colours]), levels[..., colours : colours + 1]
    if alpha.any():  # a channel of zeros is padding, as many BMP files and screen grabbers have
        pixels = np.rint(pixels * (alpha.astype(np.float32) / np.float32(alpha.max()))).astype(np.uint8)
    return np.ascontiguousarray(pixels[..., 0] if colours == 1 else pixels)


def _eight_bits(levels: NDArray[Any]) -> Pixels:
    """Scale by the depth that the values fill, since files seldom say how many of their 16 bits the camera used."""
    if levels.dtype == np.uint8:
        return levels
    levels = np.nan_to_num(levels.astype(np.float32), copy=False, posinf=0, neginf=0)
    top = float(np.percentile(levels[::4, ::4], 99.9))  # not the maximum, which a hot pixel would set
    white = next((2**depth - 1 for depth in _DEPTHS if top < 2**depth), top)
    return np.rint(levels.clip(0, white) * np.float32(255 / white)).astype(np.uint8)
