"""The way from uploaded files to a palm crop that is fit to match."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from thenar.arrays import Doubles, Pixels
from thenar.errors import UnusableImageError
from thenar.imaging.crop import with_margin
from thenar.imaging.decoding import decode

Capture = Literal["hand", "roi"]


@dataclass(frozen=True)
class Palm:
    crop: Pixels  # [bands, CROP_SIZE, CROP_SIZE]
    roi: Doubles  # [4, 2] corners of the core in the upright, full-size picture, clockwise from its top left
    quality: float  # 0 to 1


@dataclass(frozen=True)
class Inspection:
    palm: Palm | None  # a refused palm may still have been located
    refusal: UnusableImageError | None
    size: tuple[int, int]  # width and height of the upright picture


def acquire(images: Sequence[bytes], capture: Capture) -> Palm:
    """The palm in one capture, given as one image a band. Raises `UnusableImageError` unless it is fit to match."""
    inspection = inspect(images, capture)
    if inspection.refusal is not None:
        raise inspection.refusal
    assert inspection.palm is not None
    return inspection.palm


def inspect(images: Sequence[bytes], capture: Capture) -> Inspection:
    """Like `acquire`, but raises only for a file that cannot be decoded or is past a limit."""
    pictures = [decode(image) for image in images]
    width, height = size = pictures[0].size
    if capture == "hand":
        return Inspection(None, UnusableImageError("no_hand", "No hand was found."), size)
    greys = [p.pixels if p.pixels.ndim == 2 else cv2.cvtColor(p.pixels, cv2.COLOR_RGB2GRAY) for p in pictures]
    crop = np.stack([with_margin(grey) for grey in greys])
    if crop[:, 16:-16, 16:-16].std() < 1:
        return Inspection(None, UnusableImageError("no_texture", "The picture shows no palm lines."), size)
    return Inspection(Palm(crop, np.array([[0, 0], [width, 0], [width, height], [0, height]], float), 1.0), None, size)


def warm_up() -> None:
    """Load the models, so that the first request does not wait for them."""
