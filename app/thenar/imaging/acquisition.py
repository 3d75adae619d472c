"""The way from uploaded files to a palm crop that is fit to match."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from thenar.arrays import Doubles, Floats, Pixels
from thenar.errors import UnusableImageError
from thenar.imaging import networks
from thenar.imaging.crop import CORE_SIZE, WHOLE_PICTURE
from thenar.imaging.cropping import cut_out, ready_made
from thenar.imaging.decoding import Picture, decode
from thenar.imaging.finder import find_palm
from thenar.imaging.quality import assess
from thenar.imaging.refusals import refusal

Capture = Literal["hand", "roi"]


@dataclass(frozen=True)
class Palm:
    crop: Pixels  # [bands, CROP_SIZE, CROP_SIZE]
    roi: Doubles  # [4, 2] corners of the core in the upright, full-size picture, clockwise from its top left
    quality: float  # 0 to 1
    place: Floats  # the same corners as shares of the picture's width and height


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
    size = pictures[0].size
    try:
        crop, place = _find(pictures) if capture == "hand" else _take_whole(pictures)
    except UnusableImageError as error:
        return Inspection(None, error, size)
    roi = place.astype(np.float64) * size
    quality = assess(crop[0], 128)
    return Inspection(Palm(crop, roi, quality.figure, place), refusal(quality.fault) if quality.fault else None, size)


def _find(pictures):
    square = find_palm(pictures[0].pixels)
    if square is None:
        raise refusal("no_hand")
    place = ((square.corners + 0.5) / pictures[0].pixels.shape[1::-1]).astype(np.float32)
    return np.stack([cut_out(picture.pixels, square) for picture in pictures]), place


def _take_whole(pictures):
    return np.stack([ready_made(picture.pixels) for picture in pictures]), WHOLE_PICTURE


def warm_up() -> None:
    """Load the models, so that the first request does not wait for them."""
    networks.graphs()
